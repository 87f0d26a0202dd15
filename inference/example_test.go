package inference_test

import (
	"context"
	"fmt"
	"iter"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/gateway"
	"github.com/merkledex/merkledex/inference/router"
)

// echo stands in for a backend such as openai.New returns.
func echo(_ context.Context, r *inference.Request) iter.Seq2[inference.Event, error] {
	return func(yield func(inference.Event, error) bool) {
		if yield(inference.Event{Text: "You said: " + r.Messages[0].Text}, nil) {
			yield(inference.Event{End: &inference.End{Reason: inference.Finished}}, nil)
		}
	}
}

// A server routes a model and serves it, and an editor calls it.
func Example() {
	model, err := router.New([]router.Route{{Name: "local", Backend: inference.BackendFunc(echo)}}, router.Options{})
	if err != nil {
		log.Fatal(err)
	}
	authenticate := func(*http.Request) (gateway.Caller, error) { return gateway.Caller{Tenant: "acme", User: "ann"}, nil }
	handler, err := gateway.NewHandler(crypto.NewIdentity(), authenticate, map[string]*router.Router{"chat": model}, gateway.HandlerOptions{})
	if err != nil {
		log.Fatal(err)
	}
	server := httptest.NewServer(handler)
	defer server.Close()

	client, err := gateway.NewClient(server.URL, gateway.ClientOptions{Token: "secret"})
	if err != nil {
		panic(err)
	}
	request := &inference.Request{Messages: []inference.Message{{Role: inference.User, Text: "hello"}}}
	reply, err := inference.Collect(client.Backend("chat").Generate(context.Background(), request))
	fmt.Println(reply.Text, reply.Reason, err)
	// Output: You said: hello finished <nil>
}

package sync_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/sync"
	"github.com/merkledex/merkledex/sync/folderstore"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func Example() {
	ctx := context.Background()
	folder := must(os.MkdirTemp("", "store"))
	defer os.RemoveAll(folder)

	// The server has a store, a way to tell who is calling, and no key.
	auth := sync.AuthenticatorFunc(func(r *http.Request) (sync.Principal, error) {
		if name := sync.BearerToken(r); name == "ann" || name == "bob" { // real tokens are secret
			return sync.Principal{Tenant: "team", Subject: name}, nil
		}
		return sync.Principal{}, errors.New("unknown token")
	})
	mux := http.NewServeMux()
	mux.Handle(sync.Path, must(sync.NewHandler(must(folderstore.Open(folder)), auth, sync.HandlerOptions{})))
	server := httptest.NewServer(mux)
	defer server.Close()

	// Ann has indexed a file, and pushes its entry.
	key := crypto.NewKey()
	secrets := []crypto.Secret{key.Secret("my recipe", crypto.Sum([]byte("package main\n")))}
	entry := &sync.Entry{Dimensions: 2, Chunks: []sync.Range{{StartLine: 1, EndLine: 1, End: 13}}, Vectors: []int8{127, -40}}
	ann := must(sync.NewClient(server.URL, key, sync.ClientOptions{Token: "ann"}))
	defer ann.Close()
	pushed := must(ann.Push(ctx, sync.View{
		Secrets: func() ([]crypto.Secret, error) { return secrets, nil },
		Entry:   func(context.Context, int) (*sync.Entry, error) { return entry, nil },
	}))
	fmt.Println("uploaded", pushed.Uploaded)

	// Bob has the key and the same file, so he derives the same secret.
	bob := must(sync.NewClient(server.URL, key, sync.ClientOptions{Token: "bob"}))
	defer bob.Close()
	must(bob.Fetch(ctx, secrets, func(_ int, e *sync.Entry) bool {
		fmt.Println("fetched", e.Vectors)
		return true
	}))
	// Output:
	// uploaded 1
	// fetched [127 -40]
}

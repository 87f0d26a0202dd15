package gateway_test

import (
	"context"
	"iter"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/gateway"
	"github.com/merkledex/merkledex/inference/inferencetest"
	"github.com/merkledex/merkledex/inference/router"
)

// pipes is a listener with no socket, so that time can be simulated.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }
func (p pipes) Close() error   { close(p); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if c, ok := <-p; ok {
		return c, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	p <- far
	return near, nil
}

func TestAModelMayPause(t *testing.T) {
	thinker := inference.BackendFunc(func(context.Context, *inference.Request) iter.Seq2[inference.Event, error] {
		return func(yield func(inference.Event, error) bool) {
			for _, e := range []inference.Event{{Text: "a"}, {Text: "b"}, {End: &inference.End{Reason: inference.Finished}}} {
				if time.Sleep(time.Minute); !yield(e, nil) {
					return
				}
			}
		}
	})
	for _, http2 := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var protocols http.Protocols
			protocols.SetHTTP1(!http2)
			protocols.SetUnencryptedHTTP2(http2)
			models := map[string]*router.Router{"m": must(router.New([]router.Route{{Name: "r", Backend: thinker}}, router.Options{}))}
			anybody := func(*http.Request) (gateway.Caller, error) { return gateway.Caller{}, nil }
			server := &http.Server{Protocols: &protocols, Handler: must(gateway.NewHandler(crypto.NewIdentity(), anybody, models, gateway.HandlerOptions{}))}
			listener := make(pipes)
			go func() { _ = server.Serve(listener) }()
			defer server.Close()
			client := &http.Client{Transport: &http.Transport{Protocols: &protocols, DialContext: listener.dial}}
			b := must(gateway.NewClient("http://localhost", gateway.ClientOptions{HTTPClient: client})).Backend("m")
			for range 2 { // the second needs a new session
				if got, err := inference.Collect(b.Generate(t.Context(), inferencetest.Ask("hi"))); err != nil || got.Text != "ab" {
					t.Errorf("HTTP/2 %v: got %+v, %v", http2, got, err)
				}
			}
		})
	}
}

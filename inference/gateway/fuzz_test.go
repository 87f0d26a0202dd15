package gateway

import (
	"bytes"
	"context"
	"iter"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/router"
)

func FuzzFrames(f *testing.F) {
	f.Add([]byte("\x00\x80\x00"))
	f.Add(encodeVectors([][]float32{{1, 2}, {}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		out, _ := newFramer(make([]byte, 32))
		in, _ := newFramer(make([]byte, 32))
		var wire bytes.Buffer
		wire.Write(out.seal(textFrame, data))
		wire.Write(data)
		if kind, got, err := in.read(&wire); err != nil || kind != textFrame || !bytes.Equal(got, data) {
			t.Fatalf("got %c %q, %v", kind, got, err)
		}
		if _, _, err := in.read(&wire); err == nil {
			t.Error("junk opened")
		}
		if vectors, err := decodeVectors(data); err == nil && !bytes.Equal(encodeVectors(vectors), data) {
			t.Error("the vectors changed")
		}
	})
}

func FuzzSealedRequests(f *testing.F) {
	const head = `{"reply_key":"AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=","model":"m",`
	f.Add([]byte(head + `"generate":{"messages":[{"role":"assistant","tool_calls":[{"arguments":{}}]}],"tools":[{"name":"t","schema":{}}],"temperature":1}}`))
	f.Add([]byte(head + `"generate":{"fill":{"prefix":"\u00e9","files":[{}]}}}`))
	f.Add([]byte(head + `"texts":["a"]}`))
	f.Add(append([]byte(head+`"deep":`), bytes.Repeat([]byte("["), 20000)...))
	backend := inference.BackendFunc(func(context.Context, *inference.Request) iter.Seq2[inference.Event, error] {
		return func(yield func(inference.Event, error) bool) { yield(inference.Event{End: &inference.End{}}, nil) }
	})
	model, _ := router.New([]router.Route{{Name: "r", Backend: backend}}, router.Options{})
	identity, code := crypto.NewIdentity(), ""
	h, _ := NewHandler(identity, func(*http.Request) (Caller, error) { return Caller{}, nil }, map[string]*router.Router{"m": model},
		HandlerOptions{Observe: func(e Event) { code = e.Code }})
	session, _ := newSession(identity.Recipient())
	f.Fuzz(func(t *testing.T, plain []byte) {
		if _, err := h.sessions.open(plain); err == nil {
			t.Error("junk opened")
		}
		sealed := session.seal(plain)
		r := httptest.NewRequest(http.MethodPost, Path+"call", bytes.NewReader(sealed))
		r.Header = http.Header{modelHeader: {"m"}, featureHeader: {"chat"}}
		if h.ServeHTTP(httptest.NewRecorder(), r); code != "ok" && code != "invalid" && code != "unsupported" {
			t.Errorf("ended as %s", code)
		}
	})
}

package gateway_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/embed/gateway"
	"github.com/merkledex/merkledex/inference"
	server "github.com/merkledex/merkledex/inference/gateway"
	"github.com/merkledex/merkledex/inference/router"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A model is the built-in one, with a prefix, a limit on length and faults.
type model struct {
	name  string
	fault func() error
}

func (m model) Spec() embed.Spec {
	return embed.Spec{Name: m.name, Prefixes: embed.Prefixes{Query: "find "}, MaxTexts: 2}
}

func (m model) Embed(ctx context.Context, _ embed.Role, texts []string) ([][]float32, error) {
	if err := m.fault(); err != nil {
		return nil, err
	}
	for _, text := range texts {
		if len(text) > 200 {
			return nil, embed.ErrTooLarge
		}
	}
	return embed.Builtin().EmbedDocuments(ctx, texts)
}

func TestEmbedsAsTheModelDoesDirectly(t *testing.T) {
	var current atomic.Pointer[server.Handler]
	identity := crypto.NewIdentity()
	serve := func(m model) {
		models := map[string]*router.Router{"code": must(router.New([]router.Route{{Name: "gpu", Embedder: m}}, router.Options{MaxWait: 1}))}
		anybody := func(*http.Request) (server.Caller, error) { return server.Caller{}, nil }
		current.Store(must(server.NewHandler(identity, anybody, models, server.HandlerOptions{})))
	}
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { current.Load().ServeHTTP(w, r) }))
	defer s.Close()
	var calls atomic.Int32
	serve(model{"m", func() error {
		if calls.Add(1) == 5 {
			return &embed.RetryError{Err: errors.New("slow down"), RateLimited: true, After: 50 * time.Millisecond}
		}
		return nil
	}})
	good := func() error { return nil }
	direct := must(embed.New(t.Context(), model{"m", good}, embed.Options{}))
	through := must(embed.New(t.Context(), must(gateway.Open(t.Context(), s.URL, "code", gateway.Options{})), embed.Options{}))
	if through.Model() != direct.Model() {
		t.Errorf("the model is %v, want %v", through.Model(), direct.Model())
	}
	texts := []string{"open a file", "", "parse the header", strings.Repeat("close the socket\n", 20), "sort"}
	if !reflect.DeepEqual(must(through.EmbedDocuments(t.Context(), texts)), must(direct.EmbedDocuments(t.Context(), texts))) ||
		!reflect.DeepEqual(must(through.EmbedQueries(t.Context(), texts[:1])), must(direct.EmbedQueries(t.Context(), texts[:1]))) {
		t.Error("the vectors differ")
	}

	for want, m := range map[error]model{
		inference.ErrUnsupported: {"another of the same size", good},
		embed.ErrQuota:           {"m", func() error { return embed.ErrQuota }},
	} {
		serve(m)
		if _, err := through.EmbedDocuments(t.Context(), texts); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

// Package ollama embeds through an Ollama server.
package ollama

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"strings"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/embed/internal/rest"
)

// Options configure the backend.
type Options struct {
	// BaseURL is http://127.0.0.1:11434 by default. As in OLLAMA_HOST, it may
	// be only a host, or a host and port.
	BaseURL string
	// APIKey is sent if it is set.
	APIKey string
	// Dimensions, if set, asks for shortened vectors, which only some models can give.
	Dimensions int
	// HTTPClient is [http.DefaultClient] by default.
	HTTPClient *http.Client
}

type backend struct {
	endpoint   *rest.Endpoint
	model      string
	dimensions int
}

// New returns the backend for a model, to give to [embed.New]. It sends nothing.
func New(model string, o Options) (embed.Backend, error) {
	if host := o.BaseURL; host != "" && !strings.Contains(host, "://") {
		host, path, _ := strings.Cut(host, "/")
		name, port, err := net.SplitHostPort(host)
		if err != nil {
			name, port = strings.Trim(host, "[]"), "11434"
		}
		o.BaseURL = "http://" + net.JoinHostPort(cmp.Or(name, "127.0.0.1"), port) + "/" + path
	}
	endpoint, err := rest.New(model, cmp.Or(o.BaseURL, "http://127.0.0.1:11434"), "api/embed", o.APIKey, o.HTTPClient)
	if err != nil {
		return nil, err
	}
	return backend{endpoint, model, o.Dimensions}, nil
}

func (b backend) Spec() embed.Spec {
	return embed.Spec{
		Name: "ollama:" + strings.TrimSuffix(b.model, ":latest"), Dimensions: b.dimensions, Prefixes: embed.PrefixesFor(b.model),
		MaxTexts: 32, Concurrency: 2,
	}
}

func (b backend) Embed(ctx context.Context, _ embed.Role, texts []string) ([][]float32, error) {
	request := map[string]any{"model": b.model, "input": texts, "truncate": false}
	if b.dimensions > 0 {
		request["dimensions"] = b.dimensions
	}
	var reply struct{ Embeddings [][]float32 }
	err := b.endpoint.Post(ctx, request, &reply)
	return reply.Embeddings, err
}

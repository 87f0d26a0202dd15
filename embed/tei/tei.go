// Package tei embeds through Hugging Face's Text Embeddings Inference. A server has
// one model, so the name that you give only labels its vectors and chooses prefixes.
package tei

import (
	"cmp"
	"context"
	"net/http"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/embed/internal/rest"
)

// Options configure the backend.
type Options struct {
	// BaseURL is http://127.0.0.1:8080 by default.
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
	endpoint, err := rest.New(model, cmp.Or(o.BaseURL, "http://127.0.0.1:8080"), "embed", o.APIKey, o.HTTPClient)
	if err != nil {
		return nil, err
	}
	return backend{endpoint, model, o.Dimensions}, nil
}

func (b backend) Spec() embed.Spec {
	return embed.Spec{Name: "tei:" + b.model, Dimensions: b.dimensions, Prefixes: embed.PrefixesFor(b.model), MaxTexts: 32}
}

func (b backend) Embed(ctx context.Context, _ embed.Role, texts []string) (vectors [][]float32, err error) {
	request := map[string]any{"inputs": texts, "truncate": false}
	if b.dimensions > 0 {
		request["dimensions"] = b.dimensions
	}
	err = b.endpoint.Post(ctx, request, &vectors)
	return vectors, err
}

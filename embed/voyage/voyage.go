// Package voyage embeds through Voyage AI's API.
package voyage

import (
	"cmp"
	"context"
	"net/http"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/embed/internal/rest"
)

// Options configure the backend.
type Options struct {
	// BaseURL is https://api.voyageai.com/v1 by default.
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
	endpoint, err := rest.New(model, cmp.Or(o.BaseURL, "https://api.voyageai.com/v1"), "embeddings", o.APIKey, o.HTTPClient)
	if err != nil {
		return nil, err
	}
	return backend{endpoint, model, o.Dimensions}, nil
}

func (b backend) Spec() embed.Spec {
	// The least limit is 120,000 tokens, by a tokenizer that gives more than the estimate.
	return embed.Spec{Name: "voyage:" + b.model, Dimensions: b.dimensions, MaxRequestTokens: 80_000}
}

func (b backend) Embed(ctx context.Context, role embed.Role, texts []string) ([][]float32, error) {
	request := map[string]any{"model": b.model, "input": texts, "input_type": "document", "truncation": false, "encoding_format": "base64"}
	if role == embed.Query {
		request["input_type"] = "query"
	}
	if b.dimensions > 0 {
		request["output_dimension"] = b.dimensions
	}
	var reply rest.List
	if err := b.endpoint.Post(ctx, request, &reply); err != nil {
		return nil, err
	}
	return reply.Vectors()
}

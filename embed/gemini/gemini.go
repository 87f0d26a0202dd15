// Package gemini embeds through Google's Gemini API.
package gemini

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/embed/internal/rest"
)

// Options configure the backend.
type Options struct {
	// BaseURL is https://generativelanguage.googleapis.com by default.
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
	model = strings.TrimPrefix(model, "models/")
	endpoint, err := rest.New(model, cmp.Or(o.BaseURL, "https://generativelanguage.googleapis.com"), "v1beta/models/"+url.PathEscape(model)+":batchEmbedContents", o.APIKey, o.HTTPClient)
	if err != nil {
		return nil, err
	}
	endpoint.KeyHeader = "X-Goog-Api-Key"
	return backend{endpoint, model, o.Dimensions}, nil
}

func (b backend) Spec() embed.Spec {
	// The service cuts a longer text short without a word.
	return embed.Spec{Name: "gemini:" + b.model, Dimensions: b.dimensions, Prefixes: embed.PrefixesFor(b.model), MaxTokens: 2048}
}

func (b backend) Embed(ctx context.Context, role embed.Role, texts []string) ([][]float32, error) {
	task := "RETRIEVAL_DOCUMENT"
	if role == embed.Query && strings.HasPrefix(b.model, "gemini-") {
		task = "CODE_RETRIEVAL_QUERY"
	} else if role == embed.Query {
		task = "RETRIEVAL_QUERY"
	}
	prefixed := embed.PrefixesFor(b.model) != embed.Prefixes{} // such a model refuses a task
	requests := make([]map[string]any, len(texts))
	for i, text := range texts {
		requests[i] = map[string]any{"model": "models/" + b.model, "content": map[string]any{"parts": []map[string]string{{"text": text}}}}
		if !prefixed {
			requests[i]["taskType"] = task
		}
		if b.dimensions > 0 {
			requests[i]["outputDimensionality"] = b.dimensions
		}
	}
	var reply struct{ Embeddings []struct{ Values []float32 } }
	if err := b.endpoint.Post(ctx, map[string]any{"requests": requests}, &reply); err != nil {
		return nil, err
	}
	vectors := make([][]float32, len(reply.Embeddings))
	for i, embedding := range reply.Embeddings {
		vectors[i] = embedding.Values
	}
	return vectors, nil
}

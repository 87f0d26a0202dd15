// Package anthropic is the backend for Anthropic's own API. Its subpackages reach the
// same models on Amazon Bedrock and Google Vertex AI. They chat, and do not fill.
package anthropic

import (
	"cmp"
	"net/http"

	"github.com/anthropics/anthropic-sdk-go/option"

	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/internal/messages"
)

// Options configure the backend. Nothing is taken from the environment.
type Options struct {
	// BaseURL is https://api.anthropic.com by default.
	BaseURL string
	APIKey  string
	// HTTPClient is by default one that keeps many connections and follows no redirect.
	HTTPClient *http.Client
}

// New returns the backend for a model. It sends nothing, and never retries.
func New(model string, o Options) (inference.Backend, error) {
	return messages.New(model, cmp.Or(o.BaseURL, "https://api.anthropic.com"), o.HTTPClient, option.WithAPIKey(o.APIKey))
}

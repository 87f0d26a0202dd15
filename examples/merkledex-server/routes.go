package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/embed/gemini"
	embedollama "github.com/merkledex/merkledex/embed/ollama"
	embedopenai "github.com/merkledex/merkledex/embed/openai"
	"github.com/merkledex/merkledex/embed/tei"
	"github.com/merkledex/merkledex/embed/voyage"
	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/anthropic"
	"github.com/merkledex/merkledex/inference/anthropic/bedrock"
	"github.com/merkledex/merkledex/inference/anthropic/vertex"
	"github.com/merkledex/merkledex/inference/llamacpp"
	"github.com/merkledex/merkledex/inference/ollama"
	"github.com/merkledex/merkledex/inference/openai"
	"github.com/merkledex/merkledex/inference/router"
)

// A route is one backend of a model in the gateway's file.
type route struct {
	// One of these is KIND:NAME.
	Model    string `json:"model"`
	Embedder string `json:"embedder"`

	Name     string `json:"name"`
	Provider string `json:"provider"`
	Region   string `json:"region"`
	URL      string `json:"url"`
	KeyEnv   string `json:"key_env"`

	Project       string        `json:"project"`
	Fill          openai.Format `json:"fill"`
	Predict       bool          `json:"predict"`
	ContextTokens int           `json:"context_tokens"`
	Dimensions    int           `json:"dimensions"`

	RequestsPerMinute int          `json:"requests_per_minute"`
	TokensPerMinute   int          `json:"tokens_per_minute"`
	Price             router.Price `json:"price"`
}

func (r route) name() string { return cmp.Or(r.Name, r.Model, r.Embedder) }

func newRouter(ctx context.Context, routes []route, o router.Options) (*router.Router, error) {
	var all []router.Route
	for _, r := range routes {
		kind, model, _ := strings.Cut(cmp.Or(r.Model, r.Embedder), ":")
		key := os.Getenv(r.KeyEnv)
		next := router.Route{
			Name: r.name(), Provider: cmp.Or(r.Provider, kind), Region: r.Region,
			RequestsPerMinute: r.RequestsPerMinute, TokensPerMinute: r.TokensPerMinute, Price: r.Price,
		}
		var err error
		switch {
		case model == "" || r.Model != "" && r.Embedder != "":
			err = fmt.Errorf("it needs one of model and embedder, as KIND:NAME, not %q", r.Model+r.Embedder)
		case r.KeyEnv != "" && key == "":
			err = fmt.Errorf("%s is not set", r.KeyEnv)
		case r.Model != "":
			next.Backend, err = r.backend(ctx, kind, model, key)
		default:
			next.Embedder, err = r.embedder(kind, model, key)
		}
		if err != nil {
			return nil, fmt.Errorf("route %s: %w", r.name(), err)
		}
		all = append(all, next)
	}
	return router.New(all, o)
}

func (r route) backend(ctx context.Context, kind, model, key string) (inference.Backend, error) {
	switch kind {
	case "openai":
		return openai.New(model, openai.Options{BaseURL: r.URL, APIKey: key, Fill: r.Fill, Predict: r.Predict})
	case "anthropic":
		return anthropic.New(model, anthropic.Options{BaseURL: r.URL, APIKey: key})
	case "bedrock":
		return bedrock.New(ctx, model, bedrock.Options{BaseURL: r.URL, Region: r.Region})
	case "vertex":
		return vertex.New(ctx, model, vertex.Options{BaseURL: r.URL, Region: r.Region, Project: r.Project})
	case "ollama":
		return ollama.New(model, ollama.Options{BaseURL: r.URL, APIKey: key, ContextTokens: r.ContextTokens})
	case "llamacpp":
		return llamacpp.New(model, llamacpp.Options{BaseURL: r.URL, APIKey: key, Fill: r.Fill})
	}
	return nil, fmt.Errorf("%q is not openai, anthropic, bedrock, vertex, ollama or llamacpp", kind)
}

func (r route) embedder(kind, model, key string) (embed.Backend, error) {
	// The default client keeps two idle connections, and would follow a redirect.
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	client := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	o := embedopenai.Options{BaseURL: r.URL, APIKey: key, Dimensions: r.Dimensions, HTTPClient: client}
	switch kind {
	case "openai":
		return embedopenai.New(model, o)
	case "ollama":
		return embedollama.New(model, embedollama.Options(o))
	case "tei":
		return tei.New(model, tei.Options(o))
	case "voyage":
		return voyage.New(model, voyage.Options(o))
	case "gemini":
		return gemini.New(model, gemini.Options(o))
	}
	return nil, fmt.Errorf("%q is not openai, ollama, tei, voyage or gemini", kind)
}

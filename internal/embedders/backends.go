// Package embedders turns the user's settings into an embedder. It is apart from the
// library because it links every backend.
package embedders

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/embed/gemini"
	"github.com/merkledex/merkledex/embed/hub"
	"github.com/merkledex/merkledex/embed/model2vec"
	"github.com/merkledex/merkledex/embed/ollama"
	"github.com/merkledex/merkledex/embed/onnx"
	"github.com/merkledex/merkledex/embed/openai"
	"github.com/merkledex/merkledex/embed/tei"
	"github.com/merkledex/merkledex/embed/voyage"
	"github.com/merkledex/merkledex/internal/settings"
)

// A choice is the settings, with the vendor's own variables.
type choice struct {
	settings.Embedding
	kind, name string
	url, key   string
	// keyVariable is set where the default address is a paid service's.
	keyVariable string
	inProcess   bool
	server      Server
}

func choose(s settings.Embedding) (choice, error) {
	c := choice{Embedding: s}
	c.kind, c.name, _ = strings.Cut(s.Embedder, ":")
	get := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	switch c.kind {
	case "openai":
		c.url, c.keyVariable = get("OPENAI_BASE_URL"), "OPENAI_API_KEY"
	case "voyage":
		c.keyVariable = "VOYAGE_API_KEY"
	case "gemini":
		c.url, c.key, c.keyVariable = get("GOOGLE_GEMINI_BASE_URL"), get("GOOGLE_API_KEY"), "GEMINI_API_KEY"
	case "ollama":
		c.url, c.key = get("OLLAMA_HOST"), get("OLLAMA_API_KEY")
	case "tei":
		c.key = get("TEI_API_KEY")
	case "gateway":
	case "model2vec", "onnx":
		c.inProcess = true
	default:
		c.name = ""
	}
	if c.name == "" {
		return c, fmt.Errorf("the embedder %q is not builtin or KIND:NAME; the kinds are openai, ollama, tei, voyage, gemini, gateway, model2vec and onnx", s.Embedder)
	}
	c.url, c.key = cmp.Or(s.EmbedderURL, c.url), cmp.Or(get(c.keyVariable), c.key)
	return c, nil
}

// identity holds all that decides which model is meant, and no key.
func (c choice) identity() string {
	return fmt.Sprintf("%q %q %d %d", c.Embedder, c.url, c.EmbedderDimensions, c.EmbedderMaxTokens)
}

func (c choice) backend(ctx context.Context, logger *slog.Logger) (embed.Backend, error) {
	if c.keyVariable != "" && c.key == "" && c.url == "" {
		return nil, fmt.Errorf("%s needs a key: set %s", c.Embedder, c.keyVariable)
	}
	dimensions, source := int(c.EmbedderDimensions), hub.FromEnvironment()
	source.Downloading = func(url string) { logger.Warn("downloading", "url", url) }
	switch c.kind {
	case "openai":
		return openai.New(c.name, openai.Options{BaseURL: c.url, APIKey: c.key, Dimensions: dimensions})
	case "voyage":
		return voyage.New(c.name, voyage.Options{BaseURL: c.url, APIKey: c.key, Dimensions: dimensions})
	case "gemini":
		return gemini.New(c.name, gemini.Options{BaseURL: c.url, APIKey: c.key, Dimensions: dimensions})
	case "ollama":
		return ollama.New(c.name, ollama.Options{BaseURL: c.url, APIKey: c.key, Dimensions: dimensions})
	case "tei":
		return tei.New(c.name, tei.Options{BaseURL: c.url, APIKey: c.key, Dimensions: dimensions})
	}
	if dimensions != 0 {
		return nil, fmt.Errorf("%s cannot shorten its vectors", c.kind)
	}
	if c.kind == "gateway" {
		return c.server.open(ctx, c.name)
	}
	if c.kind == "model2vec" {
		return model2vec.Open(ctx, c.name, model2vec.Options{Hub: source})
	}
	backend, err := onnx.Open(ctx, c.name, onnx.Options{Hub: source, Library: c.ONNXLibrary, Device: onnx.Device(c.ONNXDevice)})
	if errors.Is(err, onnx.ErrNoRuntime) {
		err = fmt.Errorf("%w; MERKLEDEX_ONNX_LIBRARY says where it is", err)
	}
	return backend, err
}

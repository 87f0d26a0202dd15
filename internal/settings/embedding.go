package settings

import (
	"cmp"
	"path/filepath"
	"strings"
)

// Embedding holds the settings that choose an embedder.
type Embedding struct {
	Embedder            string `toml:"embedder"`
	EmbedderURL         string `toml:"embedder_url"`
	EmbedderDimensions  uint32 `toml:"embedder_dimensions"`
	EmbedderMaxTokens   uint32 `toml:"embedder_max_tokens"`
	EmbedderConcurrency uint32 `toml:"embedder_concurrency"`
	ONNXLibrary         string `toml:"onnx_library"`
	ONNXDevice          string `toml:"onnx_device"`
}

// overrideEmbedding takes what other sets. Another kind of embedder starts afresh, so
// that its key never goes to an address that was meant for the last.
func (s *Settings) overrideEmbedding(other Embedding) {
	kind, name, _ := strings.Cut(other.Embedder, ":")
	if last, _, _ := strings.Cut(s.Embedder, ":"); kind != "" && last != "" && kind != last {
		s.Embedding = Embedding{ONNXLibrary: s.ONNXLibrary, ONNXDevice: s.ONNXDevice}
	}
	if (kind == "onnx" || kind == "model2vec") && (strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~")) {
		folder, _ := filepath.Abs(s.locate(name))
		other.Embedder = kind + ":" + folder
	}
	s.Embedding = Embedding{
		Embedder: cmp.Or(other.Embedder, s.Embedder), EmbedderURL: cmp.Or(other.EmbedderURL, s.EmbedderURL),
		EmbedderDimensions:  cmp.Or(other.EmbedderDimensions, s.EmbedderDimensions),
		EmbedderMaxTokens:   cmp.Or(other.EmbedderMaxTokens, s.EmbedderMaxTokens),
		EmbedderConcurrency: cmp.Or(other.EmbedderConcurrency, s.EmbedderConcurrency),
		ONNXLibrary:         cmp.Or(s.locate(other.ONNXLibrary), s.ONNXLibrary), ONNXDevice: cmp.Or(other.ONNXDevice, s.ONNXDevice),
	}
}

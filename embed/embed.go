// Package embed turns text into vectors, so that texts with like meanings have a
// high cosine.
//
// Start with [Builtin], a small model for source code that is compiled in and
// needs no key, network or GPU. For another model, give [New] a [Backend] from one
// of the subpackages, or implement [Embedder] yourself.
package embed

import "context"

// A Model names the space that an embedder's vectors lie in. Vectors of models
// that differ must never be compared.
type Model struct {
	// ID changes whenever the vector of any text would.
	ID string
	// Dimensions is the length of every vector.
	Dimensions int
}

// An Embedder turns batches of text into vectors. Documents and queries are apart
// because many models treat them differently.
//
// Both methods return one vector for each text, in order, or else an error and no
// vectors. The caller owns the vectors. An Embedder is safe for concurrent use.
type Embedder interface {
	// Model describes the vectors.
	Model() Model
	// EmbedDocuments embeds texts that are to be found.
	EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error)
	// EmbedQueries embeds texts that are searched with.
	EmbedQueries(ctx context.Context, texts []string) ([][]float32, error)
}

// A Streamer is an embedder that hands over vectors as they arrive, so that a
// failure or a crash loses none that were paid for.
type Streamer interface {
	Embedder
	// StreamDocuments calls deliver, never concurrently, with some of the vectors and
	// the indexes of their texts. Unless it fails, it delivers each exactly once.
	StreamDocuments(ctx context.Context, texts []string, deliver func(indexes []int, vectors [][]float32) error) error
}

package indexer

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/internal/vec"
	"github.com/merkledex/merkledex/internal/view"
)

type embedFunc func(ctx context.Context, texts []string) ([][]float32, error)

// embedAll calls an embedder, checks what it returns and quantises that.
func embedAll(ctx context.Context, model embed.Model, call embedFunc, texts []string) ([][]int8, error) {
	vectors, err := call(ctx, texts)
	if err != nil {
		return nil, fmt.Errorf("embed with %s: %w", model.ID, err)
	}
	if len(vectors) != len(texts) {
		return nil, fmt.Errorf("embed with %s: %d vectors came back for %d texts", model.ID, len(vectors), len(texts))
	}
	quantized := make([][]int8, len(vectors))
	for i, vector := range vectors {
		if len(vector) != model.Dimensions {
			return nil, fmt.Errorf("embed with %s: a vector has %d dimensions, not %d", model.ID, len(vector), model.Dimensions)
		}
		if slices.ContainsFunc(vector, func(x float32) bool { return x != x || math.IsInf(float64(x), 0) }) {
			return nil, fmt.Errorf("embed with %s: a vector holds NaN or an infinity", model.ID)
		}
		quantized[i] = make([]int8, len(vector))
		vec.Quantize(quantized[i], vector)
	}
	return quantized, nil
}

// QueryModel returns the model to search v with: the configured one or the
// built-in one, whichever embedded most of it. It is empty if neither did.
func (ix *Indexer) QueryModel(v *view.View) (id string, builtin bool) {
	live, rows := v.Live(), map[string]int{}
	for _, part := range live.Parts {
		rows[part.Segment.Recipe.Model] += part.Rows
	}
	for _, id := range [...]string{ix.final.Model, ix.draft.Model} {
		if 2*rows[id] >= live.Rows {
			return id, id == ix.draft.Model
		}
	}
	return "", false
}

// EmbedQuery returns the vector of a query under the configured embedder.
func (ix *Indexer) EmbedQuery(ctx context.Context, query string) ([]int8, error) {
	embedder := ix.Embedder
	if embedder == nil {
		embedder = embed.Builtin()
	}
	vectors, err := embedAll(ctx, embedder.Model(), embedder.EmbedQueries, []string{query})
	if err != nil {
		return nil, err
	}
	return vectors[0], nil
}

package indexer

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/internal/secret"
	"github.com/merkledex/merkledex/internal/vec"
	"github.com/merkledex/merkledex/internal/view"
)

// quantize checks what an embedder returned for so many texts, and quantises that.
func quantize(model embed.Model, vectors [][]float32, texts int) ([][]int8, error) {
	if len(vectors) != texts {
		return nil, fmt.Errorf("%d vectors came back for %d texts", len(vectors), texts)
	}
	quantized := make([][]int8, len(vectors))
	for i, vector := range vectors {
		if len(vector) != model.Dimensions {
			return nil, fmt.Errorf("a vector has %d dimensions, not %d", len(vector), model.Dimensions)
		}
		if slices.ContainsFunc(vector, func(x float32) bool { return x != x || math.IsInf(float64(x), 0) }) {
			return nil, errors.New("a vector holds NaN or an infinity")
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
	} else {
		query = secret.Mask(query)
	}
	var vectors [][]int8
	reply, err := embedder.EmbedQueries(ctx, []string{query})
	if err == nil {
		vectors, err = quantize(embedder.Model(), reply, 1)
	}
	if err != nil {
		return nil, fmt.Errorf("embed with %s: %w", embedder.Model().ID, err)
	}
	return vectors[0], nil
}

// Package model2vec runs Model2Vec's static models in pure Go. Such a model has one
// vector for each token, and a text's is their mean.
package model2vec

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/embed/hub"
	"github.com/merkledex/merkledex/embed/internal/wordpiece"
)

// Options configure the backend. The zero value works.
type Options struct {
	// Hub says where a model that is not a folder comes from.
	Hub hub.Options
}

type backend struct {
	name      string
	tokenizer *wordpiece.Tokenizer
	table     tensor
	rows      []int     // by token
	weights   []float32 // by token
	// As in the Python package, what passes these is dropped.
	maxTokens, maxRunes int
}

// Open loads a model, to give to [embed.New]. The name is as for [hub.Open].
func Open(ctx context.Context, name string, o Options) (embed.Backend, error) {
	model, err := hub.Open(name, o.Hub)
	if err != nil {
		return nil, err
	}
	var files [3][]byte
	var digest uint64
	for i, file := range [...]string{"config.json", "tokenizer.json", "model.safetensors"} {
		if files[i], err = model.Read(ctx, file); err != nil {
			return nil, err
		}
		digest = xxh3.HashSeed(files[i], digest)
	}
	b, err := load(files[0], files[1], files[2])
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", name, err)
	}
	b.name = fmt.Sprintf("model2vec:%s@%016x", model.Name, digest)
	return b, nil
}

func load(configuration, tokenizer, weights []byte) (b *backend, err error) {
	config := struct {
		MaxLength *int32 `json:"max_length"` // null for none
	}{new(int32(512))}
	if err := json.Unmarshal(configuration, &config); err != nil {
		return nil, fmt.Errorf("config.json: %w", err)
	}
	b = &backend{maxTokens: math.MaxInt, maxRunes: math.MaxInt}
	if b.tokenizer, err = wordpiece.Parse(tokenizer); err != nil {
		return nil, err
	}
	var lengths []int
	for token, id := range b.tokenizer.Vocabulary {
		if lengths = append(lengths, utf8.RuneCountInString(token)); int(id) >= len(b.tokenizer.Vocabulary) {
			return nil, errors.New("the tokens' ids have gaps")
		}
	}
	n := len(lengths)
	if slices.Sort(lengths); config.MaxLength != nil && *config.MaxLength > 0 {
		b.maxTokens = int(*config.MaxLength)
		b.maxRunes = b.maxTokens * ((lengths[(n-1)/2] + lengths[n/2]) / 2)
	}
	tensors, err := parseTensors(weights)
	if err != nil {
		return nil, fmt.Errorf("model.safetensors: %w", err)
	}
	table := cmp.Or(tensors["embeddings"], tensors["embedding.weight"])
	if table == nil || len(table.Shape) != 2 {
		return nil, errors.New("model.safetensors has no table of embeddings")
	}
	b.table, b.rows, b.weights = *table, make([]int, n), make([]float32, n)
	mapping, weighting := tensors["mapping"], tensors["weights"]
	if mapping != nil && mapping.len() < n || weighting != nil && weighting.len() < n {
		return nil, errors.New("some tokens have no row or weight")
	}
	for id := range n {
		if b.rows[id], b.weights[id] = id, 1; mapping != nil {
			b.rows[id] = int(mapping.at(id))
		}
		if weighting != nil {
			b.weights[id] = float32(weighting.at(id))
		}
		if b.rows[id] < 0 || b.rows[id] >= table.Shape[0] {
			return nil, fmt.Errorf("token %d has no row", id)
		}
	}
	return b, nil
}

func (b *backend) Spec() embed.Spec {
	return embed.Spec{
		Name: b.name, Dimensions: b.table.Shape[1], InProcess: true, Concurrency: runtime.GOMAXPROCS(0),
		Tokens: func(text string) int { return len(text) / 4 }, // nothing is padded, so a guess will do
	}
}

// Embed returns sums, which point as the means do.
func (b *backend) Embed(ctx context.Context, _ embed.Role, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	var ids []int32
	for i, text := range texts {
		vectors[i] = make([]float32, b.table.Shape[1])
		ids = b.tokenizer.Append(ids[:0], firstRunes(text, b.maxRunes))
		for _, id := range ids[:min(len(ids), b.maxTokens)] {
			if id != b.tokenizer.Unknown {
				b.table.addRow(vectors[i], b.rows[id], b.weights[id])
			}
		}
	}
	return vectors, ctx.Err()
}

func firstRunes(text string, n int) string {
	if len(text) > n {
		for i := range text {
			if n--; n < 0 {
				return text[:i]
			}
		}
	}
	return text
}

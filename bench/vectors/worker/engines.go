//go:build unix

package main

import (
	"context"
	"log"
	"slices"
	"strconv"

	"github.com/philippgille/chromem-go"

	"github.com/merkledex/merkledex/vectorindex"
	"github.com/merkledex/merkledex/vectorindex/coderhnsw"
)

func build(ctx context.Context, name string, base [][]float32, threads int) engine {
	switch name {
	case "coder-hnsw":
		index := must(coderhnsw.New(len(base[0])))
		for row, vector := range base {
			check(index.Add(uint64(row), vector))
		}
		return engine{func(effort float64) error { index.SetCandidates(int(100 * effort)); return nil }, searcher(index)}
	case "chromem-go":
		return buildChromem(ctx, base, threads)
	default:
		index := newIndex(name, len(base[0]))
		check(index.AddAll(ctx, items(base)))
		return engine{index.SetEffort, searcher(index)}
	}
}

func newIndex(name string, dimensions int) *vectorindex.Index {
	method, ok := map[string]vectorindex.Method{"default": vectorindex.Auto, "scan": vectorindex.Scan, "graph": vectorindex.Graph}[name]
	if !ok {
		log.Fatalf("unknown engine %q", name)
	}
	return must(vectorindex.New(dimensions, vectorindex.Options{Method: method}))
}

func items(base [][]float32) []vectorindex.Item {
	items := make([]vectorindex.Item, len(base))
	for row, vector := range base {
		items[row] = vectorindex.Item{ID: uint64(row), Vector: vector}
	}
	return items
}

func searcher(index vectorindex.Interface) func([]float32) ([]uint64, error) {
	return func(query []float32) ([]uint64, error) {
		results, err := index.Search(query, k, nil)
		rows := make([]uint64, len(results))
		for i, r := range results {
			rows[i] = r.ID
		}
		return rows, err
	}
}

func buildChromem(ctx context.Context, base [][]float32, threads int) engine {
	// The library's default would call a hosted model for a document with no vector.
	noModel := func(context.Context, string) ([]float32, error) { return nil, vectorindex.ErrDimensions }
	collection := must(chromem.NewDB().CreateCollection("base", nil, noModel))
	documents := make([]chromem.Document, len(base))
	for row, vector := range base {
		documents[row] = chromem.Document{ID: strconv.Itoa(row), Embedding: slices.Clone(vector)}
	}
	check(collection.AddDocuments(ctx, documents, threads))
	return engine{
		setEffort: func(float64) error { return nil },
		search: func(query []float32) (rows []uint64, err error) {
			results, err := collection.QueryEmbedding(ctx, query, k, nil, nil)
			for _, r := range results {
				rows = append(rows, must(strconv.ParseUint(r.ID, 10, 64)))
			}
			return rows, err
		},
	}
}

//go:build unix

package main

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/merkledex/merkledex/vectorindex"
)

// measureChanges builds an index of the first half of base, and replaces it, one
// vector at a time, with the second half. It compares that with a fresh build of
// the second half, on which it also tries filters, deletion and files.
func measureChanges(name string, base, queries [][]float32) {
	ctx, half, dimensions := context.Background(), len(base)/2, len(base[0])
	first, second := items(base[:half]), items(base[half:][:half])
	queries = queries[:min(len(queries), 200)]
	scores := exactScores(second, queries)
	measure := func(label string, index *vectorindex.Index, filter vectorindex.Filter, r report) {
		r["case"] = label
		r["recall"], r["query_us"] = recall(index, queries, scores, filter)
		r.print()
	}

	before := heapBytes()
	replaced := newIndex(name, dimensions)
	check(replaced.AddAll(ctx, first))
	r := timed(func() {
		for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(half) {
			check(replaced.Add(second[i].ID, second[i].Vector))
		}
	})
	r["bytes"] = heapBytes() - before
	measure("replaced", replaced, nil, r)
	check(replaced.Close())

	before = heapBytes()
	fresh := newIndex(name, dimensions)
	r = timed(func() { check(fresh.AddAll(ctx, second)) })
	r["bytes"] = heapBytes() - before
	measure("fresh", fresh, nil, r)
	for _, oneIn := range []uint64{2, 10, 100, 1000} {
		measure("filtered", fresh, func(id uint64) bool { return id%oneIn == 0 }, report{"one_in": oneIn})
	}

	folder := must(os.MkdirTemp("", "vectors"))
	defer os.RemoveAll(folder)
	check(fresh.Save(filepath.Join(folder, "index")))
	var mapped *vectorindex.Index
	r = timed(func() { mapped = must(vectorindex.Open(filepath.Join(folder, "index"), vectorindex.Options{})) })
	measure("mapped", mapped, nil, r)
	check(mapped.Close())

	r = timed(func() {
		for id := half / 2; id < half; id++ {
			fresh.Delete(uint64(id))
		}
	})
	for i := range scores {
		scores[i] = scores[i][:half/2]
	}
	measure("half deleted", fresh, nil, r)
	runtime.KeepAlive(first) // so that the differences in heapBytes are the indexes' alone
	runtime.KeepAlive(second)
	runtime.KeepAlive(base)
}

// exactScores returns every cosine, for vectors of length 1.
func exactScores(rows []vectorindex.Item, queries [][]float32) [][]float32 {
	scores := make([][]float32, len(queries))
	for i := range scores {
		scores[i] = make([]float32, len(rows))
	}
	for _, row := range rows {
		for i, query := range queries {
			var sum float32
			for j, x := range row.Vector[:len(query)] {
				sum += x * query[j]
			}
			scores[i][row.ID] = sum
		}
	}
	return scores
}

func recall(index *vectorindex.Index, queries, scores [][]float32, filter vectorindex.Filter) (share, microseconds float64) {
	answers := make([][]vectorindex.Result, len(queries))
	r := timed(func() {
		for i, query := range queries {
			answers[i] = must(index.Search(query, k, filter))
		}
	})
	found := 0
	for i, results := range answers {
		best := slices.Repeat([]float32{-2}, k) // in rising order
		for id, score := range scores[i] {
			if score > best[0] && (filter == nil || filter(uint64(id))) {
				best[0] = score
				slices.Sort(best)
			}
		}
		for _, result := range results {
			if scores[i][result.ID] >= best[0]-1e-6 {
				found++
			}
		}
	}
	return float64(found) / float64(k*len(queries)), r["cpu_s"].(float64) * 1e6 / float64(len(queries))
}

package vectorindex_test

import (
	"fmt"
	"testing"

	"github.com/merkledex/merkledex/vectorindex"
)

// These are for profiling. The comparison on real embeddings is in bench/vectors.

const benchDims = 256

func BenchmarkSearch(b *testing.B) {
	for _, rows := range []int{1_000, 10_000, 100_000} {
		for name, method := range map[string]vectorindex.Method{"auto": vectorindex.Auto, "graph": vectorindex.Graph} {
			b.Run(fmt.Sprint(name, "/rows=", rows), func(b *testing.B) {
				ix, draw := mustNew(b, benchDims, vectorindex.Options{Method: method}), clustered(newRand(), benchDims, rows/100)
				must(b, ix.AddAll(b.Context(), drawItems(rows, draw)))
				queries := drawItems(500, draw)
				for _, oneIn := range []uint64{1, 100} {
					b.Run(fmt.Sprint("filter=1:", oneIn), func(b *testing.B) {
						b.ReportAllocs()
						var filter vectorindex.Filter
						if oneIn > 1 {
							filter = func(id uint64) bool { return id%oneIn == 0 }
						}
						for i := 0; b.Loop(); i++ {
							mustSearch(b, ix, queries[i%len(queries)].Vector, 10, filter)
						}
					})
				}
			})
		}
	}
}

func BenchmarkAdd(b *testing.B) {
	items := drawItems(100_000, clustered(newRand(), benchDims, 1000))
	for b.Loop() {
		ix := mustNew(b, benchDims, vectorindex.Options{})
		for _, item := range items {
			must(b, ix.Add(item.ID, item.Vector))
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(items)), "ns/vector")
}

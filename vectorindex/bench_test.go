package vectorindex

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

const benchDims = 256

// clustered draws vectors around one centre per 100 rows. Real embeddings have
// such structure; on plain noise every search would widen its shortlist.
func clustered(rows int) func() []float32 {
	rng := rand.New(rand.NewPCG(1, 1))
	centres := make([][]float32, rows/100)
	for i := range centres {
		centres[i] = gaussian(rng, benchDims)
	}
	return func() []float32 { return near(rng, centres[rng.IntN(len(centres))], 1) }
}

func BenchmarkSearch(b *testing.B) {
	for _, rows := range []int{1_000, 10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint("rows=", rows), func(b *testing.B) {
			ix, draw := mustNew(b, benchDims, Options{}), clustered(rows)
			for id := range rows {
				mustAdd(b, ix, uint64(id), draw())
			}
			queries := make([][]float32, 500)
			for i := range queries {
				queries[i] = draw()
			}
			run := func(name string, workers int, filter Filter) {
				b.Run(name, func(b *testing.B) {
					ix.options.Workers = workers
					b.ReportAllocs()
					for i := 0; b.Loop(); i++ {
						mustSearch(b, ix, queries[i%len(queries)], 10, filter)
					}
				})
			}
			run("one-core", 1, nil)
			run("all-cores", 0, nil)
			run("filter=1%", 0, func(id uint64) bool { return id%100 == 0 })
		})
	}
}

func BenchmarkAdd(b *testing.B) {
	const rows = 200_000
	noise := gaussian(rand.New(rand.NewPCG(1, 1)), rows+benchDims)
	for b.Loop() {
		ix := mustNew(b, benchDims, Options{})
		for id := range rows {
			mustAdd(b, ix, uint64(id), noise[id:][:benchDims])
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/vector")
}

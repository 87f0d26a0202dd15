package vec

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

const benchRows, benchDims = 125_000, 256

func BenchmarkScan(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	codes := AppendCodes(nil, randomBytes(rng, benchRows*benchDims), benchDims)
	// Many queries, or the CPU would learn which rows pass.
	queries := make([]*Query, 64)
	for i := range queries {
		queries[i] = NewQuery(randomBytes(rng, benchDims))
	}
	run := func(name string, k kernel, n int, codes []byte) {
		b.Run(name, func(b *testing.B) {
			var s Shortlist
			for i := 0; b.Loop(); i++ {
				s.Reset(n)
				s.scan(k, queries[i%len(queries)], 0, codes, benchRows, nil)
				s.Candidates()
			}
		})
	}
	for _, k := range kernels() {
		for _, n := range []int{10, 200, 1000} {
			run(fmt.Sprintf("%v/keep=%d", k, n), k, n, codes)
		}
	}
	run("all-tie", active, 200, make([]byte, len(codes)))
}

func BenchmarkAppendCodes(b *testing.B) {
	vectors := randomBytes(rand.New(rand.NewPCG(1, 1)), benchRows*benchDims)
	var codes []byte
	for b.Loop() {
		codes = AppendCodes(codes[:0], vectors, benchDims)
	}
}

func BenchmarkOneVector(b *testing.B) {
	v := randomBytes(rand.New(rand.NewPCG(1, 1)), benchDims)
	floats := make([]float32, benchDims)
	for i, x := range v {
		floats[i] = float32(x)
	}
	b.Run("Dot", func(b *testing.B) {
		for b.Loop() {
			Dot(v, v)
		}
	})
	b.Run("NewQuery", func(b *testing.B) {
		for b.Loop() {
			NewQuery(v)
		}
	})
	b.Run("Quantize", func(b *testing.B) {
		for b.Loop() {
			Quantize(v, floats)
		}
	})
}

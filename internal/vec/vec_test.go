package vec

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// kernels returns those that this CPU and build can run.
func kernels() []kernel {
	if active == avx512 {
		return []kernel{portable, avx2, avx512}
	}
	return slices.Compact([]kernel{portable, active})
}

func randomBytes(rng *rand.Rand, n int) []int8 {
	v := make([]int8, n)
	for i := range v {
		v[i] = int8(rng.Uint32())
	}
	return v
}

func seeded(t *rapid.T) *rand.Rand {
	return rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
}

func TestQuantize(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(-1))
	for _, c := range []struct {
		in   []float32
		want []int8
	}{
		{[]float32{1, -2, 0, 0.1}, []int8{64, -127, 0, 6}},
		{[]float32{127, 0.5, 1.5, -2.5}, []int8{127, 0, 2, -2}},
		{[]float32{math.SmallestNonzeroFloat32, 0}, []int8{127, 0}},
		{[]float32{-math.MaxFloat32, 1}, []int8{-127, 0}},
		{[]float32{0, 0}, []int8{0, 0}},
		{[]float32{1, nan}, []int8{0, 0}},
		{[]float32{1, inf}, []int8{0, 0}},
	} {
		got := slices.Repeat([]int8{9}, len(c.in))
		if Quantize(got, c.in); !slices.Equal(got, c.want) {
			t.Errorf("Quantize(%v) = %v, want %v", c.in, got, c.want)
		}
	}
}

func TestInverseNorm(t *testing.T) {
	if got := InverseNorm([]int8{3, -4}); got != 0.2 {
		t.Errorf("InverseNorm(3, -4) = %v", got)
	}
	if got := InverseNorm(make([]int8, 64)); got != 0 {
		t.Errorf("InverseNorm(0) = %v", got)
	}
}

func TestDot(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	lowest := slices.Repeat([]int8{math.MinInt8}, 4096)
	for _, k := range kernels() {
		for n := range 300 {
			a, b := randomBytes(rng, n), randomBytes(rng, n)
			var want int32
			for i := range a {
				want += int32(a[i]) * int32(b[i])
			}
			if got := k.dot(a, b); got != want {
				t.Fatalf("%v, length %d: got %d, want %d", k, n, got, want)
			}
		}
		if got := k.dot(lowest, lowest); got != 4096*128*128 {
			t.Errorf("%v saturates: %d", k, got)
		}
	}
}

func TestCodesLayout(t *testing.T) {
	vectors := []int8{
		1, 0, -1, 127, -128, 0, 0, 5, 0, 3,
		0, 2, 0, 0, 0, 0, 0, 0, 9, -9,
	}
	want := make([]byte, 1+256)
	want[0] = 'x'
	want[1+0], want[1+64] = 0b10001001, 0b10
	want[1+1], want[1+65] = 0b00000010, 0b01
	used := bytes.Repeat([]byte{'x'}, 1000)
	if got := AppendCodes(used[:1], vectors, 10); !bytes.Equal(got, want) {
		t.Errorf("got %x\nwant %x", got, want)
	}
}

// referenceScore scores a vector without going through its code.
func referenceScore(q *Query, v []int8) (score int32) {
	patterns := make([]int, len(q.tables)/tableBytes)
	for i, x := range v {
		if x > 0 {
			patterns[i/tableDims] |= 1 << (i % tableDims)
		}
	}
	for t, pattern := range patterns {
		score += int32(q.tables[t*tableBytes+pattern])
	}
	return score
}

func TestScoreFollowsAgreeingMagnitudes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rng, dims := seeded(t), rapid.IntRange(32, 4096).Draw(t, "dims")
		query, v := randomBytes(rng, dims), randomBytes(rng, dims)
		var agreeing, all float64
		for i, x := range query {
			all += math.Abs(float64(x))
			if x > 0 == (v[i] > 0) {
				agreeing += math.Abs(float64(x))
			}
		}
		q := NewQuery(query)
		got := float64(referenceScore(q, v)) / float64(referenceScore(q, query))
		if want := agreeing / all; math.Abs(got-want) > 0.03 {
			t.Fatalf("scored %.3f of the best, want %.3f", got, want)
		}
	})
}

// Whatever the kernel, the split into runs and the merging, the candidates are
// those that a sort of all live rows gives.
func TestShortlistMatchesSort(t *testing.T) {
	var lists [2]Shortlist // shared, to test reuse
	rapid.Check(t, func(t *rapid.T) {
		rng := seeded(t)
		dims := rapid.OneOf(rapid.IntRange(1, 300), rapid.IntRange(1, 4096)).Draw(t, "dims")
		n := rapid.IntRange(1, 300).Draw(t, "n")
		distinct := rapid.SampledFrom([]int{1, 5, 500}).Draw(t, "distinct")
		query, pool := randomBytes(rng, dims), randomBytes(rng, distinct*dims)
		q := NewQuery(query)

		type run struct {
			codes []byte
			rows  int
			live  []uint64
		}
		runs := make([]run, rapid.IntRange(0, 4).Draw(t, "runs"))
		var want []Candidate
		for source := range runs {
			r := &runs[source]
			r.rows = rng.IntN(min(2500, 200_000/dims))
			if rng.IntN(2) == 0 {
				r.live = make([]uint64, blockCount(r.rows))
				for i := range r.live {
					r.live[i] = []uint64{0, math.MaxUint64, rng.Uint64()}[rng.IntN(3)]
				}
			}
			var vectors []int8
			for row := range r.rows {
				v := pool[rng.IntN(distinct)*dims:][:dims]
				vectors = append(vectors, v...)
				if r.live == nil || r.live[row/64]>>(row%64)&1 == 1 {
					want = append(want, Candidate{int32(source), int32(row), referenceScore(q, v)})
				}
			}
			r.codes = AppendCodes(nil, vectors, dims)
		}
		slices.SortFunc(want, bestFirst)
		for len(want) > n && want[len(want)-1].Score < want[n-1].Score {
			want = want[:len(want)-1]
		}

		for _, k := range kernels() {
			lists[0].Reset(n)
			lists[1].Reset(n)
			for source, r := range runs {
				lists[rng.IntN(2)].scan(k, q, source, r.codes, r.rows, r.live)
			}
			lists[0].Merge(&lists[1])
			if got := slices.SortedFunc(slices.Values(lists[0].Candidates()), bestFirst); !slices.Equal(got, want) {
				t.Fatalf("%v: got %v\nwant %v", k, got, want)
			}
		}
	})
}

func bestFirst(a, b Candidate) int {
	return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Row, b.Row))
}

func TestHighestScoresDoNotOverflow(t *testing.T) {
	for _, dims := range []int{32, 100, 4096, 4097, 65536} {
		for _, x := range []int8{1, 127, -128} {
			same := slices.Repeat([]int8{x}, dims)
			q := NewQuery(same)
			// Enough rows for a second batch, which meets the raised threshold.
			const rows = (batchBlocks + 1) * BlockRows
			codes := bytes.Repeat(AppendCodes(nil, slices.Repeat(same, BlockRows), dims), batchBlocks+1)
			for _, k := range kernels() {
				var s Shortlist
				s.Reset(1)
				s.scan(k, q, 0, codes, rows, nil)
				if got, want := s.Candidates(), referenceScore(q, same); len(got) != rows || got[0].Score != want {
					t.Errorf("%v, %d x %d: %d rows from %v, want %d scoring %d", k, dims, x, len(got), got[0], rows, want)
				}
			}
		}
	}
}

func TestShortSlicesPanic(t *testing.T) {
	q := NewQuery(make([]int8, 32))
	for name, call := range map[string]func(*Shortlist){
		"dot":   func(*Shortlist) { Dot(make([]int8, 64), make([]int8, 32, 64)) },
		"codes": func(s *Shortlist) { s.Scan(q, 0, make([]byte, 255, 256), 1, nil) },
		"live":  func(s *Shortlist) { s.Scan(q, 0, make([]byte, 512), 65, make([]uint64, 1, 2)) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			var s Shortlist
			s.Reset(1)
			call(&s)
		})
	}
}

package wordvec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// randomTable returns word hashes and vectors of widely varying length.
func randomTable(words, buckets int) ([]uint64, [][Dimensions]float32) {
	r := rand.New(rand.NewPCG(1, 2))
	hashes := make([]uint64, words)
	for i := range hashes {
		hashes[i] = r.Uint64()
	}
	vectors := make([][Dimensions]float32, words+buckets)
	for row := range vectors {
		length := 0.1 + r.Float64()
		for d := range Dimensions {
			vectors[row][d] = float32(length * r.NormFloat64())
		}
	}
	return hashes, vectors
}

func mustModel(t testing.TB, hashes []uint64, vectors [][Dimensions]float32) *Model {
	t.Helper()
	file, err := Encode(hashes, vectors)
	if err != nil {
		t.Fatal(err)
	}
	m, err := Load(file)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func pool(m *Model, rows, counts []uint32) []int8 {
	out := slices.Repeat([]int8{99}, Dimensions)
	m.Pool(rows, counts, out)
	return out
}

func TestPoolFollowsItsDefinition(t *testing.T) {
	hashes, vectors := randomTable(500, 12)
	m := mustModel(t, hashes, vectors)
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.OneOf(rapid.IntRange(1, 60), rapid.IntRange(250, 700)).Draw(t, "words")
		rows := rapid.SliceOfN(rapid.Uint32Range(0, 511), n, n).Draw(t, "rows")
		counts := rapid.SliceOfN(rapid.Uint32Min(1), n, n).Draw(t, "counts")
		var want [Dimensions]float64
		for i, row := range rows {
			for d, x := range &vectors[row] {
				want[d] += float64(x) * math.Sqrt(float64(min(counts[i], 1024))) / (1 + float64(min(i, 80))/20)
			}
		}
		peak := max(slices.Max(want[:]), -slices.Min(want[:]))
		got := pool(m, rows, counts)
		for d := range want {
			if exact := want[d] / peak * 127; math.Abs(exact-float64(got[d])) > 3 {
				t.Fatalf("component %d = %d, want about %.1f", d, got[d], exact)
			}
		}
		if max(slices.Max(got), -slices.Min(got)) != 127 {
			t.Fatalf("no component is ±127: %v", got)
		}
	})
}

func TestPoolOfNothingIsZero(t *testing.T) {
	if got := pool(Builtin(), nil, nil); !slices.Equal(got, make([]int8, Dimensions)) {
		t.Errorf("got %v", got)
	}
}

func TestPoolDoesNotOverflow(t *testing.T) {
	vectors := make([][Dimensions]float32, 1)
	want := make([]int8, Dimensions)
	for d := range Dimensions {
		sign := 1 - 2*(d%2)
		vectors[0][d], want[d] = float32(sign), int8(127*sign)
	}
	m := mustModel(t, nil, vectors)
	for _, n := range []int{1, blockRows, blockRows + 1, 100_000} {
		got := pool(m, make([]uint32, n), slices.Repeat([]uint32{math.MaxUint32}, n))
		if !slices.Equal(got, want) {
			t.Errorf("%d rows: got %v", n, got)
		}
	}
}

func TestKernelsAgreeWithPortable(t *testing.T) {
	hashes, vectors := randomTable(99, 1)
	m := mustModel(t, hashes, vectors)
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.Uint32Range(0, 99), 1, blockRows).Draw(t, "rows")
		weights := rapid.SliceOfN(rapid.Int32Range(0, math.MaxInt16), blockRows, blockRows).Draw(t, "weights")
		var got, want sums
		sumRows(&got, m.vectors, rows, (*[blockRows]int32)(weights))
		sumRowsPortable(&want, m.vectors, rows, (*[blockRows]int32)(weights))
		if got != want {
			t.Fatalf("sums differ:\n%v\n%v", got, want)
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		// With a peak of 254, every odd sum is a tie in rounding.
		peak := rapid.OneOf(rapid.Just[int32](254), rapid.Int32Range(0, 1<<30)).Draw(t, "peak")
		sum := sums(rapid.SliceOfN(rapid.Int32Range(-peak, peak), Dimensions, Dimensions).Draw(t, "sum"))
		var got, want [Dimensions]int8
		quantise(&got, &sum)
		quantisePortable(&want, &sum)
		if got != want {
			t.Fatalf("bytes differ:\n%v\n%v", got, want)
		}
	})
}

func TestPoolDoesNotAllocate(t *testing.T) {
	m, out := Builtin(), make([]int8, Dimensions)
	rows := slices.Repeat([]uint32{1}, 1000)
	if n := testing.AllocsPerRun(5, func() { m.Pool(rows[:50], rows, out); m.Pool(rows, rows, out) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// BenchmarkPool pools chunks of 50 words whose frequencies fall as in real text.
func BenchmarkPool(b *testing.B) {
	const chunks, words = 4096, 50
	m, out := Builtin(), make([]int8, Dimensions)
	r := rand.New(rand.NewPCG(1, 2))
	zipf := rand.NewZipf(r, 1.1, 10, uint64(m.words+m.buckets-1))
	var rows, counts []uint32
	for range chunks * words {
		rows, counts = append(rows, uint32(zipf.Uint64())), append(counts, 1+r.Uint32N(4))
	}
	for i := 0; b.Loop(); i = (i + words) % len(rows) {
		m.Pool(rows[i:i+words], counts[i:i+words], out)
	}
}

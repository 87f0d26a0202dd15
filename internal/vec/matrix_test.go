package vec

import (
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"pgregory.net/rapid"
)

// randomQuantized returns values that Quantize could, often at their limits.
func randomQuantized(rng *rand.Rand, n int) []int8 {
	v, extreme := randomBytes(rng, n), rng.IntN(3) == 0
	for i, x := range v {
		if v[i] = max(x, -127); extreme {
			v[i] = 127 * (x>>7 | 1)
		}
	}
	return v
}

func randomFloats(rng *rand.Rand, n int) []float32 {
	v := make([]float32, n)
	for i := range v {
		v[i] = rng.Float32()*2 - 1
	}
	return v
}

func TestDotsAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rng, width := seeded(t), WidthStep*rapid.IntRange(1, 64).Draw(t, "steps")
		m, rows := Matrix{randomQuantized(rng, 9*width), width}, make([]uint32, rng.IntN(14))
		for i := range rows {
			rows[i] = rng.Uint32N(9)
		}
		query, fine := randomQuantized(rng, width), make([]int16, width)
		for i, x := range query {
			fine[i] = 29 * int16(x)
		}
		Prefetch(m.Values, width, rows)
		for _, k := range kernels() {
			got, gotFine := make([]int32, len(rows)+1), make([]int32, len(rows)+1)
			dots(k, m, got, query, rows)
			dots(k, m, gotFine, fine, rows)
			for i, row := range rows {
				if want := dotPortable(query, m.Row(row)); got[i] != want || gotFine[i] != 29*want {
					t.Fatalf("%v, row %d of %d: %d and %d/29, want %d", k, i, len(rows), got[i], gotFine[i], want)
				}
			}
			if got[len(rows)] != 0 || gotFine[len(rows)] != 0 {
				t.Fatalf("%v wrote past the last row", k)
			}
		}
	})
}

func TestDotsRefuseAMissingRow(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	Matrix{make([]int8, 2*WidthStep), WidthStep}.Dots(make([]int32, 2), make([]int8, WidthStep), []uint32{2, 0})
}

func TestRotationKeepsProductsAndSpreadsWeight(t *testing.T) {
	product := func(a, b []float32) (sum float64) {
		for i := range a {
			sum += float64(a[i]) * float64(b[i])
		}
		return sum
	}
	rapid.Check(t, func(t *rapid.T) {
		rng, width := seeded(t), WidthStep*rapid.IntRange(1, 64).Draw(t, "steps")
		rotation := NewRotation(width)
		rotate := func(v []float32) []float32 { return rotation.Apply(slices.Clone(v), make([]float32, width)) }
		dense, axis := randomFloats(rng, width), make([]float32, width)
		axis[rng.IntN(width)] = 1
		if got, want := product(rotate(dense), rotate(axis)), product(dense, axis); math.Abs(got-want) > 1e-4 {
			t.Fatalf("the product went from %v to %v", want, got)
		}
		if peak := float64(slices.Max(rotate(axis))) * math.Sqrt(float64(width)); peak > 7 {
			t.Fatalf("one component is %.1f times the typical size", peak)
		}
	})
}

// Saved vectors are rotated, so a change here needs a new file version.
func TestRotationIsFixed(t *testing.T) {
	v := make([]float32, 192)
	for i := range v {
		v[i] = float32(i%7) / 3
	}
	v = NewRotation(len(v)).Apply(v, make([]float32, len(v)))
	if got := crc32.ChecksumIEEE(unsafe.Slice((*byte)(unsafe.Pointer(&v[0])), 4*len(v))); got != 0xf9aab8c9 {
		t.Errorf("checksum %#x", got)
	}
}

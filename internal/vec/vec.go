// Package vec holds the arithmetic of vector search: int8 quantisation, dot
// products, and a scan of one-bit codes that shortlists rows for rescoring.
//
// A search builds a [Query], passes each run of codes to [Shortlist.Scan] and
// rescores the [Shortlist.Candidates] with [Dot]. Nothing is trained on the
// rows and every score is an exact integer, so the result depends neither on
// how the rows are split into runs nor on the CPU.
//
// Package vectorindex uses a second, faster scan, whose layout suits only long
// runs of rows: an [Estimator] reads the planes that a [Sketch] picks, and a
// [Matrix] measures the rows that it finds.
//
// The kernels are AVX2, AVX-512 or NEON assembly where the CPU allows, and Go
// elsewhere or under the purego build tag. Slices that are too short for their
// stated sizes are the caller's bug: they panic before any kernel runs.
package vec

import "math"

// Quantize scales v so that its largest component becomes ±127 and rounds it
// into dst[:len(v)]. A vector that is zero, or holds a NaN or an infinity,
// becomes all zeros. The bytes are the same on every machine.
func Quantize(dst []int8, v []float32) {
	// Adding rounder leaves the nearest integer in the low bits.
	const rounder = 3 << 51
	dst = dst[:len(v)]
	peak := Peak(v)
	if !(peak > 0 && peak <= math.MaxFloat32) {
		clear(dst)
		return
	}
	scale := 127 / float64(peak)
	for i, x := range v {
		// The outer conversion forbids a fused multiply-add, which only some
		// CPUs would use and which rounds differently.
		dst[i] = int8(math.Float64bits(float64(float64(x)*scale) + rounder))
	}
}

// Peak returns the greatest magnitude in v, or NaN if v holds one.
func Peak(v []float32) float32 {
	const signBit = 1 << 31
	var peak uint32 // magnitudes order as their bits do, with NaN on top
	for _, x := range v {
		peak = max(peak, math.Float32bits(x)&^signBit)
	}
	return math.Float32frombits(peak)
}

// Dot returns the dot product of a and b, which must be equally long. It
// cannot overflow below 131,072 components.
func Dot(a, b []int8) int32 {
	if len(a) != len(b) {
		panic("vec: Dot of vectors of different lengths")
	}
	return active.dot(a, b)
}

// InverseNorm returns 1/|v|, or 0 for a zero vector. The cosine of a and b is
// Dot(a, b) * InverseNorm(a) * InverseNorm(b).
func InverseNorm(v []int8) float32 {
	squared := Dot(v, v)
	if squared == 0 {
		return 0
	}
	return float32(1 / math.Sqrt(float64(squared)))
}

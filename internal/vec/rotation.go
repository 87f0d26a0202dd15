package vec

import "math"

// A Rotation turns vectors by a fixed pseudo-random angle. That keeps their dot
// products and spreads their weight evenly over the components, so that bytes
// and signs describe a sparse or lopsided vector as well as any other.
//
// Stored vectors depend on the angle, which is the same on every machine.
type Rotation struct {
	factors []float32 // for each pass and component, a sign over the square root of radix
	width   int
}

const radix = 8

// NewRotation returns the rotation for a width that [WidthStep] divides.
func NewRotation(width int) Rotation {
	// A pass mixes eight components. One more than it takes to reach them all
	// evens out the result.
	passes := 1
	for reach := 1; reach < width; reach *= radix {
		passes++
	}
	factors, state := make([]float32, passes*width), uint64(width)
	for i := range factors {
		state = state*6364136223846793005 + 1442695040888963407
		factors[i] = float32(int(state>>63)*2-1) * (math.Sqrt2 / 4)
	}
	return Rotation{factors, width}
}

// Apply rotates v, overwriting both it and spare, which is as long. It returns
// whichever of them holds the result.
func (r Rotation) Apply(v, spare []float32) []float32 {
	for f := r.factors; len(f) > 0; f = f[r.width:] {
		mix(spare[:r.width], v[:r.width], f)
		v, spare = spare, v
	}
	return v
}

// mix applies a Hadamard matrix to each run of eight, and deals out the results.
func mix(dst, src, factors []float32) {
	n := len(src) / radix
	d0, d1, d2, d3 := dst[:n], dst[n:][:n], dst[2*n:][:n], dst[3*n:][:n]
	d4, d5, d6, d7 := dst[4*n:][:n], dst[5*n:][:n], dst[6*n:][:n], dst[7*n:][:n]
	for i := range n {
		x, f := (*[radix]float32)(src[i*radix:]), (*[radix]float32)(factors[i*radix:])
		// Converting each product keeps CPUs from fusing it with an addition.
		a0, a1 := butterfly(float32(x[0]*f[0]), float32(x[1]*f[1]))
		a2, a3 := butterfly(float32(x[2]*f[2]), float32(x[3]*f[3]))
		a4, a5 := butterfly(float32(x[4]*f[4]), float32(x[5]*f[5]))
		a6, a7 := butterfly(float32(x[6]*f[6]), float32(x[7]*f[7]))
		a0, a2 = butterfly(a0, a2)
		a1, a3 = butterfly(a1, a3)
		a4, a6 = butterfly(a4, a6)
		a5, a7 = butterfly(a5, a7)
		d0[i], d4[i] = butterfly(a0, a4)
		d1[i], d5[i] = butterfly(a1, a5)
		d2[i], d6[i] = butterfly(a2, a6)
		d3[i], d7[i] = butterfly(a3, a7)
	}
}

func butterfly(a, b float32) (sum, difference float32) { return a + b, a - b }

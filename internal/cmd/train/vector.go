package main

import (
	"math"

	"github.com/merkledex/merkledex/internal/wordvec"
)

type vector = [wordvec.Dimensions]float32

// addRowsPortable adds weights[i] × table[rows[i]] to sum. Pooling, matrix
// products and gradients all take this form, so it is the trainer's one kernel.
func addRowsPortable(sum *vector, table []vector, rows []uint32, weights []float32) {
	for i, row := range rows {
		for d, x := range &table[row] {
			sum[d] += weights[i] * x
		}
	}
}

// addScaled adds factor × v[0] to sum.
func addScaled(sum *vector, factor float32, v []vector) {
	addRows(sum, v, []uint32{0}, []float32{factor})
}

func dot(a, b *vector) float32 {
	var s0, s1, s2, s3 float32
	for d := 0; d < len(a)-3; d += 4 {
		s0 += a[d] * b[d]
		s1 += a[d+1] * b[d+1]
		s2 += a[d+2] * b[d+2]
		s3 += a[d+3] * b[d+3]
	}
	return s0 + s1 + s2 + s3
}

func scale(v *vector, factor float32) {
	for d := range v {
		v[d] *= factor
	}
}

// normalise scales v to unit length and returns the factor that did so.
func normalise(v *vector) float32 {
	factor := 1 / sqrt(dot(v, v)+1e-12)
	scale(v, factor)
	return factor
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// exp is within 0.3% of eˣ for |x| < 80, and several times as fast as math.Exp.
func exp(x float32) float32 {
	t := x*math.Log2E + 127
	whole := int32(t)
	f := t - float32(whole)
	return math.Float32frombits(uint32(whole)<<23) * (1 + f*(0.6602+f*0.3398))
}

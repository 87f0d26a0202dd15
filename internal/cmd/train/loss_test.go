package main

import (
	"math"
	"testing"
)

func unitVectors(n int) []vector {
	vectors := make([]vector, n)
	for i := range vectors {
		addNoise(&vectors[i], uint64(i), 1)
		normalise(&vectors[i])
	}
	return vectors
}

// checkKernel compares a kernel with the portable one.
func checkKernel(t *testing.T, kernel func(*vector, []vector, []uint32, []float32)) {
	t.Helper()
	table := unitVectors(9)
	rows, weights := []uint32{8, 0, 3, 3}, []float32{0.5, -2, 7, 1}
	got, want := table[1], table[1]
	kernel(&got, table, rows, weights)
	addRowsPortable(&want, table, rows, weights)
	for d := range want {
		if math.Abs(float64(got[d]-want[d])) > 1e-5 {
			t.Fatalf("number %d is %v, want %v", d, got[d], want[d])
		}
	}
}

func TestAddRows(t *testing.T) { checkKernel(t, addRows) }

func TestExp(t *testing.T) {
	for x := -79.9; x < 80; x += 0.013 {
		if ratio := float64(exp(float32(x))) / math.Exp(x); math.Abs(ratio-1) > 0.003 {
			t.Fatalf("exp(%v) is off by a factor of %v", x, ratio)
		}
	}
}

func TestGradientsMatchTheLoss(t *testing.T) {
	var c contrast
	units, gradients := unitVectors(2*batchSize), make([]vector, 2*batchSize)
	c.loss(gradients, units)
	const step = 0.1
	for _, i := range []int{0, 77, batchSize, 2*batchSize - 1} {
		moved := func(by float32) float64 {
			defer func(was vector) { units[i] = was }(units[i])
			addScaled(&units[i], by, gradients[i:])
			return c.loss(make([]vector, len(units)), units)
		}
		got := (moved(step) - moved(-step)) / (2 * step) * 2 * batchSize / sharpness
		if want := float64(dot(&gradients[i], &gradients[i])); math.Abs(got/want-1) > 0.02 {
			t.Errorf("text %d: the loss has slope %v along the gradient, want %v", i, got, want)
		}
	}
}

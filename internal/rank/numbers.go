package rank

import "math"

// has is 1 for anything but the zero value.
func has[T comparable](x T) float32 {
	var zero T
	if x == zero {
		return 0
	}
	return 1
}

func ratio(part, whole float32) float32 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

func log1p[T int | float32](x T) float32 { return float32(math.Log(1 + float64(x))) }

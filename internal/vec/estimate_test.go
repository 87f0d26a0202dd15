package vec

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// vector returns the components that a sketch stands for.
func (s *Sketch) vector() []float64 {
	v := make([]float64, s.width)
	for _, r := range s.rounds {
		weights := slices.Concat(slices.Repeat([]float64{-2}, r.heavy), slices.Repeat([]float64{2}, r.heavy),
			slices.Repeat([]float64{1}, r.light), slices.Repeat([]float64{-1}, r.light))
		for i, weight := range weights {
			v[r.offsets[i]/planeBytes] += weight * float64(s.unit)
		}
	}
	return v
}

func TestSketchesAreNearTheirQueries(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rng, q := seeded(t), make([]int8, WidthStep*rapid.IntRange(1, 256).Draw(t, "steps"))
		for i := range q {
			q[i] = int8(min(max(30*rng.NormFloat64(), -127), 127))
		}
		var s Sketch
		s.Set(q, 1)
		var distance float64
		for i, x := range s.vector() {
			distance += (x - float64(q[i])) * (x - float64(q[i]))
		}
		if got := distance / float64(Dot(q, q)); math.Abs(got-s.Error) > 1e-3 || got > 0.5 {
			t.Fatalf("the error is %v, and is stated as %v", got, s.Error)
		}
	})
}

func TestEstimates(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rng, width := seeded(t), WidthStep*rapid.IntRange(1, 12).Draw(t, "steps")
		first, padded := rng.IntN(2)*PlaneRows, 3*PlaneRows
		end := first + 1 + rng.IntN(padded-first)
		m, query := Matrix{randomQuantized(rng, end*width), width}, randomQuantized(rng, width)
		// The highest and the lowest score that there can be.
		for i, x := range query {
			m.Row(uint32(first))[i], m.Row(uint32(end - 1))[i] = x, -x
		}
		planes, w := make([]byte, PlanesSize(end, width)), Weights{Gains: make([]float32, padded), Ranges: make([]Range, 3)}
		spread, anchored := rapid.SampledFrom([]float32{0, 0.05, 1}).Draw(t, "spread"), rapid.Bool().Draw(t, "anchored")
		if anchored {
			w.Anchors, w.Biases = make([]float32, padded), make([]float32, padded)
		}
		signs := make([]int8, width)
		for row := range end {
			SetSigns(planes, row, query)
			SetSigns(planes, row, m.Row(uint32(row)))
			if Signs(signs, planes, row); (signs[row%width] == 1) != (m.Row(uint32(row))[row%width] > 0) {
				t.Fatalf("row %d has a wrong sign", row)
			}
			if x := randomFloats(rng, 3); anchored {
				w.Set(row, 1+spread*x[0], spread*x[1], spread*x[2])
			} else {
				w.Set(row, 1+spread*x[0], 0, 0)
			}
		}
		e := Estimator{Sketch: new(Sketch), Offset: 0.3, Along: rng.Float32() - 0.5}
		e.Sketch.Set(query, 0.001)

		all, sketch := slices.Clone(e.scan(portable, planes, nil, &w, first, end, -math.MaxFloat32)), e.Sketch.vector()
		if len(all) != end-first {
			t.Fatalf("%d estimates for %d rows", len(all), end-first)
		}
		for _, got := range all {
			var dot float64
			for i, x := range m.Row(got.Row) {
				dot += sketch[i] * math.Copysign(1, float64(x)-0.5)
			}
			want := w.Gains[got.Row] * (float32(dot) + e.Offset)
			if anchored {
				want += w.Anchors[got.Row]*e.Along - w.Biases[got.Row]
			}
			if math.Abs(float64(got.Value-want)) > 1e-3 {
				t.Fatalf("row %d: %v, want %v", got.Row, got.Value, want)
			}
		}
		values := make([]float32, len(all))
		for i, e := range all {
			values[i] = e.Value
		}
		slices.Sort(values)
		for _, rank := range []int{0, rng.IntN(len(all)), max(len(all)-4, 0)} {
			want := slices.DeleteFunc(slices.Clone(all), func(e Estimate) bool { return e.Value < values[rank] })
			for _, k := range kernels() {
				if got := e.scan(k, planes, planes, &w, first, end, values[rank]); !slices.Equal(got, want) {
					t.Fatalf("%v: got %v\nwant %v", k, got, want)
				}
			}
		}
	})
}

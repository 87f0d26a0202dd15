package vectorindex

import (
	"math"

	"github.com/merkledex/merkledex/internal/vec"
)

// A list holds the codes of some rows, in the form that a vec.Estimator scans.
//
// A point is split into a part along the axis of its list, which is kept as a
// number, and a residual, which is kept as its signs and a gain. As in RaBitQ
// (Gao and Long, 2024), the gain makes the estimate of a dot product unbiased,
// and the estimate's error is in proportion to it.
type list struct {
	rows    []uint32
	planes  []byte
	weights vec.Weights // these and planes have room for cap(rows), which is whole blocks
}

// A code is one row's entry in a list.
type code struct {
	signs              []int8
	gain, anchor, bias float32
	along, residual    float32 // the lengths of the two parts
}

// encodeResidual returns the code of p, with its signs in dst. With no axis, all
// of p is residual.
func encodeResidual(dst []int8, p point, axis []int8) code {
	const one = 1 << 16
	var multiple int64 // of the axis, in fixed point so that every CPU agrees
	var inverse float32
	c := code{signs: dst, bias: p.bias}
	if axis == nil {
		axis = p.values
	} else {
		inverse = vec.InverseNorm(axis)
		along := float32(vec.Dot(p.values, axis)) * inverse
		multiple, c.along = int64(along*inverse*one), along*p.scale
	}
	var sum, squares int64
	dst, axis = dst[:len(p.values)], axis[:len(p.values)]
	for i, x := range p.values {
		r := int64(x)*one - multiple*int64(axis[i])
		sign := r>>63 | 1
		dst[i], sum, squares = int8(sign), sum+r*sign, squares+r*r
	}
	c.gain = p.scale * float32(float64(squares)/float64(max(sum, 1))/one)
	c.residual = p.scale * float32(math.Sqrt(float64(squares))/one)
	// The residual has nothing along the axis, so what its signs have there is
	// pure error. Taking it out leaves only the query's other part to matter.
	c.anchor = c.along - float32(c.gain*inverse*float32(vec.Dot(dst, axis)))
	return c
}

// withRoom returns a copy of l that has room for that many rows.
func (l *list) withRoom(rows, width int, anchored, biased bool) list {
	rows = roundUp(rows, vec.PlaneRows)
	out := list{rows: resized(l.rows, rows)[:len(l.rows)], planes: resized(l.planes, vec.PlanesSize(rows, width))}
	out.weights.Gains, out.weights.Ranges = resized(l.weights.Gains, rows), resized(l.weights.Ranges, rows/vec.PlaneRows)
	if anchored {
		out.weights.Anchors = resized(l.weights.Anchors, rows)
	}
	if biased {
		out.weights.Biases = resized(l.weights.Biases, rows)
	}
	return out
}

func (l *list) blocks() int { return (len(l.rows) + vec.PlaneRows - 1) / vec.PlaneRows }

// set fills entry i.
func (l *list) set(i int, c code) {
	vec.SetSigns(l.planes, i, c.signs)
	l.weights.Set(i, c.gain, c.anchor, c.bias)
}

// remove moves the last entry to i, and returns its row.
func (l *list) remove(i, width int) (moved uint32) {
	last := len(l.rows) - 1
	c := code{signs: make([]int8, width), gain: l.weights.Gains[last]}
	if vec.Signs(c.signs, l.planes, last); l.weights.Anchors != nil {
		c.anchor = l.weights.Anchors[last]
	}
	if l.weights.Biases != nil {
		c.bias = l.weights.Biases[last]
	}
	l.set(i, c)
	clear(c.signs)
	vec.SetSigns(l.planes, last, c.signs) // so that no trace is saved
	moved = l.rows[last]
	l.rows[i], l.rows = moved, l.rows[:last]
	return moved
}

package vectorindex

import (
	"fmt"
	"math"

	"github.com/merkledex/merkledex/internal/vec"
)

// A Metric says what [Result.Distance] measures. Less is always nearer.
type Metric uint8

const (
	// Cosine is 1 minus the cosine: 0 for the same direction, 2 for the opposite.
	// Vectors need not be normalised, and must not be zero.
	Cosine Metric = iota
	// Dot is the dot product, negated.
	Dot
	// Euclidean is the length of the difference, not squared.
	Euclidean
)

// maxComponent keeps products of vectors well within a float32.
const maxComponent = 1e15

// A point is a vector, rotated, as values times scale. Under every metric, two
// points are nearer as their similarity is higher: their dot product less both
// biases.
type point struct {
	values []int8
	scale  float32
	bias   float32 // half the squared length if the metric is Euclidean, or else 0
}

// A query is a point that also has more precise values.
type query struct {
	point
	fine      []int16
	fineScale float32
	length    float32
}

// A space turns the caller's vectors into points.
type space struct {
	dimensions, width int
	metric            Metric
	rotation          vec.Rotation
}

func newSpace(dimensions int, metric Metric) space {
	width := roundUp(dimensions, vec.WidthStep)
	return space{dimensions, width, metric, vec.NewRotation(width)}
}

func roundUp(n, step int) int { return (n + step - 1) / step * step }

// Check returns the error that an [Index] of that metric and width would give
// for vector, or nil. It is for other implementations of [Interface].
func (m Metric) Check(vector []float32, dimensions int) error {
	_, err := (&space{dimensions: dimensions, metric: m}).check(vector)
	return err
}

// check returns why a vector is unusable, or else its greatest magnitude.
func (s *space) check(vector []float32) (peak float32, err error) {
	if len(vector) != s.dimensions {
		return 0, fmt.Errorf("%w: got %d, want %d", ErrDimensions, len(vector), s.dimensions)
	}
	peak = vec.Peak(vector)
	limit := float32(maxComponent)
	if s.metric == Cosine {
		if limit = math.MaxFloat32; peak == 0 {
			return 0, ErrZeroVector
		}
	}
	for i := 0; !(peak <= limit); i++ {
		switch x := float64(vector[i]); {
		case math.IsNaN(x) || math.IsInf(x, 0):
			return 0, fmt.Errorf("%w: component %d is %v", ErrNotFinite, i, x)
		case math.Abs(x) > float64(limit):
			return 0, fmt.Errorf("vector is %w: component %d is %v, and the limit is %v", ErrTooLarge, i, vector[i], limit)
		}
	}
	return peak, nil
}

// encode returns the point of a checked vector, with its values in dst. It also
// returns the floats that were rounded, which lie in work, of twice the width.
func (s *space) encode(dst []int8, vector []float32, peak float32, work []float32) (p point, rotated []float32) {
	// Scaling to 1 first keeps the rotation from overflowing or underflowing.
	shrink := 1 / max(float64(peak), math.SmallestNonzeroFloat32)
	for i, x := range vector {
		work[i] = float32(float64(x) * shrink)
	}
	clear(work[len(vector):s.width])
	rotated = s.rotation.Apply(work[:s.width], work[s.width:])
	vec.Quantize(dst, rotated)

	p = point{values: dst, scale: vec.InverseNorm(dst)}
	if s.metric != Cosine {
		p.scale = peak * vec.Peak(rotated) / 127
	}
	if s.metric == Euclidean {
		p.bias = float32(p.scale * p.scale * float32(vec.Dot(dst, dst)) / 2)
	}
	return p, rotated
}

// encodeQuery fills q, whose slices have the width, from a checked vector.
func (s *space) encodeQuery(q *query, vector []float32, peak float32, work []float32) {
	var rotated []float32
	q.point, rotated = s.encode(q.values, vector, peak, work)
	var sum, squares float64
	for _, x := range rotated {
		sum, squares = sum+math.Abs(float64(x)), squares+float64(float64(x)*float64(x))
	}
	if sum == 0 {
		clear(q.fine)
		q.fineScale, q.length = 0, 0
		return
	}
	// No dot product with bytes may overflow.
	stretch := min((math.MaxInt16-1)/float64(vec.Peak(rotated)), math.MaxInt32/128/sum)
	for i, x := range rotated {
		q.fine[i] = int16(math.RoundToEven(float64(x) * stretch))
	}
	length, unit := math.Sqrt(squares), float64(peak)
	if s.metric == Cosine {
		unit = 1 / length
	}
	q.fineScale, q.length = float32(unit/stretch), float32(unit*length)
	if s.metric == Euclidean {
		q.bias = q.length * q.length / 2
	}
}

// distance converts a score, which is a similarity but for the query's bias.
func (s *space) distance(q *query, score float32) float32 {
	switch s.metric {
	case Cosine:
		return min(max(1-score, 0), 2) // rounding can overshoot
	case Dot:
		return -score
	default:
		return float32(math.Sqrt(2 * float64(max(q.bias-score, 0))))
	}
}

package vectorindex

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/merkledex/merkledex/internal/vec"
)

// The centres come from a few rounds of k-means on a sample.
const (
	samplesPerCluster = 100
	trainingRounds    = 6
)

// clusters are the centres that rows are grouped around: by distance if the
// metric is Euclidean, and otherwise by direction.
type clusters struct {
	axes   vec.Matrix
	shapes []shape
}

// A shape describes one cluster. It is stored in files.
type shape struct {
	Inverse     float32 // of the length of the axis
	Scale, Bias float32 // that make the centre a point
	// Where the members typically lie, which predicts their best score.
	Along, Residual, MeanBias float32
}

func (c *clusters) axis(cluster uint32) []int8 {
	if len(c.shapes) == 0 {
		return nil
	}
	return c.axes.Row(cluster)
}

// assign finds the nearest centre for up to rowsPerTask rows, which stay in the
// nearest cache while the centres pass by.
func (c *clusters) assign(homes []uint32, s *store, rows []uint32) {
	var dots [rowsPerTask]int32
	var scales, best [rowsPerTask]float32
	for i, row := range rows {
		homes[i], scales[i], best[i] = 0, s.scales[row], lowest
	}
	if len(rows) == 1 && len(c.shapes) > 0 {
		c.assignOne(homes, s.point(rows[0]))
		return
	}
	for cluster, shape := range c.shapes {
		s.vectors.Dots(dots[:], c.axes.Row(uint32(cluster)), rows)
		for i, dot := range dots[:len(rows)] {
			if score := shape.score(dot, scales[i]); score > best[i] {
				best[i], homes[i] = score, uint32(cluster)
			}
		}
	}
}

// assignOne turns the loops of assign around, which is faster for a lone row.
func (c *clusters) assignOne(home []uint32, p point) {
	best := float32(lowest)
	for cluster, dot := range c.dots(nil, p.values) {
		if score := c.shapes[cluster].score(dot, p.scale); score > best {
			best, home[0] = score, uint32(cluster)
		}
	}
}

func (s *shape) score(dot int32, scale float32) float32 {
	return float32(float32(dot)*s.Scale*scale) - s.Bias
}

// dots returns the dot product of values with every axis, reusing buffer.
func (c *clusters) dots(buffer []int32, values []int8) []int32 {
	dots := sized(buffer, len(c.shapes))
	var run [rowsPerTask]uint32
	for i := range run {
		run[i] = uint32(i)
	}
	for first := 0; first < len(dots); first += len(run) {
		rest := vec.Matrix{Values: c.axes.Values[first*c.axes.Width:], Width: c.axes.Width}
		rest.Dots(dots[first:], values, run[:min(len(run), len(dots)-first)])
	}
	return dots
}

// findClusters returns up to count clusters, and the rows of each.
func findClusters(ctx context.Context, s *store, rows []uint32, count int) (clusters, [][]uint32, error) {
	rng, width := rand.New(rand.NewPCG(1, uint64(len(rows)))), s.vectors.Width
	sample := slices.Clone(rows)
	rng.Shuffle(len(sample), func(i, j int) { sample[i], sample[j] = sample[j], sample[i] })
	sample = sample[:min(len(sample), count*samplesPerCluster)]

	c := clusters{vec.Matrix{Values: make([]int8, count*width), Width: width}, make([]shape, count)}
	members := make([][]uint32, count)
	for round := 0; round <= trainingRounds; round++ {
		for cluster := range members {
			if len(members[cluster]) == 0 {
				members[cluster] = []uint32{sample[rng.IntN(len(sample))]}
			}
		}
		err := s.each(ctx, count, func(_, cluster int) { c.centre(uint32(cluster), s, members[cluster]) })
		if round == trainingRounds {
			sample = rows
		}
		if err == nil {
			members, err = c.group(ctx, s, sample)
		}
		if err != nil {
			return clusters{}, nil, err
		}
	}

	kept := 0
	for cluster, rows := range members {
		if len(rows) > 0 {
			copy(c.axes.Row(uint32(kept)), c.axes.Row(uint32(cluster)))
			c.shapes[kept], members[kept] = c.shapes[cluster], rows
			kept++
		}
	}
	c.axes.Values, c.shapes = c.axes.Values[:kept*width], c.shapes[:kept]
	return c, members[:kept], nil
}

// group returns the rows that are nearest to each centre.
func (c *clusters) group(ctx context.Context, s *store, rows []uint32) ([][]uint32, error) {
	homes := make([]uint32, len(rows))
	if err := s.inTasks(ctx, len(rows), func(_, start, end int) { c.assign(homes[start:end], s, rows[start:end]) }); err != nil {
		return nil, err
	}
	members := make([][]uint32, len(c.shapes))
	for i, home := range homes {
		members[home] = append(members[home], rows[i])
	}
	return members, nil
}

// centre moves a cluster to the mean of some rows.
func (c *clusters) centre(cluster uint32, s *store, rows []uint32) {
	mean, axis := meanOf(s, rows, s.metric == Dot), c.axes.Row(cluster)
	vec.Quantize(axis, mean)
	inverse := vec.InverseNorm(axis)
	if c.shapes[cluster] = (shape{Inverse: inverse, Scale: inverse}); s.metric == Euclidean {
		scale := vec.Peak(mean) / 127
		c.shapes[cluster].Scale, c.shapes[cluster].Bias = scale, scale*scale*float32(vec.Dot(axis, axis))/2
	}
}

// meanOf returns the mean of some rows, or of their directions.
func meanOf(s *store, rows []uint32, directions bool) []float32 {
	mean := make([]float32, s.vectors.Width)
	for _, row := range rows {
		p := s.point(row)
		if directions {
			p.scale = vec.InverseNorm(p.values)
		}
		weight := p.scale / float32(len(rows))
		for i, x := range p.values[:len(mean)] {
			mean[i] += float32(weight * float32(x))
		}
	}
	return mean
}

// offCentre reports whether two of the rows typically have a cosine over 0.3.
func offCentre(s *store, rows []uint32) bool {
	var sample []uint32
	for run := range slices.Chunk(rows, len(rows)/1000+1) {
		sample = append(sample, run[0])
	}
	var squared float32
	for _, x := range meanOf(s, sample, true) {
		squared += float32(x * x)
	}
	return squared > 0.3
}

// A tally sums the codes of a cluster's members.
type tally struct {
	count, along, residual, bias float64
	longest                      code
}

func (c code) length() float64 { return math.Hypot(float64(c.along), float64(c.residual)) }

func (t *tally) add(c code) {
	t.count++
	t.along, t.residual, t.bias = t.along+float64(c.along), t.residual+float64(c.residual), t.bias+float64(c.bias)
	if c.length() > t.longest.length() {
		t.longest = c
	}
}

func (t *tally) describe(s *shape, metric Metric) {
	s.Along, s.Residual, s.MeanBias = float32(t.along/t.count), float32(t.residual/t.count), float32(t.bias/t.count)
	if metric == Dot {
		s.reach(t.longest)
	}
}

// reach stretches a shape to the length of a member. The longest vectors have
// the highest dot products, however few they are.
func (s *shape) reach(c code) {
	switch length := (code{along: s.Along, residual: s.Residual}).length(); {
	case length == 0:
		s.Along, s.Residual = c.along, c.residual
	case c.length() > length:
		stretch := c.length() / length
		s.Along, s.Residual = float32(float64(s.Along)*stretch), float32(float64(s.Residual)*stretch)
	}
}

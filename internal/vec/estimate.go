package vec

import (
	"math"
	"math/bits"
	"slices"
)

// A Sketch stands in for a query in a scan of planes. It keeps the largest
// components, which are about half of them and nearly all of the length, and
// rounds each to ±1 or ±2 units. Scans on several cores can share one.
type Sketch struct {
	// Error is the squared distance from the query, over its squared length.
	Error float64

	unit   float32
	width  int
	rounds []round
	sorted []uint16
}

// Set makes s the sketch of q times scale. [WidthStep] divides the length of q.
func (s *Sketch) Set(q []int8, scale float32) {
	const (
		roundWidth = 320 // the most dimensions whose weights fit in one round
		maxLight   = 56
	)
	var starts [256 + 1]uint16
	for _, x := range q {
		starts[int(x)+128+1]++
	}
	for i := range 256 {
		starts[i+1] += starts[i]
	}
	s.sorted = slices.Grow(s.sorted[:0], len(q))[:len(q)]
	for i, x := range q {
		s.sorted[starts[int(x)+128]] = uint16(i)
		starts[int(x)+128]++
	}

	rounds := (len(q) + roundWidth - 1) / roundWidth
	share := func(part float64) int {
		return int(math.Round(part*float64(len(q))/float64(rounds*planesPerStep))) * planesPerStep
	}
	heavy, light := share(0.1), min(share(0.19), maxLight)
	s.width, s.rounds = len(q), slices.Grow(s.rounds[:0], rounds)[:rounds]
	product := 0
	for n := range s.rounds {
		r := &s.rounds[n]
		r.heavy, r.light = heavy, light
		offsets := r.offsets[:0]
		take := func(rank, count, weight int) {
			if weight > 0 {
				rank = len(q) - rank - count
			}
			for _, i := range s.sorted[rank:][:count] {
				offsets, product = append(offsets, uint32(i)*planeBytes), product+weight*int(q[i])
			}
		}
		take(n*heavy, heavy, -2)
		take(n*heavy, heavy, 2)
		take(rounds*heavy+n*light, light, 1)
		take(rounds*heavy+n*light, light, -1)
	}

	// This unit makes the sketch as long as the query in the query's direction.
	squared := float64(Dot(q, q))
	unit := squared / float64(max(product, 1))
	s.unit = float32(unit) * scale
	s.Error = math.Abs(float64(unit*unit*float64(2*rounds*(4*heavy+light)))/max(squared, 1) - 1)
}

// Weights turn the signs of rows into estimates. Nil Anchors or Biases are zeros.
type Weights struct {
	Gains, Anchors, Biases []float32 // for every row, up to the end of the last block
	Ranges                 []Range   // for every block
}

// A Range holds the weights of a block, and perhaps more.
type Range struct{ MinGain, MaxGain, MinAnchor, MaxAnchor, MinBias float32 }

// Set gives a row its weights. A gain is not negative.
func (w *Weights) Set(row int, gain, anchor, bias float32) {
	if w.Gains[row] = gain; w.Anchors != nil {
		w.Anchors[row] = anchor
	}
	if w.Biases != nil {
		w.Biases[row] = bias
	}
	r := &w.Ranges[row/PlaneRows]
	if *r == (Range{}) && row%PlaneRows == 0 {
		*r = Range{gain, gain, anchor, anchor, bias}
	}
	*r = Range{min(r.MinGain, gain), max(r.MaxGain, gain), min(r.MinAnchor, anchor), max(r.MaxAnchor, anchor), min(r.MinBias, bias)}
}

// An Estimate is the value of one row.
type Estimate struct {
	Row         uint32
	Value, Gain float32
}

// An Estimator values each row of some planes, whose signs are taken as ±1, at
//
//	gain × (Sketch·signs + Offset) + anchor × Along − bias
//
// with the same rounding on every CPU. It is not safe for concurrent use.
type Estimator struct {
	Sketch        *Sketch
	Offset, Along float32

	found   []Estimate
	tallies tallies
	noScore [PlaneRows]int16
	zeros   [PlaneRows]float32
}

// Scan returns, until its next call, the rows from first to end that are valued
// at threshold or more. First starts a block. After are the planes that will be
// scanned next, if any, which it starts to load.
func (e *Estimator) Scan(planes, after []byte, w *Weights, first, end int, threshold float32) []Estimate {
	return e.scan(active, planes, after, w, first, end, threshold)
}

func (e *Estimator) scan(k kernel, planes, after []byte, w *Weights, first, end int, threshold float32) []Estimate {
	size, t := e.Sketch.width*planeBytes, &e.tallies
	// The weights of a sketch add up to zero, so a set bit is worth two units.
	step := 2 * e.Sketch.unit
	ranges := w.Ranges[first/PlaneRows : (end+PlaneRows-1)/PlaneRows]
	common := ranges[0].MaxGain
	uniform := w.Anchors == nil && w.Biases == nil &&
		!slices.ContainsFunc(ranges, func(r Range) bool { return r.MinGain != common || r.MaxGain != common })
	hopeless := e.hopeless(&ranges[0], step, threshold)
	e.found = e.found[:0]
	for ; first < end; first += PlaneRows {
		block, next := planes[first/PlaneRows*size:][:size], after
		if first+PlaneRows < end {
			next = planes[(first/PlaneRows+1)*size:]
		} else if len(after) == 0 {
			next = block
		}
		if !uniform {
			hopeless = e.hopeless(&w.Ranges[first/PlaneRows], step, threshold)
		}
		prior := &e.noScore
		for r := range e.Sketch.rounds {
			k.count(t, prior, block, next, &e.Sketch.rounds[r], hopeless)
			prior = &t.scores
		}
		rows := min(end-first, PlaneRows)
		passed, hopeful := t.passed[:(rows+63)/64], 0
		for _, word := range passed {
			hopeful += bits.OnesCount64(word)
		}
		// Where the weights vary much, so many rows pass that SIMD values all faster.
		if k != portable && !uniform && hopeful > 3*len(passed) {
			terms := [4]float32{step, e.Offset, e.Along, threshold}
			estimateSIMD(&passed[0], &t.scores[0], e.block(w.Gains, first), e.block(w.Anchors, first), e.block(w.Biases, first), &terms, len(passed))
		}
		passed[len(passed)-1] &= ^uint64(0) >> (-rows & 63)
		e.collect(passed, uint32(first))
	}
	return e.value(w, uniform, common, step, threshold)
}

func (e *Estimator) block(weights []float32, first int) *float32 {
	if weights == nil {
		return &e.zeros[0]
	}
	return &weights[first:][:PlaneRows][0]
}

// collect appends the rows that passed, with their scores as their values.
func (e *Estimator) collect(passed []uint64, first uint32) {
	n := len(e.found)
	found := slices.Grow(e.found, PlaneRows+2)[:n+PlaneRows+2]
	for i, word := range passed {
		// Most words have two rows or fewer. Writing two regardless spares the CPU
		// from guessing how many.
		for more := true; more; more = word != 0 {
			rest := word & (word - 1)
			a, b := uint32(i*64+bits.TrailingZeros64(word)), uint32(i*64+bits.TrailingZeros64(rest))
			found[n] = Estimate{Row: first + a, Value: float32(e.tallies.scores[a%PlaneRows])}
			found[n+1] = Estimate{Row: first + b, Value: float32(e.tallies.scores[b%PlaneRows])}
			n, word = n+min(bits.OnesCount64(word), 2), rest&(rest-1)
		}
	}
	e.found = found[:n]
}

// value turns scores into values, and keeps those that reach threshold. With no
// branch on the weights, their cache misses overlap. If they are uniform, all have
// the given gain and none is read.
func (e *Estimator) value(w *Weights, uniform bool, gain, step, threshold float32) []Estimate {
	kept := 0
	for _, f := range e.found {
		if !uniform {
			gain = w.Gains[f.Row]
		}
		// Converting each product keeps CPUs from fusing it with an addition.
		f.Value, f.Gain = float32((float32(f.Value*step)+e.Offset)*gain), gain
		if w.Anchors != nil {
			f.Value += float32(w.Anchors[f.Row] * e.Along)
		}
		if w.Biases != nil {
			f.Value -= w.Biases[f.Row]
		}
		if e.found[kept] = f; f.Value >= threshold {
			kept++
		}
	}
	return e.found[:kept]
}

// hopeless returns a score with which no weights in r can reach threshold. Most
// rows score no more, and their weights are never read.
func (e *Estimator) hopeless(r *Range, step, threshold float32) int16 {
	anchor, gain := r.MaxAnchor, r.MaxGain
	if e.Along < 0 {
		anchor = r.MinAnchor
	}
	lift := float64(anchor) * float64(e.Along)
	rounding := 1e-5*(math.Abs(float64(threshold))+math.Abs(lift)+math.Abs(float64(r.MinBias))) + 1e-36
	need := float64(threshold) + float64(r.MinBias) - lift - rounding
	if need < 0 {
		gain = r.MinGain
	}
	switch score := (need/float64(gain)-float64(e.Offset))/float64(step) - 0.01; {
	case score > math.MaxInt16:
		return math.MaxInt16
	case score > math.MinInt16:
		return int16(math.Floor(score))
	}
	return math.MinInt16 // also for NaN, from a gain or a query of zero
}

package vectorindex

import (
	"math"
	"runtime"

	"github.com/merkledex/merkledex/internal/parallel"
	"github.com/merkledex/merkledex/internal/vec"
)

// A scan gives each row a bound: its estimated score plus a margin for error.
// A row's rank is the lesser of its bound and its true score, so only rows whose
// bounds reach the floor need measuring, and the rows of highest rank are the
// same in whatever order they are met. Where signs say little, as among vectors
// that share a large mean, more bounds reach the floor and recall holds.
const (
	// The margin, in standard errors, at an effort of 1. A search of clusters needs
	// more, since it also loses the rows that it does not read.
	flatMargin    = 1.4
	clusterMargin = 2.1

	// maxRun is the most rows that are read before the floor is raised.
	maxRun = 16 * vec.PlaneRows
	// planeBytesPerWorker is enough scanning to be worth waking a goroutine for.
	planeBytesPerWorker = 4 << 20
)

// A scan is the scratch space of a search of lists.
type scan struct {
	estimator vec.Estimator
	sketch    vec.Sketch
	margin    float64
	read      uint32 // rows so far

	// A row whose bound reaches the floor is a candidate. It is urgent if its
	// estimate does too. The others wait, and most never need measuring.
	candidates []candidate
	urgent     []uint32
	bounds     []float32 // of the urgent

	dots  []int32
	ranks []float32
	order []uint32
}

type candidate struct {
	row    uint32 // noRow if it is urgent or measured
	bound  float32
	readAt uint32
}

func (s *search) startScan(margin float64) {
	if s.scan == nil {
		s.scan = new(scan)
	}
	c := s.scan
	c.sketch.Set(s.query.values, s.query.scale)
	c.estimator.Sketch, c.margin, c.read = &c.sketch, margin*math.Sqrt(math.Sqrt(min(s.effort, 1e6))), 0
	c.candidates, c.urgent, c.bounds = c.candidates[:0], c.urgent[:0], c.bounds[:0]
}

// aim prepares for a list, given the query's length along the list's axis.
func (s *search) aim(along float32) {
	// Signs account for 2/π of a residual. The rest meets the query's part across
	// the axis, and what the sketch leaves out of the query adds to the error.
	const unexplained = 1 - 2/math.Pi
	e, squared := &s.scan.estimator, float64(s.query.length)*float64(s.query.length)
	across := max(squared-float64(float64(along)*float64(along)), 0)
	e.Along, e.Offset = along, float32(s.scan.margin*math.Sqrt(float64(unexplained*across)+float64(e.Sketch.Error*squared)))
}

func (sc *scanner) search(s *search) error {
	if sc.clustered() {
		sc.searchClusters(s)
		return nil
	}
	l := &sc.lists[0]
	if workers := min(sc.store.workers, len(l.planes)/planeBytesPerWorker); workers > 1 && runtime.GOMAXPROCS(0) > 1 {
		return s.scanInParallel(l, workers)
	}
	s.scanRange(l, 0, len(l.rows))
	return nil
}

// scanRange searches some rows of the list that has no axis.
func (s *search) scanRange(l *list, first, end int) {
	s.startScan(flatMargin)
	s.aim(0)
	s.scanList(l, first, end, nil)
	s.finishScan()
}

func (s *search) scanInParallel(l *list, workers int) error {
	parts, size := make([]*search, workers), roundUp(len(l.rows)/workers+1, vec.PlaneRows)
	for i := range parts {
		part := s.newSearch()
		defer part.release()
		part.start(s.best.wanted, s.filter)
		copy(part.query.fine, s.query.fine)
		copy(part.query.values, s.query.values)
		part.query.scale, part.query.fineScale, part.query.length = s.query.scale, s.query.fineScale, s.query.length
		parts[i] = part
	}
	err := parallel.Each(workers, workers, func(_, i int) error {
		return s.reading(func() error {
			parts[i].scanRange(l, i*size, min((i+1)*size, len(l.rows)))
			return nil
		})
	})
	for _, part := range parts {
		for _, h := range part.best.hits {
			s.best.offer(h)
		}
	}
	return err
}

func (c *scan) dropBelow(floor float32) {
	kept := 0
	for _, candidate := range c.candidates {
		if c.candidates[kept] = candidate; candidate.bound >= floor {
			kept++
		}
	}
	c.candidates = c.candidates[:kept]
}

// scanList reads the rows of l from first, which starts a block, to end. After
// are the planes that will be read next, if any.
func (s *search) scanList(l *list, first, end int, after []byte) {
	c := s.scan
	for first < end {
		// Short runs at first let the floor rise before many rows have passed it.
		last, next := min(first+min(roundUp(int(c.read)/2+1, vec.PlaneRows), maxRun), end), after
		if last < end {
			next = l.planes[vec.PlanesSize(last, s.space.width):]
		}
		estimates := c.estimator.Scan(l.planes, next, &l.weights, first, last, s.best.floor)
		s.measureUrgent() // their vectors arrived during the scan
		c.read += uint32(last - first)
		s.consider(l, estimates)
		first = last
	}
}

// consider makes candidates of estimates, which are from the latest rows read.
func (s *search) consider(l *list, estimates []vec.Estimate) {
	c := s.scan
	start := len(c.candidates)
	for _, e := range estimates { // with no branches, so that the cache misses overlap
		c.candidates = append(c.candidates, candidate{l.rows[e.Row], e.Value, c.read})
	}
	margin, kept := c.estimator.Offset, start
	for i, candidate := range c.candidates[start:] {
		if s.filter != nil && (candidate.bound < s.best.floor || !s.accepts(candidate.row)) {
			continue
		}
		if candidate.bound-float32(margin*l.weights.Gains[estimates[i].Row]) >= s.best.floor {
			s.urge(candidate.row, candidate.bound)
			candidate.row = noRow
		}
		c.candidates[kept] = candidate
		kept++
	}
	c.candidates = c.candidates[:kept]
	s.store.prefetch(c.urgent)
}

func (s *search) urge(row uint32, bound float32) {
	c := s.scan
	if c.urgent, c.bounds = append(c.urgent, row), append(c.bounds, bound); len(c.urgent) == rowsPerFetch {
		s.store.prefetch(c.urgent)
		s.measureUrgent()
	}
}

func (s *search) measureUrgent() {
	c := s.scan
	if len(c.urgent) == 0 {
		return
	}
	for i, score := range s.meter.fineScores(&s.store, &s.query, c.urgent) {
		// A row that is being added or removed is in a list, but has no id.
		if score >= s.best.floor && s.store.owners[c.urgent[i]] != unowned {
			s.best.offer(hit{c.urgent[i], min(score, c.bounds[i]), score})
		}
	}
	c.urgent, c.bounds = c.urgent[:0], c.bounds[:0]
}

// finishScan measures the waiting candidates whose bounds still reach the floor.
func (s *search) finishScan() {
	s.measureUrgent()
	s.scan.dropBelow(s.best.floor)
	for _, c := range s.scan.candidates {
		if c.row != noRow && c.bound >= s.best.floor {
			s.urge(c.row, c.bound)
		}
	}
	s.store.prefetch(s.scan.urgent)
	s.measureUrgent()
}

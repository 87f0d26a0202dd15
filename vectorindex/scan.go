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
	lists     []list
	estimator vec.Estimator
	sketch    vec.Sketch
	margin    float64
	read      uint32 // rows so far

	// A row whose bound reaches the floor is a candidate. It is urgent if its
	// estimate does too. The others wait, and most never need measuring.
	candidates, urgent []candidate
	rows               []uint32 // of the urgent, as far as they have been fetched

	dots  []int32
	ranks []float32
	order []uint32
}

type candidate struct {
	at     place // looking up its row would miss the cache; the list is noRow once it is urgent
	bound  float32
	readAt uint32
}

func (s *search) startScan(lists []list, margin float64) {
	if s.scan == nil {
		s.scan = new(scan)
	}
	c := s.scan
	c.sketch.Set(s.query.values, s.query.scale)
	c.estimator.Sketch, c.margin, c.read = &c.sketch, margin*math.Sqrt(math.Sqrt(min(s.effort, 1e6))), 0
	c.lists, c.candidates, c.urgent, c.rows = lists, c.candidates[:0], c.urgent[:0], c.rows[:0]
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
		return s.scanInParallel(sc.lists, workers)
	}
	s.scanRange(sc.lists, 0, len(l.rows))
	return nil
}

// scanRange searches some rows of the list that has no axis.
func (s *search) scanRange(lists []list, first, end int) {
	s.startScan(lists, flatMargin)
	s.aim(0)
	s.scanList(0, first, end, nil)
	s.finishScan()
}

func (s *search) scanInParallel(lists []list, workers int) error {
	l := &lists[0]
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
			parts[i].scanRange(lists, i*size, min((i+1)*size, len(l.rows)))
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

// scanList reads the rows of a list from first, which starts a block, to end. After
// are the planes that will be read next, if any.
func (s *search) scanList(home uint32, first, end int, after []byte) {
	c, l := s.scan, &s.scan.lists[home]
	for first < end {
		// Short runs at first let the floor rise before many rows have passed it.
		last, next := min(first+min(roundUp(int(c.read)/2+1, vec.PlaneRows), maxRun), end), after
		if last < end {
			next = l.planes[vec.PlanesSize(last, s.space.width):]
		}
		estimates := c.estimator.Scan(l.planes, next, &l.weights, first, last, s.best.floor)
		s.measureUrgent() // their vectors arrived during the scan
		c.read += uint32(last - first)
		s.consider(home, estimates)
		first = last
	}
}

// consider makes candidates of estimates, which are from the latest rows read.
func (s *search) consider(home uint32, estimates []vec.Estimate) {
	c := s.scan
	for _, e := range estimates {
		if e.Value < s.best.floor || s.filter != nil && !s.accepts(c.lists[home].rows[e.Row]) {
			continue
		}
		found := candidate{place{home, e.Row}, e.Value, c.read}
		if e.Value-float32(e.Gain*c.estimator.Offset) >= s.best.floor {
			if c.urgent = append(c.urgent, found); len(c.urgent) == rowsPerFetch {
				s.measureUrgent()
			}
			found.at.list = noRow
		}
		c.candidates = append(c.candidates, found)
	}
	s.fetchUrgent()
}

// fetchUrgent looks up rows and starts to load them. With no branch between
// them, the cache misses overlap.
func (s *search) fetchUrgent() {
	c, done := s.scan, len(s.scan.rows)
	for _, u := range c.urgent[done:] {
		c.rows = append(c.rows, c.lists[u.at.list].rows[u.at.index])
	}
	s.store.prefetch(c.rows[min(done, rowsPerFetch):min(len(c.rows), rowsPerFetch)])
}

func (s *search) measureUrgent() {
	c := s.scan
	s.fetchUrgent()
	for first := 0; first < len(c.rows); first += rowsPerFetch {
		end := min(first+rowsPerFetch, len(c.rows))
		s.store.prefetch(c.rows[end:min(end+rowsPerFetch, len(c.rows))])
		for i, score := range s.meter.fineScores(&s.store, &s.query, c.rows[first:end]) {
			// A row that is being added or removed is in a list, but has no id.
			if row := c.rows[first+i]; score >= s.best.floor && s.store.owners[row] != unowned {
				s.best.offer(hit{row, min(score, c.urgent[first+i].bound), score})
			}
		}
	}
	c.urgent, c.rows = c.urgent[:0], c.rows[:0]
}

// finishScan measures the waiting candidates whose bounds still reach the floor.
func (s *search) finishScan() {
	c := s.scan
	s.measureUrgent()
	c.dropBelow(s.best.floor)
	for _, waiting := range c.candidates {
		if waiting.at.list != noRow {
			c.urgent = append(c.urgent, waiting)
		}
	}
	s.measureUrgent()
	c.lists = nil // so that the pool does not keep old ones alive
}

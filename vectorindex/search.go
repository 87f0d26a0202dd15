package vectorindex

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/merkledex/merkledex/internal/blockfile"
)

// A Result is one of the nearest vectors.
type Result struct {
	ID uint64
	// Distance is by the index's [Metric]. It is to the vector as stored, which
	// is off by about 1% of the vector's length.
	Distance float32
}

// A Filter reports whether a search may return id. A search may call it from
// several goroutines, and more than once for an id. It must not call the Index.
type Filter func(id uint64) bool

const (
	// minWanted is the fewest rows that a search looks for. It judges how far to
	// go by what it has found, and one row says too little.
	minWanted = 10
	// rowsPerFetch is how many rows are loaded from memory together.
	rowsPerFetch = 32

	lowest = -math.MaxFloat32
)

// Search returns the k vectors nearest to query among those that filter
// accepts, nearest first and then by id. It returns fewer only if fewer exist.
// A nil filter accepts all.
func (ix *Index) Search(query []float32, k int, filter Filter) ([]Result, error) {
	results, err := ix.search(query, k, filter)
	if err != nil {
		return nil, fmt.Errorf("vectorindex: search: %w", err)
	}
	return results, nil
}

func (ix *Index) search(vector []float32, k int, filter Filter) (results []Result, err error) {
	if k < 0 {
		return nil, fmt.Errorf("k is negative: %d", k)
	}
	peak, err := ix.space.check(vector)
	if err != nil {
		return nil, err
	}
	s := ix.newSearch()
	defer s.release()
	ix.space.encodeQuery(&s.query, vector, peak, s.work)

	ix.store.mu.RLock()
	defer ix.store.mu.RUnlock()
	if ix.closed {
		return nil, ErrClosed
	}
	if k = min(k, ix.store.count); k == 0 {
		return nil, nil
	}
	s.start(max(k, minWanted), filter)
	err = ix.reading(func() error {
		err := ix.finder.search(s)
		results = s.results(k)
		return err
	})
	return results, err
}

// reading calls read, and reports a fault in the mapped file, if there is one.
func (ix *Index) reading(read func() error) error {
	if ix.file == nil {
		return read()
	}
	return blockfile.Guard(read)
}

// A search is one goroutine's state during a call to Search.
type search struct {
	*Index
	query  query
	filter Filter
	best   best

	work  []float32
	meter meter
	scan  *scan // made on first use, like walk
	walk  *walk
}

func (ix *Index) newSearch() *search {
	if s, ok := ix.searches.Get().(*search); ok {
		return s
	}
	width := ix.space.width
	s := &search{Index: ix, work: make([]float32, 2*width)}
	s.query.values, s.query.fine = make([]int8, width), make([]int16, width)
	return s
}

func (s *search) start(wanted int, filter Filter) {
	s.filter = filter
	s.best = best{store: &s.store, wanted: wanted, hits: s.best.hits[:0], floor: lowest}
}

func (s *search) release() {
	s.filter = nil
	s.searches.Put(s)
}

// accepts reports whether row has an id that may be returned.
func (s *search) accepts(row uint32) bool {
	owners := s.store.owners[row]
	if owners == unowned || s.filter == nil {
		return owners != unowned
	}
	return s.filter(s.store.ids[row]) || owners == shared && slices.ContainsFunc(s.store.moreIDs[row], s.filter)
}

// measure offers rows to s.best by their precise scores.
func (s *search) measure(rows []uint32) {
	for i, score := range s.meter.fineScores(&s.store, &s.query, rows) {
		s.best.offer(hit{rows[i], score, score})
	}
}

// measureAll offers every accepted row.
func (s *search) measureAll() {
	rows := make([]uint32, 0, rowsPerFetch)
	for row := range uint32(s.store.capacity()) {
		if !s.accepts(row) {
			continue
		}
		if rows = append(rows, row); len(rows) == rowsPerFetch {
			s.store.prefetch(rows)
			s.measure(rows)
			rows = rows[:0]
		}
	}
	s.measure(rows)
}

// results returns the nearest k ids of the best rows.
func (s *search) results(k int) []Result {
	hits := s.best.hits
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Compare(b.score, a.score) })
	results, limit := make([]Result, 0, k), Result{math.MaxUint64, math.MaxFloat32}
	trim := func() {
		slices.SortFunc(results, nearestFirst)
		if len(results) >= k {
			results, limit = results[:k], results[k-1]
		}
	}
	add := func(r Result) {
		if nearestFirst(r, limit) <= 0 && (s.filter == nil || s.filter(r.ID)) {
			// A row may have a great many ids.
			if results = append(results, r); len(results) == 2*k {
				trim()
			}
		}
	}
	for _, h := range hits {
		distance := s.space.distance(&s.query, h.score)
		if len(results) >= k && distance > results[len(results)-1].Distance {
			break
		}
		add(Result{s.store.ids[h.row], distance})
		if s.store.owners[h.row] == shared {
			for _, id := range s.store.moreIDs[h.row] {
				add(Result{id, distance})
			}
		}
	}
	trim()
	return results
}

func nearestFirst(a, b Result) int {
	return cmp.Or(cmp.Compare(a.Distance, b.Distance), cmp.Compare(a.ID, b.ID))
}

// A hit is a measured row. It is chosen by its rank and reported by its score.
type hit struct {
	row         uint32
	rank, score float32
}

// A best keeps the hits of highest rank, whatever order they come in.
type best struct {
	store  *store
	wanted int
	hits   []hit   // once there are enough, a heap with the worst on top
	floor  float32 // the rank that a hit needs
}

func (b *best) full() bool { return len(b.hits) == b.wanted }

func (b *best) offer(h hit) {
	switch {
	case h.rank < b.floor:
		return
	case !b.full():
		if b.hits = append(b.hits, h); !b.full() {
			return
		}
		for i := len(b.hits)/2 - 1; i >= 0; i-- {
			b.sink(i)
		}
	case b.worse(b.hits[0], h):
		b.hits[0] = h
		b.sink(0)
	}
	b.floor = b.hits[0].rank
}

func (b *best) worse(x, y hit) bool {
	if x.rank != y.rank {
		return x.rank < y.rank
	}
	return comparePoints(b.store.point(x.row), b.store.point(y.row)) < 0
}

func (b *best) sink(i int) {
	for child := 2*i + 1; child < len(b.hits); i, child = child, 2*child+1 {
		if child+1 < len(b.hits) && b.worse(b.hits[child+1], b.hits[child]) {
			child++
		}
		if !b.worse(b.hits[child], b.hits[i]) {
			return
		}
		b.hits[i], b.hits[child] = b.hits[child], b.hits[i]
	}
}

package vectorindex

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"math"
	"sync"

	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/vec"
)

const (
	// maxRows leaves the top bits of a row number for the flags of a beam.
	maxRows = 1 << 30
	noRow   = math.MaxUint32
)

// A store keeps each distinct point in one row, however many ids have it, so
// that copies can neither crowd out better vectors nor trap a walk of the graph.
//
// A row is free; then staged, when it has a point that only the writer reads;
// then known to the finder; then live, while it has ids; then retired, until
// the finder has forgotten it and frees it.
type store struct {
	metric  Metric
	workers int
	mu      sync.RWMutex // guards what searches read; see Index.writing
	contents
}

type contents struct {
	// These have an item for every row that there is room for.
	vectors vec.Matrix
	scales  []float32
	biases  []float32 // nil unless the metric is Euclidean
	ids     []uint64  // the first id of a live row
	owners  []owners

	moreIDs map[uint32][]uint64 // the other ids of shared rows
	count   int                 // of ids

	// Only writes use the rest.
	rows    int // that were ever used
	free    []uint32
	byPoint table
	byID    table            // of first ids
	placeOf map[uint64]place // of the other ids, in moreIDs
	seed    maphash.Seed
}

// owners says how many ids a row has.
type owners uint8

const (
	unowned owners = iota
	single
	shared
)

// A place is a position in one of several lists.
type place struct{ list, index uint32 }

func (s *store) init(width int, metric Metric, workers int) {
	s.metric, s.workers, s.vectors.Width = metric, workers, width
	s.moreIDs, s.placeOf, s.seed = map[uint32][]uint64{}, map[uint64]place{}, maphash.MakeSeed()
	s.byPoint.hash = func(row uint32) uint64 { return s.hash(s.point(row)) }
	s.byID.hash = func(row uint32) uint64 { return maphash.Comparable(s.seed, s.ids[row]) }
}

// publish makes a change that searches can see.
func (s *store) publish(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *store) capacity() int { return len(s.owners) }

// distinct returns the number of rows that are neither free nor retired.
func (s *store) distinct() int { return s.byPoint.used }

func (s *store) point(row uint32) point {
	p := point{values: s.vectors.Row(row), scale: s.scales[row]}
	if s.biases != nil {
		p.bias = s.biases[row]
	}
	return p
}

func (s *store) hash(p point) uint64 {
	return maphash.Bytes(s.seed, blockfile.Bytes(p.values)) + uint64(math.Float32bits(p.scale))
}

// comparePoints gives an order that does not depend on where points are stored.
func comparePoints(a, b point) int {
	if a.scale != b.scale {
		return cmp.Compare(a.scale, b.scale)
	}
	return bytes.Compare(blockfile.Bytes(a.values), blockfile.Bytes(b.values))
}

// liveRows returns the rows that have ids, in order.
func (s *store) liveRows() []uint32 {
	rows := make([]uint32, 0, s.distinct())
	for row, owners := range s.owners {
		if owners != unowned {
			rows = append(rows, uint32(row))
		}
	}
	return rows
}

// reserve makes room to stage n more rows.
func (s *store) reserve(n int) {
	if need := s.rows + n - len(s.free); need > s.capacity() {
		s.resize(grown(s.capacity(), need))
	}
	s.byPoint.reserve(n)
	s.byID.reserve(n)
}

// resize moves the rows to new arrays. Searches use the old ones meanwhile.
func (s *store) resize(capacity int) {
	values, scales := resized(s.vectors.Values, capacity*s.vectors.Width), resized(s.scales, capacity)
	ids, owners := resized(s.ids, capacity), resized(s.owners, capacity)
	var biases []float32
	if s.metric == Euclidean {
		biases = resized(s.biases, capacity)
	}
	s.publish(func() { s.vectors.Values, s.scales, s.biases, s.ids, s.owners = values, scales, biases, ids, owners })
}

// stage returns the row that holds p, and whether it had to use a new one.
func (s *store) stage(p point) (row uint32, isNew bool) {
	for row := range s.byPoint.candidates(s.hash(p)) {
		if comparePoints(p, s.point(row)) == 0 {
			return row, false
		}
	}
	if last := len(s.free) - 1; last >= 0 {
		row, s.free = s.free[last], s.free[:last]
	} else {
		row = uint32(s.rows)
		s.rows++
	}
	copy(s.vectors.Row(row), p.values)
	if s.scales[row] = p.scale; s.biases != nil {
		s.biases[row] = p.bias
	}
	s.byPoint.add(row)
	return row, true
}

// release frees a retired row, and wipes it so that it is not saved.
func (s *store) release(row uint32) {
	clear(s.vectors.Row(row))
	s.free = append(s.free, row)
}

// rowOf returns the row of id, or noRow.
func (s *store) rowOf(id uint64) uint32 {
	for row := range s.byID.candidates(maphash.Comparable(s.seed, id)) {
		if s.ids[row] == id {
			return row
		}
	}
	if at, ok := s.placeOf[id]; ok {
		return at.list
	}
	return noRow
}

// bind gives row an id that is not in the store. The caller holds mu.
func (s *store) bind(id uint64, row uint32) {
	s.count++
	if s.owners[row] == unowned {
		s.ids[row], s.owners[row] = id, single
		s.byID.add(row)
		return
	}
	s.placeOf[id] = place{row, uint32(len(s.moreIDs[row]))}
	s.moreIDs[row], s.owners[row] = append(s.moreIDs[row], id), shared
}

// unbind takes id from its row. The caller holds mu.
func (s *store) unbind(id uint64, row uint32) {
	s.count--
	if s.owners[row] == single {
		s.byID.remove(row)
		s.ids[row], s.owners[row] = 0, unowned
		return
	}
	// The last id of the row takes the place of the one that goes.
	more := s.moreIDs[row]
	last := more[len(more)-1]
	if s.ids[row] == id {
		s.byID.remove(row)
		s.ids[row] = last
		s.byID.add(row)
		delete(s.placeOf, last)
	} else {
		at := s.placeOf[id]
		more[at.index], s.placeOf[last] = last, at
		delete(s.placeOf, id)
	}
	if s.moreIDs[row] = more[:len(more)-1]; len(more) == 1 {
		delete(s.moreIDs, row)
		s.owners[row] = single
	}
}

// A meter measures rows of a store. Its results last until its next call.
type meter struct {
	dots   []int32
	scores []float32
}

// similarities returns the similarity of p to each of the rows.
func (m *meter) similarities(s *store, p point, rows []uint32) []float32 {
	m.dots = sized(m.dots, len(rows))
	s.vectors.Dots(m.dots, p.values, rows)
	return m.scale(s, rows, p.scale, p.bias)
}

// fineScores returns the similarity of q to each of the rows, but for q's bias.
func (m *meter) fineScores(s *store, q *query, rows []uint32) []float32 {
	m.dots = sized(m.dots, len(rows))
	s.vectors.FineDots(m.dots, q.fine, rows)
	return m.scale(s, rows, q.fineScale, 0)
}

func (m *meter) scale(s *store, rows []uint32, scale, bias float32) []float32 {
	m.scores = sized(m.scores, len(rows))
	scores, dots, scales := m.scores[:len(rows)], m.dots[:len(rows)], s.scales
	for i, row := range rows {
		scores[i] = float32(float32(dots[i]) * scale * scales[row])
	}
	if s.biases != nil {
		for i, row := range rows {
			scores[i] -= s.biases[row] + bias
		}
	}
	return scores
}

// prefetch starts to load what a meter will read.
func (s *store) prefetch(rows []uint32) {
	vec.Prefetch(s.vectors.Values, s.vectors.Width, rows)
	vec.Prefetch(s.scales, 1, rows)
}

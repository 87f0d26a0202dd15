package vectorindex

import (
	"hash/maphash"
	"iter"
	"slices"
	"unsafe"

	"github.com/merkledex/merkledex/internal/vec"
)

// pageRows bounds the copying when the store grows, and is the unit of work
// that a search hands to a core.
const pageRows = 8192

// A store keeps each distinct vector in one row, however many ids have it, so
// that copies of a near miss cannot crowd better vectors out of a shortlist.
type store struct {
	dimensions int
	pages      []*page
	free       []int // rows whose last id was removed
	rowOfID    map[uint64]int
	rowOfHash  map[uint64]int
	seed       maphash.Seed
	// moreIDs has, for the rows with several ids, all but the one in page.ids.
	moreIDs map[int]map[uint64]struct{}
}

// A page holds up to pageRows consecutive rows.
type page struct {
	vectors      []int8
	codes        []byte
	inverseNorms []float32
	ids          []uint64 // its length is the number of rows; the others span its capacity
	live         [pageRows / vec.BlockRows]uint64
}

func newStore(dimensions int) store {
	return store{
		dimensions: dimensions,
		rowOfID:    map[uint64]int{},
		rowOfHash:  map[uint64]int{},
		seed:       maphash.MakeSeed(),
		moreIDs:    map[int]map[uint64]struct{}{},
	}
}

// insert adds an id that is not in the store.
func (s *store) insert(id uint64, vector []int8) {
	hash := s.hash(vector)
	if row, ok := s.rowOfHash[hash]; ok && slices.Equal(s.vector(row), vector) {
		if s.moreIDs[row] == nil {
			s.moreIDs[row] = map[uint64]struct{}{}
		}
		s.moreIDs[row][id] = struct{}{}
		s.rowOfID[id] = row
		return
	}
	row := s.allocate()
	p, i := s.locate(row)
	copy(s.vector(row), vector)
	vec.SetCode(p.codes, i, vector)
	p.inverseNorms[i], p.ids[i] = vec.InverseNorm(vector), id
	p.live[i/vec.BlockRows] |= 1 << (i % vec.BlockRows)
	s.rowOfID[id], s.rowOfHash[hash] = row, row
}

func (s *store) remove(id uint64) bool {
	row, ok := s.rowOfID[id]
	if !ok {
		return false
	}
	delete(s.rowOfID, id)
	p, i := s.locate(row)
	more := s.moreIDs[row]
	if more == nil {
		p.live[i/vec.BlockRows] &^= 1 << (i % vec.BlockRows)
		delete(s.rowOfHash, s.hash(s.vector(row)))
		s.free = append(s.free, row)
		return true
	}
	if p.ids[i] == id {
		for heir := range more {
			p.ids[i] = heir
			break
		}
		delete(more, p.ids[i])
	} else {
		delete(more, id)
	}
	if len(more) == 0 {
		delete(s.moreIDs, row)
	}
	return true
}

// allocate returns an unused row.
func (s *store) allocate() int {
	if last := len(s.free) - 1; last >= 0 {
		row := s.free[last]
		s.free = s.free[:last]
		return row
	}
	row := s.rows()
	if row%pageRows == 0 {
		s.pages = append(s.pages, new(page))
	}
	p, i := s.locate(row)
	if i == cap(p.ids) {
		// Only the first page starts small. Doubling ends at exactly pageRows.
		capacity := min(max(2*row, vec.BlockRows), pageRows)
		p.vectors = resized(p.vectors, capacity*s.dimensions)
		p.codes = resized(p.codes, vec.CodesSize(capacity, s.dimensions))
		p.inverseNorms = resized(p.inverseNorms, capacity)
		p.ids = resized(p.ids, capacity)
	}
	p.ids = p.ids[:i+1]
	return row
}

func resized[T any](old []T, size int) []T {
	grown := make([]T, size)
	copy(grown, old)
	return grown
}

// rows returns the number of rows, free ones included.
func (s *store) rows() int {
	last := len(s.pages) - 1
	if last < 0 {
		return 0
	}
	return last*pageRows + len(s.pages[last].ids)
}

func (s *store) locate(row int) (p *page, i int) {
	return s.pages[row/pageRows], row % pageRows
}

func (s *store) vector(row int) []int8 {
	p, i := s.locate(row)
	return p.vectors[i*s.dimensions:][:s.dimensions]
}

// ids yields the ids of a live row, in no fixed order.
func (s *store) ids(row int) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if p, i := s.locate(row); !yield(p.ids[i]) {
			return
		}
		for id := range s.moreIDs[row] {
			if !yield(id) {
				return
			}
		}
	}
}

func (s *store) hash(vector []int8) uint64 {
	return maphash.Bytes(s.seed, unsafe.Slice((*byte)(unsafe.Pointer(&vector[0])), len(vector)))
}

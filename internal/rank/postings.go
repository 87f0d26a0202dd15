package rank

import (
	"slices"

	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/view"
)

// A list is the postings of one term in one part.
type list struct {
	rows  []uint16
	marks []segment.Mark
}

// lookUp returns a term's postings in each part, or nil if it has none.
func (s *search) lookUp(hash uint64) (lists []list) {
	for i := range s.live.Parts {
		rows, marks := s.live.Parts[i].Segment.Postings(hash)
		if len(rows) == 0 {
			continue
		}
		if lists == nil {
			lists = make([]list, len(s.live.Parts))
		}
		lists[i] = list{rows, marks}
	}
	return lists
}

// countChunks returns how many live chunks hold a term.
func (s *search) countChunks(hash uint64) (n int) {
	for i := range s.live.Parts {
		part := &s.live.Parts[i]
		rows, _ := part.Segment.Postings(hash)
		n += countLive(part, rows)
	}
	return n
}

func countLive(part *view.Part, rows []uint16) (n int) {
	if part.Whole() {
		return len(rows)
	}
	for _, row := range rows {
		n += int(part.RowBits[row/64] >> (row % 64) & 1)
	}
	return n
}

// markAt returns the mark of a row, or zero if the list lacks it.
func (l list) markAt(row uint16) segment.Mark {
	if at, ok := slices.BinarySearch(l.rows, row); ok {
		return l.marks[at]
	}
	return 0
}

// countNamed returns how many chunks of an entry have the term in a declared name.
func (l list) countNamed(entry segment.Entry) (n float32) {
	for i, _ := slices.BinarySearch(l.rows, entry.FirstRow); i < len(l.rows) && l.rows[i]-entry.FirstRow < entry.Rows; i++ {
		n += has(l.marks[i] & segment.InName)
	}
	return n
}

// maxLookUps bounds the terms, and the names, of one query that are looked up.
const maxLookUps = 512

// mostStressed returns the items that are worth looking up, the earlier among equals.
func mostStressed[T any](items []T, stress func(*T) float32) []*T {
	order := make([]scored, len(items))
	for i := range items {
		if order[i].number = int32(i); len(items) > maxLookUps {
			order[i].score = stress(&items[i])
		}
	}
	if len(items) > maxLookUps {
		slices.SortFunc(order, bestFirst)
	}
	kept := make([]*T, min(len(items), maxLookUps))
	for i := range kept {
		kept[i] = &items[order[i].number]
	}
	return kept
}

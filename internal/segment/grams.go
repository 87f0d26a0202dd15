package segment

import (
	"iter"
	"math/bits"

	"github.com/merkledex/merkledex/internal/gram"
)

// Each entry has a filter of its grams. Those of one class are the columns of a
// matrix, in the order of their entries. Three sections hold the number of entries
// in each class, those entries class by class, and the matrices one after another.

// A filterList holds the filter of each entry of a builder.
type filterList struct {
	data []byte
	ends []int

	builder  gram.Builder
	matrices []byte // kept for its memory
}

func (l *filterList) addText(text []byte) {
	l.data = l.builder.Append(withRoom(l.data, min(len(text), 1<<gram.MaxClass/8)), text)
	l.ends = append(l.ends, len(l.data))
}

func (l *filterList) addFilter(filter []byte) {
	l.data = append(l.data, filter...)
	l.ends = append(l.ends, len(l.data))
}

// finish returns the three sections, and empties the list.
func (l *filterList) finish() (counts []uint32, order []uint16, matrices []byte) {
	var filters [gram.MaxClass + 1][][]byte
	var entries [gram.MaxClass + 1][]uint16
	start := 0
	for entry, end := range l.ends {
		class := gram.Class(l.data[start:end])
		filters[class], entries[class] = append(filters[class], l.data[start:end]), append(entries[class], uint16(entry))
		start = end
	}
	l.matrices = withRoom(l.matrices[:0], len(l.data)*5/4)
	for class := range filters {
		if counts, order = append(counts, uint32(len(entries[class]))), append(order, entries[class]...); len(entries[class]) > 0 {
			l.matrices = gram.AppendMatrix(l.matrices, filters[class])
		}
	}
	l.data, l.ends = l.data[:0], l.ends[:0]
	return counts, order, l.matrices
}

// matrices yields each matrix with the entries of its columns.
func (s *Segment) matrices() iter.Seq2[gram.Matrix, []uint16] {
	return func(yield func(gram.Matrix, []uint16) bool) {
		first, offset := 0, 0
		for class, count := range s.gramCounts.Slice(0, gram.MaxClass+1) {
			base := offset
			m := gram.Matrix{Class: class, Columns: int(count), Read: func(start, end int) []byte { return s.grams.Slice(base+start, base+end) }}
			if count > 0 && !yield(m, s.gramOrder.Slice(first, first+m.Columns)) {
				return
			}
			first, offset = first+m.Columns, offset+m.Size()
		}
	}
}

// Matching yields the entries whose text may satisfy q, in no useful order.
func (s *Segment) Matching(q gram.Query) iter.Seq[int] {
	return func(yield func(int) bool) {
		for m, entries := range s.matrices() {
			for i, passed := range m.Match(q) {
				for ; passed != 0; passed &= passed - 1 {
					if column := 8*i + bits.TrailingZeros8(passed); column < len(entries) && !yield(int(entries[column])) {
						return
					}
				}
			}
		}
	}
}

func (s *Segment) filters() [][]byte {
	byEntry := make([][]byte, s.Len())
	for m, entries := range s.matrices() {
		for column, filter := range m.Filters() {
			byEntry[entries[column]] = filter
		}
	}
	return byEntry
}

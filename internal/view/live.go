package view

import "github.com/merkledex/merkledex/internal/segment"

// Live says which entries and rows of a view's segments its files use. Its totals
// count equal contents once.
type Live struct {
	Parts []Part // one for each segment
	// Copies chains the files with equal contents: the next one for each, or -1.
	Copies               []int32
	Entries, Rows, Words int
	// Chunks counts the chunks of every file, copies too.
	Chunks int
	// Oversize counts the files that only grep sees.
	Oversize int
}

// A Part is what a view uses of one segment.
type Part struct {
	Segment *segment.Segment
	// Owners has the first file of each entry, or -1.
	Owners []int32
	// RowBits has a bit set for each row in use.
	RowBits              []uint64
	Files, Entries, Rows int
}

// Whole reports whether every row is in use.
func (p *Part) Whole() bool { return p.Rows == p.Segment.Rows() }

func (v *View) findLive() *Live {
	live := &Live{Parts: make([]Part, len(v.segments)), Copies: make([]int32, v.Len())}
	entries := make([][]segment.Entry, len(v.segments))
	for i, s := range v.segments {
		owners := make([]int32, s.Len())
		for entry := range owners {
			owners[entry] = -1
		}
		live.Parts[i] = Part{Segment: s, Owners: owners, RowBits: make([]uint64, (s.Rows()+63)/64)}
		entries[i] = s.Entries()
	}
	places := v.places.All()
	for file := len(places) - 1; file >= 0; file-- {
		p := places[file]
		part, entry := &live.Parts[p.segment], &entries[p.segment][p.entry]
		live.Copies[file], part.Owners[p.entry] = part.Owners[p.entry], int32(file)
		live.Chunks += int(entry.Rows)
		if part.Files++; entry.Oversize {
			live.Oversize++
		}
		if live.Copies[file] < 0 {
			part.Entries++
			part.Rows += int(entry.Rows)
			live.Entries++
			live.Rows += int(entry.Rows)
			live.Words += int(entry.Words)
			setBits(part.RowBits, int(entry.FirstRow), int(entry.FirstRow)+int(entry.Rows))
		}
	}
	return live
}

func setBits(bitmap []uint64, start, end int) {
	for start < end {
		n := min(end-start, 64-start%64)
		bitmap[start/64] |= ^uint64(0) >> (64 - n) << (start % 64)
		start += n
	}
}

// RowsWhere returns a bitmap of the rows in use whose owner passes.
func (p *Part) RowsWhere(passes func(owner int32) bool) []uint64 {
	bitmap := make([]uint64, len(p.RowBits))
	for i, entry := range p.Segment.Entries() {
		if p.Owners[i] >= 0 && passes(p.Owners[i]) {
			setBits(bitmap, int(entry.FirstRow), int(entry.FirstRow)+int(entry.Rows))
		}
	}
	return bitmap
}

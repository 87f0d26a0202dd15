package segment

import (
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/merkledex/merkledex/chunk"
)

// A term is known by the top 48 bits of its hash. The first 8 choose a bucket, a
// run of the term section. A term record holds the other 40 above the 24-bit
// offset of its postings, which end where the next record's begin. A posting is a
// row and a [Mark], in parallel sections, in the order of rows.
const (
	bucketBits  = 8
	offsetBits  = 24
	offsetMask  = 1<<offsetBits - 1
	maxPostings = offsetMask
)

func bucketOf(hash uint64) int        { return int(hash >> (64 - bucketBits)) }
func termRecordOf(hash uint64) uint64 { return hash << bucketBits &^ offsetMask }

func hashOf(bucket int, record uint64) uint64 {
	return uint64(bucket)<<(64-bucketBits) | record&^offsetMask>>bucketBits
}

// A Mark says how a term occurs in a chunk: its count in the low four bits and
// the fields that hold it in the high four.
type Mark uint8

// The fields of a chunk.
const (
	InName Mark = 1 << (4 + iota)
	InSignature
	InComment
	InScope // the term need not occur in the chunk itself
)

// Counts above 8 are stored ever more coarsely, since BM25 saturates.
var markCounts = [16]uint8{0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32, 48, 64}

func countMark(n uint32) Mark {
	if n <= 8 {
		return Mark(n)
	}
	i, found := slices.BinarySearch(markCounts[:], uint8(min(n, 64)))
	if !found {
		i--
	}
	return Mark(i)
}

// Count returns about how often the term occurs.
func (m Mark) Count() int { return int(markCounts[m&15]) }

// DefinitionTerm returns the term under which the chunks that declare exactly
// this identifier are listed. Their marks are of the [Definition] kind.
func DefinitionTerm(identifier []byte) uint64 { return ^xxh3.Hash(identifier) }

// A Definition is the mark of a [DefinitionTerm].
type Definition Mark

// What is known of a declaration, beside its kind.
const (
	TopLevel Definition = 1 << (4 + iota) // it is in nothing but modules
	Large                                 // it spans more than a few lines
	Huge                                  // it spans several chunks
)

// Kind returns the kind of the declaration.
func (d Definition) Kind() chunk.Kind { return chunk.Kind(d & 15) }

// Postings returns the rows that hold a term, in order, and their marks.
func (s *Segment) Postings(term uint64) ([]uint16, []Mark) {
	bounds := s.buckets.Slice(bucketOf(term), bucketOf(term)+2)
	// The record after the bucket ends its last term.
	records := s.terms.Slice(int(bounds[0]), int(bounds[1])+1)
	want := termRecordOf(term)
	i, _ := slices.BinarySearch(records[:len(records)-1], want)
	if i == len(records)-1 || records[i]&^offsetMask != want {
		return nil, nil
	}
	start, end := int(records[i]&offsetMask), int(records[i+1]&offsetMask)
	return s.postingRows.Slice(start, end), s.postingMarks.Slice(start, end)
}

// A Length is a number of words, kept to four significant bits.
type Length uint8

func lengthOf(words uint32) Length {
	shift := max(bits.Len32(words)-4, 0)
	return Length(shift<<3 + int(words>>shift))
}

// Words returns about how many words there are.
func (l Length) Words() int {
	if l < 16 {
		return int(l)
	}
	return int(l&7|8) << (l>>3 - 1)
}

// A postingList gathers postings in any order of terms, and inverts them.
type postingList struct {
	items []uint32 // the term's ID above the mark
	rows  []uint16

	// Kept for their memory.
	next       []uint32
	records    []uint64
	sortedRows []uint16
	marks      []Mark
}

func (p *postingList) add(term uint32, row int, mark Mark) {
	p.items = append(p.items, term<<8|uint32(mark))
	p.rows = append(p.rows, uint16(row))
}

func (p *postingList) reserve(n int) { p.items, p.rows = withRoom(p.items, n), withRoom(p.rows, n) }

// invert returns the four sections for terms numbered below n.
func (p *postingList) invert(n int, hash func(term uint32) uint64) (buckets []uint32, records []uint64, rows []uint16, marks []Mark) {
	p.next = resized(p.next, n)
	clear(p.next)
	for _, item := range p.items {
		p.next[item>>8]++
	}
	buckets = make([]uint32, 1<<bucketBits+1)
	for term, count := range p.next {
		if count > 0 {
			buckets[bucketOf(hash(uint32(term)))+1]++
		}
	}
	for b := range 1 << bucketBits {
		buckets[b+1] += buckets[b]
	}
	used := int(buckets[1<<bucketBits])
	records, fill := resized(p.records, used+1), slices.Clone(buckets)
	for term, count := range p.next {
		if count > 0 {
			h := hash(uint32(term))
			records[fill[bucketOf(h)]] = termRecordOf(h) | uint64(term)
			fill[bucketOf(h)]++
		}
	}
	for b := range 1 << bucketBits {
		slices.Sort(records[buckets[b]:buckets[b+1]])
	}
	var offset uint32
	for i, record := range records[:used] {
		next := &p.next[record&offsetMask]
		records[i] = record&^offsetMask | uint64(offset)
		*next, offset = offset, offset+*next
	}
	records[used] = uint64(offset)

	rows, marks = resized(p.sortedRows, len(p.items)), resized(p.marks, len(p.items))
	for i, item := range p.items {
		next := &p.next[item>>8]
		rows[*next], marks[*next] = p.rows[i], Mark(item)
		*next++
	}
	p.records, p.sortedRows, p.marks = records, rows, marks
	return buckets, records, rows, marks
}

// resized returns n items of any value, in the memory of s if it is enough.
func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// withRoom doubles s if n more do not fit. Growing by a quarter, as append does,
// would leave four times as much garbage.
func withRoom[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return slices.Grow(s, len(s)+n)
}

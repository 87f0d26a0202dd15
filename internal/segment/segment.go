// Package segment stores entries, each what one file's bytes give under one
// recipe, with their vectors and postings, in immutable files.
//
// A segment holds no path and no source text. Its chunks are numbered as rows,
// and the rows of one entry are consecutive. All reading must run under
// [blockfile.Guard].
package segment

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"sync"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/vec"
	"github.com/merkledex/merkledex/merkle"
)

// The sections of a segment file.
const (
	recipeSection    = iota // JSON
	entrySection            // an Entry each, and one more that ends the last
	byKeySection            // entry numbers in the order of their keys
	structureSection        // for each entry its spans; see structure.go
	rowEntrySection         // for each row, its entry
	rowLengthSection        // for each row, its number of words; see Length
	textHashSection         // for each row, a hash of its text
	normSection             // for each row, 1/|vector|
	codeSection             // sign bits, laid out by package vec
	vectorSection           // for each row, Dimensions int8
	bucketSection           // see postings.go for these four
	termSection
	postingRowSection
	postingMarkSection
	gramCountSection // see grams.go for these three
	gramOrderSection
	gramSection
	digestSection // for each entry, the digest that sync knows its text by
	sectionCount
)

var format = blockfile.Format{Magic: "MDXSEGMT", Version: 1, Sections: sectionCount}

// MaxRows is the most chunks, and the most entries, in a segment.
const MaxRows = math.MaxUint16

// A Key identifies a file's contents and language.
type Key [16]byte

// KeyOf returns the key of a file.
func KeyOf(path string, content merkle.Hash) Key {
	var buffer [64]byte
	sum := merkle.Sum(append(append(buffer[:0], content[:]...), chunk.Language(path)...))
	return Key(sum[:])
}

// A Recipe names everything but the file that decides what an entry holds.
type Recipe struct {
	Words      string `json:"words"`
	Chunker    string `json:"chunker"`
	Model      string `json:"model"`
	Dimensions int    `json:"dimensions"`
	// MaxFileSize is the size above which a file is oversize.
	MaxFileSize int64 `json:"max_file_size"`
	// Draft is set where files were outlined that should be parsed.
	Draft bool `json:"draft,omitempty"`
}

// An Entry describes one file's contents.
type Entry struct {
	Key       Key
	FirstRow  uint16
	Rows      uint16
	structure uint32 // the offset of its spans
	Words     uint32
	Symbols   uint16 // at most math.MaxUint16 are counted
	Method    chunk.Strategy
	Generated bool
	// Oversize is set for a file that is too large to cut. It has only a filter.
	Oversize bool
	_        [3]byte
}

// A Segment is an open segment. It is safe for concurrent use.
type Segment struct {
	// Name is the segment's file name, whether or not it has been written yet.
	Name   string
	Recipe Recipe

	file         *blockfile.File
	entries      blockfile.Array[Entry]
	byKey        blockfile.Array[uint16]
	structures   blockfile.Array[byte]
	rowEntries   blockfile.Array[uint16]
	rowLengths   blockfile.Array[Length]
	textHashes   blockfile.Array[uint64]
	norms        blockfile.Array[float32]
	codes        blockfile.Array[byte]
	vectors      blockfile.Array[int8]
	buckets      blockfile.Array[uint32]
	terms        blockfile.Array[uint64]
	postingRows  blockfile.Array[uint16]
	postingMarks blockfile.Array[Mark]
	gramCounts   blockfile.Array[uint32]
	gramOrder    blockfile.Array[uint16]
	grams        blockfile.Array[byte]
	digests      blockfile.Array[crypto.Digest]

	// Codes returns the sign bits of every row.
	Codes func() []byte
}

// Open maps the segment file at path.
func Open(name, path string) (*Segment, error) {
	file, err := format.Open(path)
	if err != nil {
		return nil, err
	}
	s, err := load(name, file)
	if err != nil {
		file.Close()
	}
	return s, err
}

// Parse opens a segment that is in memory, and keeps data.
func Parse(name string, data []byte) (*Segment, error) {
	file, err := format.Parse(data)
	if err != nil {
		return nil, err
	}
	return load(name, file)
}

func load(name string, f *blockfile.File) (*Segment, error) {
	s := &Segment{Name: name, file: f}
	err := blockfile.Guard(func() error {
		if err := json.Unmarshal(blockfile.Section[byte](f, recipeSection).All(), &s.Recipe); err != nil {
			blockfile.Fail("recipe: %v", err)
		}
		s.entries = blockfile.Section[Entry](f, entrySection)
		s.byKey = blockfile.Section[uint16](f, byKeySection)
		s.structures = blockfile.Section[byte](f, structureSection)
		s.rowEntries = blockfile.Section[uint16](f, rowEntrySection)
		s.rowLengths = blockfile.Section[Length](f, rowLengthSection)
		s.textHashes = blockfile.Section[uint64](f, textHashSection)
		s.norms = blockfile.Section[float32](f, normSection)
		s.codes = blockfile.Section[byte](f, codeSection)
		s.vectors = blockfile.Section[int8](f, vectorSection)
		s.buckets = blockfile.Section[uint32](f, bucketSection)
		s.terms = blockfile.Section[uint64](f, termSection)
		s.postingRows = blockfile.Section[uint16](f, postingRowSection)
		s.postingMarks = blockfile.Section[Mark](f, postingMarkSection)
		s.gramCounts = blockfile.Section[uint32](f, gramCountSection)
		s.gramOrder = blockfile.Section[uint16](f, gramOrderSection)
		s.grams = blockfile.Section[byte](f, gramSection)
		s.digests = blockfile.Section[crypto.Digest](f, digestSection)
		s.Codes = sync.OnceValue(s.codes.All)
		rows, dims := s.Rows(), s.Recipe.Dimensions
		if s.entries.Len() != s.byKey.Len()+1 || dims < 1 || dims > math.MaxUint16 ||
			s.vectors.Len() != rows*dims || s.codes.Len() != vec.CodesSize(rows, dims) {
			blockfile.Fail("its sections disagree")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// File returns the segment's container.
func (s *Segment) File() *blockfile.File { return s.file }

// Len returns the number of entries.
func (s *Segment) Len() int { return s.byKey.Len() }

// Rows returns the number of chunks.
func (s *Segment) Rows() int { return s.rowEntries.Len() }

// Entry returns entry i.
func (s *Segment) Entry(i int) Entry { return s.entries.At(i) }

// Digest returns the digest of entry i. It is zero for a draft or an oversize file.
func (s *Segment) Digest(i int) crypto.Digest { return s.digests.At(i) }

// Entries returns all entries.
func (s *Segment) Entries() []Entry { return s.entries.Slice(0, s.Len()) }

// Find returns the number of the entry with this key.
func (s *Segment) Find(key Key) (int, bool) {
	order := s.byKey.All()
	i, found := slices.BinarySearchFunc(order, key, func(entry uint16, key Key) int {
		have := s.entries.At(int(entry)).Key
		return bytes.Compare(have[:], key[:])
	})
	if !found {
		return 0, false
	}
	return int(order[i]), true
}

// Structure returns the chunks, symbols and comments of entry i.
func (s *Segment) Structure(i int) *chunk.File {
	e := s.entries.At(i)
	file, err := DecodeStructure(s.structureBytes(i))
	if err != nil || len(file.Chunks) != int(e.Rows) {
		blockfile.Fail("entry %d cannot be read", i)
	}
	return file
}

func (s *Segment) structureBytes(i int) []byte {
	pair := s.entries.Slice(i, i+2)
	return s.structures.Slice(int(pair[0].structure), int(pair[1].structure))
}

// RowEntries returns the entry of each row.
func (s *Segment) RowEntries() []uint16 { return s.rowEntries.All() }

// RowLengths returns the length of each row.
func (s *Segment) RowLengths() []Length { return s.rowLengths.All() }

// TextHashes returns what [AppendTextHashes] gave for n rows.
func (s *Segment) TextHashes(first, n int) []uint64 { return s.textHashes.Slice(first, first+n) }

// Vectors returns the vectors of n rows, one after another, and their inverse norms.
func (s *Segment) Vectors(first, n int) ([]int8, []float32) {
	dims := s.Recipe.Dimensions
	return s.vectors.Slice(first*dims, (first+n)*dims), s.norms.Slice(first, first+n)
}

// A Location names one entry.
type Location struct {
	Segment *Segment
	Entry   int
}

// Key returns the key of the entry.
func (l Location) Key() Key { return l.Segment.Entry(l.Entry).Key }

// Package wordvec is the built-in embedding model: a table with one int8 vector
// per word, and the kernel that pools a text's words into one vector.
//
// The table is compiled in and used where it lies, so opening it costs nothing.
// docs/model.md says how it is trained.
package wordvec

import (
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"unsafe"
)

// Dimensions is the length of every vector.
const Dimensions = 256

// A model file, with numbers in little-endian order:
//
//	 0  magic    "MDXWORDS"
//	 8  version  uint32
//	12  words    uint32, rows that belong to one word each
//	16  buckets  uint32, rows shared by all other words
//	20  slots    uint32, a power of two greater than words
//	24  zero     8 bytes
//	32  digest   32 hex digits, over the rest of the file
//	64  vectors  Dimensions int8 per row, words before buckets
//	    scales   uint16 per row, at most maxScale: a row stands for scale × vector
//	    slots    uint64 each: a word's hash with its low 16 bits replaced by row+1,
//	             or zero if free; probed linearly from hash mod slots
const (
	magic         = "MDXWORDS"
	formatVersion = 1
	digestOffset  = 32
	headerSize    = 64
	rowMask       = 1<<16 - 1
	maxScale      = 1023
)

//go:embed builtin.bin
var builtinFile string

// Model is a table of word vectors. It is immutable and safe for concurrent use.
type Model struct {
	words, buckets         uint32
	digest                 []byte
	vectors, scales, slots []byte
}

// Builtin returns the model that is compiled in.
func Builtin() *Model {
	m, err := open(unsafe.Slice(unsafe.StringData(builtinFile), len(builtinFile)))
	if err != nil {
		panic("wordvec: built with a broken builtin.bin: " + err.Error())
	}
	return m
}

// Load checks a whole model file and returns a model that refers to it.
// The caller must not change file afterwards.
func Load(file []byte) (*Model, error) {
	m, err := open(file)
	if err != nil {
		return nil, err
	}
	if digestOf(file) != m.Digest() {
		return nil, errors.New("model file does not match its digest")
	}
	for row := range m.words + m.buckets {
		if m.scale(row) > maxScale {
			return nil, fmt.Errorf("model file: scale of row %d is over %d", row, maxScale)
		}
	}
	var used uint32
	for i := range uint64(len(m.slots) / 8) {
		slot := m.slot(i)
		if slot == 0 {
			continue
		}
		if row := uint32(slot&rowMask) - 1; row >= m.words {
			return nil, fmt.Errorf("model file: slot %d names no word", i)
		}
		used++
	}
	if used != m.words {
		return nil, fmt.Errorf("model file has %d words but %d used slots", m.words, used)
	}
	return m, nil
}

// open reads the header alone.
func open(file []byte) (*Model, error) {
	if len(file) < headerSize || string(file[:len(magic)]) != magic {
		return nil, errors.New("not a model file")
	}
	field := func(offset int) uint64 { return uint64(binary.LittleEndian.Uint32(file[offset:])) }
	if version := field(8); version != formatVersion {
		return nil, fmt.Errorf("model file has version %d, want %d", version, formatVersion)
	}
	words, buckets, slots := field(12), field(16), field(20)
	if buckets == 0 || slots <= words || slots&(slots-1) != 0 {
		return nil, errors.New("model file has an impossible header")
	}
	scalesAt := headerSize + (words+buckets)*Dimensions
	slotsAt := scalesAt + (words+buckets)*2
	if size := slotsAt + slots*8; size != uint64(len(file)) {
		return nil, fmt.Errorf("model file has %d bytes, want %d", len(file), size)
	}
	return &Model{
		words:   uint32(words),
		buckets: uint32(buckets),
		digest:  file[digestOffset:headerSize],
		vectors: file[headerSize:scalesAt],
		scales:  file[scalesAt:slotsAt],
		slots:   file[slotsAt:],
	}, nil
}

// Digest identifies the weights: models with equal digests give equal vectors.
func (m *Model) Digest() string { return string(m.digest) }

// Row returns the row of the word with the given hash, as package words computes
// it. A word outside the vocabulary shares a bucket with others.
func (m *Model) Row(wordHash uint64) uint32 {
	mask := uint64(len(m.slots)/8 - 1)
	for i := wordHash & mask; ; i = (i + 1) & mask {
		slot := m.slot(i)
		if slot == 0 {
			return m.words + Bucket(wordHash, m.buckets)
		}
		if slot&^rowMask == wordHash&^rowMask {
			return uint32(slot&rowMask) - 1
		}
	}
}

// Bucket returns which of so many buckets takes a word outside the vocabulary.
func Bucket(wordHash uint64, buckets uint32) uint32 {
	return uint32((wordHash >> 32) * uint64(buckets) >> 32)
}

func (m *Model) slot(i uint64) uint64 { return binary.LittleEndian.Uint64(m.slots[i*8:]) }

func (m *Model) scale(row uint32) uint16 {
	return binary.LittleEndian.Uint16(m.scales[uint64(row)*2:])
}

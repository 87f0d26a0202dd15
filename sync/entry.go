package sync

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/merkledex/merkledex/vectorindex"
)

// An Entry is what the index holds for one file. It has no path and no text.
type Entry struct {
	// Dimensions is the length of each vector, from 1 to 16,384.
	Dimensions int
	// Chunks says where each chunk lies. There may be none.
	Chunks []Range
	// Vectors holds one vector for each chunk, end to end.
	Vectors []int8
	// Structure is whatever else the caller needs to rebuild its index.
	Structure []byte
}

// A Range places a chunk in its file. Every number fits an int32 and none is
// negative, and neither end is before its start.
type Range struct {
	StartLine, EndLine int
	Start, End         int // bytes
}

func (r Range) valid() bool {
	return 0 <= r.StartLine && r.StartLine <= r.EndLine && r.EndLine <= math.MaxInt32 &&
		0 <= r.Start && r.Start <= r.End && r.End <= math.MaxInt32
}

// An encoded entry is a version byte, then signed varints, then two blobs:
//
//	dimensions, number of chunks, length of the structure
//	for each chunk: start line less the last end line, end line less start line,
//	                start less the last end, end less start
//	the structure
//	the vectors
//
// Nearly all of it is vectors, which hardly compress, so nothing is compressed.
const entryVersion = 1

var errEntry = errors.New("malformed entry")

// AppendBinary appends the form of the entry that is sealed.
func (e *Entry) AppendBinary(b []byte) ([]byte, error) {
	if e.Dimensions < 1 || e.Dimensions > vectorindex.MaxDimensions || len(e.Vectors) != len(e.Chunks)*e.Dimensions {
		return nil, fmt.Errorf("%w: %d components for %d chunks of %d dimensions", errEntry, len(e.Vectors), len(e.Chunks), e.Dimensions)
	}
	put := func(numbers ...int) {
		for _, n := range numbers {
			b = binary.AppendVarint(b, int64(n))
		}
	}
	b = append(b, entryVersion)
	put(e.Dimensions, len(e.Chunks), len(e.Structure))
	var last Range
	for _, r := range e.Chunks {
		if !r.valid() {
			return nil, fmt.Errorf("%w: range %+v", errEntry, r)
		}
		put(r.StartLine-last.EndLine, r.EndLine-r.StartLine, r.Start-last.End, r.End-r.Start)
		last = r
	}
	return append(append(b, e.Structure...), reinterpret[byte](e.Vectors)...), nil
}

// DecodeEntry reads what [Entry.AppendBinary] wrote. The entry's vectors and
// structure are part of data.
func DecodeEntry(data []byte) (*Entry, error) {
	if len(data) == 0 || data[0] != entryVersion {
		return nil, fmt.Errorf("%w: not of version %d", errEntry, entryVersion)
	}
	data = data[1:]
	bad := false
	next := func() int {
		n, size := binary.Varint(data)
		if size <= 0 || n < math.MinInt32 || n > math.MaxInt32 {
			bad = true
			return 0
		}
		data = data[size:]
		return int(n)
	}
	dimensions, chunks, structure := next(), next(), next()
	const minRangeLen = 4
	if dimensions < 1 || dimensions > vectorindex.MaxDimensions || chunks < 0 || chunks > len(data)/(minRangeLen+dimensions) {
		return nil, errEntry
	}
	e := &Entry{Dimensions: dimensions, Chunks: make([]Range, chunks)}
	var r Range
	for i := range e.Chunks {
		r.StartLine = r.EndLine + next()
		r.EndLine = r.StartLine + next()
		r.Start = r.End + next()
		r.End = r.Start + next()
		e.Chunks[i], bad = r, bad || !r.valid()
	}
	if bad || structure < 0 || len(data)-chunks*dimensions != structure {
		return nil, errEntry
	}
	e.Structure, e.Vectors = data[:structure:structure], reinterpret[int8](data[structure:])
	return e, nil
}

func reinterpret[To, From byte | int8](s []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), len(s))
}

package segment

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/merkledex/merkledex/chunk"
)

// AppendStructure appends the spans of a file, as signed varints: its method and
// whether it is generated, then its chunks, symbols and comments, each list after
// its length. A span is its distance from an earlier offset, and its size.
func AppendStructure(b []byte, f *chunk.File) []byte {
	put := func(numbers ...int) {
		for _, n := range numbers {
			b = binary.AppendVarint(b, int64(n))
		}
	}
	putSpan := func(s chunk.Span, from int) {
		if s.Start == s.End {
			put(0)
		} else {
			put(s.End-s.Start, s.Start-from)
		}
	}
	generated := 0
	if f.Generated {
		generated = 1
	}
	put(int(f.Method), generated, len(f.Chunks))
	var last chunk.Chunk
	for _, c := range f.Chunks {
		putSpan(c.Span, last.End)
		put(c.StartLine-last.EndLine, c.EndLine-c.StartLine, c.Symbol-last.Symbol)
		last = c
	}
	put(len(f.Symbols))
	from := 0
	for i, s := range f.Symbols {
		putSpan(s.Span, from)
		from = s.Start
		putSpan(s.Name, from)
		putSpan(s.Signature, from)
		putSpan(s.Scope, from)
		up := 0
		if s.Parent >= 0 {
			up = i - s.Parent
		}
		put(int(s.Kind), up)
	}
	put(len(f.Comments))
	from = 0
	for _, c := range f.Comments {
		putSpan(c, from)
		from = c.End
	}
	return b
}

var errStructure = errors.New("malformed spans")

// DecodeStructure reads what [AppendStructure] wrote. Every span of the result
// is well formed and every symbol number is in range.
func DecodeStructure(data []byte) (*chunk.File, error) {
	r := structureReader{data: data}
	f := &chunk.File{Method: chunk.Strategy(r.int()), Generated: r.int() == 1}
	f.Chunks = make([]chunk.Chunk, r.length())
	var last chunk.Chunk
	for i := range f.Chunks {
		c := &f.Chunks[i]
		c.Span = r.span(last.End)
		c.StartLine = last.EndLine + r.int()
		c.EndLine = c.StartLine + r.int()
		c.Symbol = last.Symbol + r.int()
		last = *c
	}
	f.Symbols = make([]chunk.Symbol, r.length())
	from := 0
	for i := range f.Symbols {
		s := &f.Symbols[i]
		s.Span = r.span(from)
		from = s.Start
		s.Name, s.Signature, s.Scope = r.span(from), r.span(from), r.span(from)
		s.Kind, s.Parent = chunk.Kind(r.int()), -1
		if up := r.int(); up != 0 {
			s.Parent = i - up
			r.bad = r.bad || up < 0 || up > i
		}
	}
	f.Comments = make([]chunk.Span, r.length())
	from = 0
	for i := range f.Comments {
		f.Comments[i] = r.span(from)
		from = f.Comments[i].End
	}
	for _, c := range f.Chunks {
		r.bad = r.bad || c.Symbol < -1 || c.Symbol >= len(f.Symbols)
	}
	if r.bad || len(r.data) > 0 {
		return nil, errStructure
	}
	return f, nil
}

type structureReader struct {
	data []byte
	bad  bool
}

func (r *structureReader) int() int {
	n, size := binary.Varint(r.data)
	if size <= 0 || n > math.MaxInt32 || n < math.MinInt32 {
		r.bad = true
		return 0
	}
	r.data = r.data[size:]
	return int(n)
}

// length reads the length of a list, which the remaining bytes bound.
func (r *structureReader) length() int {
	n := r.int()
	if n < 0 || n > len(r.data) {
		r.bad = true
		return 0
	}
	return n
}

func (r *structureReader) span(from int) chunk.Span {
	size := r.int()
	if size == 0 {
		return chunk.Span{}
	}
	start := from + r.int()
	r.bad = r.bad || size < 0 || start < 0
	return chunk.Span{Start: start, End: start + size}
}

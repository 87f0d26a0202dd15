// Package grep picks from a stream the lines that match, with their context.
package grep

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/regex"
)

// blockSize is as much as stays in a core's own cache.
const blockSize = 256 << 10

// Options say which lines are wanted.
type Options struct {
	Invert        bool
	Before, After int
	MaxCount      int // 0 for no limit
	CountOnly     bool
	Positions     bool
}

// A Line is a selected line or one near it.
type Line struct {
	Number  int
	Offset  int64
	Text    string // with its line end
	Context bool
	Matches []chunk.Span
}

// A Searcher searches one stream at a time, and keeps its memory for the next.
type Searcher struct {
	Options
	matcher *regex.Matcher
	buffer  []byte
	progress
}

// progress is how far one stream is. Places are within the buffer.
type progress struct {
	lines []Line
	count int

	offset          int64 // of the buffer in the stream
	number, counted int   // the number of the line that starts at counted
	shown           int   // the end of the last line that was kept
	after           int   // how many more lines of context are due
}

// NewSearcher returns a searcher for one goroutine.
func NewSearcher(re *regex.Regexp, o Options) *Searcher {
	if o.CountOnly {
		o.Before, o.After = 0, 0
	}
	return &Searcher{Options: o, matcher: re.NewMatcher()}
}

// Search returns the lines to show, and how many are selected. It honours a byte-order mark.
func (s *Searcher) Search(ctx context.Context, r io.Reader) (lines []Line, count int, err error) {
	s.progress, s.buffer = progress{number: 1}, s.buffer[:0]
	ended, err := s.fill(r)
	// Every byte-order mark starts with one of the bytes from 0xEF up.
	if err == nil && len(s.buffer) > 0 && s.buffer[0] >= 0xEF {
		r = transform.NewReader(io.MultiReader(bytes.NewReader(bytes.Clone(s.buffer)), r), unicode.BOMOverride(transform.Nop))
		s.buffer = s.buffer[:0]
		ended, err = s.fill(r)
	}
	for from := 0; err == nil; {
		end := len(s.buffer)
		if !ended {
			end = from + bytes.LastIndexByte(s.buffer[from:], '\n') + 1
		}
		if s.scan(from, end); ended || s.full() && s.after == 0 {
			break
		}
		from = s.slide(end)
		if err = ctx.Err(); err == nil {
			ended, err = s.fill(r)
		}
	}
	return s.lines, s.count, err
}

func (s *Searcher) fill(r io.Reader) (ended bool, err error) {
	s.buffer = slices.Grow(s.buffer, max(blockSize-len(s.buffer), len(s.buffer)))
	n, err := io.ReadFull(r, s.buffer[len(s.buffer):cap(s.buffer)])
	if s.buffer = s.buffer[:len(s.buffer)+n]; errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return true, nil
	}
	return false, err
}

// slide drops what lies before end, but for lines that may yet be context, and
// returns where end now is.
func (s *Searcher) slide(end int) int {
	keep := s.linesBefore(end)
	s.numberAt(keep)
	s.buffer = s.buffer[:copy(s.buffer, s.buffer[keep:])]
	s.offset, s.counted, s.shown = s.offset+int64(keep), 0, 0
	return end - keep
}

func (s *Searcher) full() bool { return s.MaxCount > 0 && s.count >= s.MaxCount }

func (s *Searcher) scan(from, end int) {
	s.matcher.Reset(s.buffer[:end])
	for from < end && (!s.full() || s.after > 0) {
		start, stop, found := s.matcher.NextLine(from)
		if stop = min(stop+1, end); !found {
			start, stop = end, end
		}
		s.take(from, start, s.Invert)
		s.take(start, stop, !s.Invert)
		from = stop
	}
}

// take deals with a run of lines that are all selected, or all not.
func (s *Searcher) take(from, end int, selected bool) {
	for from < end && (s.after > 0 || selected && !s.full()) {
		switch {
		case !selected:
			s.after--
		case s.full():
			s.count, s.after = s.count+1, s.after-1 // as ripgrep has it, a match within the last context
		default:
			for at := s.linesBefore(from); at < from; {
				at = s.keep(at, true)
			}
			s.count, s.after = s.count+1, s.After
		}
		from = s.keep(from, !selected)
	}
}

// linesBefore returns where the context before a line starts.
func (s *Searcher) linesBefore(at int) int {
	for n := 0; n < s.Before && at > s.shown; n++ {
		at = bytes.LastIndexByte(s.buffer[:at-1], '\n') + 1
	}
	return at
}

func (s *Searcher) numberAt(at int) int {
	if !s.CountOnly {
		s.number, s.counted = s.number+bytes.Count(s.buffer[s.counted:at], []byte{'\n'}), at
	}
	return s.number
}

// keep records the line that starts at a place, and returns its end.
func (s *Searcher) keep(at int, context bool) int {
	text, _, _ := bytes.Cut(s.buffer[at:], []byte{'\n'})
	if s.shown = min(at+len(text)+1, len(s.buffer)); s.CountOnly {
		return s.shown
	}
	line := Line{Number: s.numberAt(at), Offset: s.offset + int64(at), Text: string(s.buffer[at:s.shown]), Context: context}
	if s.Positions && context == s.Invert {
		for start, end := range s.matcher.Matches(text) {
			line.Matches = append(line.Matches, chunk.Span{Start: start, End: end})
		}
	}
	s.lines = append(s.lines, line)
	return s.shown
}

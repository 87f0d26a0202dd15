package chunk

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// A document is a text after the lexical pass that both chunkers start from.
type document struct {
	*dialect
	text     []byte
	lines    []line // ends with a sentinel that starts one byte past the last line's end
	comments []Span

	// unclosed has a bit for each token that was opened and never closed.
	// Searching the rest of the file for it again would take quadratic time.
	unclosed uint32
}

type line struct {
	start  int
	first  int // the first byte that is not white space
	stop   int // the end of the code, before any comment or white space
	indent uint16
	level  uint16 // how deeply the line is nested: its indentation, until a parse knows better
	kind   lineKind
	// enclosed reports that the line starts inside a comment or string.
	enclosed bool
}

type lineKind uint8

const (
	blankLine     lineKind = iota
	commentLine            // holds nothing but comment
	innerLine              // continues a string, comment or directive that began in code
	directiveLine          // belongs to the preprocessor
	codeLine
)

const (
	tabWidth  = 8
	maxIndent = 1<<12 - 1
)

func (d *document) lineCount() int { return len(d.lines) - 1 }

// lineEnd returns the offset of the newline that ends line i, or of the text's end.
func (d *document) lineEnd(i int) int { return d.lines[i+1].start - 1 }

// code returns line i without indentation or trailing comment.
func (d *document) code(i int) []byte { return d.text[d.lines[i].first:d.lines[i].stop] }

// lastByte returns the last byte of code on line i, or 0.
func (d *document) lastByte(i int) byte {
	if l := &d.lines[i]; l.stop > l.first {
		return d.text[l.stop-1]
	}
	return 0
}

// find returns the offset of the next b at or after from, or the text's length.
func (d *document) find(b byte, from int) int {
	if i := bytes.IndexByte(d.text[from:], b); i >= 0 {
		return from + i
	}
	return len(d.text)
}

// scan finds lines and comments. Most lines are never read byte by byte:
// vectorised searches find the line ends and the few bytes that matter.
func (d *document) scan(lang *dialect, text []byte) {
	*d = document{dialect: lang, text: text, lines: d.lines[:0], comments: d.comments[:0]}
	var buffer [8]int
	alerts := buffer[:len(d.alerts)] // where each alert byte next occurs
	for i, b := range d.alerts {
		alerts[i] = d.find(b, 0)
	}
	nextAlert, pos, continued := 0, 0, false
	for pos < len(text) {
		l, end := d.addLine(pos)
		pos = end + 1
		if l.kind == blankLine {
			continued = false
			continue
		}
		if d.directive != 0 {
			if continued {
				l.kind = innerLine
			} else if text[l.first] == d.directive {
				l.kind = directiveLine
			}
			continued = text[end-1] == '\\'
		}
		if l.kind == codeLine && d.lineComment != "" && text[l.first] == d.lineComment[0] && d.plainComment(l.first) {
			d.addComment(l.first, l.stop)
			l.kind, l.stop = commentLine, l.first
			continue
		}
		if nextAlert < l.first || l.start == 0 {
			nextAlert = len(text)
			for i, b := range d.alerts {
				if alerts[i] < l.first {
					alerts[i] = d.find(b, l.first)
				}
				nextAlert = min(nextAlert, alerts[i])
			}
		}
		if nextAlert < end {
			pos = d.lex(end) + 1
		}
	}
	d.lines = append(d.lines, line{start: pos, first: pos, stop: pos})
}

// plainComment reports whether a comment that ends with its line starts at pos.
func (d *document) plainComment(pos int) bool {
	next := pos + len(d.lineComment)
	// A bracket may make it something else: --[[ in Lua, #[ in PHP.
	return hasPrefix(d.text[pos:], d.lineComment) && (next == len(d.text) || d.text[next] != '[' && d.text[next] != '=')
}

// addLine appends the line that starts at pos, and returns it and its end.
func (d *document) addLine(pos int) (*line, int) {
	text := d.text
	end := d.find('\n', pos)
	first, indent := pos, 0
	if pos+8 <= len(text) {
		// Count leading tabs eight at a time, since a loop's end is hard to predict.
		tabs := bits.TrailingZeros64(binary.LittleEndian.Uint64(text[pos:])^0x0909090909090909) / 8
		first, indent = pos+tabs, tabs*tabWidth
	}
	for ; first < end && text[first] <= ' '; first++ {
		if b := text[first]; b == '\t' {
			indent = (indent + tabWidth) &^ (tabWidth - 1)
		} else if isSpace(b) {
			indent++
		} else {
			break
		}
	}
	d.lines = append(d.lines, line{})
	l := &d.lines[len(d.lines)-1]
	l.start, l.first, l.stop = pos, first, d.trim(first, end)
	l.indent = uint16(min(indent, maxIndent))
	l.level = l.indent
	if first < end {
		l.kind = codeLine
	}
	return l, end
}

// trim returns end moved back over white space, but not before start.
func (d *document) trim(start, end int) int {
	for end > start && isSpace(d.text[end-1]) {
		end--
	}
	return end
}

func (d *document) addComment(start, end int) {
	if n := len(d.comments); n > 0 && d.trim(d.comments[n-1].End, start) == d.comments[n-1].End {
		d.comments[n-1].End = end
		return
	}
	d.comments = append(d.comments, Span{start, end})
}

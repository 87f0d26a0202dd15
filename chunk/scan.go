package chunk

import (
	"bytes"
	"slices"
	"unicode/utf8"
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

// lineAt returns the index of the line that holds an offset.
func (d *document) lineAt(offset int) int {
	i, _ := slices.BinarySearchFunc(d.lines, offset+1, func(l line, offset int) int { return l.start - offset })
	return i - 1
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
	for ; first < end; first++ {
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

// lex reads the tokens of the last line, which ends at end, and adds any
// further lines that they reach into. It returns the end of the last of them.
func (d *document) lex(end int) int {
	text := d.text
	head := len(d.lines) - 1
	start := d.lines[head].first
	hasCode := false
	code := start // where the text since the last comment starts
	stop := start // where the code before that comment ends
	for pos := start; pos < end; {
		b := text[pos]
		if !d.opens[b] {
			if pos++; b == '\\' && pos < end {
				pos++
			}
			continue
		}
		t, after := d.tokenAt(pos, end)
		if t == nil {
			pos++
			continue
		}
		isComment := t.flags&comment != 0
		if t.flags&docstring != 0 && (pos == start || pos == start+1 && isLetter(text[start])) {
			d.addComment(pos, after) // but it stays code, since it may be all of a body
		} else if isComment {
			d.addComment(pos, d.trim(pos, after))
			if e := d.trim(code, pos); e > code {
				stop, hasCode = e, true
			}
			code = after
		}
		for end < after && end+1 < len(text) {
			l := &d.lines[len(d.lines)-1]
			if isComment {
				l.stop = max(stop, l.first)
			}
			if l, end = d.addLine(end + 1); l.kind != blankLine {
				l.kind = innerLine
			}
			l.enclosed = true
		}
		pos = after
	}
	if e := d.trim(min(code, end), end); e > code {
		stop, hasCode = e, true
	}
	last := &d.lines[len(d.lines)-1]
	last.stop = max(stop, last.first)
	if !hasCode && d.lines[head].kind == codeLine {
		for i := head; i < len(d.lines); i++ {
			d.lines[i].kind = min(d.lines[i].kind, commentLine)
		}
	}
	return end
}

// tokenAt returns the token that opens at pos, on a line that ends at end, and
// the offset after it.
func (d *document) tokenAt(pos, end int) (*token, int) {
	text := d.text
	for i := range d.tokens {
		t := &d.tokens[i]
		if t.open[0] != text[pos] || !hasPrefix(text[pos:], t.open) || d.unclosed&(1<<i) != 0 || !d.mayOpen(t, pos) {
			continue
		}
		body := pos + len(t.open)
		var after int
		switch {
		case t.flags&heredoc != 0:
			word := heredocWord(text[body:end])
			if len(word) == 0 {
				continue
			}
			after = d.heredocEnd(word, end)
		case t.close == "":
			return t, end
		case t.flags&character != 0:
			limit := body + 12 // room for '\u{10FFFF}'
			if body < end && text[body] != '\\' {
				_, size := utf8.DecodeRune(text[body:])
				limit = body + size + 1
			}
			after = t.end(text[:min(limit, end)], body)
		case t.flags&multiline != 0:
			after = t.end(text, body)
		default:
			after = t.end(text[:min(end, body+maxStringBytes)], body)
		}
		if after >= 0 {
			return t, after
		}
		if t.flags&(multiline|heredoc) != 0 {
			d.unclosed |= 1 << i
		}
	}
	return nil, 0
}

// maxStringBytes bounds the search for the end of a one-line string.
const maxStringBytes = 1 << 16

func (d *document) mayOpen(t *token, pos int) bool {
	switch {
	case pos == 0:
		return true
	case t.flags&spaced != 0:
		return isSpace(d.text[pos-1])
	case t.flags&pattern != 0:
		before := d.trim(max(pos-4, 0), pos)
		return before > 0 && oneOf(d.text[before-1], "(,=:[!&|?;~")
	}
	return !isLetter(t.open[0]) || !isWord(d.text[pos-1]) || d.text[pos-1] == 'b'
}

// end returns the offset after the token whose body starts at pos, or -1.
func (t *token) end(text []byte, pos int) int {
	if t.flags&(escapes|nests|doubles) == 0 {
		if i := bytes.Index(text[pos:], []byte(t.close)); i >= 0 {
			return pos + i + len(t.close)
		}
		return -1
	}
	opener, closer := t.open[0], t.close[0]
	for depth := 1; pos < len(text); pos++ {
		switch b := text[pos]; {
		case b == closer && t.flags&doubles != 0 && pos+1 < len(text) && text[pos+1] == closer:
			pos++
		case b == closer && hasPrefix(text[pos:], t.close):
			pos += len(t.close) - 1
			if depth--; depth == 0 {
				return pos + 1
			}
		case b == '\\' && t.flags&escapes != 0:
			pos++
		case b == opener && t.flags&nests != 0 && hasPrefix(text[pos:], t.open):
			pos += len(t.open) - 1
			depth++
		}
	}
	return -1
}

// heredocWord returns the terminator named at the start of text. It must be in
// capitals, which tells it from the operand of a shift.
func heredocWord(text []byte) []byte {
	text = bytes.TrimLeft(text[:min(len(text), 64)], "-~<'\"\\ ")
	n := 0
	for n < len(text) && isWord(text[n]) {
		n++
	}
	if !shouts(text[:n]) || !isUpper(text[0]) && text[0] != '_' {
		return nil
	}
	return text[:n]
}

// heredocEnd returns the offset after the first word that starts a line past pos, or -1.
func (d *document) heredocEnd(word []byte, pos int) int {
	for pos < len(d.text) {
		end := d.find('\n', pos+1)
		rest, ok := bytes.CutPrefix(bytes.TrimLeft(d.text[pos+1:end], " \t"), word)
		if ok && (len(rest) == 0 || oneOf(rest[0], ";,)")) {
			return end - len(rest)
		}
		pos = end
	}
	return -1
}

package chunk

import (
	"bytes"
	"unicode/utf8"
)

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

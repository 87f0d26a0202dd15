package chunk

import "bytes"

// An outliner finds declarations from indentation and the first words of lines.
type outliner struct {
	*document
	decls []decl
}

// A block is the body of a declaration, or the whole file.
type block struct {
	first, last int
	name        Span
	kind        Kind    // of the declaration
	members     keyword // what a bare name declares here
	depth       int
}

const (
	maxSignatureBytes = 512
	maxSignatureLines = 40
)

// outline returns the document's declarations in order. The result is valid
// until the next call.
func (o *outliner) outline(doc *document) []decl {
	o.document, o.decls = doc, o.decls[:0]
	if len(o.words) > 0 || o.forms != 0 {
		o.walk(&block{last: o.lineCount() - 1})
	}
	return o.decls
}

func (o *outliner) walk(b *block) {
	margin := uint16(maxIndent) // lines indented further lie inside some statement
	for i := b.first; i <= b.last; i++ {
		l := &o.lines[i]
		if l.kind < directiveLine || l.first == l.stop {
			continue
		}
		direct := b.kind != Variable
		if l.kind == codeLine {
			if o.closes(i) || o.text[l.first] == '{' || o.isLabel(i) {
				continue
			}
			margin = min(margin, l.indent)
			direct = direct && l.indent == margin
		}
		h := header{document: o.document, block: b, earlier: o.decls, line: i, pos: l.first, end: l.stop, direct: direct}
		if !h.read() {
			continue
		}
		last := o.extent(i, b.last)
		if h.needsBody && !o.hasBody(i, last) {
			continue
		}
		if tag := h.name; h.nameLast {
			if h.readClosingName(last); tag.size() > 0 && !bytes.Equal(tag.of(o.text), h.name.of(o.text)) {
				o.add(&h, last)
				h.name = tag
			}
		}
		inner := block{first: i + 1, last: last, name: h.name, kind: h.kind, members: h.members, depth: b.depth + 1}
		if h.name.size() > 0 {
			o.add(&h, last)
		} else {
			inner.kind = b.kind
		}
		switch inner.kind {
		case Function, Method, Macro:
		case Constant, Variable:
			if inner.kind = Variable; o.has(objects) && inner.depth < maxNesting {
				o.walk(&inner)
			}
		default:
			// Where equations define functions, a module's header holds only its exports.
			if last > i && inner.depth < maxNesting && (inner.kind != Module || !o.has(signatures)) {
				o.walk(&inner)
			}
		}
		i = last
	}
}

// add records the declaration that h read, which ends on line last.
func (o *outliner) add(h *header, last int) {
	end := o.trim(0, o.lineEnd(last))
	if n := len(o.decls); n > 0 && o.has(signatures) {
		// A function's equations follow its signature.
		if p := &o.decls[n-1]; p.Kind == Function && h.kind == Function && bytes.Equal(p.Name.of(o.text), h.name.of(o.text)) &&
			o.lines[p.head].indent == o.lines[h.line].indent && p.head >= h.block.first {
			p.last, p.End = last, end
			return
		}
	}
	first := h.line
	if h.typeAbove {
		first--
	}
	start := o.lines[first].first
	signature := Span{start, o.signatureEnd(h.kind, h.name, h.line, last)}
	o.decls = append(o.decls, decl{
		Symbol: Symbol{Span: Span{start, end}, Kind: h.kind, Name: h.name, Signature: signature, Scope: h.scope},
		first:  first, head: first, last: last,
	})
}

// signatureEnd returns the end of the line on which the brackets after a name
// balance, or where a body starts on that line. The name is on line first, and
// its declaration ends on line last.
func (d *document) signatureEnd(kind Kind, name Span, first, last int) int {
	limit := name.End + maxSignatureBytes
	end := min(d.lines[first].stop, limit)
	if kind != Function && kind != Method && (kind != Type || first < last) {
		return d.trimSignature(name.End, max(end, name.End))
	}
	depth := 0
	for i := first; i <= last && d.lines[i].first < limit; i++ {
		pos := max(d.lines[i].first, name.End)
		code := d.text[pos:max(min(d.lines[i].stop, limit), pos)]
		if i == last {
			code = beforeBody(code, depth)
		}
		end = pos + len(code)
		if depth += bytes.Count(code, []byte("(")) - bytes.Count(code, []byte(")")); depth <= 0 {
			break
		}
	}
	return d.trimSignature(name.End, max(end, name.End))
}

// beforeBody returns code up to the first brace that opens a body, given how
// many brackets are open at its start.
func beforeBody(code []byte, depth int) []byte {
	for i, b := range code {
		switch {
		case b == '(':
			depth++
		case b == ')':
			depth--
		case b == '{' && depth <= 0 && !hasPrefix(code[i:], "{}"):
			return code[:i]
		}
	}
	return code
}

// trimSignature moves end back over whatever opens a body or ends a statement.
func (d *document) trimSignature(start, end int) int {
	for end > start && (isSpace(d.text[end-1]) || oneOf(d.text[end-1], "{:;,=\\")) {
		end--
	}
	for end > start && end < len(d.text) && d.text[end]&0xC0 == 0x80 {
		end-- // the size limit fell inside a character
	}
	return end
}

// extent returns the last line of the statement that starts on line i.
func (d *document) extent(i, limit int) int {
	last, indent := i, d.lines[i].indent
	if d.lines[i].kind == directiveLine {
		for last < limit && d.lines[last+1].kind == innerLine {
			last++
		}
		return last
	}
	for j := i + 1; j <= limit; j++ {
		l := &d.lines[j]
		if l.kind != codeLine {
			if l.kind == innerLine && (last == j-1 || l.enclosed && d.lines[j-1].kind == blankLine) {
				last = j
			}
			continue
		}
		if l.indent > indent {
			last = j
			continue
		}
		if l.first == l.stop || d.isLabel(j) {
			continue
		}
		if l.indent < indent || !d.continues(j, last, last == i) {
			break
		}
		last = j
	}
	return last
}

// continues reports whether line i carries on a statement that is as far
// indented and has so far ended on line last.
func (d *document) continues(i, last int, adjacent bool) bool {
	code := d.code(i)
	switch code[0] {
	case '{':
		return !oneOf(d.lastByte(last), ";}") && (!adjacent || d.lastByte(last) != ',')
	case '_':
		// An annotation may stand between a signature and its body.
		return d.has(tags) && d.lastByte(last) == ')' && d.lastByte(i) == ')' && hasPrefix(code, "__")
	case '>', '=', '|', ':':
		return true
	}
	if d.closes(i) {
		// The bracket may be that of an enclosing block whose body is not indented.
		return !adjacent || !oneOf(d.lastByte(last), ";}")
	}
	n := 0
	for n < len(code) && isWord(code[n]) {
		n++
	}
	switch string(code[:n]) {
	case "where", "rescue", "ensure", "catch", "after", "else", "do":
		return d.blocks != indented && (n == len(code) || code[n] == ' ')
	}
	return false
}

// closes reports whether line i starts by ending a block.
func (d *document) closes(i int) bool {
	code := d.code(i)
	if len(code) == 0 {
		return false
	}
	return code[0] == '}' || code[0] == ')' || code[0] == ']' ||
		d.blocks == endWord && hasPrefix(code, "end") && (len(code) == 3 || !isWord(code[3]))
}

// isLabel reports whether line i is a label, whose indentation means nothing.
func (d *document) isLabel(i int) bool {
	if !d.has(labels) || d.lastByte(i) != ':' {
		return false
	}
	code := d.code(i)
	for _, b := range code[:len(code)-1] {
		if !isWord(b) && b != ' ' {
			return false
		}
	}
	return !hasPrefix(code, "class ") && !hasPrefix(code, "struct ")
}

// hasBody reports whether the statement on lines i to last ends in a block
// that is not among the arguments of a call.
func (d *document) hasBody(i, last int) bool {
	code := d.code(last)
	subshell := string(code) == ")" && bytes.HasSuffix(d.code(i), []byte("() ("))
	return subshell || bytes.HasSuffix(bytes.TrimSuffix(code, []byte(",")), []byte("}"))
}

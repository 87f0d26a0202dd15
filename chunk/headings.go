package chunk

import "bytes"

// sections returns a symbol for each Markdown heading. A section runs to the
// next heading of its own or a higher rank.
func (d *document) sections() []decl {
	type section struct{ index, rank int }
	var (
		decls []decl
		open  []section
		fence []byte // the run of marks that opened the current code block
	)
	last := 0 // the last line that is not blank
	closeFrom := func(rank, last int) {
		for len(open) > 0 && open[len(open)-1].rank >= rank {
			s := &decls[open[len(open)-1].index]
			s.last, s.End = last, d.trim(0, d.lineEnd(last))
			open = open[:len(open)-1]
		}
	}
	for i := range d.lineCount() {
		l := &d.lines[i]
		if l.kind == blankLine {
			continue
		}
		code := d.code(i)
		marks := leadingRun(code)
		switch {
		case fence != nil:
			// A code block is best kept whole.
			l.kind = innerLine
			if len(marks) == len(code) && bytes.HasPrefix(marks, fence) {
				fence = nil
			}
		case len(marks) >= 3 && oneOf(marks[0], "`~") && bytes.IndexByte(code[len(marks):], '`') < 0,
			i == 0 && string(code) == "---": // front matter
			fence = marks
		case l.kind == codeLine && l.indent < 4:
			if rank, name := d.heading(i); name.size() > 0 {
				closeFrom(rank, last)
				open = append(open, section{len(decls), rank})
				s := Symbol{Span: Span{Start: l.first}, Kind: Section, Name: name, Signature: Span{l.first, l.stop}}
				decls = append(decls, decl{Symbol: s, first: i, head: i})
			}
		}
		last = i
	}
	closeFrom(1, last)
	return decls
}

// heading returns the rank and title of the heading on line i, if there is one.
func (d *document) heading(i int) (rank int, title Span) {
	l := &d.lines[i]
	code := d.code(i)
	if n := len(leadingRun(code)); hasPrefix(code, "#") {
		if n > 6 || n == len(code) || !isSpace(code[n]) {
			return 0, Span{}
		}
		rest := bytes.TrimLeft(code[n:], " \t")
		start := l.stop - len(rest)
		if bare := bytes.TrimRight(rest, "#"); len(bare) > 0 && isSpace(bare[len(bare)-1]) {
			rest = bare
		}
		return n, Span{start, d.trim(start, start+len(rest))}
	}
	if i+1 < d.lineCount() && (i == 0 || d.lines[i-1].kind == blankLine) {
		under := d.code(i + 1)
		if len(under) >= 2 && oneOf(under[0], "=-") && len(leadingRun(under)) == len(under) {
			if rank = 1; under[0] == '-' {
				rank = 2
			}
			return rank, Span{l.first, l.stop}
		}
	}
	return 0, Span{}
}

// leadingRun returns the bytes at the start of text that equal the first.
func leadingRun(text []byte) []byte {
	n := 0
	for n < len(text) && text[n] == text[0] {
		n++
	}
	return text[:n]
}

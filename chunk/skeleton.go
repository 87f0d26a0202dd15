package chunk

// A skeleton is the part of a document that the parser is shown. It lacks
// comments, preprocessor lines, lists of data, and every block of a function
// that will be in one chunk anyway. The parser is the slow stage, and those
// parts would tell it nothing new.
type skeleton struct {
	*document
	limit  int
	hidden []bool // by line
	source []byte
	rows   []row // one for each line of source
}

// A row is the line that a line of the skeleton was copied from.
type row struct {
	line   int
	filler bool // it stands for a hidden block that ends on that line
}

// build leaves out what it can, going by the outline's declarations.
func (s *skeleton) build(doc *document, outline []decl, limit int) {
	s.document, s.limit = doc, limit
	s.hidden = append(s.hidden[:0], make([]bool, len(doc.lines))...)
	for i := range outline {
		switch d := &outline[i]; {
		case s.blocks == opaque || d.last == d.head:
		case d.Kind == Function || d.Kind == Method:
			s.hideBody(s.bodyLine(d), d.last, s.lineEnd(d.last)-s.lines[d.first].start)
		case d.Kind == Variable || d.Kind == Constant:
			if i+1 == len(outline) || outline[i+1].Start >= d.End {
				s.hideBody(s.bodyLine(d), d.last, d.size())
			}
		}
	}

	s.source, s.rows = s.source[:0], s.rows[:0]
	directive := false
	for i := range s.lineCount() {
		l := &s.lines[i]
		directive = l.kind == directiveLine || directive && l.kind == innerLine
		switch {
		case s.hidden[i]:
			if s.blocks == indented && !s.hidden[i+1] {
				// A body may not be empty. Zero is both a statement and a value.
				s.addFiller(i)
			}
		case l.kind >= innerLine && !directive:
			s.source = append(append(s.source, s.text[l.start:s.lineEnd(i)]...), '\n')
			s.rows = append(s.rows, row{line: i})
		}
	}
}

// addFiller adds a line in place of the hidden block that ends on line last.
func (s *skeleton) addFiller(last int) {
	first := last
	for i := last; s.hidden[i]; i-- {
		if s.lines[i].kind == codeLine {
			first = i
		}
	}
	s.source = append(append(s.source, s.text[s.lines[first].start:s.lines[first].first]...), "0\n"...)
	s.rows = append(s.rows, row{line: last, filler: true})
}

// bodyLine returns the line that opens a declaration's body.
func (s *skeleton) bodyLine(d *decl) int {
	i := d.head
	for s.lineEnd(i) < d.Signature.End {
		i++
	}
	// Clauses may stand between the signature and a brace on a line of its own.
	if s.blocks == braces && !oneOf(s.lastByte(i), "{[(") {
		for j := i + 1; j < d.last && j <= i+maxSignatureLines; j++ {
			if s.lastByte(j) == '{' {
				if s.lines[j].indent == s.lines[d.head].indent || d.Kind <= Method && s.lines[j+1].indent <= s.lines[j].indent {
					return j
				}
				break
			}
		}
	}
	// Guards are indented further than the body.
	if s.blocks == endWord {
		body := uint16(maxIndent)
		for _, l := range s.lines[min(i+1, d.last):d.last] {
			if l.kind == codeLine && l.indent > s.lines[d.head].indent {
				body = min(body, l.indent)
			}
		}
		for i+1 < d.last && s.lines[i+1].indent > body {
			i++
		}
	}
	return i
}

// hideBody hides the body that opens on one line and ends on another if its
// declaration fits in a chunk, and otherwise the blocks within it that do.
func (s *skeleton) hideBody(open, last, size int) {
	if (size > s.limit && !s.isList(last)) || !s.hide(open, last) {
		s.hideBlocks(open+1, last, 0)
	}
}

func (s *skeleton) hideBlocks(first, last, depth int) {
	for i := first; i < last; i++ {
		if s.lines[i].kind != codeLine || !oneOf(s.lastByte(i), "{[(:") {
			continue
		}
		end := s.extent(i, last)
		fits := s.lineEnd(end)-s.lines[i].start <= s.limit
		if hidden := (fits || s.isList(end) || depth == maxNesting) && s.hide(i, end); !hidden && depth < maxNesting {
			s.hideBlocks(i+1, end, depth+1)
		}
		i = end
	}
}

// isList reports whether the block that closes on line last holds items and not statements.
func (s *skeleton) isList(last int) bool {
	return last > 0 && s.closes(last) && s.lastByte(last-1) == ','
}

// hide hides the block between two lines, if they clearly open and close it.
func (s *skeleton) hide(open, last int) bool {
	if last <= open || s.lines[open].kind != codeLine || s.lines[open+1].enclosed {
		return false
	}
	opener, margin, bracketed := s.lastByte(open), s.lines[last].indent, false
	switch code := s.code(last); {
	case opener == ':' && s.blocks == indented:
		// Clauses such as else are statements of their own to the outline.
		if s.lines[last].indent <= s.lines[open].indent && s.lines[last].kind == codeLine {
			return false
		}
		last++
	case s.lines[last].kind != codeLine || !s.closes(last) || s.lines[last].indent > s.lines[open].indent:
		return false
	case code[0] == 'e' && !oneOf(opener, "{[(,"):
	case opener == '{' && code[0] == '}', opener == '[' && code[0] == ']', opener == '(' && code[0] == ')':
		bracketed = true
	default:
		return false
	}
	for i := open + 1; i < last; i++ {
		// Lines such as "} else {" end one block and open another.
		l := &s.lines[i]
		s.hidden[i] = !bracketed || l.indent != margin || l.kind != codeLine || s.isLabel(i)
	}
	return true
}

package chunk

// This file holds the steps by which a header moves along its line.

func (h *header) skipSpace() {
	for h.pos < h.end && isSpace(h.text[h.pos]) {
		h.pos++
	}
}

// peek skips white space and returns the next byte, or 0 at the line's end.
func (h *header) peek() byte {
	if h.skipSpace(); h.pos < h.end {
		return h.text[h.pos]
	}
	return 0
}

// take steps over s if it comes next.
func (h *header) take(s string) bool {
	if !hasPrefix(h.text[h.pos:h.end], s) {
		return false
	}
	h.pos += len(s)
	return true
}

// word reads a name, which may be empty.
func (h *header) word() Span {
	start, pos := h.pos, h.pos
	text, inName := h.text[:h.end], &h.inName
	for pos < len(text) && inName[text[pos]] {
		pos++
	}
	h.pos = pos
	return Span{start, pos}
}

// quoted reads a string and returns its contents.
func (h *header) quoted() Span {
	quote, start := h.text[h.pos], h.pos+1
	for h.pos = start; h.pos < h.end; h.pos++ {
		if h.text[h.pos] == quote {
			h.pos++
			return Span{start, h.pos - 1}
		}
	}
	return Span{}
}

// skipBrackets steps over the bracket that comes next and all that it holds. It
// reports whether the bracket closes on this line.
func (h *header) skipBrackets() bool {
	opener := h.text[h.pos]
	closer := opener + 2 // for [, { and <
	if opener == '(' {
		closer = ')'
	}
	for depth := 0; h.pos < h.end; h.pos++ {
		switch h.text[h.pos] {
		case opener:
			depth++
		case closer:
			if closer == '>' && oneOf(h.text[h.pos-1], "-=") {
				continue // an arrow
			}
			if depth--; depth == 0 {
				h.pos++
				return true
			}
		}
	}
	return false
}

// qualifiedName reads a name such as a.b.c, A<T>::c or a:c. The last part
// becomes the name and any before it the scope.
func (h *header) qualifiedName() bool {
	h.skipSpace()
	start := h.pos
	for {
		part := h.pos
		h.take("~")
		if w := h.word(); w.size() == 0 || isDigit(h.text[w.Start]) {
			h.pos = part
			return part > start
		}
		if part > start {
			h.scope = Span{start, h.name.End}
		}
		h.name = Span{part, h.pos}
		if h.pos < h.end && h.text[h.pos] == '<' {
			h.skipBrackets()
		}
		if !h.take("::") && !h.take(".") && !h.take("?.") && (!h.has(colonNames) || !h.take(":")) {
			h.pos = h.name.End
			return true
		}
	}
}

// atOperator reports whether a space and then two or more marks come next, as in "def <=>".
func (h *header) atOperator() bool {
	const marks = "<>=:+"
	return h.pos+1 < h.end && h.text[h.pos-1] == ' ' && oneOf(h.text[h.pos], marks) && oneOf(h.text[h.pos+1], marks)
}

// operator reads a name made of punctuation, or that of a conversion.
func (h *header) operator() bool {
	h.skipSpace()
	start := h.pos
	if !h.take("()") {
		h.take("[]")
	}
	for h.pos < h.end && h.text[h.pos] != '(' && (h.has(tags) || oneOf(h.text[h.pos], "+-*/%<>=!&|^~:@#\\?")) {
		h.pos++
	}
	h.name = Span{start, h.trim(start, h.pos)}
	return h.name.size() > 0
}

package chunk

import "bytes"

// This file reads declarations in the manner of C, where the name comes
// somewhere after its type.

// declarator reads "type name(", "type name =" and the like.
func (h *header) declarator(modified bool) bool {
	words := 0
	h.kind = Variable
	for {
		switch next := h.peek(); {
		case isLetter(next) || next == '~':
			name, scope := h.name, h.scope
			h.scope = Span{}
			if !h.qualifiedName() {
				return false
			}
			word := h.name.of(h.text)
			if string(word) == "operator" {
				start := h.name.Start
				h.operator()
				h.name.Start = start
			} else if k := h.words[string(word)]; k.role == modifierCall || words > 1 && hasPrefix(word, "__") && oneOf(h.peek(), "=;") {
				if h.peek() == '(' {
					h.skipBrackets()
				}
				h.name, h.scope = name, scope
				continue
			}
			words++
		case words == 0:
			// Only a tuple type may stand here.
			if next != '(' || !modified || !h.skipBrackets() {
				return false
			}
			words++
		case next == '<' || next == '[':
			if !h.skipBrackets() {
				return false
			}
		case oneOf(next, "*&?^"):
			h.pos++
		case next == '(':
			if h.take("(*") || h.take("(^") {
				h.skipSpace()
				h.name, h.scope = h.word(), Span{}
				return h.name.size() > 0
			}
			word := h.name.of(h.text)
			if start := h.pos; (shouts(word) || hasPrefix(word, "__")) && words < 2 {
				// A macro may stand for an attribute or the return type.
				if h.skipBrackets() && isLetter(h.peek()) && bytes.IndexByte(h.text[h.pos:h.end], '(') >= 0 {
					continue
				}
				h.pos = start
			}
			return h.function(words, modified)
		case oneOf(next, "=;,{") || next == ':' && h.block.kind == Type:
			return words > 1
		default:
			// A property's block may open on the next line.
			return next == 0 && words > 1 && h.block.kind == Type && !h.has(tags) && h.line+1 < h.lineCount() && hasPrefix(h.code(h.line+1), "{")
		}
	}
}

// function decides on a name that is followed by a bracket.
func (h *header) function(words int, modified bool) bool {
	h.kind = Function
	if h.scope.size() > 0 {
		h.kind = Method
	}
	name := h.name.of(h.text)
	h.typeAbove = h.startsAbove()
	if words > 1 || h.typeAbove {
		h.needsBody = !h.direct
		return true
	}
	if bytes.Equal(bytes.TrimPrefix(name, []byte("~")), h.block.name.of(h.text)) || modified && !shouts(name) {
		return h.direct // a constructor or destructor
	}
	if modified && h.block.kind != Type && h.lastByte(h.line) == ';' {
		h.kind = Variable // static DEFINE_LOCK(name);
		h.nameByArgument()
		return true
	}
	h.needsBody = true
	h.nameByArgument()
	return h.direct
}

// startsAbove reports whether the line above holds part of the return type.
func (h *header) startsAbove() bool {
	above := h.line - 1
	if above < h.block.first || len(h.earlier) > 0 && h.earlier[len(h.earlier)-1].last >= above {
		return false
	}
	last := h.lastByte(above)
	return h.lines[above].kind == codeLine && h.lines[above].indent <= h.lines[h.line].indent &&
		(isWord(last) || oneOf(last, "*&>")) && !h.decorates(above)
}

// nameByArgument names what a macro defines, as in TEST(parser, empty),
// after the macro's first argument.
func (h *header) nameByArgument() {
	if shouts(h.name.of(h.text)) && h.peek() == '(' {
		h.pos++
		if isLetter(h.peek()) {
			h.name = h.word()
		}
	}
}

// tag reports whether the name after struct, class or enum is being defined,
// and not merely used as a type.
func (h *header) tag() bool {
	for (shouts(h.name.of(h.text)) || hasPrefix(h.name.of(h.text), "__")) && isLetter(h.peek()) && !hasPrefix(h.text[h.pos:h.end], "final") {
		h.qualifiedName() // the first was an export macro
	}
	if h.peek() == '<' {
		h.skipBrackets()
	}
	if h.skipSpace(); h.take("final") && h.pos < h.end && isWord(h.text[h.pos]) {
		return false
	}
	switch h.peek() {
	case '{', ':', '=':
		return h.kind == Type && (h.peek() != '=' || h.members.kind == None && h.aliasing())
	case 0:
		return h.line+1 < h.lineCount() && h.lines[h.line+1].first < h.lines[h.line+1].stop && oneOf(h.code(h.line + 1)[0], "{:=")
	}
	return false
}

// aliasing reports whether the name has just one word before it: "using T =".
func (h *header) aliasing() bool {
	return bytes.HasSuffix(h.text[:h.name.Start], []byte("using "))
}

// typedef reads the rest of a line that starts with typedef.
func (h *header) typedef() bool {
	h.skipSpace()
	start := h.pos
	k := h.keyword()
	if k.kind == Type && (h.lastByte(h.line) != ';' || bytes.IndexByte(h.text[h.pos:h.end], '{') >= 0) {
		if h.skipSpace(); h.lastByte(h.line) != ',' {
			h.kind, h.members, h.nameLast = Type, keyword{kind: k.members}, true
			h.name = h.word()
			return true
		}
	}
	h.pos = start
	ok := h.declarator(false)
	h.kind, h.needsBody, h.typeAbove = Type, false, false
	return ok
}

// readClosingName takes the name from "} name;" on line last, if it is there.
func (h *header) readClosingName(last int) {
	brace := bytes.LastIndexByte(h.code(last), '}')
	if brace < 0 {
		return
	}
	h.pos, h.end = h.lines[last].first+brace+1, h.lines[last].stop
	for h.peek() == '*' || isLetter(h.peek()) {
		if h.take("*") {
			continue
		}
		if name := h.word(); oneOf(h.peek(), ";,[") || !hasPrefix(name.of(h.text), "__") {
			h.name = name
		}
	}
}

package chunk

import "bytes"

// A header reads the line that may start a declaration.
type header struct {
	*document
	block    *block
	earlier  []decl // the declarations found so far
	line     int
	pos, end int
	direct   bool // the line is not inside another statement of its block

	kind        Kind
	name, scope Span    // a group of declarations has no name
	members     keyword // what a bare name in the body declares
	needsBody   bool    // without a body, the line is a call
	nameLast    bool    // the name follows the body
	typeAbove   bool    // the return type is on the line above
}

// maxHeaderBytes is how much of a line is read.
const maxHeaderBytes = 1024

// read reports whether the line declares something.
func (h *header) read() bool {
	h.end = min(h.end, h.pos+maxHeaderBytes)
	isDirective := h.lines[h.line].kind == directiveLine
	if isDirective {
		h.pos++
		h.skipSpace()
		k := h.words["#"+string(h.word().of(h.text))]
		h.skipSpace()
		h.kind, h.name = k.kind, h.word()
		return h.kind != None && h.name.size() > 0
	}
	if h.has(parenthesise) && !h.take("(") {
		return false
	}
	if h.has(selectors) && (h.take("-") || h.take("+")) && h.peek() == '(' {
		h.kind = Method
		return h.skipBrackets() && h.qualifiedName()
	}
	if !h.declaration() {
		return false
	}
	// What lies inside a statement is local, unless it is a function or a type,
	// and a type there may be an item in a list of imports.
	return h.kind != None && (h.direct || h.kind != Variable && h.kind != Constant && (h.kind != Type || h.lastByte(h.line) != ','))
}

func (h *header) declaration() bool {
	modified := false
	for {
		h.skipDecorators()
		start := h.pos
		k := h.keyword()
		switch next := h.peek(); {
		case k.role == plain:
		case k.role == constructs:
			h.kind, h.name = k.kind, Span{start, h.trim(start, h.pos)}
			return oneOf(next, "(<?!{")
		case k.role == modifierCall && (next == '(' || next == '['):
			h.skipBrackets()
			modified = true
			continue
		case k.role == reserved && (h.block.kind != Type || h.has(typedNames)):
			return false
		case k.role == reserved:
		case k.kind == Function && k.role == declares && h.atOperator():
			h.kind = Function
			return h.operator()
		case next == '(' && !h.has(groups|receivers|calls|parenthesise), oneOf(next, "=:,.;)") && !h.has(tags), next == '?' && h.has(objects):
			// The keyword is used as a name.
		case k.role == modifier || k.role == modifierCall:
			if next == '<' {
				h.skipBrackets()
			}
			if next == '"' {
				h.quoted()
				if h.peek() == '{' {
					h.kind = Module
					return true
				}
			}
			modified = true
			continue
		default:
			if h.afterKeyword(k) {
				return true
			}
			if !h.has(typedNames) || h.peek() == ';' {
				return false
			}
			h.members, h.scope = keyword{}, Span{}
		}
		h.pos = start
		return h.bare(modified)
	}
}

// keyword reads a word, which may start with a sigil, and looks it up.
func (h *header) keyword() keyword {
	start := h.pos
	if h.pos < h.end && oneOf(h.text[h.pos], "@#-\\") {
		h.pos++
	}
	h.word()
	word := h.text[start:h.pos]
	var buffer [20]byte
	if len(word) > len(buffer) {
		return keyword{}
	}
	if h.has(anyCase) {
		for i, b := range word {
			buffer[i] = lower(b)
		}
		word = buffer[:len(word)]
	}
	return h.words[string(word)]
}

func (h *header) skipDecorators() {
	for oneOf(h.peek(), h.attach) {
		start := h.pos
		if h.keyword().role == declares {
			h.pos = start
			return
		}
		for h.take(".") || h.take(":") {
			h.word()
		}
		if h.pos < h.end && oneOf(h.text[h.pos], "([") {
			h.skipBrackets()
		}
		h.pos = max(h.pos, start+1)
	}
}

// afterKeyword reads what a declaring keyword is followed by.
func (h *header) afterKeyword(k keyword) bool {
	if k.role == aliases {
		return h.typedef()
	}
	// In "enum class E" and "const fn f" the last keyword counts.
	for {
		h.skipSpace()
		start := h.pos
		next := h.keyword()
		if next.role == modifierCall && h.peek() == '(' && h.has(tags) {
			h.skipBrackets()
			continue
		}
		if next.role == plain || next.role == reserved || !isLetter(h.peek()) || h.isValue() {
			h.pos = start
			break
		}
		if next.role == declares && (k.members != Constant || next.kind != Type) {
			k = next
		}
	}
	h.kind, h.members = k.kind, keyword{kind: k.members}
	switch next := h.peek(); {
	case next == '(' && h.has(receivers) && k.kind == Function:
		h.receiver()
	case next == '(' && h.has(groups):
		h.members = k
		return true
	case next == '<':
		h.skipBrackets()
	case next == '*' || next == '&' || next == '(' && h.has(parenthesise|calls):
		h.pos++
	case next == '{' && (k.kind == Module || h.has(tags)), next == 0 && h.has(tags):
		return true
	}
	if oneOf(h.peek(), "\"'`") {
		for h.name = h.quoted(); h.peek() == '"'; {
			h.scope, h.name = h.name, h.quoted()
		}
		return h.name.size() > 0
	}
	if !h.qualifiedName() {
		return h.kind <= Type && h.operator()
	}
	switch {
	case k.role == extends:
		h.extended()
	case h.kind == Module && h.scope.size() > 0:
		h.name.Start, h.scope = h.scope.Start, Span{}
	case h.kind == Type && h.has(tags):
		return h.tag()
	case h.kind == Type || h.kind == Variable || h.kind == Constant:
		h.value()
	}
	return true
}

// isValue reports whether the word just read was a name after all, since the
// next word starts what it is declared to be: "type module struct".
func (h *header) isValue() bool {
	start := h.pos
	_, ok := h.valueKinds[string(h.word().of(h.text))]
	h.pos = start
	return ok && h.has(groups)
}

// receiver reads "(r *T[K])" and takes T as the scope.
func (h *header) receiver() {
	start := h.pos + 1
	h.skipBrackets()
	after := h.pos
	for h.pos = start; h.pos < after && h.text[h.pos] != '['; {
		if w := h.word(); w.size() > 0 {
			h.scope = w
		} else {
			h.pos++
		}
	}
	h.pos, h.kind = after, Method
}

// extended reads the rest of "impl Trait for Type", and takes the type as the name.
func (h *header) extended() {
	if h.peek() == '<' {
		h.skipBrackets()
	}
	if h.skipSpace(); h.take("for ") {
		for h.peek() == '&' {
			h.pos++
		}
		h.qualifiedName()
	}
	h.scope = Span{}
}

// value refines the kind by what the name is declared to be.
func (h *header) value() {
	if h.peek() == '[' && h.kind == Type {
		h.skipBrackets()
	}
	if h.kind != Type || h.peek() == '=' {
		i := bytes.IndexByte(h.text[h.pos:h.end], '=')
		if i < 0 {
			return
		}
		h.pos += i + 1
	}
	h.readValue()
}

func (h *header) readValue() {
	if len(h.valueKinds) == 0 {
		return
	}
	h.skipSpace()
	h.take("@")
	word := h.word()
	k := h.valueKinds[string(word.of(h.text))]
	if k.role == reserved && h.kind != Type {
		h.kind = None // only a name for another module
		return
	}
	for k.role == modifier {
		h.skipSpace()
		word = h.word()
		k = h.valueKinds[string(word.of(h.text))]
	}
	if k.role == declares && (h.kind != Type || k.kind == Type) {
		h.kind, h.members = k.kind, keyword{kind: k.members}
		return
	}
	arrow := h.valueKinds["=>"]
	if arrow.role == plain || h.kind == Type {
		return
	}
	if word.size() == 0 {
		if h.peek() == '<' {
			h.skipBrackets()
		}
		if h.peek() != '(' {
			return
		}
		if !h.skipBrackets() {
			// The parameters go on. They end on the next line that is no further indented.
			i := h.line + 1
			for i < h.lineCount()-1 && i < h.line+maxSignatureLines && h.lines[i].indent > h.lines[h.line].indent {
				i++
			}
			if i < h.lineCount() && h.closes(i) && bytes.Contains(h.code(i), []byte("=>")) {
				h.kind = arrow.kind
			}
			return
		}
	}
	if next := h.peek(); h.take("=>") || next == ':' && bytes.Contains(h.text[h.pos:h.end], []byte("=>")) {
		h.kind = arrow.kind
	}
}

package chunk

import "bytes"

// bare reads a declaration that has no keyword.
func (h *header) bare(modified bool) bool {
	members := h.block.members
	isMember := members.kind != None && h.direct
	if h.has(typedNames) {
		start := h.pos
		if isMember && h.qualifiedName() && !modified && oneOf(h.peek(), "\x00,=({;") && string(h.name.of(h.text)) != string(h.block.name.of(h.text)) {
			h.kind = members.kind
			return true
		}
		h.pos = start
		return h.declarator(modified)
	}
	if h.has(bareMethods) && !h.take("*") {
		h.take("#")
	}
	if i := bytes.IndexByte(h.text[h.pos:h.end], '$'); i >= 0 && isMember && modified && !h.inName['$'] {
		h.pos += i + 1 // a sigil marks the name, after any type
		h.kind, h.name = members.kind, h.word()
		return h.name.size() > 0
	}
	if !h.qualifiedName() {
		return h.has(signatures) && h.direct && h.operatorSignature()
	}
	if h.has(objects) && isMember && !h.take("?") {
		h.take("!")
	}
	attached := h.pos < h.end && !isSpace(h.text[h.pos])
	next := h.peek()
	switch {
	case h.has(signatures):
		h.kind = Function
		return h.direct && h.block.kind != Type || h.direct && h.take("::")
	case h.has(bareMethods) && (next == '(' || next == '<') && (h.scope.size() == 0 || !h.has(objects)):
		h.kind, h.needsBody = Function, !isMember
		if next == '<' {
			h.skipBrackets()
		}
		return isMember || h.peek() == '(' && (h.skipBrackets() && oneOf(h.peek(), "\x00{:(") || h.block.kind == Variable)
	case h.has(assignments) && h.take("<-"):
		h.kind = Variable
		h.readValue()
		return true
	case h.has(assignments|objects) && (next == '=' || next == ':' && attached) && !h.take("==") && !h.take("=>") && !h.take("::"):
		h.kind = Variable
		if isMember {
			h.kind = members.kind
		}
		if h.take(":") && h.block.kind == Variable {
			h.readValue()
		} else {
			h.value()
		}
		return h.kind != Variable || isMember || h.has(assignments) && (h.scope.size() == 0 || h.has(objects)) && (next == '=' || h.peek() != 0 || h.end > h.name.End+1)
	case isMember && h.scope.size() == 0:
		h.kind = members.kind
		if members.role == declares {
			h.value()
			return true
		}
		// A lone name among fields is an embedded type.
		return h.kind == Constant || h.kind == Function && oneOf(next, "([") ||
			h.kind == Variable && !h.has(objects) && !oneOf(next, "\x00(") && (next != ',' || h.pos+1 < h.end)
	}
	return false
}

// operatorSignature reads "(<+>) :: ...".
func (h *header) operatorSignature() bool {
	start := h.pos
	if h.peek() != '(' || !h.skipBrackets() {
		return false
	}
	h.kind, h.name = Function, Span{start + 1, h.pos - 1}
	h.skipSpace()
	return h.name.size() > 0 && h.take(":")
}

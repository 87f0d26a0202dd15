package chunk

import (
	"github.com/merkledex/merkledex/chunk/internal/syntax"
)

// A treeReader finds declarations and levels of nesting in a skeleton's syntax tree.
type treeReader struct {
	skeleton
	parser  syntax.Parser
	grammar *grammar
	nodes   []syntax.Node
	decls   []decl
	bad     []Span // where the parse cannot be trusted
	merged  []decl
}

// unparsedLevel is added to the indentation of lines at which no node starts.
const unparsedLevel = 1024

// read parses the document and returns its declarations in order. It reports
// false, and changes nothing, if the parser gives up.
func (t *treeReader) read(doc *document, g *grammar, outline []decl, limit int) ([]decl, bool) {
	t.build(doc, outline, limit)
	if len(t.source) == 0 {
		return outline, true
	}
	if t.nodes = t.parser.Parse(g.Grammar, t.source); t.nodes == nil {
		return nil, false
	}
	t.grammar, t.decls, t.bad = g, t.decls[:0], t.bad[:0]
	for i := range t.lines {
		t.lines[i].level = min(unparsedLevel+t.lines[i].indent, maxIndent)
	}
	if root := &t.nodes[0]; int(root.Type) >= len(g.types) {
		t.bad = append(t.bad, Span{0, len(t.text)})
	} else {
		for i := 1; i < len(t.nodes); i = int(t.nodes[i].Next) {
			t.setLevels(i)
		}
	}
	t.visit(0, 0, false)
	return t.merge(outline), true
}

// setLevels gives each line of a top-level node the depth of the outermost node
// that it starts. Where there is an error, the indentation says more.
func (t *treeReader) setLevels(top int) {
	nodes := t.nodes[top:t.nodes[top].Next]
	if n := &nodes[0]; n.Broken {
		_, last := t.end(n)
		t.bad = append(t.bad, Span{t.lines[t.rowAt(n.Start).line].start, t.lineEnd(last)})
		nodes = nodes[:1]
	}
	for i := range nodes {
		n := &nodes[i]
		r := t.rowAt(n.Start)
		if l := &t.lines[r.line]; !r.filler && l.start+int(n.Start.Column) <= l.first {
			// A block starts with its first statement, which should rank with the others.
			if l.level >= unparsedLevel || i > 0 && nodes[i-1].Start == n.Start && t.isSequence(top+i-1) {
				l.level = n.Depth
			}
		}
	}
}

// isSequence reports whether a node's second child starts a line, in the same
// column as its first.
func (t *treeReader) isSequence(i int) bool {
	second := t.nodes[i+1].Next
	return second < t.nodes[i].Next && t.nodes[second].Start.Column == t.nodes[i].Start.Column
}

func (t *treeReader) rowAt(p syntax.Point) row { return t.rows[min(int(p.Row), len(t.rows)-1)] }

// start returns the offset and the line in the document at which a node starts.
func (t *treeReader) start(n *syntax.Node) (offset, line int) {
	line = t.rowAt(n.Start).line
	l := &t.lines[line]
	return min(max(l.start+int(n.Start.Column), l.first), t.lineEnd(line)), line
}

// end is as start, and leaves out any line end that the node holds.
func (t *treeReader) end(n *syntax.Node) (offset, line int) {
	p := n.End
	r := t.rowAt(p)
	offset = t.lines[r.line].start + int(p.Column)
	if p.Row > n.Start.Row && (int(p.Row) >= len(t.rows) || offset <= t.lines[r.line].first && !r.filler) {
		r = t.rowAt(syntax.Point{Row: p.Row - 1})
		return t.lineEnd(r.line), r.line
	}
	if r.filler {
		return t.lineEnd(r.line), r.line
	}
	return min(offset, t.lineEnd(r.line)), r.line
}

func (t *treeReader) span(i int) Span {
	start, _ := t.start(&t.nodes[i])
	end, _ := t.end(&t.nodes[i])
	return Span{start, max(start, end)}
}

// visit collects the declarations below a node. Outer is the outermost wrapper
// that holds nothing else, or the node itself.
func (t *treeReader) visit(parent, outer int, local bool) {
	g := t.grammar
	stop := int(t.nodes[parent].Next)
	wraps := g.plays(&t.nodes[parent], isWrapper) && t.declarers(parent) == 1
	for i := parent + 1; i < stop; i = int(t.nodes[i].Next) {
		n := &t.nodes[i]
		if g.plays(n, isSkipped) {
			continue
		}
		if g.plays(n, isVague) {
			t.bad = append(t.bad, t.span(i))
		}
		rule := g.rule(n)
		around := i
		if wraps && n.End.Row == t.nodes[parent].End.Row {
			around = outer
		}
		kind := None
		if rule.kind != None || rule.roles&byKeyword != 0 {
			kind = t.declare(i, around, rule, local)
		}
		if int(n.Next) > i+1 && kind != Function && kind != Method && kind != Macro {
			t.visit(i, around, kind != Type && (local || g.plays(n, isLocal) || kind == Variable || kind == Constant))
		}
	}
}

// declarers counts a node's children that declare something or may wrap what does.
func (t *treeReader) declarers(parent int) int {
	count := 0
	for i := parent + 1; i < int(t.nodes[parent].Next); i = int(t.nodes[i].Next) {
		if r := t.grammar.rule(&t.nodes[i]); r.kind != None || r.roles&isWrapper != 0 {
			count++
		}
	}
	return count
}

// child returns a node's first child in a role, or 0.
func (t *treeReader) child(parent int, role nodeRole) int {
	for i := parent + 1; i < int(t.nodes[parent].Next); i = int(t.nodes[i].Next) {
		if t.grammar.plays(&t.nodes[i], role) {
			return i
		}
	}
	return 0
}

// declare records the declaration at node i, if it is one, and returns its kind.
func (t *treeReader) declare(i, outer int, rule nodeRule, local bool) Kind {
	var d decl
	d.Kind = rule.kind
	d.Start, d.first = t.start(&t.nodes[outer])
	d.End, d.last = t.end(&t.nodes[outer])
	from := i + 1
	if rule.roles&byKeyword != 0 {
		k := t.firstKeyword(t.span(i))
		if k.role != declares || from == int(t.nodes[i].Next) {
			return None
		}
		d.Kind, from = k.kind, int(t.nodes[from].Next)
	}
	if !t.findName(&d, i, from) {
		return None
	}
	body := t.child(i, isBody)
	if value := t.child(i, isValue); value != 0 && d.Kind == Variable {
		if t.imports(t.span(value)) {
			return None
		}
		if is := t.grammar.rule(&t.nodes[value]).is; is != None {
			d.Kind, body = is, t.child(value, isBody)
		}
	}
	if rule.roles&needsBody != 0 && body == 0 {
		return None
	}
	// An assignment to an attribute declares nothing, unless its value is a function.
	assigns := rule.roles&needsValue != 0 || d.Scope.size() > 0 && t.has(assignments)
	if (local || assigns) && (d.Kind == Variable || d.Kind == Constant) {
		return None
	}
	if d.Kind == Variable && outer != i && t.firstKeyword(d.Span).kind == Constant {
		d.Kind = Constant
	}
	if d.Start <= d.Name.Start && d.Name.End <= d.End && (!t.nodes[i].Broken || d.Kind == Type || d.Kind == Module) {
		t.finish(&d, body)
		t.decls = append(t.decls, d)
	}
	return d.Kind
}

// imports reports whether a value is only a name for another module.
func (t *treeReader) imports(value Span) bool {
	h := header{document: t.document, pos: value.Start, end: value.End}
	return t.valueKinds[string(h.word().of(t.text))].role == reserved
}

// firstKeyword looks up the first word of a span that is no modifier.
func (t *treeReader) firstKeyword(s Span) keyword {
	h := header{document: t.document, pos: s.Start, end: s.End}
	for {
		if k := h.keyword(); k.role != modifier {
			return k
		}
		h.skipSpace()
	}
}

// findName follows the way from node i down to its name, starting at child from.
func (t *treeReader) findName(d *decl, i, from int) bool {
	g := t.grammar
	variable := d.Kind == Variable
	at := i
	for {
		next, best := 0, uint8(0)
		for c := from; c < int(t.nodes[at].Next); c = int(t.nodes[c].Next) {
			n := &t.nodes[c]
			if g.plays(&t.nodes[at], isThrough) {
				next = c
			} else if g.plays(n, isScope) {
				t.qualify(d, c)
			} else if priority := max(g.rule(n).name, g.fields[n.Field].name); priority > best {
				next, best = c, priority
			}
		}
		if next == 0 {
			break
		}
		if is := g.rule(&t.nodes[next]).is; variable && is != None {
			d.Kind = is
		}
		if at, from = next, next+1; d.Kind == Module && g.fields[t.nodes[at].Field].name > 0 || d.Kind == Section {
			break // it goes by its whole dotted name
		}
	}
	d.Name = t.span(at)
	if name := d.Name.of(t.text); len(name) > 2 && oneOf(name[0], "\"'`") && name[len(name)-1] == name[0] {
		d.Name = Span{d.Name.Start + 1, d.Name.End - 1}
	}
	if d.Kind == Function && d.Scope.size() > 0 && t.has(tags) {
		d.Kind = Method
	}
	n := &t.nodes[at]
	return at != i && d.Name.size() > 0 && d.Name.size() <= maxSignatureBytes && n.Start.Row == n.End.Row &&
		!oneOf(t.text[d.Name.Start], "{[(")
}

// qualify adds node i to a declaration's scope. Of a receiver or a generic
// type, only the type's name is kept.
func (t *treeReader) qualify(d *decl, i int) {
	s := t.span(i)
	h := header{document: t.document, pos: s.Start, end: s.End}
	if h.peek() == '(' && t.has(receivers) {
		h.receiver()
		d.Scope = h.scope
		return
	}
	if h.qualifiedName() {
		if d.Scope.size() == 0 {
			d.Scope.Start = s.Start
		}
		d.Scope.End = h.name.End
	}
}

// finish sets a declaration's signature, and gives it any comment that ends its last line.
func (t *treeReader) finish(d *decl, body int) {
	if d.End >= t.lines[d.last].stop-1 {
		d.End = max(d.End, t.trim(d.End, t.lineEnd(d.last)))
	}
	nameLine := d.first
	for t.lineEnd(nameLine) < d.Name.Start {
		nameLine++
	}
	// The signature starts below any decorators.
	if d.head = nameLine; d.Kind == Type && t.closes(nameLine) {
		d.head = d.first // typedef struct { ... } name;
	}
	for d.head > d.first && t.lines[d.head-1].kind == codeLine && t.lines[d.head-1].indent <= t.lines[nameLine].indent &&
		!t.decorates(d.head-1) && !t.closes(d.head-1) && !t.closes(d.head) {
		d.head--
	}
	start := min(max(d.Start, t.lines[d.head].first), d.Name.Start)
	end := t.signatureEnd(d.Kind, d.Name, nameLine, d.last)
	if body != 0 {
		if at, line := t.start(&t.nodes[body]); at >= d.Name.End {
			for at <= t.lines[line].first || t.lines[line].kind != codeLine || t.hidden[line] {
				line--
				if at = t.lines[line].stop; line <= nameLine {
					break
				}
			}
			end = at
		}
	}
	end = min(end, d.End, d.Name.End+maxSignatureBytes)
	d.Signature = Span{start, t.trimSignature(d.Name.End, max(end, d.Name.End))}
}

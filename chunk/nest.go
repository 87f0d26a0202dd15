package chunk

// A decl is a symbol on its way to the result.
type decl struct {
	Symbol
	first, head, last int // the lines where its comment starts, its signature starts, and it ends
}

const (
	maxNesting        = 32 // how deeply symbols may lie inside one another
	maxDecoratorLines = 24 // how many lines a decorator may take
)

// nest takes declarations in order of position, extends each over the comment
// above it and links it to its parent. It drops those that are local to a
// function or that straddle another's end.
func (d *document) nest(decls []decl) []decl {
	kept := decls[:0]
	parent := -1
	depth := 0
	for i := range decls {
		s := decls[i]
		if string(s.Name.of(d.text)) == "_" {
			continue
		}
		floor := -1 // the last line that an earlier declaration has claimed
		if len(kept) > 0 {
			previous := &kept[len(kept)-1]
			if s.Name == previous.Name {
				continue
			}
			floor = previous.head
		}
		for parent >= 0 && kept[parent].End <= s.Start {
			floor = max(floor, kept[parent].last)
			parent = kept[parent].Parent
			depth--
		}
		if parent >= 0 {
			p := &kept[parent]
			if s.End > p.End || p.Kind == Function || p.Kind == Method || depth == maxNesting {
				continue
			}
			if s.Scope.size() == 0 {
				s.Scope = p.Name
			}
			if s.Kind == Function && p.Kind == Type {
				s.Kind = Method
			}
		}
		if s.Kind == Variable && shouts(s.Name.of(d.text)) {
			s.Kind = Constant
		}
		if s.first > floor && !d.headings {
			s.first = d.lead(s.first, floor)
			s.Start = d.lines[s.first].first
		}
		s.Parent = parent
		parent = len(kept)
		depth++
		kept = append(kept, s)
	}
	return kept
}

// lead returns the first line of the comments and decorators directly above
// line i and below line floor.
func (d *document) lead(i, floor int) int {
	first, indent := i, d.lines[i].indent
	for j := i - 1; j > floor; j-- {
		l := &d.lines[j]
		adjacent := first == j+1
		switch {
		case l.kind == commentLine && adjacent, l.kind == blankLine && adjacent && l.enclosed:
			first = j
		case l.kind == codeLine && l.indent == indent && d.decorates(j):
			first = j
		case l.kind != innerLine && (l.kind != codeLine || l.indent < indent),
			d.attach == "", first-j > maxDecoratorLines,
			l.kind == codeLine && l.indent == indent && !oneOf(d.text[l.first], ")]}"):
			return first
		}
		// Any other line may be among the arguments of a decorator further up.
	}
	return first
}

// decorates reports whether line i qualifies a declaration on a later line.
func (d *document) decorates(i int) bool {
	code := d.code(i)
	if len(code) == 0 || oneOf(code[len(code)-1], ";}") {
		return false
	}
	return oneOf(code[0], d.attach) && !hasPrefix(code, "#!") || d.has(tags) && hasPrefix(code, "template")
}

// labelChunks gives each chunk its main symbol.
func labelChunks(chunks []Chunk, symbols []Symbol) {
	next := 0 // the first symbol that starts after the chunks so far
	for i := range chunks {
		c := &chunks[i]
		// The default is the innermost symbol that the chunk starts inside.
		c.Symbol = next - 1
		for c.Symbol >= 0 && symbols[c.Symbol].End <= c.Start {
			c.Symbol = symbols[c.Symbol].Parent
		}
		best := 0
		if c.Symbol >= 0 {
			if s := &symbols[c.Symbol]; s.Kind != Type && s.Kind != Module {
				best = min(s.End, c.End) - c.Start
			} else {
				best = c.size() / 8
			}
		}
		for ; next < len(symbols) && symbols[next].Start < c.End; next++ {
			s := &symbols[next]
			weight := min(s.End, c.End) - s.Start
			if s.Kind == Module || s.Parent >= 0 && (s.Kind == Variable || s.Kind == Constant) {
				weight = weight/4 + 1 // wrappers and fields say less about a chunk
			}
			if weight > best {
				c.Symbol, best = next, weight
			}
		}
	}
}

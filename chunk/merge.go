package chunk

import (
	"cmp"
	"slices"
)

// merge returns the tree's declarations, and the outline's for those parts
// that the parser did not see or did not understand.
func (t *treeReader) merge(outline []decl) []decl {
	if t.has(tags) {
		t.distrustMacros(outline)
	}
	if len(t.bad) == 0 && t.directive == 0 && t.nodeTable() {
		return t.decls
	}
	t.merged = t.merged[:0]
	slices.SortFunc(t.bad, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	bad := t.bad
	for i := range outline {
		d := &outline[i]
		for len(bad) > 0 && bad[0].End <= d.Start {
			bad = bad[1:]
		}
		if len(bad) > 0 && bad[0].Start < d.Signature.End || t.lines[d.head].kind == directiveLine || !t.nodeTable() {
			t.merged = append(t.merged, *d)
		}
	}
	taken := t.merged
	for i := range t.decls {
		d := &t.decls[i]
		for len(taken) > 0 && taken[0].Signature.End <= d.Start {
			taken = taken[1:]
		}
		if len(taken) == 0 || taken[0].Start >= d.Name.End {
			t.merged = append(t.merged, *d)
		}
	}
	slices.SortStableFunc(t.merged, func(a, b decl) int { return cmp.Compare(a.Start, b.Start) })
	return t.merged
}

// nodeTable reports whether the language's declarations are read from the tree.
func (t *treeReader) nodeTable() bool { return t.language.nodes != "" }

// distrustMacros marks as bad each function or variable that holds the name of something
// else that the outline found. A macro can make a namespace or a class parse
// as a function, with no error.
func (t *treeReader) distrustMacros(outline []decl) {
	for i := range t.decls {
		d := &t.decls[i]
		if d.Kind == Type || d.Kind == Module || d.Kind >= Constant && d.Name.Start > t.lineEnd(d.head) {
			continue
		}
		for len(outline) > 0 && outline[0].Name.Start < d.Start {
			outline = outline[1:]
		}
		if len(outline) > 0 && outline[0].Name.Start < d.End && outline[0].Name.Start != d.Name.Start &&
			t.lines[outline[0].head].kind == codeLine {
			t.bad = append(t.bad, d.Span)
			d.Name = Span{}
		}
	}
	t.decls = slices.DeleteFunc(t.decls, func(d decl) bool { return d.Name.size() == 0 })
}

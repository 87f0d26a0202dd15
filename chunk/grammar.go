package chunk

import (
	"strings"

	"github.com/merkledex/merkledex/chunk/internal/syntax"
)

// A grammar is a language's table of nodes, by the parser's numbers.
//
// The table lists groups of node types and fields, a field with a dot before
// it. The labels are:
//
//   - A kind: the node declares that. After "/body" it does so only if it has a
//     body, and after "/value" only if its value is listed under "is".
//   - "keyword": the node's first word is looked up among the keywords.
//   - "name": the way down from a declaration to its name. At each step the
//     child that comes earliest in this list is taken.
//   - "scope": a child, on that way, that qualifies the name.
//   - "body": the child at which the signature ends.
//   - "value": the child that is a variable's value.
//   - "is/KIND": a value, or a node on the way to the name, that changes a
//     variable's kind.
//   - "wrapper": a node whose text belongs to the one declaration in it.
//   - "through": a node on the way to the name, which goes on at its last child.
//   - "local": a node whose variables are local.
//   - "skip": a node that holds no declarations.
//   - "vague": a node that the grammar leaves as bare tokens, such as a macro's
//     arguments. The outline finds what it declares.
type grammar struct {
	*syntax.Grammar
	types, fields []nodeRule
}

type nodeRule struct {
	kind  Kind
	is    Kind
	name  uint8 // higher for those earlier in the list; 0 if not on it
	roles nodeRole
}

type nodeRole uint16

const (
	needsBody nodeRole = 1 << iota
	needsValue
	byKeyword
	isScope
	isBody
	isValue
	isWrapper
	isLocal
	isThrough
	isSkipped
	isVague
)

// loadGrammar returns nil if the language has no grammar.
func loadGrammar(lang *language) *grammar {
	parsed := syntax.Load(lang.name)
	if parsed == nil {
		return nil
	}
	rules := make(map[string]nodeRule)
	priority := uint8(255)
	for label, word := range wordGroups(lang.nodes) {
		r := rules[word]
		switch label, detail, _ := strings.Cut(label, "/"); label {
		case "name":
			r.name = priority
			priority--
		case "is":
			r.is = kindNamed(detail)
		default:
			r.kind = max(r.kind, kindNamed(label))
			r.roles |= roleNamed(label) | roleNamed("needs "+detail)
		}
		rules[word] = r
	}
	g := &grammar{Grammar: parsed}
	for _, name := range parsed.Types {
		g.types = append(g.types, rules[name])
	}
	for _, name := range parsed.Fields {
		g.fields = append(g.fields, rules["."+name])
	}
	return g
}

func roleNamed(name string) nodeRole {
	for i, known := range [...]string{"needs body", "needs value", "keyword", "scope", "body", "value", "wrapper", "local", "through", "skip", "vague"} {
		if name == known {
			return 1 << i
		}
	}
	return 0
}

// rule returns what the table says of a node's type.
func (g *grammar) rule(n *syntax.Node) nodeRule {
	if int(n.Type) < len(g.types) {
		return g.types[n.Type]
	}
	return nodeRule{} // an error node
}

// plays reports whether a node has a role, by its type or its field.
func (g *grammar) plays(n *syntax.Node, role nodeRole) bool {
	return (g.rule(n).roles|g.fields[n.Field].roles)&role != 0
}

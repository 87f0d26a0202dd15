// Package syntax runs tree-sitter within fixed limits of work and memory, and
// returns each tree as a flat array, in one call to C per text.
//
// Without cgo it has no grammars.
package syntax

// Node is a named node of a syntax tree, or a token that fills a field. Nodes
// are listed in preorder, so the first is the root.
type Node struct {
	Start, End Point
	Next       uint32 // the index past this node's descendants
	Type       uint16 // indexes [Grammar.Types]
	Field      uint16 // indexes [Grammar.Fields]; 0 for none
	Depth      uint16 // 0 for the root
	Broken     bool   // it is or holds a syntax error
}

// Point is a line and a byte within it, both from 0.
type Point struct{ Row, Column uint32 }

//go:build !cgo

package syntax

// Linked reports whether this build has grammars.
const Linked = false

// Grammar is a language that the parser knows.
type Grammar struct{ Types, Fields []string }

// Has reports whether the named grammar is linked in.
func Has(string) bool { return false }

// Load returns the named grammar, or nil.
func Load(string) *Grammar { return nil }

// Parser parses one text at a time.
type Parser struct{}

// Parse returns nil.
func (*Parser) Parse(*Grammar, []byte) []Node { return nil }

// Close does nothing.
func (*Parser) Close() {}

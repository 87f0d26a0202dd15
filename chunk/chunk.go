// Package chunk cuts source files into pieces of a size fit for search, and
// finds the declarations and comments in them.
//
// Start with [Decode] to turn a file's bytes into text and [Language] to name
// its language, then call [Chunker.Split]. A chunk is a whole declaration with
// its comment where that fits. Larger declarations are split at their parts and
// small neighbours are merged.
//
// There are two chunkers. [Chunker.Split] parses with tree-sitter.
// [Chunker.Outline] reads only indentation and keywords, is many times faster,
// and stands in wherever the parser cannot help, as in a build without cgo.
package chunk

import "strconv"

// Span is a range of bytes in decoded text. End is exclusive.
type Span struct{ Start, End int }

func (s Span) size() int { return s.End - s.Start }

func (s Span) of(text []byte) []byte { return text[s.Start:s.End] }

// Kind says what a [Symbol] declares.
type Kind uint8

// The kinds of declaration. There will always be fewer than 16.
const (
	None     Kind = iota
	Function      // a function that belongs to no type
	Method        // a function inside a type, or one with a receiver
	Type          // a class, struct, interface, trait, enumeration, alias or implementation block
	Module        // a module or namespace
	Constant      // a constant or enumerator
	Variable      // a variable, field or property
	Macro         // a macro
	Section       // a heading, or a named block of a configuration file
)

// String returns the kind's name in lower case.
func (k Kind) String() string {
	names := [...]string{"none", "function", "method", "type", "module", "constant", "variable", "macro", "section"}
	if int(k) < len(names) {
		return names[k]
	}
	return "kind(" + strconv.Itoa(int(k)) + ")"
}

// Symbol is a named declaration that is not local to a function.
type Symbol struct {
	// Span covers the declaration with its comment and decorators.
	Span
	Kind Kind
	// Name is never empty. Signature is the declaration up to its body, and
	// contains Name.
	Name, Signature Span
	// Scope is the enclosing name as written: a receiver's type, a qualifier or
	// else the parent's name. It is empty if there is none.
	Scope Span
	// Parent is the index in [File.Symbols] of the enclosing symbol, or -1.
	Parent int
}

// Chunk is one piece of a file. It starts at the start of a line and ends
// before a line end, unless a single line is too long for a chunk.
type Chunk struct {
	Span
	// StartLine and EndLine count from 1 and are inclusive.
	StartLine, EndLine int
	// Symbol is the index in [File.Symbols] of the chunk's main declaration, or
	// of the one that the chunk is a piece of, or -1.
	Symbol int
}

// Strategy says how a file was cut.
type Strategy uint8

// The strategies.
const (
	Outline  Strategy = iota // by indentation, blank lines and keywords
	Syntax                   // by a tree-sitter parse
	Headings                 // at Markdown headings
)

// String returns the strategy's name in lower case.
func (s Strategy) String() string {
	names := [...]string{"outline", "syntax", "headings"}
	if int(s) < len(names) {
		return names[s]
	}
	return "strategy(" + strconv.Itoa(int(s)) + ")"
}

// File is what a [Chunker] finds in one text. It shares no memory with the
// chunker or the text.
type File struct {
	Method Strategy
	// Generated reports that the file's header says so, or that it is minified.
	Generated bool
	// Chunks are in order, do not overlap, and cover all text but white space.
	Chunks []Chunk
	// Symbols are in order of Start, each parent before its children.
	Symbols []Symbol
	// Comments holds comments and docstrings in order. Those with only white
	// space between them are merged.
	Comments []Span
}

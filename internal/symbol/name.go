// Package symbol finds declarations, and uses of their names, by syntax alone.
//
// The postings of a view say which files are worth reading. What is returned
// always comes from a file's own text and spans.
package symbol

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/paths"
)

// A Name is what somebody asks for, such as "Close", "io::Error" or "User#save!".
type Name struct {
	// Last is the name without its qualifiers.
	Last       string
	qualifiers []string

	// For fuzzy matching: Last in lower case without punctuation, its pieces as
	// they are written, and its words.
	folded        string
	pieces, words []string
}

// ParseName takes a name apart. Last is empty only if text is blank.
func ParseName(text string) *Name {
	text = strings.TrimSpace(text)
	parts := split(strings.TrimSuffix(text, "()"))
	if len(parts) == 0 || strings.HasSuffix(text, "operator()") {
		parts = append(parts[:max(len(parts)-1, 0)], text[strings.LastIndexByte(text, ':')+1:])
	}
	n := &Name{Last: parts[len(parts)-1], qualifiers: parts[:len(parts)-1]}
	if n.Last == "" {
		n.Last = text
	}
	n.prepareFuzzy()
	return n
}

// split cuts a name at the marks that languages put after a qualifier. It drops the
// punctuation of a receiver, as in "(*Server).Close".
func split(name string) (parts []string) {
	for {
		at, size := strings.IndexAny(name, `.:#\`), 1
		if arrow := strings.Index(name, "->"); arrow >= 0 && (at < 0 || arrow < at) {
			at, size = arrow, 2
		}
		if at < 0 || at+size == len(name) {
			break
		}
		if part := bare(name[:at]); part != "" {
			parts = append(parts, part)
		}
		name = name[at+size:]
	}
	if name == "" {
		return parts
	}
	return append(parts, name)
}

// bare strips pointers and type arguments from the name of a type.
func bare(name string) string {
	name = strings.TrimLeft(name, "(*& ")
	if end := strings.IndexAny(name, "[<)"); end >= 0 {
		return name[:end]
	}
	return name
}

// A Source is a file's path, text and spans.
type Source struct {
	Path string
	Text []byte
	*chunk.File
}

func (f Source) of(s chunk.Span) []byte { return f.Text[s.Start:s.End] }

// Declares reports whether s has exactly this name. A last "?" or "!", and a first
// "$" or "@", may be left out.
func (n *Name) Declares(f Source, s *chunk.Symbol) bool {
	written := f.of(s.Name)
	if s.Kind == chunk.Section || !bytes.Contains(written, []byte(n.Last)) {
		return false
	}
	last := lastPart(string(written))
	return (last == n.Last || string(written) == n.Last || strings.Trim(last, "?!$@") == n.Last) && n.qualifies(f, s)
}

func lastPart(name string) string {
	parts := split(name)
	return parts[len(parts)-1]
}

// qualifies reports whether the qualifiers end the list of what encloses s: its
// folders, its file (which many languages do not name) and its scopes.
func (n *Name) qualifies(f Source, s *chunk.Symbol) bool {
	if len(n.qualifiers) == 0 {
		return true
	}
	var scopes []string
	for inner := s; ; inner = &f.Symbols[inner.Parent] {
		own := split(string(f.of(inner.Name)))
		if own[len(own)-1] = bare(own[len(own)-1]); inner == s {
			own = own[:len(own)-1]
		}
		if inner.Parent < 0 || inner.Scope != f.Symbols[inner.Parent].Name {
			if written := split(string(f.of(inner.Scope)) + "._"); len(own) < len(written)-1 || !slices.Equal(own[:len(written)-1], written[:len(written)-1]) {
				own = append(written[:len(written)-1], own...)
			}
		}
		if scopes = append(own, scopes...); inner.Parent < 0 {
			break
		}
	}
	folder, file := paths.Subject(f.Path)
	folders := strings.Split(folder, "/")
	return n.ends(slices.Concat(folders, scopes)) || n.ends(slices.Concat(folders, []string{file}, scopes))
}

func (n *Name) ends(outer []string) bool {
	extra := len(outer) - len(n.qualifiers)
	return extra >= 0 && slices.EqualFunc(outer[extra:], n.qualifiers, strings.EqualFold)
}

// Uses yields the offset of each place where Last is not part of a longer identifier.
func (n *Name) Uses(text []byte) iter.Seq[int] {
	name := []byte(n.Last)
	first, _ := utf8.DecodeRune(name)
	last, _ := utf8.DecodeLastRune(name)
	return func(yield func(int) bool) {
		for at := 0; at < len(text); at++ {
			next := bytes.Index(text[at:], name)
			if next < 0 {
				return
			}
			at += next
			before, _ := utf8.DecodeLastRune(text[:at])
			after, _ := utf8.DecodeRune(text[at+len(name):])
			joined := inIdentifier(first) && inIdentifier(before) || inIdentifier(last) && inIdentifier(after)
			if !joined && !yield(at) {
				return
			}
		}
	}
}

func inIdentifier(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// Enclosing returns the innermost declaration that holds an offset, or nil.
func Enclosing(f *chunk.File, offset int) *chunk.Symbol {
	after, _ := slices.BinarySearchFunc(f.Symbols, offset+1, func(s chunk.Symbol, at int) int { return s.Start - at })
	for i := after - 1; i >= 0; i = f.Symbols[i].Parent {
		if offset < f.Symbols[i].End {
			return &f.Symbols[i]
		}
	}
	return nil
}

// InComment reports whether an offset is in a comment or docstring.
func InComment(f *chunk.File, offset int) bool {
	i, _ := slices.BinarySearchFunc(f.Comments, offset+1, func(c chunk.Span, at int) int { return c.End - at })
	return i < len(f.Comments) && f.Comments[i].Start <= offset
}

package segment

import (
	"iter"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/words"
)

const (
	largeDeclaration = 240
	hugeDeclaration  = 3000
	// maxScopes bounds how many enclosing names a chunk is indexed under.
	maxScopes = 3
)

// A fieldMarker works out which terms of each chunk of a file stand in names,
// signatures, comments and enclosing scopes.
type fieldMarker struct {
	text            []byte
	file            *chunk.File
	symbol, comment int // the first of each that a later chunk may hold

	names, signatures, comments, scopes, types []byte

	marks  []Mark     // by term; the caller zeroes those of marked
	marked []words.ID // the terms that the last chunk marked
}

func (m *fieldMarker) start(text []byte, f *chunk.File) {
	m.text, m.file, m.symbol, m.comment = text, f, 0, 0
}

func (m *fieldMarker) marksFor(lexicon *words.Lexicon) []Mark {
	if missing := lexicon.Len() - len(m.marks); missing > 0 {
		m.marks = append(m.marks, make([]Mark, missing)...)
	}
	return m.marks
}

// mark sets the marks for the next chunk, and returns what it declares.
func (m *fieldMarker) mark(lexicon *words.Lexicon, c chunk.Chunk) iter.Seq2[uint64, Definition] {
	m.names, m.signatures, m.comments, m.scopes = m.names[:0], m.signatures[:0], m.comments[:0], m.scopes[:0]
	m.types = m.types[:0]
	first := m.symbol
	for symbols := m.file.Symbols; m.symbol < len(symbols) && symbols[m.symbol].Name.Start < c.End; m.symbol++ {
		s := &symbols[m.symbol]
		m.names = m.append(m.names, s.Name)
		if namesType(s) {
			m.types = m.append(m.types, s.Name)
		}
		m.signatures = m.append(m.signatures, intersect(s.Signature, c.Span))
	}
	for comments := m.file.Comments; m.comment < len(comments) && comments[m.comment].Start < c.End; m.comment++ {
		m.comments = m.append(m.comments, intersect(comments[m.comment], c.Span))
		if comments[m.comment].End > c.End {
			break
		}
	}
	for i, depth := c.Symbol, 0; i >= 0 && depth < maxScopes; depth++ {
		s := &m.file.Symbols[i]
		if s.Name.Start < c.Start || s.Name.Start >= c.End {
			m.scopes = m.append(m.scopes, s.Name)
		}
		m.scopes = m.append(m.scopes, s.Scope)
		i = s.Parent
	}
	m.marked = m.marked[:0]
	m.markField(lexicon, m.names, InName)
	m.markField(lexicon, m.signatures, InSignature)
	m.markField(lexicon, m.comments, InComment)
	m.markField(lexicon, m.scopes, InScope)

	declared := m.file.Symbols[first:m.symbol]
	return func(yield func(uint64, Definition) bool) {
		for i := range declared {
			s := &declared[i]
			name := words.LastIdentifier(m.text[s.Name.Start:s.Name.End])
			if s.Kind != chunk.Section && len(name) > 0 && !yield(DefinitionTerm(name), m.describe(s)) {
				return
			}
		}
	}
}

func (m *fieldMarker) describe(s *chunk.Symbol) Definition {
	d := Definition(s.Kind)
	if s.Parent < 0 || m.file.Symbols[s.Parent].Kind == chunk.Module {
		d |= TopLevel
	}
	if s.End-s.Start >= largeDeclaration {
		d |= Large
	}
	if s.End-s.Start >= hugeDeclaration {
		d |= Huge
	}
	return d
}

func (m *fieldMarker) append(field []byte, s chunk.Span) []byte {
	if s.Start >= s.End {
		return field
	}
	return append(append(field, m.text[s.Start:s.End]...), ' ')
}

func (m *fieldMarker) markField(lexicon *words.Lexicon, field []byte, mark Mark) {
	if len(field) == 0 {
		return
	}
	counts := lexicon.Count(field)
	marks := m.marksFor(lexicon)
	for _, c := range counts {
		marks[c.ID] |= mark
		m.marked = append(m.marked, c.ID)
	}
}

func intersect(a, b chunk.Span) chunk.Span {
	return chunk.Span{Start: max(a.Start, b.Start), End: min(a.End, b.End)}
}

func namesType(s *chunk.Symbol) bool { return s.Kind == chunk.Type || s.Kind == chunk.Module }

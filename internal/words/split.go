// Package words turns code and prose into the terms that the lexical index and
// the built-in model share.
//
// An identifier is cut at underscores and changes of case, and each piece is
// lower-cased and lightly stemmed into a word. An identifier of several pieces
// also gives one compound term, so that "WebSocket", "web_socket" and
// "websockets" meet. Scripts that are written without spaces give pairs of
// characters.
//
// Stored indexes and the model's vocabulary hold the hashes of these terms, so
// any change to the rules needs a new [Version] and a retrained model.
package words

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/unicode/norm"
)

// Version names the splitting rules.
const Version = "words1"

// maxIdentifier is the longest run of ASCII that is taken for a name. Longer
// runs are encoded data.
const maxIdentifier = 160

// Split returns the words of text in order, without compound terms.
func Split(text string) []string {
	var s splitter
	var all []string
	b := []byte(text)
	for start, end := range Identifiers(b) {
		s.split(b[start:end], func(term []byte, compound bool) {
			if !compound {
				all = append(all, string(term))
			}
		})
	}
	return all
}

// Compound returns the compound term of the identifier that the given pieces
// would make, or "" if it has none.
func Compound(pieces ...string) (term string) {
	var s splitter
	if ident := strings.Join(pieces, "_"); ident != "" {
		s.split([]byte(ident), func(t []byte, compound bool) {
			if compound {
				term = string(t)
			}
		})
	}
	return term
}

// Hash returns the stable hash of a term as [Split] gives it.
func Hash(term string) uint64 { return xxh3.HashString(term) }

// A splitter holds the buffers for cutting one identifier at a time.
type splitter struct {
	word, compound, folded []byte
	runes                  []rune
}

// An emitter receives a term that is valid only during the call.
type emitter func(term []byte, compound bool)

func (s *splitter) split(ident []byte, emit emitter) {
	for _, c := range ident {
		if c >= utf8.RuneSelf {
			s.splitUnicode(ident, emit)
			return
		}
	}
	s.splitASCII(ident, emit)
}

func (s *splitter) splitASCII(ident []byte, emit emitter) {
	if len(ident) > maxIdentifier || isDigit(ident[0]) && !isCode(ident) {
		return
	}
	s.compound = s.compound[:0]
	pieces := 0
	for i := 0; i < len(ident); {
		if ident[i] == '_' {
			i++
			continue
		}
		end := pieceEnd(ident, i)
		s.word = s.word[:0]
		for _, c := range ident[i:end] {
			s.word = append(s.word, c|0x20) // digits have this bit already
		}
		s.compound = append(s.compound, s.word...)
		if len(s.word) > 1 {
			emit(stem(s.word), false)
		}
		pieces++
		i = end
	}
	if pieces > 1 {
		emit(stem(s.compound), true)
	}
}

// pieceEnd returns where the piece that starts at i ends. Digits stay with the
// letters before them, as in "sha256".
func pieceEnd(ident []byte, i int) int {
	for i++; i < len(ident); i++ {
		c := ident[i]
		if c == '_' {
			break
		}
		if !isUpper(c) {
			continue
		}
		if !isUpper(ident[i-1]) {
			break
		}
		// An acronym ends before the next word ("HTTPServer") but keeps its plural ("URLs").
		rest := ident[i+1:]
		if len(rest) > 0 && isLower(rest[0]) && (rest[0] != 's' || len(rest) > 1 && isLower(rest[1])) {
			break
		}
	}
	return i
}

// isCode reports whether a number is one that people search for, such as a
// status code or a port. Other numbers would swamp the dictionary.
func isCode(ident []byte) bool {
	for _, c := range ident {
		if !isDigit(c) {
			return false
		}
	}
	return len(ident) >= 3 && len(ident) <= 5
}

type script uint8

const (
	separator script = iota
	spaced
	unspaced
)

func scriptOf(r rune) script {
	switch {
	case r >= 0xE00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai), r == 'ー':
		return unspaced // Korean has spaces, but joins particles to its words
	case r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r):
		return spaced
	}
	return separator
}

// splitUnicode cuts a run that may hold punctuation and several scripts.
func (s *splitter) splitUnicode(ident []byte, emit emitter) {
	s.runes = s.runes[:0]
	for _, r := range string(norm.NFC.Bytes(ident)) {
		s.runes = append(s.runes, r)
	}
	for rest := s.runes; len(rest) > 0; {
		kind, n := scriptOf(rest[0]), 1
		for n < len(rest) && scriptOf(rest[n]) == kind {
			n++
		}
		switch kind {
		case spaced:
			s.splitSpaced(rest[:n], emit)
		case unspaced:
			s.splitUnspaced(rest[:n], emit)
		case separator:
		}
		rest = rest[n:]
	}
}

// splitSpaced drops the accents of Latin letters, so that "résumé" meets "resume".
func (s *splitter) splitSpaced(run []rune, emit emitter) {
	s.folded = s.folded[:0]
	for _, r := range run {
		at := len(s.folded)
		if s.folded = utf8.AppendRune(s.folded, r); r < utf8.RuneSelf {
			continue
		}
		if parts := norm.NFD.Properties(s.folded[at:]).Decomposition(); len(parts) > 0 && parts[0] < utf8.RuneSelf {
			s.folded = append(s.folded[:at], parts[0])
		}
	}
	if len(s.folded) == len(run) {
		s.splitASCII(s.folded, emit)
		return
	}
	s.word = s.word[:0]
	flush := func() {
		if utf8.RuneCount(s.word) > 1 {
			emit(s.word, false)
		}
		s.word = s.word[:0]
	}
	afterLower := false
	for _, r := range string(s.folded) {
		if r == '_' || afterLower && unicode.IsUpper(r) {
			flush()
		}
		if afterLower = unicode.IsLower(r); r != '_' {
			s.word = utf8.AppendRune(s.word, unicode.ToLower(r))
		}
	}
	flush()
}

func (s *splitter) splitUnspaced(run []rune, emit emitter) {
	for i, r := range run {
		s.word = utf8.AppendRune(s.word[:0], r)
		if len(run) == 1 || unicode.Is(unicode.Han, r) {
			emit(s.word, false)
		}
		if i+1 < len(run) {
			s.word = utf8.AppendRune(s.word, run[i+1])
			emit(s.word, false)
		}
	}
}

func isDigit(c byte) bool { return c-'0' < 10 }
func isUpper(c byte) bool { return c-'A' < 26 }
func isLower(c byte) bool { return c-'a' < 26 }

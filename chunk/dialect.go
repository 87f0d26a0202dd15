package chunk

import (
	"iter"
	"slices"
	"strings"
)

// A dialect is a language's table in the form that the chunkers run on.
type dialect struct {
	*language
	opens       [256]bool // first bytes of tokens
	inName      [256]bool
	alerts      []byte // a line with none of these bytes opens no comment or multi-line token
	lineComment string
	words       map[string]keyword
	valueKinds  map[string]keyword

	grammar       *grammar
	grammarSought bool
}

// loadedGrammar returns the language's grammar, or nil if it has none.
func (d *dialect) loadedGrammar() *grammar {
	if !d.grammarSought {
		d.grammar, d.grammarSought = loadGrammar(d.language), true
	}
	return d.grammar
}

type keyword struct {
	role    role
	kind    Kind
	members Kind // what a bare name in the body declares
}

type role uint8

const (
	plain        role = iota
	declares          // is followed by a name
	extends           // as declares, but the last name before the body counts: impl A for B
	aliases           // makes a type of the declarator that follows: typedef
	constructs        // is itself the name of a function: init
	modifier          // is skipped
	modifierCall      // is skipped with its arguments
	reserved          // starts a statement
)

func compile(lang *language) *dialect {
	d := &dialect{language: lang, words: compileWords(lang.keywords), valueKinds: compileWords(lang.values)}
	for b := range d.inName {
		d.inName[b] = isWord(byte(b)) || strings.IndexByte(lang.nameBytes, byte(b)) >= 0
	}
	for _, t := range lang.tokens {
		d.opens[t.open[0]] = true
		if t.flags&^spaced == comment && d.lineComment == "" {
			d.lineComment = t.open
		}
		if t.flags&(comment|multiline|heredoc) == 0 {
			continue
		}
		// Letters are too common to watch for, so r"..." is noticed by its quote.
		if alert := strings.TrimLeft(t.open, "rR")[0]; !slices.Contains(d.alerts, alert) {
			d.alerts = append(d.alerts, alert)
		}
	}
	return d
}

// wordGroups yields the label and each word of groups such as "label: a b; label: c".
func wordGroups(list string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for group := range strings.SplitSeq(list, ";") {
			label, words, _ := strings.Cut(group, ":")
			for word := range strings.FieldsSeq(words) {
				if !yield(strings.TrimSpace(label), word) {
					return
				}
			}
		}
	}
}

func compileWords(list string) map[string]keyword {
	words := make(map[string]keyword)
	for label, word := range wordGroups(list) {
		var k keyword
		switch label {
		case "modifier":
			k.role = modifier
			if name, ok := strings.CutSuffix(word, "("); ok {
				word, k.role = name, modifierCall
			}
		case "reserved":
			k.role = reserved
		case "alias":
			k = keyword{role: aliases, kind: Type}
		case "constructor":
			k = keyword{role: constructs, kind: Function}
		case "extension":
			k = keyword{role: extends, kind: Type}
		default:
			kind, members, _ := strings.Cut(label, "/")
			k = keyword{role: declares, kind: kindNamed(kind), members: kindNamed(members)}
		}
		words[word] = k
	}
	return words
}

func kindNamed(name string) Kind {
	for k := Function; k <= Section; k++ {
		if k.String() == name {
			return k
		}
	}
	return None
}

func (d *dialect) has(f form) bool { return d.forms&f != 0 }

func lower(b byte) byte {
	if isUpper(b) {
		return b + 'a' - 'A'
	}
	return b
}

func isUpper(b byte) bool  { return b-'A' < 26 }
func isDigit(b byte) bool  { return b-'0' < 10 }
func isLetter(b byte) bool { return (b|0x20)-'a' < 26 || b == '_' || b >= 0x80 }
func isWord(b byte) bool   { return isLetter(b) || isDigit(b) }
func isSpace(b byte) bool  { return b == ' ' || b-'\t' < 5 }

func oneOf(b byte, set string) bool {
	for i := range len(set) {
		if set[i] == b {
			return true
		}
	}
	return false
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// shouts reports whether a name is written in capitals, as constants and macros are.
func shouts(name []byte) bool {
	for _, b := range name {
		if !isUpper(b) && !isDigit(b) && b != '_' {
			return false
		}
	}
	return len(name) > 1
}

package rank

import (
	"strings"

	"github.com/merkledex/merkledex/internal/paths"
	"github.com/merkledex/merkledex/internal/words"
)

// A Query is what a person typed or pasted, taken apart.
type Query struct {
	terms    []term
	names    []name
	mentions []mention
	quotes   []string
	// spoken are the kinds of file that it speaks of, and asked those that it asks for.
	spoken, asked paths.Role
	symbol        bool   // it is one name, perhaps qualified
	outer         string // of a symbol: what qualifies its qualifier
	lastName      string // as typed
	report        bool   // it is a title with a body
	pasted        bool   // a file that holds all of it is its source
	hasValues     bool   // it has numbers, paths or strings, as a message does
	located       bool   // it is a path or a stack trace, and little else

	termIndex, nameIndex map[string]int
}

// A term is a word or a compound to look for.
type term struct {
	text     string
	kind     termKind
	zones    zone
	count    int
	position int // of its first use, among the terms
}

type termKind uint8

const (
	plainWord  termKind = iota
	identifier          // the whole of an identifier of several words
	phrase              // neighbouring words, as code would join them
)

// A name is an identifier whose declaration may be what is wanted.
type name struct {
	text      string
	qualifier string // what stood before it and a dot or colons
	code      bool   // it is written as code, and not just a word of a sentence
	guessed   bool   // it differs from what was typed, in case or by joining words
	zones     zone
	count     int
}

// Parse takes a query apart.
func Parse(text string) *Query {
	text = strings.TrimSpace(text)
	q := &Query{termIndex: map[string]int{}, nameIndex: map[string]int{}}
	lines := splitLines(text)
	q.report, q.symbol = len(lines) > 1, isSymbol(text)
	q.mentions = findMentions(lines)
	if !q.symbol {
		q.quotes, q.pasted = findQuotes(lines), isPaste(lines)
		if len(q.quotes) < 2 && !q.pasted {
			q.quotes = nil // a question may well share a few words in a row with a comment
		}
		q.hasValues = !q.report && isValue(text)
	}
	q.located = isLocation(lines, q.mentions)
	for _, dropFiller := range [...]bool{!q.symbol, false} {
		for i := range lines {
			q.read(&lines[i], dropFiller)
		}
		if len(q.terms) > 0 || q.symbol {
			break
		}
	}
	if !q.report {
		q.spoken, q.asked = rolesIn(text)
	}
	return q
}

// isSymbol reports whether text is like "Parser", "io::Error", "(*File).Close" or "Thing#save!()".
func isSymbol(text string) bool {
	text = strings.TrimRight(text, "()?!`\"'")
	end := 0
	for start, next := range words.Identifiers([]byte(text)) {
		if gap := text[end:start]; end > 0 && !isQualifier(gap) || end == 0 && strings.Trim(gap, "$@#:.(*`\"'") != "" {
			return false
		}
		end = next
	}
	return end > 0 && end == len(text)
}

func isQualifier(gap string) bool {
	return gap == "." || gap == "::" || gap == "#" || gap == "->" || gap == `\` || gap == ":" || gap == ")."
}

func (q *Query) read(l *line, dropFiller bool) {
	if l.zone == 0 {
		return
	}
	var recent [2]string // the plain words just before, nearest first
	text, previous, beforePrevious, previousEnd := l.text, "", "", 0
	for start, end := range words.Identifiers([]byte(text)) {
		ident, gap := text[start:end], text[previousEnd:start]
		n := name{text: ident, zones: l.zone}
		if previous != "" && isQualifier(gap) {
			n.qualifier = previous
		}
		split, compound := splitIdentifier(ident)
		n.code = q.symbol || compound != "" || n.qualifier != "" || strings.HasSuffix(gap, "`") ||
			strings.HasPrefix(text[end:], "(") || isProperNoun(ident, gap)
		if q.symbol {
			q.outer = beforePrevious
		}
		beforePrevious, previous, previousEnd = previous, ident, end
		if dropFiller && !n.code && isFiller(strings.ToLower(ident)) {
			recent = [2]string{}
			continue
		}
		for _, word := range split {
			q.addTerm(word, plainWord, l.zone)
		}
		if compound != "" {
			q.addTerm(compound, identifier, l.zone)
		}
		if n.code || l.zone != inProse && len(ident) > 2 || l.zone == inTitle {
			q.addName(n)
			q.lastName = ident
		}
		if l.zone != inTitle {
			continue
		}
		if gap != " " && gap != "-" && n.qualifier == "" {
			recent = [2]string{}
		}
		q.addGuesses(n, recent)
		recent = [2]string{ident, recent[0]}
	}
}

func splitIdentifier(ident string) (split []string, compound string) {
	if strings.ContainsFunc(ident[1:], func(r rune) bool { return r < 'a' || r > 'z' }) || ident[0] == '_' {
		compound = words.Compound(ident)
	}
	return words.Split(ident), compound
}

// isProperNoun reports whether a word has a capital that no sentence explains.
func isProperNoun(ident, gap string) bool {
	return len(ident) > 2 && ident[0] >= 'A' && ident[0] <= 'Z' && ident[1] >= 'a' && gap == " "
}

// addGuesses adds the ways in which code might spell a word and those before it.
func (q *Query) addGuesses(n name, before [2]string) {
	lower := strings.ToLower(n.text)
	for _, spelling := range [...]string{lower, capitalise(n.text), capitalise(singular(lower))} {
		if spelling != n.text {
			q.addName(name{text: spelling, qualifier: n.qualifier, guessed: true, zones: inTitle})
		}
	}
	if before[0] == "" {
		return
	}
	q.addPhrase(before[0], n.text)
	q.addName(name{text: capitalise(before[0]) + capitalise(singular(n.text)), guessed: true, zones: inTitle})
	if before[1] != "" {
		q.addPhrase(before[1], before[0], n.text)
	}
}

func capitalise(word string) string {
	if word == "" || word[0] < 'a' || word[0] > 'z' {
		return word
	}
	return string(word[0]-'a'+'A') + word[1:]
}

func singular(word string) string {
	if len(word) > 3 && !strings.HasSuffix(word, "ss") {
		return strings.TrimSuffix(word, "s")
	}
	return word
}

func (q *Query) addPhrase(pieces ...string) {
	if text := words.Compound(pieces...); text != "" {
		q.addTerm(text, phrase, inTitle)
	}
}

func (q *Query) addTerm(text string, kind termKind, z zone) {
	i, seen := q.termIndex[text]
	if !seen {
		i = len(q.terms)
		q.termIndex[text], q.terms = i, append(q.terms, term{text: text, kind: kind, position: i})
	}
	t := &q.terms[i]
	t.count, t.kind, t.zones = t.count+1, min(t.kind, kind), t.zones|z
}

func (t *term) inTitle() bool { return t.zones&inTitle != 0 }

func (q *Query) addName(n name) {
	i, seen := q.nameIndex[n.text]
	if !seen {
		i = len(q.names)
		q.nameIndex[n.text], q.names = i, append(q.names, n)
	}
	have := &q.names[i]
	have.count++
	have.zones |= n.zones
	have.code, have.guessed = have.code || n.code, have.guessed && n.guessed
	if have.qualifier == "" {
		have.qualifier = n.qualifier
	}
}

// weight is how much the query dwells on a term.
func (t *term) weight(report bool) float32 {
	w := float32(1)
	if report {
		if w += log1p(t.count - 1); t.inTitle() {
			w += 2
		}
	}
	if t.kind == phrase {
		w /= 2
	}
	return w
}

// IsReport reports whether the query has a body after its title.
func (q *Query) IsReport() bool { return q.report }

// emphasis is how much a report dwells on a name.
func (n *name) emphasis() float32 { return 1 + has(n.zones&inTitle) + log1p(n.count-1)/2 }

func (q *Query) hasName(text string) bool {
	_, ok := q.nameIndex[text]
	return ok
}

// HasWord reports whether the query looks for a word, as package words gives it.
func (q *Query) HasWord(word string) bool {
	_, ok := q.termIndex[word]
	return ok
}

// Fit is how well a declared name answers the query: at least 1 if the query writes
// it as code, and otherwise less, by how many of its words the query has.
func (q *Query) Fit(name []byte) float32 {
	if i, ok := q.nameIndex[string(words.LastIdentifier(name))]; ok && q.names[i].code {
		return 1 + has(q.names[i].text == q.lastName)
	}
	var found float32
	split := words.Split(string(name))
	for _, word := range split {
		found += has(q.HasWord(word))
	}
	return found * found / (found + 1) / float32(len(split)+1)
}

// isFiller reports whether a word only holds an English question together.
func isFiller(word string) bool {
	switch word {
	case "a", "an", "the", "and", "or", "of", "to", "in", "on", "at", "by", "for", "from", "with", "into", "as", "via",
		"is", "are", "was", "were", "be", "been", "being", "do", "does", "did", "has", "have", "had",
		"how", "where", "what", "when", "why", "which", "who", "that", "this", "these", "those", "there",
		"i", "we", "you", "it", "its", "they", "their", "them", "our", "my", "me", "s", "t",
		"can", "could", "should", "would", "will", "but", "if", "so", "than", "then", "also", "about":
		return true
	}
	return false
}

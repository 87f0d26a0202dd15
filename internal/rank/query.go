package rank

import (
	"math"
	"strings"

	"github.com/merkledex/merkledex/internal/paths"
	"github.com/merkledex/merkledex/internal/vec"
	"github.com/merkledex/merkledex/internal/words"
	"github.com/merkledex/merkledex/internal/wordvec"
)

// A Query is what a person typed or pasted, taken apart.
type Query struct {
	terms    []term
	names    []name
	mentions []mention
	wants    paths.Role // the kinds of file that it asks for
	symbol   bool       // it is one name, perhaps qualified
	lastName string     // as typed
	report   bool       // it is a title with a body

	termIndex, nameIndex map[string]int
}

// A term is a word or a compound to look for.
type term struct {
	text     string
	kind     termKind
	count    int
	inTitle  bool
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
	inTitle   bool
	count     int
}

// A title ends at the first line end, or after this many bytes.
const maxTitle = 300

// Parse takes a query apart.
func Parse(text string) *Query {
	text = strings.TrimSpace(text)
	q := &Query{termIndex: map[string]int{}, nameIndex: map[string]int{}}
	title, _, _ := strings.Cut(text, "\n")
	titleEnd := min(len(title), maxTitle)
	q.report = len(text) > titleEnd
	q.symbol = isSymbol(text)

	q.read(text, titleEnd, !q.symbol)
	if len(q.terms) == 0 {
		q.read(text, titleEnd, false)
	}
	q.mentions = findMentions(text, titleEnd)
	for _, t := range q.terms {
		if t.inTitle && !q.report {
			q.wants |= roleAskedBy(t.text)
		}
	}
	return q
}

// isSymbol reports whether text is like "Parser", "io::Error" or "Thing#save!()".
func isSymbol(text string) bool {
	text = strings.TrimRight(text, "()?!")
	end := 0
	for start, next := range words.Identifiers([]byte(text)) {
		if gap := text[end:start]; end > 0 && !isQualifier(gap) || end == 0 && strings.Trim(gap, "$@#:") != "" {
			return false
		}
		end = next
	}
	return end > 0 && end == len(text)
}

func isQualifier(gap string) bool {
	return gap == "." || gap == "::" || gap == "#" || gap == "->" || gap == `\` || gap == ":"
}

func (q *Query) read(text string, titleEnd int, dropFiller bool) {
	var recent [2]string // the plain words just before, nearest first
	previous, previousEnd := "", 0
	for start, end := range words.Identifiers([]byte(text)) {
		ident, gap, inTitle := text[start:end], text[previousEnd:start], start < titleEnd
		n := name{text: ident, inTitle: inTitle}
		if previous != "" && isQualifier(gap) {
			n.qualifier = previous
		}
		compound := words.Compound(ident)
		n.code = q.symbol || compound != "" || n.qualifier != "" || strings.HasSuffix(gap, "`") ||
			strings.HasPrefix(text[end:], "(") || isProperNoun(ident, gap)
		previous, previousEnd = ident, end
		if dropFiller && isFiller(strings.ToLower(ident)) && !n.code {
			recent = [2]string{}
			continue
		}
		for _, word := range words.Split(ident) {
			q.addTerm(word, plainWord, inTitle)
		}
		if compound != "" {
			q.addTerm(compound, identifier, inTitle)
		}
		if n.code || inTitle {
			q.addName(n)
			q.lastName = ident
		}
		if !inTitle {
			continue
		}
		if gap != " " && gap != "-" && n.qualifier == "" {
			recent = [2]string{}
		}
		q.addGuesses(n, recent)
		recent = [2]string{ident, recent[0]}
	}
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
			q.addName(name{text: spelling, qualifier: n.qualifier, guessed: true, inTitle: true})
		}
	}
	if before[0] == "" {
		return
	}
	q.addTerm(words.Compound(before[0], n.text), phrase, true)
	q.addName(name{text: capitalise(before[0]) + capitalise(singular(n.text)), guessed: true, inTitle: true})
	if before[1] != "" {
		q.addTerm(words.Compound(before[1], before[0], n.text), phrase, true)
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

func (q *Query) addTerm(text string, kind termKind, inTitle bool) {
	if text == "" {
		return
	}
	i, seen := q.termIndex[text]
	if !seen {
		i = len(q.terms)
		q.termIndex[text], q.terms = i, append(q.terms, term{text: text, kind: kind, inTitle: inTitle, position: i})
	}
	q.terms[i].count++
	q.terms[i].kind = min(q.terms[i].kind, kind)
}

func (q *Query) addName(n name) {
	i, seen := q.nameIndex[n.text]
	if !seen {
		i = len(q.names)
		q.nameIndex[n.text], q.names = i, append(q.names, n)
	}
	have := &q.names[i]
	have.count++
	have.code, have.guessed = have.code || n.code, have.guessed && n.guessed
	if have.qualifier == "" {
		have.qualifier = n.qualifier
	}
}

// weight is how much the query dwells on a term.
func (t *term) weight(report bool) float32 {
	w := float32(1)
	if report {
		if w += float32(math.Log(float64(t.count))); t.inTitle {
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

// builtinVector embeds the words of the query, or those of its title alone.
func (q *Query) builtinVector(model *wordvec.Model, titleOnly bool) vector {
	var rows, counts []uint32
	for _, t := range q.terms {
		if t.kind == plainWord && (t.inTitle || !titleOnly) {
			count := uint32(1)
			if !titleOnly {
				if count = uint32(t.count); q.report && t.inTitle {
					count += 8
				}
			}
			rows, counts = append(rows, model.Row(words.Hash(t.text))), append(counts, count)
		}
	}
	values := make([]int8, wordvec.Dimensions)
	model.Pool(rows, counts, values)
	return newVector(values)
}

// A vector is a quantised vector with the inverse of its length.
type vector struct {
	values []int8
	scale  float32
}

func newVector(values []int8) vector { return vector{values, vec.InverseNorm(values)} }

func (a vector) cosine(b vector) float32 {
	return float32(vec.Dot(a.values, b.values)) * a.scale * b.scale
}

// roleAskedBy takes a stemmed word.
func roleAskedBy(word string) paths.Role {
	switch word {
	case "test", "spec", "benchmark", "fixtur", "fuzz":
		return paths.Test
	case "exampl", "sampl", "demo", "tutorial":
		return paths.Example
	case "doc", "document", "readm", "guid", "manual", "licens", "licenc":
		return paths.Prose
	case "changelog":
		return paths.Prose | paths.Log
	case "vendor":
		return paths.Vendored
	}
	return 0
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

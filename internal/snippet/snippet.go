// Package snippet picks the lines of a hit that are worth showing.
package snippet

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/merkledex/merkledex/internal/rank"
	"github.com/merkledex/merkledex/internal/words"
)

// A Matcher finds the words of a query in text.
type Matcher struct {
	query *rank.Query
	// openings has a bit for the first two letters of each word of the query. Few
	// identifiers have a piece that opens so, and only those need splitting.
	openings [32]uint32
}

// NewMatcher returns a matcher for a query, which may be empty.
func NewMatcher(query string) *Matcher {
	m := &Matcher{query: rank.Parse(query)}
	for _, word := range words.Split(query) {
		if len(word) > 1 && m.query.HasWord(word) {
			m.openings[word[0]%32] |= 1 << (word[1] % 32) // both cases have the same low bits
		}
	}
	return m
}

// appendWords appends the words of the query that an identifier holds.
func (m *Matcher) appendWords(found []string, ident string) []string {
	possible := false
	for i := 0; i+1 < len(ident) && !possible; i++ {
		opens := i == 0 || ident[i-1] == '_' || ident[i]-'A' < 26
		possible = ident[i+1] >= utf8.RuneSelf || opens && m.openings[ident[i]%32]>>(ident[i+1]%32)&1 != 0
	}
	if !possible {
		return found
	}
	return append(found, slices.DeleteFunc(words.Split(ident), func(word string) bool { return !m.query.HasWord(word) })...)
}

// Matches yields the start and end of each identifier that holds a word of the query.
func (m *Matcher) Matches(line string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start, end := range words.Identifiers([]byte(line)) {
			if len(m.appendWords(nil, line[start:end])) > 0 && !yield(start, end) {
				return
			}
		}
	}
}

// Window returns where the best n lines start: those with most of the query's
// words and, where there is one, the declaration of symbol.
func (m *Matcher) Window(lines []string, symbol string, n int) int {
	found := make([][]string, len(lines))
	text, line, lineStart := strings.Join(lines, "\n"), 0, 0
	for start, end := range words.Identifiers([]byte(text)) {
		for ; start > lineStart+len(lines[line]); line++ {
			lineStart += len(lines[line]) + 1
		}
		found[line] = m.appendWords(found[line], text[start:end])
	}
	declaration := slices.IndexFunc(lines, func(line string) bool { return symbol != "" && declares(line, symbol) })
	best, bestScore := 0, 0
	var held []string
	for start := range max(len(lines)-n+1, 1) {
		held = held[:0]
		for _, words := range found[start:min(start+n, len(lines))] {
			held = append(held, words...)
		}
		slices.Sort(held)
		score := min(len(held), 3) + 8*len(slices.Compact(held))
		if start <= declaration && declaration < start+n {
			score += 8 + min(start+n-1-declaration, n/2) // with some of its body
		}
		if strings.TrimSpace(lines[start]) == "" {
			score--
		}
		if score > bestScore {
			best, bestScore = start, score
		}
	}
	return best
}

// declares guesses, by the line's naming the symbol and not looking like a comment.
func declares(line, symbol string) bool {
	line = strings.TrimSpace(line)
	return strings.Contains(line, symbol) && !strings.ContainsAny(line[:1], "/*#-;@")
}

// Shorten cuts a line to about width characters around its first match.
func (m *Matcher) Shorten(line string, width int) string {
	from := 0
	for start := range m.Matches(line) {
		if start > width/2 {
			from = start - width/4
		}
		break
	}
	for from > 0 && !utf8.RuneStart(line[from]) {
		from--
	}
	short := line[from:]
	for at := range short {
		if width--; width < 0 {
			short = short[:at] + "…"
			break
		}
	}
	if from > 0 {
		return "…" + short
	}
	return short
}

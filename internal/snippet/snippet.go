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
type Matcher struct{ query *rank.Query }

// NewMatcher returns a matcher for a query, which may be empty.
func NewMatcher(query string) *Matcher { return &Matcher{rank.Parse(query)} }

// Matches yields the start and end of each identifier that holds a word of the query.
func (m *Matcher) Matches(line string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start, end := range words.Identifiers([]byte(line)) {
			if slices.ContainsFunc(words.Split(line[start:end]), m.query.HasWord) && !yield(start, end) {
				return
			}
		}
	}
}

// Window returns where the best n lines start: those with most of the query's
// words and, where there is one, the declaration of symbol.
func (m *Matcher) Window(lines []string, symbol string, n int) int {
	found := make([][]string, len(lines))
	for i, line := range lines {
		found[i] = slices.DeleteFunc(words.Split(line), func(word string) bool { return !m.query.HasWord(word) })
	}
	declaration := slices.IndexFunc(lines, func(line string) bool { return symbol != "" && declares(line, symbol) })
	best, bestScore := 0, 0
	for start := range max(len(lines)-n+1, 1) {
		held := slices.Concat(found[start:min(start+n, len(lines))]...)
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

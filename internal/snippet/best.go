package snippet

import (
	"strings"
	"unicode/utf8"
)

// Best returns the n lines of text that [Matcher.Window] picks, and how many come before them.
func (m *Matcher) Best(text, symbol string, n int) (lines []string, first int) {
	lines = strings.Split(text, "\n")
	first = m.Window(lines, symbol, n)
	return lines[first:min(first+n, len(lines))], first
}

// Around cuts text to about size bytes around an offset.
func Around[T string | []byte](text T, offset, size int) string {
	start := max(min(offset-size/3, len(text)-size), 0)
	end := min(start+size, len(text))
	before, after := "", ""
	if start > 0 {
		for before = "…"; start < end && !utf8.RuneStart(text[start]); {
			start++
		}
	}
	if end < len(text) {
		for after = "…"; end > start && !utf8.RuneStart(text[end]); {
			end--
		}
	}
	return before + string(text[start:end]) + after
}

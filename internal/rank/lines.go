package rank

import (
	"strings"
	"unicode/utf8"
)

// A zone is a set of the parts of a query.
type zone uint8

const (
	inTitle zone = 1 << iota // the first line, and so the whole of a short query
	inProse
	inCode // pasted source or output
)

// A line is one line of a query that is not blank.
type line struct {
	text     string
	zone     zone // none for what every report holds, such as lists of versions
	indented bool
	frame    bool
}

// A title ends at the first line end, or at about this many bytes.
const maxTitle = 300

// splitLines takes text that starts with no white space.
func splitLines(text string) []line {
	title, body, _ := strings.Cut(text, "\n")
	if len(title) > maxTitle {
		end := strings.LastIndexAny(title[:maxTitle], " \t")
		if end < 0 {
			for end = maxTitle; end > 1 && !utf8.RuneStart(title[end]); {
				end--
			}
		}
		title, body = text[:end], text[end:]
	}
	lines := []line{{text: strings.TrimSpace(title), zone: inTitle}}
	fenced, commented := strings.HasPrefix(title, "```"), false
	for raw := range strings.Lines(body) {
		l := line{text: strings.TrimSpace(raw), zone: inProse, indented: raw[0] == ' ' || raw[0] == '\t'}
		switch {
		case l.text == "":
			continue
		case strings.HasPrefix(l.text, "```") && !strings.Contains(l.text[3:], "``"):
			fenced, l.zone = !fenced, 0
		case !fenced && (commented || strings.HasPrefix(l.text, "<!--")):
			commented, l.zone = !strings.Contains(l.text, "-->"), 0
		case isVersionLine(l.text), !fenced && isHeading(l.text):
			l.zone = 0
		case fenced, looksLikeCode(l.text):
			l.zone = inCode
		}
		lines = append(lines, l)
	}
	return lines
}

// isHeading reports whether a line is like the short headings of a report's template.
func isHeading(text string) bool {
	return len(text) < 50 && (strings.HasPrefix(text, "##") || strings.HasPrefix(text, "**") && strings.HasSuffix(strings.TrimSuffix(text, ":"), "**"))
}

// isVersionLine reports whether a line is like "numpy: 1.17", "zarr: None" or
// "Python 3.6.4 (default, Dec 21 2017)".
func isVersionLine(text string) bool {
	fields, longest := 0, 0
	last := ""
	for field := range strings.FieldsSeq(text) {
		if fields++; fields > 16 || isFiller(field) {
			return false
		}
		last = field
		if _, number, ok := strings.Cut(field, "=="); ok {
			field = number
		}
		parts := 0
		for part := range strings.SplitSeq(strings.TrimLeft(field, "v'(`"), ".") {
			if part == "" || part[0]-'0' >= 10 {
				break
			}
			parts++
		}
		longest = max(longest, parts)
	}
	return longest == 3 || fields == 2 && longest == 2 || fields == 2 && last == "None" && strings.HasSuffix(text, ": None")
}

// looksLikeCode reports whether a line has more punctuation than a sentence does.
func looksLikeCode(text string) bool {
	marks := 0
	for _, c := range []byte(text) {
		switch c {
		case '(', ')', '[', ']', '{', '}', '=', ';', '>', '<', '_', '"':
			marks++
		}
	}
	return 12*marks > len(text) && !strings.Contains(text, "`")
}

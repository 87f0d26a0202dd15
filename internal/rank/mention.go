package rank

import (
	"strconv"
	"strings"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/paths"
)

// maxMentions bounds the paths taken from one query. The last are kept, since a
// stack trace may be long and ends where it matters.
const maxMentions = 128

// A mention is a path, or a dotted name that may be a module's, in a query.
type mention struct {
	parts   []string // in lower case; the last has no extension
	file    string   // the base name as written, or "" for a dotted name
	line    int      // or 0
	inTitle bool
}

func findMentions(text string, titleEnd int) []mention {
	var found []mention
	for start := 0; start < len(text); {
		end := start
		for end < len(text) && isPathByte(text[end]) {
			end++
		}
		if token := strings.TrimRight(text[start:end], ".-"); strings.ContainsAny(token, `./\`) {
			found = appendMentions(found, token, text[end:], start < titleEnd)
		}
		start = end + 1
	}
	return found[max(len(found)-maxMentions, 0):]
}

func isPathByte(c byte) bool {
	return c|0x20-'a' < 26 || c-'0' < 10 || c >= 0x80 || strings.IndexByte(`_-./\`, c) >= 0
}

func appendMentions(found []mention, token, after string, inTitle bool) []mention {
	token = strings.ReplaceAll(token, `\`, "/")
	base := token[strings.LastIndexByte(token, '/')+1:]
	if chunk.Language(base) != "text" || strings.HasSuffix(base, ".txt") {
		return append(found, mention{pathParts(token), base, lineAfter(after), inTitle})
	}
	// In "pkg.module.Class.method", any of the leading parts may end the path.
	parts := strings.FieldsFunc(strings.ToLower(token), func(r rune) bool { return r == '.' || r == '/' })
	for n := max(2, len(parts)-2); n <= len(parts); n++ {
		found = append(found, mention{parts: parts[:n], inTitle: inTitle})
	}
	return found
}

func pathParts(path string) []string {
	folder, name := paths.Subject(strings.ToLower(path))
	return append(strings.FieldsFunc(folder, func(r rune) bool { return r == '/' }), name)
}

// lineAfter reads the line number that tools print after a path.
func lineAfter(text string) int {
	for _, prefix := range [...]string{":", `", line `, "#L", "(", " line ", " on line "} {
		if rest, ok := strings.CutPrefix(text, prefix); ok {
			digits := 0
			for digits < min(len(rest), 8) && rest[digits]-'0' < 10 {
				digits++
			}
			line, _ := strconv.Atoi(rest[:digits])
			return line
		}
	}
	return 0
}

// match returns how surely m means the file at path, from 0 to 1.
func (m *mention) match(path string) float32 {
	if m.file != "" && !strings.EqualFold(path[strings.LastIndexByte(path, '/')+1:], m.file) {
		return 0
	}
	parts, shared := pathParts(path), 0
	for shared < min(len(parts), len(m.parts)) && parts[len(parts)-1-shared] == m.parts[len(m.parts)-1-shared] {
		shared++
	}
	whole := shared == min(len(parts), len(m.parts))
	switch {
	case shared == 0, m.file == "" && shared < 2 && shared < len(parts):
		return 0
	case whole && (shared > 1 || len(parts) == 1):
		return 1
	case shared > 1:
		return 0.8
	case whole:
		return 0.6
	}
	return 0.2
}

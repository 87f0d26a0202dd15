package rank

import (
	"slices"
	"strconv"
	"strings"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/paths"
)

const (
	// maxMentions bounds the paths taken from one query. The first and the last
	// are kept, since a long stack trace matters at one of its ends.
	maxMentions = 256
	// maxTraceRemarks is how many lines a runtime prints around a stack trace.
	maxTraceRemarks = 4
)

// A mention is a path, or a dotted name that may be a module's, in a query.
type mention struct {
	parts   []string // in lower case; the last has no extension
	file    string   // the base name as written, or "" for a dotted name
	line    int      // or 0
	frame   bool     // it is a place in a stack trace or a compiler's message
	inTitle bool
}

// findMentions also marks the lines that are frames, and takes the folders and
// web addresses out of a report's body, since they say little of the subject.
func findMentions(lines []line) []mention {
	var found []mention
	for i := range lines {
		l := &lines[i]
		var kept strings.Builder
		text, copied := l.text, 0
		for start, end := 0, 0; start < len(text); start = end + 1 {
			for end = start; end < len(text) && isPathByte(text[end]); {
				end++
			}
			token := strings.TrimRight(text[start:end], ".-")
			if !strings.ContainsAny(token, `./\`) {
				continue
			}
			before := len(found)
			found = appendMentions(found, token, l.zone == inTitle)
			isFile := len(found) > before && found[before].file != ""
			if isFile {
				found[before].readLine(text[start+len(token):], lines[i+1:])
				l.frame = l.frame || found[before].frame
			}
			if i > 0 && (isFile || strings.HasPrefix(token, "//")) {
				kept.WriteString(strings.TrimSuffix(strings.TrimSuffix(text[copied:start], "https:"), "http:"))
				if copied = end; isFile {
					kept.WriteString(found[before].parts[len(found[before].parts)-1])
				}
			}
		}
		if copied > 0 {
			l.text = kept.String() + text[copied:]
		}
		if l.frame && i > 0 {
			l.zone = inCode
		}
	}
	if extra := len(found) - maxMentions; extra > 0 {
		found = slices.Delete(found, maxMentions/2, maxMentions/2+extra)
	}
	return found
}

// isLocation reports whether a query says where to look and little else.
func isLocation(lines []line, mentions []mention) bool {
	if len(mentions) == 0 {
		return false
	}
	if len(lines) == 1 {
		return lines[0].frame || !strings.Contains(lines[0].text, " ")
	}
	// A runtime indents a frame's source, or prints its function on the line before.
	frames, others := 0, 0
	for i, l := range lines {
		if l.frame {
			frames++
		} else if !l.indented && (i+1 == len(lines) || !lines[i+1].frame) && len(l.text) > len("```text") {
			others++
		}
	}
	return frames > 0 && others <= maxTraceRemarks
}

func isPathByte(c byte) bool {
	return c|0x20-'a' < 26 || c-'0' < 10 || c >= 0x80 || strings.IndexByte(`_-./\`, c) >= 0
}

func appendMentions(found []mention, token string, inTitle bool) []mention {
	token = strings.ReplaceAll(token, `\`, "/")
	base := token[strings.LastIndexByte(token, '/')+1:]
	if chunk.Language(base) != "text" || strings.HasSuffix(base, ".txt") {
		return append(found, mention{parts: pathParts(token), file: base, inTitle: inTitle})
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

// readLine reads the line number that tools print after a path.
func (m *mention) readLine(after string, next []line) {
	for _, prefix := range [...]string{":", `", line `, "#L", "(", " line ", " on line ", ":line "} {
		if rest, ok := strings.CutPrefix(after, prefix); ok && m.line == 0 {
			m.line = leadingNumber(rest)
			m.frame = m.line > 0 && prefix != "#L"
		}
	}
	// IPython lists the source below the path, with an arrow at the line.
	for i := 0; m.line == 0 && i < min(len(next), 6) && strings.HasPrefix(after, " in "); i++ {
		if rest, ok := strings.CutPrefix(strings.TrimLeft(next[i].text, "-"), "> "); ok {
			m.line = leadingNumber(rest)
			m.frame = m.line > 0
		}
	}
}

func leadingNumber(text string) int {
	digits := 0
	for digits < min(len(text), 8) && text[digits]-'0' < 10 {
		digits++
	}
	n, _ := strconv.Atoi(text[:digits]) // no digits give 0
	return n
}

// innermostLast reports whether the frame is of a trace that ends with the failure.
func (m *mention) innermostLast() bool { return strings.HasSuffix(m.file, ".py") }

// match returns how surely m means the file at path. From 1 up it is sure, and
// more is a longer agreement.
func (m *mention) match(path string) float32 {
	if m.file != "" && !strings.EqualFold(path[strings.LastIndexByte(path, '/')+1:], m.file) {
		return 0
	}
	folder, part := paths.Subject(path)
	shared := 0
	for shared < len(m.parts) && part != "" && strings.EqualFold(part, m.parts[len(m.parts)-1-shared]) {
		slash := strings.LastIndexByte(folder, '/')
		shared, folder, part = shared+1, folder[:max(slash, 0)], folder[slash+1:]
	}
	allOfPath, allOfMention := part == "", shared == len(m.parts)
	switch {
	case shared == 0, m.file == "" && shared < 2 && !allOfPath:
		return 0
	case allOfPath, allOfMention && shared > 1:
		return float32(shared) + has(allOfPath)/2
	case shared > 1:
		return 0.9 - 0.2/float32(shared)
	case allOfMention:
		return sureMatch
	}
	return 0.2
}

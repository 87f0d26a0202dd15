// Package ignore parses and applies files in gitignore syntax.
package ignore

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Rule is one line of an ignore file.
type Rule struct {
	Source string // the file that holds it
	Line   int    // from 1
	Text   string // as written

	glob       string
	head, tail string // literal ends of glob, which reject most names cheaply
	negated    bool
	dirOnly    bool
	anchored   bool // matched against the whole path, not the last name
}

// Ignores reports whether a path that r matched is ignored. It is false for nil.
func (r *Rule) Ignores() bool { return r != nil && !r.negated }

// String gives the rule as "file:line: text".
func (r *Rule) String() string { return fmt.Sprintf("%s:%d: %s", r.Source, r.Line, r.Text) }

// Parse returns the rules in an ignore file. As in git, no input is an error:
// a malformed pattern matches nothing.
func Parse(source string, content []byte) []Rule {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	var rules []Rule
	number := 0
	for line := range strings.SplitSeq(text, "\n") {
		number++
		line = trimSpaces(strings.TrimSuffix(line, "\r"))
		if line == "" || line[0] == '#' {
			continue
		}
		r := Rule{Source: source, Line: number, Text: line}
		line, r.negated = strings.CutPrefix(line, "!")
		line, r.dirOnly = strings.CutSuffix(line, "/")
		r.anchored = strings.Contains(line, "/")
		r.glob = strings.TrimPrefix(line, "/")
		if r.glob == "" {
			continue
		}
		r.head = r.glob
		if i := strings.IndexAny(r.glob, `*?[\`); i >= 0 {
			r.head = r.glob[:i]
		}
		// "**/" can match nothing, slash included, so the tail stops at one.
		r.tail = r.glob[strings.LastIndexAny(r.glob, `*?[]\/`)+1:]
		rules = append(rules, r)
	}
	return rules
}

// trimSpaces drops trailing spaces that no backslash protects.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && len(trimmed) < len(line) {
		return line[:len(trimmed)+1]
	}
	return trimmed
}

// A Stack holds the ignore files that govern one folder. It is immutable, and
// nil is empty.
type Stack struct {
	below *Stack
	base  string
	rules []Rule
}

// Push returns s with rules on top, where they take precedence. Base is the
// folder that they are relative to: empty, or ending in a slash.
func (s *Stack) Push(base string, rules []Rule) *Stack {
	if len(rules) == 0 {
		return s
	}
	return &Stack{below: s, base: base, rules: rules}
}

// Match returns the rule that decides path, or nil. The folders above path are
// not tested: the caller does that on its way down. With fold, ASCII case does
// not count.
func (s *Stack) Match(path string, isDir, fold bool) *Rule {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for ; s != nil; s = s.below {
		relative, ok := strings.CutPrefix(path, s.base)
		if !ok || name == "" {
			continue
		}
		for i := len(s.rules) - 1; i >= 0; i-- {
			r, subject := &s.rules[i], name
			if r.anchored {
				subject = relative
			}
			if r.dirOnly && !isDir || !fold && !r.endsFit(subject) {
				continue
			}
			if Glob(r.glob, subject, fold) {
				return r
			}
		}
	}
	return nil
}

// endsFit compares single bytes first, which settles nearly every call.
func (r *Rule) endsFit(s string) bool {
	if r.head != "" && r.head[0] != s[0] || r.tail != "" && r.tail[len(r.tail)-1] != s[len(s)-1] {
		return false
	}
	return strings.HasSuffix(s, r.tail)
}

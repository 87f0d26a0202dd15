package ignore

import "strings"

// Glob reports whether path matches a pattern in git's dialect: "*", "?" and
// "[...]" stay within one name, and "**" as a whole name spans folders.
//
// Only the latest "*" and the latest "**" are ever retried. An earlier one
// could match nothing that they cannot, so no pattern takes exponential time.
func Glob(pattern, path string, fold bool) bool {
	type resume struct{ p, s int }
	star, deep := resume{p: -1}, resume{p: -1}
	p, s := 0, 0
	for p < len(pattern) || s < len(path) {
		if p < len(pattern) && pattern[p] == '*' {
			start := p
			for p < len(pattern) && pattern[p] == '*' {
				p++
			}
			double := p-start > 1 && (start == 0 || pattern[start-1] == '/')
			switch {
			case double && p == len(pattern):
				return true
			case double && pattern[p] == '/':
				p++
				star, deep = resume{p: -1}, resume{p, s}
			default:
				star = resume{p, s}
			}
			continue
		}
		if p < len(pattern) && s < len(path) {
			if width := matchByte(pattern[p:], path[s], fold); width > 0 {
				p, s = p+width, s+1
				continue
			}
		}
		if star.p >= 0 && star.s < len(path) && path[star.s] != '/' {
			star.s++
			p, s = star.p, star.s
			continue
		}
		slash := strings.IndexByte(path[deep.s:], '/')
		if deep.p < 0 || slash < 0 {
			return false
		}
		deep.s += slash + 1
		p, s, star.p = deep.p, deep.s, -1
	}
	return true
}

// matchByte returns the width of the pattern's first element if that matches
// c, and otherwise 0.
func matchByte(pattern string, c byte, fold bool) int {
	other := c
	if fold && isLetter(c) {
		other = c ^ 0x20
	}
	switch first := pattern[0]; {
	case first == '\\':
		if len(pattern) > 1 && (pattern[1] == c || pattern[1] == other) {
			return 2
		}
	case first == '[':
		if c != '/' {
			return matchSet(pattern, c, other)
		}
	case first == '?' && c != '/', first == c, first == other:
		return 1
	}
	return 0
}

// matchSet is matchByte for a bracket expression and both cases of a byte.
func matchSet(pattern string, c, other byte) int {
	i := 1
	negated := i < len(pattern) && (pattern[i] == '!' || pattern[i] == '^')
	if negated {
		i++
	}
	literal := func() byte {
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		i++
		return pattern[i-1]
	}
	found := false
	for first := i; i < len(pattern); {
		if pattern[i] == ']' && i > first {
			if found == negated {
				return 0
			}
			return i + 1
		}
		if rest, ok := strings.CutPrefix(pattern[i:], "[:"); ok {
			inner, _, _ := strings.Cut(rest, "]")
			if name, ok := strings.CutSuffix(inner, ":"); ok {
				ranges := classRanges(name)
				if ranges == "" {
					return 0
				}
				for ; ranges != ""; ranges = ranges[2:] {
					found = found || within(ranges[0], ranges[1], c, other)
				}
				i += len("[:") + len(inner) + len("]")
				continue
			}
		}
		low := literal()
		found = found || low == c || low == other
		if i+1 < len(pattern) && pattern[i] == '-' && pattern[i+1] != ']' {
			i++
			found = within(low, literal(), c, other) || found
		}
	}
	return 0
}

func within(low, high, c, other byte) bool {
	return low <= c && c <= high || low <= other && other <= high
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// classRanges gives a POSIX class as pairs of inclusive bounds.
func classRanges(name string) string {
	switch name {
	case "alnum":
		return "09AZaz"
	case "alpha":
		return "AZaz"
	case "blank":
		return "\t\t  "
	case "cntrl":
		return "\x00\x1f\x7f\x7f"
	case "digit":
		return "09"
	case "graph":
		return "!~"
	case "lower":
		return "az"
	case "print":
		return " ~"
	case "punct":
		return "!/:@[`{~"
	case "space":
		return "\t\n\r\r  "
	case "upper":
		return "AZ"
	case "xdigit":
		return "09AFaf"
	}
	return ""
}

// Quote returns a pattern that matches path and nothing else.
func Quote(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `).Replace(path)
}

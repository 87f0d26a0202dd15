package regex

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"strings"
	"unicode"
)

// The parser has no operator for the edges that a whole-word match needs, and a
// line has no use for those of a text, so these stand in.
const (
	opNoWordBefore = syntax.OpBeginText
	opNoWordAfter  = syntax.OpEndText
	noWordBefore   = syntax.EmptyBeginText
	noWordAfter    = syntax.EmptyEndText
)

// wordTables are Unicode's word characters, as its report on regular expressions defines them.
var wordTables = []*unicode.RangeTable{unicode.L, unicode.M, unicode.Nd, unicode.Nl, unicode.Pc, unicode.Other_Alphabetic, unicode.Join_Control}

func isWord(r rune) bool {
	if r < 0x80 {
		return r >= 0 && syntax.IsWordChar(r)
	}
	return unicode.In(r, wordTables...)
}

// parse reads ripgrep's dialect, which differs from Go's in that classes know Unicode.
func parse(pattern string, o Options) (*syntax.Regexp, error) {
	flags := syntax.Perl &^ syntax.OneLine
	if o.IgnoreCase {
		flags |= syntax.FoldCase
	}
	source := pattern
	if o.Fixed {
		flags |= syntax.Literal
	} else {
		var err error
		if source, err = translate(pattern); err != nil {
			return nil, err
		}
	}
	re, err := syntax.Parse(source, flags)
	if cause := (*syntax.Error)(nil); errors.As(err, &cause) {
		if cause.Code == syntax.ErrInvalidPerlOp || cause.Code == syntax.ErrInvalidNamedCapture {
			return nil, fmt.Errorf("%s (there is no look-around)", cause.Code)
		}
		return nil, errors.New(string(cause.Code)) // its expression is the translated one
	} else if err != nil {
		return nil, err
	}
	return re, keepToLines(re)
}

func keepToLines(re *syntax.Regexp) error {
	switch re.Op {
	case syntax.OpBeginText:
		re.Op = syntax.OpBeginLine
	case syntax.OpEndText:
		re.Op = syntax.OpEndLine
	case syntax.OpLiteral:
		if strings.ContainsRune(string(re.Rune), '\n') {
			return errors.New("a match cannot hold a line end")
		}
	default:
	}
	for _, sub := range re.Sub {
		if err := keepToLines(sub); err != nil {
			return err
		}
	}
	return nil
}

// translate rewrites what Go's parser would take in another sense.
func translate(pattern string) (string, error) {
	var out strings.Builder
	classStart := -1 // of the members of the open class
	for i := 0; i < len(pattern); {
		rest, size := pattern[i:], 1
		inClass := classStart >= 0
		switch {
		case rest[0] == '\\' && len(rest) > 1:
			var text string
			text, size = translateEscape(rest, inClass)
			out.WriteString(text)
			i += size
			continue
		case !inClass && rest[0] == '[':
			if strings.HasPrefix(rest, "[^") {
				size = 2
			}
			classStart = i + size
		case inClass && strings.HasPrefix(rest, "[:") && strings.Contains(rest, ":]"):
			size = strings.Index(rest, ":]") + 2
		case inClass && (rest[0] == '[' || strings.HasPrefix(rest, "&&") || strings.HasPrefix(rest, "~~") || strings.HasPrefix(rest, "--") && i > classStart):
			return "", errors.New(`a class cannot hold "[", "&&", "--" or "~~" unless they are escaped`)
		case inClass && rest[0] == ']' && i > classStart:
			classStart = -1
		}
		out.WriteString(rest[:size])
		i += size
	}
	return out.String(), nil
}

func translateEscape(rest string, inClass bool) (text string, size int) {
	var tables []*unicode.RangeTable
	switch letter := rest[1]; letter {
	case 'w', 'W':
		tables = wordTables
	case 'd', 'D':
		tables = []*unicode.RangeTable{unicode.Nd}
	case 's', 'S':
		tables = []*unicode.RangeTable{unicode.White_Space}
	case 'u', 'U':
		digits := map[byte]int{'u': 4, 'U': 8}[letter]
		if strings.HasPrefix(rest[2:], "{") {
			return `\x`, 2
		} else if len(rest) >= 2+digits {
			return `\x{` + rest[2:2+digits] + "}", 2 + digits
		}
	case '<', '>':
		if !inClass {
			return `\b`, 2
		}
	}
	if tables == nil {
		return rest[:2], 2
	}
	if text = members(tables, unicode.IsUpper(rune(rest[1]))); !inClass {
		// Folding these again would change nothing, and take milliseconds.
		text = "(?-i:[" + text + "])"
	}
	return text, 2
}

// members spells out the characters in the tables, or all others, for use in a class.
func members(tables []*unicode.RangeTable, negated bool) string {
	var text []byte
	add := func(low, high, stride rune) {
		if stride == 1 {
			text = fmt.Appendf(text, `\x{%x}-\x{%x}`, low, high)
			return
		}
		for r := low; r <= high; r += stride {
			text = fmt.Appendf(text, `\x{%x}-\x{%[1]x}`, r)
		}
	}
	for _, table := range tables {
		for _, r := range table.R16 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
		for _, r := range table.R32 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
	}
	if negated {
		others, _ := syntax.Parse("[^"+string(text)+"]", syntax.Perl) // it is well formed
		text = text[:0]
		for i := 0; i < len(others.Rune); i += 2 {
			add(others.Rune[i], others.Rune[i+1], 1)
		}
	}
	return string(text)
}

// smartIgnoresCase reports whether the patterns spell out some character, and no capital.
func smartIgnoresCase(patterns []string, fixed bool) bool {
	some := false
	for _, pattern := range patterns {
		text := pattern
		if !fixed {
			text = spelled(pattern)
		}
		if some = some || text != ""; strings.ContainsFunc(text, unicode.IsUpper) {
			return false
		}
	}
	return some
}

// spelled returns a pattern without its operators, flags, and the names of classes and groups.
func spelled(pattern string) string {
	var out strings.Builder
	for rest := pattern; rest != ""; {
		through := func(ends string) int { return max(strings.IndexAny(rest, ends)+1, 1) }
		size := 1
		switch {
		case len(rest) > 2 && rest[0] == '\\' && rest[2] == '{' && strings.ContainsRune("pPxuU", rune(rest[1])), rest[0] == '{':
			size = through("}")
		case len(rest) > 1 && rest[0] == '\\':
			if size = min(2+map[byte]int{'p': 1, 'P': 1, 'x': 2, 'u': 4}[rest[1]], len(rest)); !isWord(rune(rest[1])) {
				out.WriteByte(rest[1])
			}
		case strings.HasPrefix(rest, "(?"):
			size = through(":>)")
		case strings.HasPrefix(rest, "[:"):
			size = through("]")
		case !strings.ContainsRune(`.^$|()[]*+?`, rune(rest[0])):
			out.WriteByte(rest[0])
		}
		rest = rest[size:]
	}
	return out.String()
}

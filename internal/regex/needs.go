package regex

import (
	"regexp/syntax"
	"slices"
	"unicode"

	"github.com/merkledex/merkledex/internal/gram"
)

const (
	maxExact    = 16 // strings in a set, before it is given up
	maxLiterals = 10 // more are slower to look for than the DFA
)

// needs are what a match must hold. All strings here have [gram.FoldBit] set in every byte.
type needs struct {
	query gram.Query
	// literals, unless nil, has some string that is in every match.
	literals []string
}

// facts describe an expression: all the strings that it matches, if those are few.
type facts struct {
	exact   []string
	inexact needs
}

func (f facts) needs() needs {
	if f.exact == nil {
		return f.inexact
	}
	choices := make([]needs, len(f.exact))
	for i, text := range f.exact {
		if choices[i].query = gram.Has(text); text != "" {
			choices[i].literals = []string{text}
		}
	}
	return anyOf(choices)
}

func anyOf(choices []needs) (n needs) {
	var queries []gram.Query
	for _, c := range choices {
		queries, n.literals = append(queries, c.query), append(n.literals, c.literals...)
	}
	n.query = gram.Any(queries...)
	if len(n.literals) > maxLiterals || slices.ContainsFunc(choices, func(c needs) bool { return c.literals == nil }) {
		n.literals = nil
	}
	return n
}

func (n needs) and(other needs) needs {
	if n.query = gram.All(n.query, other.query); density(other.literals) < density(n.literals) {
		n.literals = other.literals
	}
	return n
}

func analyse(re *syntax.Regexp) facts {
	var parts []facts
	for _, sub := range re.Sub {
		parts = append(parts, analyse(sub))
	}
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			forms := []rune{r}
			for other := unicode.SimpleFold(r); re.Flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
				forms = append(forms, other)
			}
			// Filters and finders see to the two other letters that fold to ASCII.
			if first := slices.Min(forms); first <= unicode.MaxASCII {
				forms = []rune{first}
			}
			parts = append(parts, oneOf(forms))
		}
		return sequence(parts)
	case syntax.OpCharClass:
		var members []rune
		for i := 0; i < len(re.Rune); i += 2 {
			for r := re.Rune[i]; r <= re.Rune[i+1]; r++ {
				if members = append(members, r); len(members) > maxLiterals/2 {
					return facts{}
				}
			}
		}
		return oneOf(members)
	case syntax.OpConcat, syntax.OpCapture:
		return sequence(parts)
	case syntax.OpAlternate:
		return choice(parts)
	case syntax.OpQuest:
		return choice(append(parts, sequence(nil)))
	case syntax.OpPlus:
		return facts{inexact: parts[0].needs()}
	case syntax.OpRepeat:
		return facts{inexact: sequence(slices.Repeat(parts, min(re.Min, gram.Size))).needs()}
	case syntax.OpStar, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
		return facts{}
	default:
		return sequence(nil) // it matches between characters
	}
}

func oneOf(characters []rune) (f facts) {
	for _, r := range characters {
		if r == '\r' || gram.IsOddCase(r) {
			return facts{} // filters are made from text in which those have been replaced
		}
		text := []byte(string(r))
		for i := range text {
			text[i] |= gram.FoldBit
		}
		f.exact = append(f.exact, string(text))
	}
	slices.Sort(f.exact)
	f.exact = slices.Compact(f.exact)
	return f
}

func choice(parts []facts) (f facts) {
	var choices []needs
	for _, part := range parts {
		f.exact, choices = append(f.exact, part.exact...), append(choices, part.needs())
	}
	if len(f.exact) > maxExact || slices.ContainsFunc(parts, func(part facts) bool { return part.exact == nil }) {
		return facts{inexact: anyOf(choices)}
	}
	return f
}

func sequence(parts []facts) facts {
	const maxLength = 64
	run, whole := facts{exact: []string{""}}, true
	var before needs
	for _, part := range parts {
		if part.exact == nil || len(run.exact)*len(part.exact) > maxExact || len(run.exact[0]) > maxLength {
			if before, run.exact, whole = before.and(run.needs()), []string{""}, false; part.exact == nil {
				before = before.and(part.inexact)
				continue
			}
		}
		var joined []string
		for _, first := range run.exact {
			for _, second := range part.exact {
				joined = append(joined, first+second)
			}
		}
		run.exact = joined
	}
	if whole {
		return run
	}
	return facts{inexact: before.and(run.needs())}
}

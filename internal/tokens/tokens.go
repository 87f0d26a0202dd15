// Package tokens estimates how many tokens a language model reads in a text.
package tokens

import "unicode/utf8"

type class uint8

const (
	lower class = iota
	upper
	digit
	space
	mark
)

func classOf(c byte) class {
	switch {
	case c-'a' < 26:
		return lower
	case c-'A' < 26:
		return upper
	case c-'0' < 10:
		return digit
	case c == ' ' || c == '\t' || c == '\n':
		return space
	}
	return mark
}

// Estimate cuts text as byte-pair tokenizers do before they merge, and prices each
// run by its class and length. It errs on the high side.
func Estimate(text string) int {
	const whole = 12 // costs are in twelfths of a token
	cost := 0
	for i := 0; i < len(text); {
		if text[i] >= utf8.RuneSelf {
			_, size := utf8.DecodeRuneInString(text[i:])
			cost += [...]int{whole, 2 * whole / 3, 5 * whole / 4, 3 * whole}[size-1]
			i += size
			continue
		}
		start, kind := i, classOf(text[i])
		if kind == upper && i+1 < len(text) && classOf(text[i+1]) == lower {
			i, kind = i+1, lower
		}
		for i < len(text) && text[i] < utf8.RuneSelf && classOf(text[i]) == kind {
			i++
		}
		switch n := i - start; kind {
		case lower:
			cost += whole + max(n-5, 0)*whole/4
		case upper:
			cost += whole + max(n-2, 0)*whole/4
		case digit:
			cost += (n + 2) / 3 * whole
		case mark:
			cost += 2*whole/3 + (n-1)*whole/3
		case space:
			// A single space joins what follows it, unless that is a number.
			if n > 1 || text[start] != ' ' || i < len(text) && classOf(text[i]) == digit {
				cost += whole + n/16*whole
			}
		}
	}
	cost += cost / 12 // a margin, for text that is denser than most code
	return (cost + whole - 1) / whole
}

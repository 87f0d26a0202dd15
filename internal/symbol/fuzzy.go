package symbol

import (
	"slices"
	"strings"
	"unicode"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/words"
)

// A slip is one wrong, missing, extra or swapped letter. A name may have one for
// each lettersPerSlip of its own, up to maxSlips.
const (
	lettersPerSlip = 5
	maxSlips       = 2
)

func (n *Name) prepareFuzzy() {
	n.pieces, n.words = piecesOf(n.Last), words.Split(n.Last)
	n.folded = strings.Join(n.pieces, "")
}

// piecesOf cuts a name at punctuation and changes of case, and lowers it.
func piecesOf(name string) (pieces []string) {
	runes, start := []rune(name), 0
	flush := func(end int) {
		if start < end {
			pieces = append(pieces, strings.ToLower(string(runes[start:end])))
		}
	}
	for i, r := range runes {
		switch {
		case r == '_' || !inIdentifier(r):
			flush(i)
			start = i + 1
		case i > start && unicode.IsUpper(r) && (!unicode.IsUpper(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])):
			flush(i)
			start = i
		}
	}
	flush(len(runes))
	return pieces
}

// Likeness says how near the name of s is, from 0 for not at all to 1 for exactly.
func (n *Name) Likeness(f Source, s *chunk.Symbol) float64 {
	if n.Declares(f, s) {
		return 1
	}
	if s.Kind == chunk.Section || n.folded == "" || !n.sharesLetters(f.of(s.Name)) {
		return 0
	}
	likeness := n.likeness(lastPart(string(f.of(s.Name))))
	if likeness > 0 && !n.qualifies(f, s) {
		return likeness / 2
	}
	return likeness
}

// sharesLetters cheaply rules out most names: those that lack more of the letters
// than slips or an ending could explain.
func (n *Name) sharesLetters(name []byte) bool {
	var has uint64
	for _, c := range name {
		has |= 1 << ((c | 0x20) % 64)
	}
	missing := 0
	for _, c := range []byte(n.folded) {
		if c < 0x80 && has>>((c|0x20)%64)&1 == 0 {
			missing++
		}
	}
	return missing <= min(len(n.folded)/3, 3)
}

func (n *Name) likeness(name string) float64 {
	pieces := piecesOf(name)
	folded := strings.Join(pieces, "")
	if folded == n.folded {
		return 0.95
	}
	if allowed := min(len(n.folded)/lettersPerSlip, maxSlips); allowed > 0 {
		if slips := distance(folded, n.folded, allowed); slips <= allowed {
			return 0.95 - 0.1*float64(slips)
		}
	}
	share := float64(min(len(folded), len(n.folded))) / float64(max(len(folded), len(n.folded)))
	switch {
	case strings.HasPrefix(folded, n.folded), strings.Contains(" "+strings.Join(pieces, " ")+" ", " "+strings.Join(n.pieces, " ")+" "):
		return 0.6 + 0.3*share
	case startsEach(n.pieces, pieces):
		return 0.45 + 0.3*share
	case len(n.words) > 0 && len(n.words) >= len(n.pieces) && holdsAll(words.Split(name), n.words):
		return 0.4 + 0.3*share
	case len(n.folded) >= 4 && strings.Contains(folded, n.folded):
		return 0.3 + 0.3*share
	}
	return 0
}

// startsEach reports whether the starts begin some of the pieces, in order.
func startsEach(starts, pieces []string) bool {
	for _, piece := range pieces {
		if len(starts) > 0 && strings.HasPrefix(piece, starts[0]) {
			starts = starts[1:]
		}
	}
	return len(starts) == 0
}

func holdsAll(have, want []string) bool {
	return !slices.ContainsFunc(want, func(word string) bool { return !slices.Contains(have, word) })
}

// distance counts the slips between a and b, or returns more than limit.
func distance(a, b string, limit int) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if gap := max(len(a)-len(b), len(b)-len(a)); a == "" || b == "" || gap > limit {
		return gap
	}
	if limit == 0 {
		return 1
	}
	rest := min(distance(a[1:], b[1:], limit-1), distance(a[1:], b, limit-1), distance(a, b[1:], limit-1))
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		rest = min(rest, distance(a[2:], b[2:], limit-1))
	}
	return 1 + rest
}

// respellings returns the words that are one slip from a piece.
func respellings(piece string) (all []string) {
	for i := 0; i <= len(piece); i++ {
		head, tail := piece[:i], piece[i:]
		for c := 'a'; c <= 'z'; c++ {
			if all = append(all, head+string(c)+tail); tail != "" {
				all = append(all, head+string(c)+tail[1:])
			}
		}
		if tail != "" {
			all = append(all, head+tail[1:])
		}
		if len(tail) > 1 {
			all = append(all, head+tail[1:2]+tail[:1]+tail[2:])
		}
	}
	all = words.Split(strings.Join(all, " "))
	slices.Sort(all)
	return slices.Compact(all)
}

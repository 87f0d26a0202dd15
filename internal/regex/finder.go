package regex

import (
	"math"
	"strings"

	"github.com/merkledex/merkledex/internal/gram"
)

// commonBytes lists folded bytes by how much of source code they make up, roughly.
// A tab folds to ")", a line end to "*" and an underscore to DEL.
const commonBytes = " e)tri*snao\x7fc0,dlupfm(.xg=/1h}{vb2y\";-kw:3486>5'&7qz9|j<#+!%`$?~"

// share guesses how often a byte occurs.
func share(b byte) float64 {
	place := strings.IndexByte(commonBytes, b)
	if place < 0 {
		place = len(commonBytes)
	}
	return 0.1 * math.Pow(0.92, float64(place))
}

// density guesses what looking for the literals costs, in candidates for each byte.
func density(literals []string) (total float64) {
	if literals == nil {
		return math.Inf(1)
	}
	const scanCost = 1e-4
	for _, literal := range literals {
		chance := 1.0
		for _, b := range []byte(literal) {
			chance *= math.Pow(share(b), 0.7) // bytes of text are far from independent
		}
		total += chance + scanCost
	}
	return total
}

// A finder looks for a folded literal by its two rarest bytes.
type finder struct {
	literal       string
	first, second int // their places, in order
	next          int // where it was last found
}

func newFinder(literal string) finder {
	rarest := func(except int) int {
		best := except
		for i := range len(literal) {
			if i != except && (best == except || share(literal[i]) < share(literal[best])) {
				best = i
			}
		}
		return best
	}
	a := rarest(-1)
	b := rarest(a)
	return finder{literal: literal, first: min(a, b), second: max(a, b)}
}

// find returns the first place from which on the literal stands, or len(text).
func (f *finder) find(text []byte, from int) int {
	if f.next >= from {
		return f.next
	}
	last := len(text) - len(f.literal)
	for ; from <= last; from++ {
		skip := indexPair(text[from+f.first:last+f.first+1], text[from+f.second:last+f.second+1], f.literal[f.first], f.literal[f.second])
		if from += skip; from <= last && f.standsAt(text[from:]) {
			f.next = from
			return from
		}
	}
	f.next = len(text)
	return f.next
}

func (f *finder) standsAt(text []byte) bool {
	for i, b := range text[:len(f.literal)] {
		if b|gram.FoldBit != f.literal[i] {
			return false
		}
	}
	return true
}

// indexPair returns the first i at which xs folds to x and ys to y, or their length.
func indexPair(xs, ys []byte, x, y byte) int {
	for i := skipBlocks(xs, ys, x, y); i < len(xs); i++ {
		if xs[i]|gram.FoldBit == x && ys[i]|gram.FoldBit == y {
			return i
		}
	}
	return len(xs)
}

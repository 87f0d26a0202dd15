// Package gram tells which files may hold a string, from a Bloom filter of the
// runs of four bytes in each.
//
// Four bytes narrow a search of code far better than three, and cost one load.
// Bit 5 of every byte is set first, which makes ASCII letters match in either case.
// Segments store the filters, so a change here needs a new version of their format.
package gram

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// A filter of class c has 1<<c bits.
const (
	MinClass = 6
	MaxClass = 20
)

const (
	// Size is the number of bytes in a gram.
	Size = 4
	// FoldBit is what is set in every byte.
	FoldBit = 0x20
	// maxDensity is the most bits in a hundred that halving a filter may leave set.
	maxDensity = 36
)

func hash(gram []byte) uint32 {
	return uint32(uint64(binary.LittleEndian.Uint32(gram)|FoldBit*0x01010101) * 0x9E3779B97F4A7C15 >> 32)
}

// The two letters outside ASCII whose other case is inside it.
const (
	kelvin = "\u212A"
	longS  = "\u017F"
)

// FoldsToASCII reports whether text has a letter that matches an ASCII one when
// case does not count, though their bytes differ by more than [FoldBit].
func FoldsToASCII(text []byte) bool {
	return bytes.Contains(text, []byte(kelvin)) || bytes.Contains(text, []byte(longS))
}

// IsOddCase reports whether r is one of the letters that [FoldsToASCII] looks for.
func IsOddCase(r rune) bool { return string(r) == kelvin || string(r) == longS }

// A Builder makes filters, and keeps its memory between them.
type Builder struct{ words []uint64 }

// Append appends the filter of text, whose length in bits is a power of two.
func (b *Builder) Append(filter, text []byte) []byte {
	size := 1 << min(max(bits.Len(uint(len(text)))+1, MinClass), MaxClass) / 64
	b.words = slices.Grow(b.words[:0], size)[:size]
	words := b.words
	clear(words)
	mark(words, text)
	if FoldsToASCII(text) {
		k := bytes.ReplaceAll(text, []byte(kelvin), []byte("k"))
		mark(words, bytes.ReplaceAll(k, []byte(longS), []byte("s")))
	}
	for half := len(words) / 2; half > 0; half /= 2 {
		low, high, set := words[:half], words[half:2*half], 0
		for i := range low {
			set += bits.OnesCount64(low[i] | high[i])
		}
		if set*100 > half*64*maxDensity {
			break
		}
		for i := range low {
			low[i] |= high[i]
		}
		words = low
	}
	for _, word := range words {
		filter = binary.LittleEndian.AppendUint64(filter, word)
	}
	return filter
}

func mark(words []uint64, text []byte) {
	if len(words) == 0 {
		return
	}
	mask := uint(len(words) - 1)
	for i := 0; i+Size <= len(text); i++ {
		h := uint(hash(text[i : i+Size]))
		words[h>>6&mask] |= 1 << (h & 63)
	}
}

// Class returns the class of a filter.
func Class(filter []byte) int { return bits.Len(uint(len(filter))) + 2 }

package words

import (
	"encoding/binary"
	"iter"
	"math/bits"
)

// Identifiers yields the start and end of each run of letters, digits,
// underscores and non-ASCII bytes in text.
func Identifiers(text []byte) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		edges := appendEdges(nil, text)
		for i := 0; i < len(edges); i += 2 {
			if !yield(int(edges[i]), int(edges[i+1])) {
				return
			}
		}
	}
}

// LastIdentifier returns the last identifier in text, such as "Router" in
// "Phoenix.Router", or nothing.
func LastIdentifier(text []byte) []byte {
	end := len(text)
	for end > 0 && !isIdentifier(text[end-1]) {
		end--
	}
	start := end
	for start > 0 && isIdentifier(text[start-1]) {
		start--
	}
	return text[start:end]
}

func isIdentifier(c byte) bool { return isLower(c|0x20) || isDigit(c) || c == '_' || c >= 0x80 }

// appendEdges appends the start and the end of each identifier. It classifies 64
// bytes at a time, since a branch for each byte is mispredicted twice a word.
func appendEdges(edges []uint32, text []byte) []uint32 {
	var inside uint64 // 1 if the previous block ended inside an identifier
	var tail [64]byte
	for at := 0; at <= len(text); at += 64 {
		block := &tail
		if len(text)-at >= 64 {
			block = (*[64]byte)(text[at:])
		} else {
			copy(tail[:], text[at:]) // the zeros after it end the last identifier
		}
		var mask uint64
		for i := 0; i < 64; i += 8 {
			mask |= identifierBits(binary.LittleEndian.Uint64(block[i:])) << i
		}
		for changes := mask ^ (mask<<1 | inside); changes != 0; changes &= changes - 1 {
			edges = append(edges, uint32(at+bits.TrailingZeros64(changes)))
		}
		inside = mask >> 63
	}
	return edges
}

// identifierBits returns one bit for each of eight bytes.
func identifierBits(x uint64) uint64 {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	// Adding 0x80-c to a 7-bit byte sets its top bit just when the byte is c or more.
	low := x &^ tops
	lower := low | ones*0x20
	letter := (lower + ones*(0x80-'a')) &^ (lower + ones*(0x80-'z'-1))
	digit := (low + ones*(0x80-'0')) &^ (low + ones*(0x80-'9'-1))
	underscore := (low + ones*(0x80-'_')) &^ (low + ones*(0x80-'_'-1))
	return (letter | digit | underscore | x) & tops * 0x0002040810204081 >> 56
}

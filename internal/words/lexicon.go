package words

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"
)

// An ID numbers a term within one [Lexicon], densely from 0.
type ID = uint32

// A Count says how often a term occurs in a text.
type Count struct {
	ID ID
	// N counts all occurrences, and AsWord those that are not compound terms.
	// The model sums words alone.
	N, AsWord uint32
}

// A Lexicon numbers terms, and remembers how the identifiers that it saw lately
// split, since code repeats them. It is not safe for concurrent use.
type Lexicon struct {
	splitter splitter
	hashes   []uint64 // by ID
	table    []ID     // open addressing by hash; ID+1, or 0 where free
	cache    []cached // direct-mapped by the hash of the identifier
	terms    []uint32 // for the cache: runs of ID<<1, plus 1 for a word

	edges   []uint32
	tallies []uint64 // by ID: N, and AsWord in the upper half; zero between calls
	touched []ID
	counts  []Count
}

// cached holds the terms of one identifier: terms[first:first+n].
type cached struct {
	key      uint64
	first, n uint32
}

const (
	maxCache      = 1 << 15 // half of a typical L2 cache
	maxCacheTerms = 1 << 19
)

// NewLexicon returns an empty lexicon. It starts small enough to make for one query.
func NewLexicon() *Lexicon {
	return &Lexicon{table: make([]ID, 64), cache: make([]cached, 16)}
}

// Reset forgets all terms and keeps the memory.
func (l *Lexicon) Reset() {
	clear(l.table)
	clear(l.cache)
	l.hashes, l.tallies, l.terms = l.hashes[:0], l.tallies[:0], l.terms[:0]
}

// Len returns the number of terms.
func (l *Lexicon) Len() int { return len(l.hashes) }

// Hash returns the stable hash of a term. For a word it equals [Hash].
func (l *Lexicon) Hash(id ID) uint64 { return l.hashes[id] }

// Intern returns the ID of the term with this hash, adding it if it is new.
func (l *Lexicon) Intern(hash uint64) ID {
	slot := l.slot(hash)
	if *slot != 0 {
		return *slot - 1
	}
	l.hashes = append(l.hashes, hash)
	l.tallies = append(l.tallies, 0)
	*slot = ID(len(l.hashes))
	if 2*len(l.hashes) > len(l.table) {
		l.table = make([]ID, 2*len(l.table))
		// Growing by a quarter, as append does, would leave four times as much garbage.
		l.hashes, l.tallies = slices.Grow(l.hashes, len(l.hashes)), slices.Grow(l.tallies, len(l.hashes))
		for id, h := range l.hashes {
			*l.slot(h) = ID(id + 1)
		}
	}
	return ID(len(l.hashes) - 1)
}

func (l *Lexicon) slot(hash uint64) *ID {
	mask := uint64(len(l.table) - 1)
	for i := hash >> 32; ; i++ {
		if slot := &l.table[i&mask]; *slot == 0 || l.hashes[*slot-1] == hash {
			return slot
		}
	}
}

// Count returns the distinct terms of text in order of first occurrence. The
// result is valid until the next call.
func (l *Lexicon) Count(text []byte) []Count {
	if len(l.terms) > maxCacheTerms {
		clear(l.cache)
		l.terms = l.terms[:0]
	}
	if len(l.cache) < min(len(l.table), maxCache) {
		l.cache = make([]cached, min(len(l.table), maxCache))
	}
	text = text[:len(text):len(text)] // identifierKey reads up to the capacity
	l.edges = appendEdges(l.edges[:0], text)
	touched, cache := l.touched[:0], l.cache
	for edges := l.edges; len(edges) >= 2; edges = edges[2:] {
		ident := text[edges[0]:edges[1]]
		key := identifierKey(ident)
		c := &cache[key&uint64(len(cache)-1)]
		if c.key != key {
			*c = l.learn(key, ident)
		}
		for _, term := range l.terms[c.first : c.first+c.n] {
			// Whether a term is new is a coin toss, so this avoids a branch on it.
			tally := &l.tallies[term>>1]
			touched = append(touched, term>>1)
			touched = touched[:uint64(len(touched))-(-*tally>>63)]
			*tally += 1 | uint64(term&1)<<32
		}
	}
	l.touched, l.counts = touched, l.counts[:0]
	for _, id := range touched {
		l.counts = append(l.counts, Count{id, uint32(l.tallies[id]), uint32(l.tallies[id] >> 32)})
		l.tallies[id] = 0
	}
	return l.counts
}

func (l *Lexicon) learn(key uint64, ident []byte) cached {
	first := len(l.terms)
	if cap(l.terms)-first < len(ident) {
		l.terms = slices.Grow(l.terms, first+len(ident))
	}
	l.splitter.split(ident, func(term []byte, compound bool) {
		t := l.Intern(xxh3.Hash(term)) << 1
		if !compound {
			t++
		}
		l.terms = append(l.terms, t)
	})
	return cached{key, uint32(first), uint32(len(l.terms) - first)}
}

// identifierKey hashes an identifier. Most are short and have readable bytes
// after them, and are hashed with no branch on their length.
func identifierKey(ident []byte) uint64 {
	var padded [16]byte
	block := &padded
	switch {
	case len(ident) > 16:
		return xxh3.Hash(ident)
	case cap(ident) >= 16:
		block = (*[16]byte)(ident[:16])
	default:
		copy(padded[:], ident)
	}
	n := uint(len(ident)) * 8
	a := binary.LittleEndian.Uint64(block[:]) & (1<<n - 1)
	b := binary.LittleEndian.Uint64(block[8:]) & (1<<(max(n, 64)-64) - 1)
	hi, lo := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xc2b2ae3d27d4eb4f)
	return hi ^ lo
}

// Package idset holds a view's ids as a sorted array, and hashes that array as a
// Merkle tree with one branch for each first byte.
//
// Ids are uniformly random, so the tree needs no nodes: a branch is a run of the
// array, and the array is also the form on the wire and on disk.
package idset

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
	"sort"
	"unsafe"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/merkle"
)

const (
	// IDLen is the length of an id.
	IDLen = len(crypto.ID{})
	// BranchesLen is the length of what [Set.Branches] returns.
	BranchesLen = 256 * hashLen

	hashLen = len(merkle.Hash{})
)

// A Set holds distinct ids in ascending order. No method changes it.
type Set []crypto.ID

// Compare orders ids bytewise.
func Compare(a, b crypto.ID) int {
	if c := cmp.Compare(binary.BigEndian.Uint64(a[:]), binary.BigEndian.Uint64(b[:])); c != 0 {
		return c
	}
	return cmp.Compare(binary.BigEndian.Uint64(a[8:]), binary.BigEndian.Uint64(b[8:]))
}

// Of returns the set of some ids. Dealing them out by their first bits leaves
// only a few to compare with each other.
func Of(ids []crypto.ID) Set {
	width := min(bits.Len(uint(len(ids))), 16)
	pile := func(id *crypto.ID) uint32 { return binary.BigEndian.Uint32(id[:]) >> (32 - width) }
	next := make([]int32, 1<<width+1)
	for i := range ids {
		next[pile(&ids[i])+1]++
	}
	for p := 1; p < len(next); p++ {
		next[p] += next[p-1]
	}
	s := make(Set, len(ids))
	for i := range ids {
		p := pile(&ids[i])
		s[next[p]] = ids[i]
		next[p]++
	}
	start := int32(0)
	for _, end := range next {
		if end-start > 1 {
			slices.SortFunc(s[start:end], Compare)
		}
		start = end
	}
	return slices.Compact(s)
}

// Bytes returns the ids end to end, in the same memory.
func Bytes(ids []crypto.ID) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(ids))), len(ids)*IDLen)
}

// ParseList is the inverse of [Bytes].
func ParseList(data []byte) ([]crypto.ID, error) {
	if len(data)%IDLen != 0 {
		return nil, errors.New("a list of ids ends within an id")
	}
	if len(data) == 0 {
		return nil, nil
	}
	return unsafe.Slice((*crypto.ID)(data), len(data)/IDLen), nil
}

// Parse is like [ParseList], but the ids must form a set.
func Parse(data []byte) (Set, error) {
	ids, err := ParseList(data)
	for i := 1; i < len(ids); i++ {
		if Compare(ids[i-1], ids[i]) >= 0 {
			return nil, errors.New("a set of ids is out of order")
		}
	}
	return ids, err
}

// Find returns the position of id.
func (s Set) Find(id crypto.ID) (int, bool) { return slices.BinarySearchFunc(s, id, Compare) }

// Has reports whether id is in the set.
func (s Set) Has(id crypto.ID) bool {
	_, ok := s.Find(id)
	return ok
}

// Minus returns the ids of s that are not in other.
func (s Set) Minus(other Set) Set {
	if len(other) == 0 {
		return s
	}
	var out Set
	for _, id := range s {
		for len(other) > 0 && Compare(other[0], id) < 0 {
			other = other[1:]
		}
		if len(other) == 0 || other[0] != id {
			out = append(out, id)
		}
	}
	return out
}

// Union returns the ids that are in either set.
func (s Set) Union(other Set) Set {
	out := make(Set, 0, len(s)+len(other))
	for _, id := range other {
		n := 0
		for n < len(s) && Compare(s[n], id) < 0 {
			n++
		}
		if out, s = append(out, s[:n]...), s[n:]; len(s) == 0 || s[0] != id {
			out = append(out, id)
		}
	}
	return append(out, s...)
}

func (s Set) branch(first int) Set {
	from := func(first int) int { return sort.Search(len(s), func(i int) bool { return int(s[i][0]) >= first }) }
	return s[from(first):from(first+1)]
}

// Branches returns the hashes of the 256 branches, with zeros for an empty one.
func (s Set) Branches() []byte {
	hashes := make([]byte, BranchesLen)
	for first := range 256 {
		if ids := s.branch(first); len(ids) > 0 {
			sum := merkle.Sum(Bytes(ids))
			copy(hashes[first*hashLen:], sum[:])
		}
	}
	return hashes
}

// Root returns the hash of the set, which is zero if it is empty.
func (s Set) Root() merkle.Hash { return rootOf(s.Branches()) }

func rootOf(branches []byte) merkle.Hash {
	if bytes.Count(branches, []byte{0}) == len(branches) {
		return merkle.Hash{}
	}
	return merkle.Sum(branches)
}

// A Change turns the set whose root is Base into another.
type Change struct {
	Base        merkle.Hash
	Clear       []byte // the branches to empty first
	Remove, Add Set
}

// Since returns the change to s from an earlier set with the given root.
func (s Set) Since(earlier Set, root merkle.Hash) Change {
	c := Change{Base: root, Remove: earlier.Minus(s), Add: s.Minus(earlier)}
	if len(c.Remove)+len(c.Add) > len(s) {
		return Change{Add: s}
	}
	return c
}

// SinceBranches returns the change to s from a set of which only the
// [BranchesLen] bytes of branch hashes are known.
func (s Set) SinceBranches(theirs []byte) Change {
	c, ours := Change{Base: rootOf(theirs)}, s.Branches()
	for first := range 256 {
		if at := first * hashLen; merkle.Hash(ours[at:]) != merkle.Hash(theirs[at:]) {
			c.Clear, c.Add = append(c.Clear, byte(first)), append(c.Add, s.branch(first)...)
		}
	}
	return c
}

// Apply returns s after the change.
func (s Set) Apply(c Change) Set {
	if len(c.Clear) > 0 {
		var cleared [256]bool
		for _, first := range c.Clear {
			cleared[first] = true
		}
		s = slices.DeleteFunc(slices.Clone(s), func(id crypto.ID) bool { return cleared[id[0]] })
	}
	return s.Minus(c.Remove).Union(c.Add)
}

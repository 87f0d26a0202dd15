package vec

import (
	"math"
	"math/bits"
)

const (
	tableDims    = 4
	tableBytes   = 1 << tableDims
	groupLookups = groupDims / tableDims
)

// A Query scores codes against one vector. A row's score is, to scale, the sum
// of the vector's magnitudes in the dimensions where the row has the same
// sign. A Query never changes, so scans on several cores can share it.
type Query struct {
	tables   []byte // for every 4 dimensions, the score of each pattern of bits
	groups   int
	maxScore int
}

// NewQuery builds the look-up tables for q, which has 1 to 65,536 components.
func NewQuery(q []int8) *Query {
	groups := groupCount(len(q))
	padded := make([]int8, groups*groupDims)
	copy(padded, q)

	heaviest := 1
	for g := range groups {
		weight := 0
		for _, x := range padded[g*groupDims:][:groupDims] {
			weight += max(int(x), -int(x))
		}
		heaviest = max(heaviest, weight)
	}
	// The kernels add up a group in a byte and a row in an int16. Rounding adds
	// at most a half to each look-up.
	groupLimit := min(math.MaxUint8, math.MaxInt16/groups)
	const fractionBits = 16
	scale := (groupLimit - groupLookups/2) << fractionBits / heaviest

	tables := make([]byte, groups*groupLookups*tableBytes)
	for t := range groups * groupLookups {
		part, table := padded[t*tableDims:][:tableDims], tables[t*tableBytes:][:tableBytes]
		var sums [tableBytes]int
		for _, x := range part {
			sums[0] += max(0, -int(x))
		}
		for pattern := uint(1); pattern < tableBytes; pattern++ {
			sums[pattern] = sums[pattern&(pattern-1)] + int(part[bits.TrailingZeros(pattern)])
		}
		for pattern, sum := range sums {
			table[pattern] = byte((sum*scale + 1<<(fractionBits-1)) >> fractionBits)
		}
	}
	return &Query{tables: tables, groups: groups, maxScore: groups * groupLimit}
}

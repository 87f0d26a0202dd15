package wordvec

import (
	"math"
	"math/bits"
)

const (
	// maxCount keeps a weight, scale × emphasis, within an int16.
	maxCount = 1024
	// blockRows is how many rows a kernel sums at once. So many products of an
	// int16 and an int8 cannot overflow an int32.
	blockRows = 256
	// A word in halfPlace counts half as much as the first. Emphasis stops
	// falling at lastPlace, so that the end of a long text is still heard.
	halfPlace = 20
	lastPlace = 80
)

// Emphasis is how much a word counts in a text, given how many distinct words come
// before its first use and how often it is used. Early words count more, since a
// chunk opens with its comment and its name, and a report with its title.
func Emphasis(place int, count uint32) float64 {
	// Each operation is correctly rounded and none adds, so no compiler can fuse.
	return math.Sqrt(float64(min(count, maxCount))) * decay[min(place, lastPlace)]
}

// decay spares a division for each word.
var decay = func() (byPlace [lastPlace + 1]float64) {
	for place := range byPlace {
		byPlace[place] = halfPlace / float64(halfPlace+place)
	}
	return byPlace
}()

// sums is a pooled vector before it is quantised.
type sums [Dimensions]int32

// Pool writes a text's vector to out[:Dimensions]: the sum of its words' rows, each
// weighted by its [Emphasis], scaled so that the largest component is ±127.
// No words give zeros. A count above 1,024 counts as 1,024.
//
// The rows come from [Model.Row], one for each distinct word, in order of first
// use. Every machine gives the same bytes, and nothing is allocated.
func (m *Model) Pool(rows []uint32, counts []uint32, out []int8) {
	var sum sums
	if len(rows) <= blockRows {
		m.sumBlock(&sum, rows, counts, 0)
	} else {
		m.sumLong(&sum, rows, counts)
	}
	quantise((*[Dimensions]int8)(out), &sum)
}

// sumBlock sets a zero sum from at most blockRows rows, which start at a place in the text.
func (m *Model) sumBlock(sum *sums, rows, counts []uint32, place int) {
	if len(rows) == 0 {
		return
	}
	var weights [blockRows]int32
	for i, row := range rows {
		// This look-up is also the bounds check for the kernels.
		weights[i] = int32(float64(m.scale(row)) * Emphasis(place+i, counts[i]))
	}
	sumRows(sum, m.vectors, rows, &weights)
}

// sumLong adds blocks exactly, and only then drops the low bits that do not fit.
func (m *Model) sumLong(sum *sums, rows, counts []uint32) {
	var total [Dimensions]int64
	for start := 0; start < len(rows); start += blockRows {
		var block sums
		m.sumBlock(&block, rows[start:min(start+blockRows, len(rows))], counts[start:], start)
		for d, x := range &block {
			total[d] += int64(x)
		}
	}
	var peak int64
	for _, x := range &total {
		peak = max(peak, x, -x)
	}
	shift := max(0, bits.Len64(uint64(peak))-30)
	for d, x := range &total {
		sum[d] = int32(x >> shift)
	}
}

// sumRowsPortable sets a zero sum to the weighted sum of one or more rows.
func sumRowsPortable(sum *sums, vectors []byte, rows []uint32, weights *[blockRows]int32) {
	for i, row := range rows {
		weight := weights[i]
		for d, x := range (*[Dimensions]byte)(vectors[int(row)*Dimensions:]) {
			sum[d] += weight * int32(int8(x))
		}
	}
}

// quantisePortable scales sum into out. It converts, divides, multiplies and rounds
// to even in float32, as the vector units do; with no addition, no compiler can fuse.
func quantisePortable(out *[Dimensions]int8, sum *sums) {
	peak := int32(1)
	for _, x := range sum {
		peak = max(peak, x, -x)
	}
	factor := math.MaxInt8 / float32(peak)
	for d, x := range sum {
		out[d] = int8(math.RoundToEven(float64(float32(float32(x) * factor))))
	}
}

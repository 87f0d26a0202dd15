package vec

import "math/bits"

// EstimateRows is the most rows that [Estimator.Scan] takes in one call.
const EstimateRows = batchBlocks * BlockRows

// Weights turn the signs of rows into estimates. Each slice has a number for
// every row, up to the end of the last block. Nil Anchors or Biases are zeros.
type Weights struct{ Gains, Anchors, Biases []float32 }

// An Estimate is the value of one row.
type Estimate struct {
	Row   uint32
	Value float32
}

// An Estimator values each row of some codes, whose signs are taken as ±1, at
//
//	gain × (Scale × Query·signs + Offset) + anchor × Along − bias
//
// with the same rounding on every CPU. It is not safe for concurrent use.
type Estimator struct {
	Query                *Query
	Scale, Offset, Along float32

	batch  batch
	values [batchBlocks][BlockRows]float32
	zeros  [EstimateRows]float32
}

// Scan appends to dst those of the rows from first to end that are valued at
// threshold or more. First is a multiple of [BlockRows], and there are 1 to
// [EstimateRows] rows.
func (e *Estimator) Scan(dst []Estimate, codes []byte, w *Weights, first, end int, threshold float32) []Estimate {
	return e.scan(active, dst, codes, w, first, end, threshold)
}

func (e *Estimator) scan(k kernel, dst []Estimate, codes []byte, w *Weights, first, end int, threshold float32) []Estimate {
	q, blocks := e.Query, blockCount(end-first)
	blockBytes, rows := q.groups*groupBytes, blocks*BlockRows
	passed := e.batch.passed[:blocks]
	gains, anchors, biases := w.Gains[first:][:rows], e.zeros[:], e.zeros[:]
	if w.Anchors != nil {
		anchors = w.Anchors[first:][:rows]
	}
	if w.Biases != nil {
		biases = w.Biases[first:][:rows]
	}
	_ = gains[0]
	k.score(&e.batch, q.tables, codes[first/BlockRows*blockBytes:][:blocks*blockBytes], 0)

	// Converting each product keeps CPUs from fusing it with an addition.
	step, offset := e.Scale*q.step, e.Offset-float32(e.Scale*q.weight)
	if k == portable {
		clear(passed)
		for i, gain := range gains {
			block, r := i/BlockRows, i%BlockRows
			signs := float32(float32(e.batch.scores[block][r])*step) + offset
			value := float32(signs*gain) + float32(anchors[i]*e.Along) - biases[i]
			if e.values[block][r] = value; value >= threshold {
				passed[block] |= 1 << r
			}
		}
	} else {
		terms := [4]float32{step, offset, e.Along, threshold}
		estimateSIMD(&e.values[0][0], &passed[0], &e.batch.scores[0][0], &gains[0], &anchors[0], &biases[0], &terms, blocks)
	}

	passed[blocks-1] &= ^uint64(0) >> (first + rows - end)
	for block, mask := range passed {
		for ; mask != 0; mask &= mask - 1 {
			r := bits.TrailingZeros64(mask)
			dst = append(dst, Estimate{uint32(first + block*BlockRows + r), e.values[block][r%BlockRows]})
		}
	}
	return dst
}

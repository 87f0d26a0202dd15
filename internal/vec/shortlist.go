package vec

import (
	"math/bits"
	"slices"
)

// A Candidate is a row that a scan shortlisted.
type Candidate struct {
	Source int32 // as given to Scan
	Row    int32
	Score  int32 // higher is nearer; comparable only under one Query
}

// A Shortlist collects the best rows of any number of scans with one [Query].
// Call [Shortlist.Reset] first. It is not safe for concurrent use: give each
// core its own, and merge them.
type Shortlist struct {
	want int
	// Scores are small integers, so a histogram gives the exact cut in constant
	// time per row, however many rows tie.
	histogram  []int32
	threshold  int         // the want-th best score so far, or 0
	kept       int         // candidates at or above the threshold
	candidates []Candidate // may still hold some below it
	batch      batch
}

// Reset empties s and sets the number of rows to keep, at least 1.
func (s *Shortlist) Reset(n int) {
	s.want, s.threshold, s.kept = max(n, 1), 0, 0
	s.histogram, s.candidates = s.histogram[:0], s.candidates[:0]
}

// Scan offers s the first rows of codes, labelled with source. Unless live is
// nil, row r takes part only if bit r%64 of live[r/64] is set.
func (s *Shortlist) Scan(q *Query, source int, codes []byte, rows int, live []uint64) {
	s.scan(active, q, source, codes, rows, live)
}

func (s *Shortlist) scan(k kernel, q *Query, source int, codes []byte, rows int, live []uint64) {
	blocks, blockBytes := blockCount(rows), q.groups*groupBytes
	if len(codes) < blocks*blockBytes || live != nil && len(live) < blocks {
		panic("vec: Scan of more rows than its codes or bitmap hold")
	}
	s.growHistogram(q.maxScore + 1)
	for first := 0; first < blocks; {
		n := min(batchBlocks, blocks-first)
		if live != nil {
			if dead := slices.Index(live[first:first+n], 0); dead == 0 {
				first++
				continue
			} else if dead > 0 {
				n = dead
			}
		}
		k.score(&s.batch, q.tables, codes[first*blockBytes:][:n*blockBytes], s.threshold)
		passed := s.batch.passed[:n]
		if live != nil {
			for i, allowed := range live[first : first+n] {
				passed[i] &= allowed
			}
		}
		if padding := (first+n)*BlockRows - rows; padding > 0 {
			passed[n-1] &= ^uint64(0) >> padding
		}
		for i, mask := range passed {
			for ; mask != 0; mask &= mask - 1 {
				r := bits.TrailingZeros64(mask)
				s.add(Candidate{int32(source), int32((first+i)*BlockRows + r), int32(s.batch.scores[i][r%BlockRows])})
			}
		}
		s.raiseThreshold()
		first += n
	}
}

// Merge adds the rows of other, which must be a different Shortlist, reset to
// the same length and filled with the same Query.
func (s *Shortlist) Merge(other *Shortlist) {
	s.growHistogram(len(other.histogram))
	threshold := int32(max(s.threshold, other.threshold))
	for _, c := range other.candidates {
		if c.Score >= threshold {
			s.add(c)
		}
	}
	s.raiseThreshold()
}

// Candidates returns every row whose score is at least the n-th best, in the
// order they were scanned and merged. Ties at the cut are all kept, so there
// may be more than n. The slice is valid until s is next changed.
func (s *Shortlist) Candidates() []Candidate {
	s.compact()
	return s.candidates
}

func (s *Shortlist) growHistogram(size int) {
	if missing := size - len(s.histogram); missing > 0 {
		s.histogram = append(s.histogram, make([]int32, missing)...)
	}
}

func (s *Shortlist) add(c Candidate) {
	s.candidates = append(s.candidates, c)
	s.histogram[c.Score]++
	s.kept++
}

func (s *Shortlist) raiseThreshold() {
	for s.kept > s.want && s.kept-int(s.histogram[s.threshold]) >= s.want {
		s.kept -= int(s.histogram[s.threshold])
		s.threshold++
	}
	// Rows that arrive in rising order would otherwise all pile up.
	if len(s.candidates)/8 > s.kept {
		s.compact()
	}
}

// compact drops the candidates below the threshold. It is written to compile
// without a branch on the score, which the CPU could not predict.
func (s *Shortlist) compact() {
	all, threshold, n := s.candidates, int32(s.threshold), 0
	for _, c := range all {
		all[n] = c
		n += int(uint32(threshold-1-c.Score) >> 31)
	}
	s.candidates = all[:n]
}

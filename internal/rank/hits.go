package rank

import (
	"math"
	"slices"
)

// These lower a hit, in the units of the model's output.
const (
	// A further chunk of a file is seldom worth as much as another file's best.
	nextChunkCost = 6
	chunkGapCost  = 4
	copyCost      = 5
)

const (
	// copyCosine is how alike two chunks are when one is a copy of the other.
	copyCosine = 0.97
	// minCosine is the least that counts as evidence where no word matches.
	minCosine = 0.25
	// cosineScale turns a cosine into the model's units in a semantic search.
	cosineScale = 20
)

// An offer is a chunk that could be the next hit.
type offer struct {
	candidate *Candidate
	chunk     int
	logit     float32
	// rest holds the file's other chunks, best first, once they are needed.
	rest     []scored
	nth      int
	compared bool // with the earlier hits, for being a copy
}

// hits takes chunks from the candidates in turn, by their files' scores.
func (s *search) hits(candidates []*Candidate) []Hit {
	offers := make([]offer, 0, len(candidates))
	for _, c := range candidates {
		if s.score(c) {
			offers = append(offers, offer{candidate: c, chunk: -1, logit: c.logit})
		}
	}
	var hits []Hit
	var shown []chunkVector
	for len(hits) < s.Limit && len(offers) > 0 {
		best := 0
		for i := range offers {
			if offers[i].logit > offers[best].logit {
				best = i // offers are in the order of paths, so the first wins a tie
			}
		}
		o := &offers[best]
		if o.chunk < 0 {
			o.rest = s.rankChunks(o.candidate)
			o.chunk = int(o.rest[0].number)
		}
		v := s.chunkVector(o.candidate, o.chunk)
		if !o.compared {
			if o.compared = true; isCopy(v, shown) {
				o.logit -= copyCost
				continue
			}
		}
		shown = append(shown, v)
		hits = append(hits, Hit{o.candidate.File, o.chunk, s.hitScore(o.logit), o.candidate})
		if !o.advance() {
			offers = slices.Delete(offers, best, best+1)
		}
	}
	return hits
}

// score scores a candidate, and reports whether anything speaks for it.
func (s *search) score(c *Candidate) bool {
	f := &c.Features
	if s.Semantic {
		c.logit = cosineScale * f[Cosine]
		return f[Cosine] > 0
	}
	if c.model = &s.Weights.Question; s.Query.report {
		c.model = &s.Weights.Report
	}
	var hidden Units
	c.logit = c.model.Score(f, &hidden)
	return f[FileShare]+f[PathShare]+f[Declares]+f[DeclaresWord]+f[Mentioned] > 0 || f[Cosine] >= minCosine
}

func (s *search) hitScore(logit float32) float64 {
	if s.Semantic {
		return min(max(float64(logit)/cosineScale, 0), 1)
	}
	return 1 / (1 + math.Exp(-float64(logit)/2))
}

// advance moves to the file's next chunk, if it has one.
func (o *offer) advance() bool {
	if o.nth++; o.nth == len(o.rest) {
		return false
	}
	last, next := o.rest[o.nth-1], o.rest[o.nth]
	o.logit -= nextChunkCost/float32(o.nth) + chunkGapCost*(last.score-next.score)
	o.chunk, o.compared = int(next.number), false
	return true
}

// rankChunks returns the chunks of a file that are worth showing, best first and
// at least one.
func (s *search) rankChunks(c *Candidate) []scored {
	scores := s.rowScores(c.File)
	named := -1
	if c.line > 0 {
		_, entry := s.view.Place(c.File)
		for i, chunk := range s.live.Parts[c.part].Segment.Structure(entry).Chunks {
			if chunk.StartLine <= c.line && c.line <= chunk.EndLine {
				named = i
			}
		}
	}
	best := top{n: s.Limit}
	for i, bm25 := range scores {
		score := ratio(bm25, scores[c.bestChunk]) + c.declares[i] + 2*has(i == named)
		if c.cosines != nil && (score > 0 || c.cosines[i] >= min(minCosine, c.Features[Cosine]) || s.Semantic) {
			score += 2 * max(c.cosines[i], 0)
		}
		if score > 0 {
			best.offer(scored{int32(i), score})
		}
	}
	if len(best.items) == 0 {
		return []scored{{}} // only its path matched
	}
	return best.best()
}

// A chunkVector is a vector with its model, since those of two never meet.
type chunkVector struct {
	vector
	model string
}

func (s *search) chunkVector(c *Candidate, chunk int) chunkVector {
	segment := s.live.Parts[c.part].Segment
	values, scales := segment.Vectors(int(c.entry.FirstRow)+chunk, 1)
	return chunkVector{vector{values, scales[0]}, segment.Recipe.Model}
}

func isCopy(v chunkVector, shown []chunkVector) bool {
	return slices.ContainsFunc(shown, func(other chunkVector) bool {
		return other.model == v.model && len(other.values) == len(v.values) && v.cosine(other.vector) >= copyCosine
	})
}

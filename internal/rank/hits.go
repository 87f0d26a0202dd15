package rank

import (
	"container/heap"
	"math"
	"slices"

	"github.com/merkledex/merkledex/chunk"
)

// These lower a hit, in the units of the model's output.
const (
	// A further chunk of a file is seldom worth as much as another file's best.
	nextChunkCost = 6
	chunkGapCost  = 4
	// overShareCost puts a file last once it has fairShare hits, or a tenth of a long list.
	overShareCost, fairShare = 40, 5
	// copyCost is paid for each earlier hit that a chunk is a copy of.
	copyCost, maxCopyCosts = 5, 4
)

const (
	// copyCosine is how alike two chunks are when one is a copy of the other.
	copyCosine = 0.97
	// maxOriginals bounds the earlier hits that a chunk is compared with.
	maxOriginals = 32
	// cosineScale turns a cosine into the model's units in a semantic search.
	cosineScale = 20
)

// An offer is a chunk that could be the next hit.
type offer struct {
	candidate *Candidate
	logit     float32
	// chunks holds the rest of the file's chunks, best first, once they are needed.
	chunks []scored
	taken  int
	copies int // the earlier hits that the first of chunks has paid for
}

// offers is a heap with the best on top.
type offers []*offer

func (h offers) Len() int      { return len(h) }
func (h offers) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *offers) Push(o any)   { *h = append(*h, o.(*offer)) }

func (h offers) Less(i, j int) bool {
	return h[i].logit > h[j].logit || h[i].logit == h[j].logit && h[i].candidate.File < h[j].candidate.File
}

func (h *offers) Pop() (last any) {
	last, *h = (*h)[len(*h)-1], (*h)[:len(*h)-1]
	return last
}

// hits takes chunks from the candidates in turn, by their files' scores.
func (s *search) hits(candidates []*Candidate) []Hit {
	candidates, verdict := s.judge(candidates)
	all, queue := make([]offer, len(candidates)), make(offers, len(candidates))
	for i, c := range candidates {
		all[i], queue[i] = offer{candidate: c, logit: c.logit}, &all[i]
	}
	heap.Init(&queue)
	var hits []Hit
	var shown originals
	for len(hits) < s.Limit && len(queue) > 0 {
		o := queue[0]
		if o.chunks == nil {
			o.chunks = s.rankChunks(o.candidate)
		}
		if len(o.chunks) == 0 {
			heap.Pop(&queue)
			continue
		}
		chunk := int(o.chunks[0].number)
		v := s.chunkVector(o.candidate, chunk)
		original := shown.find(v)
		if original != nil && s.Except == nil && o.copies < original.hits {
			o.logit, o.copies = o.logit-copyCost*float32(original.hits-o.copies), original.hits
			heap.Fix(&queue, 0)
			continue
		}
		if s.admit(&verdict, o.candidate, chunk, o.taken == 0) {
			shown.add(v, original)
			hits = append(hits, Hit{o.candidate.File, chunk, s.hitScore(o.logit - verdict.best + verdict.odds), o.candidate})
		}
		o.advance(s.Limit)
		heap.Fix(&queue, 0)
	}
	return hits
}

func (s *search) hitScore(logit float32) float64 {
	if s.Semantic {
		return min(max(float64(logit)/cosineScale, 0), 1)
	}
	return 1 / (1 + math.Exp(-float64(logit)/2))
}

// advance moves to the file's next chunk.
func (o *offer) advance(limit int) {
	last := o.chunks[0]
	if o.chunks, o.taken, o.copies = o.chunks[1:], o.taken+1, 0; len(o.chunks) > 0 {
		o.logit -= nextChunkCost/float32(o.taken) + chunkGapCost*min(last.score-o.chunks[0].score, 2)
	}
	if o.taken == max(limit/10, fairShare) {
		o.logit -= overShareCost
	}
}

// rankChunks returns the chunks of a file that are worth showing, best first.
func (s *search) rankChunks(c *Candidate) []scored {
	bm25 := s.rowScores(c)
	pulls := make([]float32, len(bm25))
	for _, p := range c.pulls {
		pulls[p.number] = max(pulls[p.number], p.score)
	}
	if c.line > 0 {
		_, entry := s.view.Place(c.File)
		chunks := s.live.Parts[c.part].Segment.Structure(entry).Chunks
		if i := slices.IndexFunc(chunks, func(ch chunk.Chunk) bool { return c.line <= ch.EndLine }); i >= 0 {
			pulls[i] = linePull
		}
	}
	best := top{n: s.Limit}
	for i, score := range pulls {
		score += ratio(bm25[i], bm25[c.bestChunk]) + has(bm25[i] > 0 && s.holdsAll(c.chunks[i]))/2
		score += quotePull * c.Features[QuoteShare] * ratio(s.weigh(c.chunks[i]), s.ideal.all)
		if c.cosines != nil && (score > 0 || c.cosines[i] >= minCosine || s.Semantic) {
			score += 2 * max(c.cosines[i], 0)
		}
		if score > 0 && (s.Except == nil || s.Except.File != c.File || s.Except.Chunk != i) {
			best.offer(scored{int32(i), score})
		}
	}
	if len(best.items) == 0 && !s.Semantic {
		return []scored{{}} // only its path matched
	}
	return best.best()
}

const (
	// linePull outweighs all else that speaks for a chunk.
	linePull = 64
	// quotePull is for holding the query's words, in a file that the query quotes.
	quotePull = 10
)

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

// originals are the first hits that were no copies.
type originals []original

type original struct {
	chunkVector
	hits int // itself and its copies, up to maxCopyCosts
}

func (all originals) find(v chunkVector) *original {
	for i := range all {
		if o := &all[i]; o.model == v.model && len(o.values) == len(v.values) && v.cosine(o.vector) >= copyCosine {
			return o
		}
	}
	return nil
}

func (all *originals) add(v chunkVector, copyOf *original) {
	if copyOf != nil {
		copyOf.hits = min(copyOf.hits+1, maxCopyCosts)
	} else if len(*all) < maxOriginals {
		*all = append(*all, original{v, 1})
	}
}

package rank

import (
	"slices"

	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/words"
)

// A Candidate is a file with the evidence for it.
type Candidate struct {
	File     int
	Features Features

	evidence
	line   int // that the query names, or 0
	inPath termSet
	model  *Model
	logit  float32
}

// evidence is what a file's contents say, apart from its features.
type evidence struct {
	part      int
	entry     segment.Entry
	bestChunk int // by BM25
	held      termSet
	qualified float32 // of its declaration of the name that is all of the query
	chunks    []chunkTerms
	cosines   []float32 // by chunk; nil if it has no vectors of the query's model
	pulls     []scored  // the chunks that declare names of the query
}

// describe works out the features of the files, which may repeat.
func (s *search) describe(files []int32) []*Candidate {
	slices.Sort(files)
	files = slices.Compact(files)
	all := make([]Candidate, len(files))
	var contents []*Candidate
	for i, file := range files {
		owner := s.owner(int(file))
		if t := s.tally(owner); t.slot == 0 {
			s.describeChunks(&all[i], int(owner))
			contents = append(contents, &all[i])
			t.slot = int32(len(contents))
		}
	}
	if !s.Semantic {
		s.describeTerms(contents)
		s.describeNames(contents)
		tests, _ := s.lookUp(words.Hash("test"))
		for _, c := range contents {
			c.Features[DeclaresTests] = s.countDeclaring(c, tests) / float32(int(c.entry.Rows)+1)
		}
	}
	candidates := make([]*Candidate, 0, len(files))
	for i, file := range files {
		c := &all[i]
		if first := contents[s.files[s.owner(int(file))].slot-1]; first != c {
			*c = *first
		}
		if c.File = int(file); c.entry.Rows > 0 {
			candidates = append(candidates, c)
		}
	}
	if !s.Semantic {
		matcher := newPathMatcher(s)
		for _, c := range candidates {
			matcher.describe(c)
			s.describeMentions(c)
			s.describeRole(c)
		}
		s.measureLeads(candidates)
		s.describeNeighbours(candidates)
	}
	return candidates
}

func (s *search) describeChunks(c *Candidate, owner int) {
	part, number := s.view.Place(owner)
	c.File, c.part, c.entry = owner, part, s.live.Parts[part].Segment.Entry(number)
	f, scores := &c.Features, s.rowScores(owner)
	c.chunks = make([]chunkTerms, len(scores))
	var best threeBest
	for i, score := range scores {
		if best.add(score); score > scores[c.bestChunk] {
			c.bestChunk = i
		}
	}
	f[ChunkScore], f[ChunkLead] = ratio(best[0], s.ideal.all), best[0]
	f[SecondChunk], f[FileLead] = (best[1]+best[2])/2, s.files[owner].file
	f[Size], f[Symbols] = log1p(c.entry.Rows)/3, log1p(c.entry.Symbols)/3
	f[Generated] = has(c.entry.Generated)
	f[SymbolQuery], f[QueryKnown], f[QueryLength] = has(s.Query.symbol), s.ideal.known, log1p(len(s.terms))/3
	f[QueryCode], f[ReportQuery] = ratio(s.ideal.code, s.ideal.all), has(s.Query.report)
	f[RepositorySize] = log1p(s.live.Rows)/4 - 2
	if s.vector.scale != 0 && len(scores) > 0 && s.embedded(&s.live.Parts[part]) {
		s.describeVectors(c)
	}
}

func (s *search) describeVectors(c *Candidate) {
	values, scales := s.live.Parts[c.part].Segment.Vectors(int(c.entry.FirstRow), int(c.entry.Rows))
	f, dims := &c.Features, len(s.vector.values)
	c.cosines = make([]float32, len(scales))
	var best threeBest
	for i, scale := range scales {
		v := vector{values[i*dims:][:dims], scale}
		c.cosines[i] = s.vector.cosine(v)
		best.add(c.cosines[i])
		f[MeanCosineLead] += c.cosines[i] / float32(len(scales))
		if s.titleVector.scale != 0 {
			f[TitleCosineLead] = max(f[TitleCosineLead], s.titleVector.cosine(v))
		}
	}
	f[Cosine], f[CosineLead], f[AgreedCosineLead] = best[0], best[0], c.cosines[c.bestChunk]
	f[TopCosineLead] = (best[0] + best[1] + best[2]) / float32(min(len(scales), 3))
}

// threeBest holds the greatest positive numbers so far, in falling order.
type threeBest [3]float32

func (b *threeBest) add(x float32) {
	for i := 0; i < len(b) && x > b[2]; i++ {
		if x > b[i] {
			x, b[i] = b[i], x
		}
	}
}

// measureLeads restates some features against the best candidate's. A test or a
// document sets the mark only where it is well ahead.
func (s *search) measureLeads(candidates []*Candidate) {
	var best Features
	for _, c := range candidates {
		prior := s.prior(int32(c.File))
		for _, f := range [...]Feature{ChunkLead, FileLead, CosineLead, MeanCosineLead, TopCosineLead, TitleCosineLead} {
			best[f] = max(best[f], prior*c.Features[f])
		}
	}
	best[SecondChunk], best[AgreedCosineLead] = best[ChunkLead], best[CosineLead]
	for _, c := range candidates {
		for _, f := range [...]Feature{ChunkLead, FileLead, SecondChunk} {
			c.Features[f] = ratio(c.Features[f], best[f])
		}
		if c.cosines == nil {
			continue // it is neither ahead nor behind
		}
		for _, f := range [...]Feature{CosineLead, MeanCosineLead, TopCosineLead, TitleCosineLead, AgreedCosineLead} {
			c.Features[f] = 3 * (c.Features[f] - best[f])
		}
	}
}

package rank

import (
	"path"
	"slices"

	"github.com/merkledex/merkledex/internal/segment"
)

// A Candidate is a file with the evidence for it.
type Candidate struct {
	File     int
	Features Features

	evidence
	inPath termSet
	line   int // that the query names, or 0
	model  *Model
	logit  float32
}

// evidence is what a file's contents say, apart from its features.
type evidence struct {
	part      int
	entry     segment.Entry
	bestChunk int // by BM25
	held      termSet
	chunks    []termSet // what each holds
	cosines   []float32 // by chunk; nil if it has no vectors of the query's model
	pulls     []scored  // the chunks that declare names of the query
	quotes    int       // the pieces of the query that it may hold as they stand
	qualified float32   // of its declaration of the name that is all of the query
}

// describe works out the features of the files, which may repeat.
func (s *search) describe(files []int32) []*Candidate {
	slices.Sort(files)
	files = slices.Compact(files)
	all := make([]Candidate, len(files))
	contents := make([]*Candidate, 0, len(files))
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
		s.describeQuotes(contents)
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
	f, scores := &c.Features, s.rowScores(c)
	c.chunks = make([]termSet, len(scores))
	for i, score := range scores {
		if score > scores[c.bestChunk] {
			c.bestChunk = i
		}
	}
	t := &s.files[owner]
	f[ChunkScore], f[ChunkLead], f[FileLead] = ratio(t.chunk, s.ideal.all), t.chunk, t.file
	f[Size], f[RoleGenerated] = log1p(len(scores))/3, has(c.entry.Generated)
	f[QuerySymbol], f[QueryReport], f[QueryKnown] = has(s.Query.symbol), has(s.Query.report), s.ideal.known
	f[QueryLength], f[QueryCode], f[QueryScope] = log1p(len(s.terms))/3, ratio(s.ideal.code, s.ideal.all), log1p(s.live.Rows)/4-2
	if s.vector.scale != 0 && len(scores) > 0 && s.embedded(&s.live.Parts[part]) {
		s.describeVectors(c)
	}
}

func (s *search) describeVectors(c *Candidate) {
	values, scales := s.live.Parts[c.part].Segment.Vectors(int(c.entry.FirstRow), int(c.entry.Rows))
	f, dims := &c.Features, len(s.vector.values)
	c.cosines = make([]float32, len(scales))
	var best, sum float32
	for i, scale := range scales {
		cosine := s.vector.cosine(vector{values[i*dims:][:dims], scale})
		if c.cosines[i], sum = cosine, sum+cosine; cosine > best {
			best = cosine
		}
	}
	f[Cosine], f[CosineLead], f[MeanCosineLead], f[AgreedCosineLead] = best, best, sum/float32(len(scales)), c.cosines[c.bestChunk]
}

// measureLeads restates some features against the best candidate's. A test or a
// document sets the mark only where it is well ahead.
func (s *search) measureLeads(candidates []*Candidate) {
	var best Features
	for _, c := range candidates {
		prior := s.prior(int32(c.File))
		for _, f := range [...]Feature{ChunkLead, FileLead, CosineLead, MeanCosineLead} {
			best[f] = max(best[f], prior*c.Features[f])
		}
	}
	best[AgreedCosineLead] = best[CosineLead]
	for _, c := range candidates {
		for _, f := range [...]Feature{ChunkLead, FileLead} {
			c.Features[f] = ratio(c.Features[f], best[f])
		}
		if c.cosines == nil {
			continue // it is neither ahead nor behind
		}
		for _, f := range [...]Feature{CosineLead, MeanCosineLead, AgreedCosineLead} {
			c.Features[f] = 3 * (c.Features[f] - best[f])
		}
	}
}

// describeNeighbours works out how well the best two other candidates in each one's folder match.
func (s *search) describeNeighbours(candidates []*Candidate) {
	folders := make(map[string][3]float32, len(candidates)) // the best matches, in falling order
	folderOf := func(c *Candidate) string { folder, _ := path.Split(s.view.Path(c.File)); return folder }
	match := func(c *Candidate) float32 {
		lead := min(c.Features[FileLead]+c.Features[ChunkLead], 2) / 2
		return lead * lead
	}
	for _, c := range candidates {
		folder, x := folderOf(c), match(c)
		best := folders[folder]
		for i := range best {
			if x > best[i] {
				x, best[i] = best[i], x
			}
		}
		folders[folder] = best
	}
	for _, c := range candidates {
		best := folders[folderOf(c)]
		c.Features[Neighbours] = (best[0] + best[1] + best[2] - max(match(c), best[2])) / 2
	}
}

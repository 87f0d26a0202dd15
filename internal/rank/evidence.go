package rank

import (
	"math"
	"slices"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/paths"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/words"
)

// A Candidate is a file with the evidence for it.
type Candidate struct {
	File     int
	Features Features

	evidence
	line  int // that the query names, or 0
	model *Model
	logit float32
}

// evidence is what a file's contents say, apart from its features.
type evidence struct {
	part       int
	entry      segment.Entry
	bestChunk  int       // by BM25
	cosines    []float32 // by chunk; nil if it has no vectors of the query's model
	declares   map[int]float32
	qualifiers []string // of the names that it declares
}

// describe works out the features of the files, which may repeat.
func (s *search) describe(files []int32) []*Candidate {
	slices.Sort(files)
	files = slices.Compact(files)
	var contents []*Candidate
	for _, file := range files {
		owner := s.owner(int(file))
		if t := s.tally(owner); t.slot == 0 {
			contents = append(contents, s.describeChunks(int(owner)))
			t.slot = int32(len(contents))
		}
	}
	s.describeTerms(contents)
	s.describeNames(contents)

	matcher := newPathMatcher(s)
	candidates := make([]*Candidate, 0, len(files))
	for _, file := range files {
		c := *contents[s.files[s.owner(int(file))].slot-1]
		if c.File = int(file); c.entry.Rows == 0 {
			continue
		}
		if !s.Semantic {
			matcher.describe(&c)
			s.describeRole(&c)
		}
		candidates = append(candidates, &c)
	}
	measureLeads(candidates)
	return candidates
}

func (s *search) describeChunks(owner int) *Candidate {
	part, number := s.view.Place(owner)
	c := &Candidate{File: owner, evidence: evidence{part: part, entry: s.live.Parts[part].Segment.Entry(number)}}
	f, scores := &c.Features, s.rowScores(owner)
	var best threeBest
	for i, score := range scores {
		if best.add(score); score > scores[c.bestChunk] {
			c.bestChunk = i
		}
	}
	f[ChunkScore], f[ChunkLead] = ratio(best[0], s.ideal.all), best[0]
	f[SecondChunk], f[FileLead] = (best[1]+best[2])/2, s.files[owner].file
	f[Size] = float32(math.Log1p(float64(c.entry.Rows))) / 3
	f[Symbols] = float32(math.Log1p(float64(c.entry.Symbols))) / 3
	f[Generated] = has(c.entry.Generated)
	f[SymbolQuery], f[ReportQuery], f[QueryKnown] = has(s.Query.symbol), has(s.Query.report), s.ideal.known
	f[QueryLength] = float32(math.Log1p(float64(len(s.terms)))) / 3
	if s.vector.scale != 0 && len(scores) > 0 && s.embedded(&s.live.Parts[part]) {
		s.describeVectors(c)
	}
	return c
}

func (s *search) describeVectors(c *Candidate) {
	values, scales := s.live.Parts[c.part].Segment.Vectors(int(c.entry.FirstRow), int(c.entry.Rows))
	f, dims := &c.Features, len(s.vector.values)
	c.cosines = make([]float32, len(scales))
	var best threeBest
	for i, scale := range scales {
		v := vector{values[i*dims:][:dims], scale}
		c.cosines[i] = s.vector.cosine(v)
		if s.Except != nil && i == s.Except.Chunk && c.File == int(s.owner(s.Except.File)) {
			c.cosines[i] = 0
		}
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

func (s *search) describeTerms(contents []*Candidate) {
	for i := range s.terms {
		t := &s.terms[i]
		share := ratio(t.chunkWeight, s.ideal.all)
		for j := range t.groups {
			g := &t.groups[j]
			slot := s.files[g.owner].slot
			if slot == 0 {
				continue
			}
			c := contents[slot-1]
			f := &c.Features
			f[FileShare] += share
			f[FileScore] += share * g.saturation
			f[TitleScore] += ratio(t.chunkWeight, s.ideal.title) * has(t.inTitle) * g.saturation
			f[DeclaredShare] += share * has(g.marks&segment.InName)
			f[SignatureShare] += share * has(g.marks&segment.InSignature)
			f[CommentShare] += share * has(g.marks&segment.InComment)
			f[ScopeShare] += share * has(g.marks&segment.InScope)
			f[Spread] += share * float32(g.end-g.start) / float32(int(c.entry.Rows)+2)
			f[Concentration] += share * float32(math.Sqrt(float64(g.count/(t.total+2))))
			if t.kind != plainWord {
				f[CompoundShare] += t.chunkWeight / s.ideal.compounds
				f[CompoundDeclared] += t.chunkWeight / s.ideal.compounds * has(g.marks&segment.InName)
			}
			l := t.lists[g.part]
			f[HeadShare] += share * has(l.rows[g.start] == c.entry.FirstRow)
			if at, ok := slices.BinarySearch(l.rows[g.start:g.end], c.entry.FirstRow+uint16(c.bestChunk)); ok {
				f[ChunkShare] += share
				f[ChunkDeclaredShare] += share * has(l.marks[int(g.start)+at]&(segment.InName|segment.InScope))
			}
		}
	}
}

func (s *search) describeNames(contents []*Candidate) {
	for i := range s.names {
		n := &s.names[i]
		last := n.text == s.Query.lastName
		for j, d := range n.declarations {
			slot := s.files[d.owner].slot
			if slot == 0 {
				continue
			}
			c, strength := contents[slot-1], d.strength()
			f := &c.Features
			pull := strength * n.weight / 2
			switch {
			case n.guessed || !n.code:
				f[DeclaresWord] = max(f[DeclaresWord], strength*n.weight)
				pull /= 4
			case j == 0 || n.declarations[j-1].owner != d.owner:
				f[DeclaresRare] += n.weight / 2
				fallthrough
			default:
				f[Declares] = max(f[Declares], strength)
				f[DeclaresLarge] = max(f[DeclaresLarge], (has(d.mark&segment.Large)+has(d.mark&segment.Huge))/2)
			}
			if kind := d.mark.Kind(); kind == chunk.Type || kind == chunk.Module {
				f[DeclaresType] = max(f[DeclaresType], min(n.weight, 1)*(0.5+0.5*has(n.code)))
			}
			qualified := n.qualifier != "" && s.inScope(c, d.chunk, n.qualifier)
			if f[Qualified] = max(f[Qualified], has(qualified)); n.qualifier != "" && !slices.Contains(c.qualifiers, n.qualifier) {
				c.qualifiers = append(c.qualifiers, n.qualifier)
			}
			if s.Query.symbol && last {
				f[DeclaresSymbol] = max(f[DeclaresSymbol], strength)
				pull = 4*strength + 2*has(qualified)
			}
			if c.declares == nil {
				c.declares = map[int]float32{}
			}
			c.declares[d.chunk] = max(c.declares[d.chunk], pull)
		}
	}
	for _, c := range contents {
		c.Features[DeclaresRare] = float32(math.Log1p(float64(c.Features[DeclaresRare])))
	}
}

// inScope reports whether a qualifier is in a chunk's names or scope.
func (s *search) inScope(c *Candidate, number int, qualifier string) bool {
	term := words.Compound(qualifier)
	if split := words.Split(qualifier); term == "" && len(split) > 0 {
		term = split[0]
	}
	rows, marks := s.live.Parts[c.part].Segment.Postings(words.Hash(term))
	at, ok := slices.BinarySearch(rows, c.entry.FirstRow+uint16(number))
	return ok && marks[at]&(segment.InName|segment.InScope) != 0
}

func (s *search) describeRole(c *Candidate) {
	role, f := s.roles[c.File], &c.Features
	f[AskedRole] = has(role & s.Query.wants)
	role &^= s.Query.wants
	f[Test], f[Example], f[Vendored] = has(role&paths.Test), has(role&paths.Example), has(role&paths.Vendored)
	f[Prose], f[Data], f[Stub] = has(role&paths.Prose), has(role&paths.Data), has(role&paths.Stub)
	f[Log], f[Legacy] = has(role&paths.Log), has(role&paths.Legacy)
}

// measureLeads restates some features against the best candidate's.
func measureLeads(candidates []*Candidate) {
	var best Features
	for _, c := range candidates {
		for _, f := range [...]Feature{ChunkLead, FileLead, CosineLead, MeanCosineLead, TopCosineLead, TitleCosineLead} {
			best[f] = max(best[f], c.Features[f])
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

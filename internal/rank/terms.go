package rank

import (
	"math"
	"math/bits"

	"github.com/merkledex/merkledex/internal/segment"
)

// A termSet has a bit for each of a search's terms.
type termSet uint64

// chunkTerms says which terms one chunk of a candidate holds.
type chunkTerms struct{ held, named termSet }

// weigh adds up the weights of the terms in a set.
func (s *search) weigh(set termSet) (weight float32) {
	for ; set != 0; set &= set - 1 {
		weight += s.terms[bits.TrailingZeros64(uint64(set))].chunkWeight
	}
	return weight
}

// describeTerms works out what the postings say of each file as a whole.
func (s *search) describeTerms(contents []*Candidate) {
	var early, own float32
	for i := range s.terms {
		early += s.terms[i].earlyWeight()
		own += s.terms[i].ownWeight
	}
	for i := range s.terms {
		t := &s.terms[i]
		share, earlyShare, ownShare := ratio(t.chunkWeight, s.ideal.all), ratio(t.earlyWeight(), early), ratio(t.ownWeight, own)
		titleShare := ratio(t.chunkWeight, s.ideal.title) * has(t.inTitle())
		proseShare := ratio(t.chunkWeight, s.ideal.prose) * has(t.zones&inProse)
		codeShare := ratio(t.chunkWeight, s.ideal.code) * has(t.zones&inCode)
		compoundShare := ratio(t.chunkWeight, s.ideal.compounds) * has(t.kind != plainWord)
		for j := range t.groups {
			g := &t.groups[j]
			slot := s.files[g.owner].slot
			if slot == 0 {
				continue
			}
			c := contents[slot-1]
			f := &c.Features
			c.held |= 1 << i
			named, lead := has(g.marks&segment.InName), sqrt(min(ratio(g.count, t.most), 1))
			f[FileShare] += share
			f[FileScore] += share * g.saturation
			f[OwnScore] += ownShare * g.saturation
			f[EarlyScore] += earlyShare * g.saturation
			f[TitleScore] += titleShare * g.saturation
			f[ProseScore] += proseShare * g.saturation
			f[CodeScore] += codeShare * g.saturation
			f[DeclaredShare] += share * named
			f[TitleDeclaredShare] += titleShare * named
			f[SignatureShare] += share * has(g.marks&segment.InSignature)
			f[CommentShare] += share * has(g.marks&segment.InComment)
			f[ScopeShare] += share * has(g.marks&segment.InScope)
			f[Spread] += share * float32(g.end-g.start) / float32(int(c.entry.Rows)+2)
			f[Concentration] += ownShare * sqrt(min(g.count/(t.total+2), 1))
			f[UseLead] += ownShare * lead
			f[TitleUseLead] += titleShare * lead
			f[CompoundShare] += compoundShare
			f[CompoundDeclared] += compoundShare * named
			l := t.lists[g.part]
			var namedChunks float32
			for k := g.start; k < g.end; k++ {
				terms := &c.chunks[l.rows[k]-c.entry.FirstRow]
				if terms.held |= 1 << i; l.marks[k]&(segment.InName|segment.InScope) != 0 {
					terms.named |= 1 << i
					namedChunks += has(l.marks[k] & segment.InName)
				}
			}
			f[DeclaredOften] += ownShare * namedChunks / (namedChunks + 3)
		}
	}
	lines := s.quotableLines()
	var complete float32
	for _, c := range contents {
		s.describeChunkTerms(c, lines)
		complete += c.Features[Complete]
	}
	for _, c := range contents {
		c.Features[CompleteAlone] = ratio(c.Features[Complete], complete)
	}
}

// earlyWeight favours the start of a query, which mostly names its subject.
func (t *scoredTerm) earlyWeight() float32 { return t.chunkWeight / float32(2+t.position) }

// describeChunkTerms works out how much of the query comes together in one chunk.
func (s *search) describeChunkTerms(c *Candidate, lines []termSet) {
	f := &c.Features
	var most, mostOfTitle, mostNamed, quoted float32
	for _, terms := range c.chunks {
		if terms.held == 0 {
			continue
		}
		if s.holdsAll(terms.held) {
			f[Complete] = 1
		}
		most, mostNamed = max(most, s.weigh(terms.held)), max(mostNamed, s.weigh(terms.named&s.titleTerms))
		mostOfTitle = max(mostOfTitle, s.weigh(terms.held&s.titleTerms))
		if bits.OnesCount64(uint64(terms.held)) < minQuoted {
			continue
		}
		for _, line := range lines {
			// A message has words that its format string lacks.
			if shared := bits.OnesCount64(uint64(line & terms.held)); shared >= minQuoted && 3*bits.OnesCount64(uint64(line&^terms.held)) <= shared {
				quoted = max(quoted, s.weigh(line&terms.held))
			}
		}
	}
	f[ChunkShare], f[TitleChunkShare] = ratio(most, s.ideal.all), ratio(mostOfTitle, s.ideal.title)
	f[ChunkNamedShare], f[QuotedLine] = ratio(mostNamed, s.ideal.title), ratio(quoted, s.ideal.all)
	if len(c.chunks) > 0 {
		f[HeadShare] = ratio(s.weigh(c.chunks[0].held), s.ideal.all)
		f[ChunkDeclaredShare] = ratio(s.weigh(c.chunks[c.bestChunk].named), s.ideal.all)
	}
}

// holdsAll reports whether a set has every word and identifier of the query.
func (s *search) holdsAll(set termSet) bool {
	return s.countTyped(set) == s.ideal.typed
}

func (s *search) countTyped(set termSet) int {
	return bits.OnesCount64(uint64(set & s.typedTerms))
}

// quotableLines returns the terms of each line of a report that has enough to be known by.
func (s *search) quotableLines() (lines []termSet) {
	if len(s.Query.lines) == 0 {
		return nil
	}
	sets := make([]termSet, len(s.Query.terms))
	for i := range s.terms {
		sets[s.terms[i].position] = 1 << i
	}
	seen := map[termSet]bool{}
	for _, terms := range s.Query.lines {
		var line termSet
		for _, term := range terms {
			line |= sets[term]
		}
		if bits.OnesCount64(uint64(line)) >= minQuoted && !seen[line] && len(lines) < maxTerms {
			lines, seen[line] = append(lines, line), true
		}
	}
	return lines
}

// countHolders returns in how many of a file's chunks a word is part of a declared name.
func (s *search) countDeclaring(c *Candidate, lists []list) (n float32) {
	if lists == nil {
		return 0
	}
	l := lists[c.part]
	for i := l.find(c.entry.FirstRow); i < len(l.rows) && l.rows[i]-c.entry.FirstRow < c.entry.Rows; i++ {
		n += has(l.marks[i] & segment.InName)
	}
	return n
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }
func log1p[T ~int | ~uint16 | ~uint32 | ~float32](x T) float32 {
	return float32(math.Log1p(float64(x)))
}

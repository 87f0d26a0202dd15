package rank

import (
	"math/bits"

	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/words"
)

// A termSet has a bit for each of a search's terms.
type termSet uint64

// weigh adds up the weights of the terms in a set.
func (s *search) weigh(set termSet) (weight float32) {
	for ; set != 0; set &= set - 1 {
		weight += s.terms[bits.TrailingZeros64(uint64(set))].chunkWeight
	}
	return weight
}

// countTyped returns how many of the query's words and identifiers are in a set.
func (s *search) countTyped(set termSet) int { return bits.OnesCount64(uint64(set & s.typedTerms)) }

func (s *search) holdsAll(set termSet) bool { return set != 0 && s.countTyped(set) == s.ideal.typed }

// describeTerms works out what the postings say of each file.
func (s *search) describeTerms(contents []*Candidate) {
	for i := range s.terms {
		s.describeTerm(contents, i)
	}
	var complete float32
	tests := s.lookUp(words.Hash("test"))
	for _, c := range contents {
		s.describeChunkTerms(c)
		if complete += c.Features[Complete]; tests != nil {
			c.Features[RoleTestNames] = tests[c.part].countNamed(c.entry) / float32(len(c.chunks)+1)
		}
	}
	for _, c := range contents {
		c.Features[CompleteAlone] = ratio(c.Features[Complete], complete)
	}
}

func (s *search) describeTerm(contents []*Candidate, number int) {
	t := &s.terms[number]
	share, ownShare := ratio(t.chunkWeight, s.ideal.all), ratio(t.ownWeight, s.ideal.own)
	titleShare := ratio(t.chunkWeight, s.ideal.title) * has(t.inTitle())
	proseShare := ratio(t.chunkWeight, s.ideal.prose) * has(t.zones&inProse)
	compoundShare := ratio(t.chunkWeight, s.ideal.compounds) * has(t.kind != plainWord)
	for j := range t.groups {
		g := &t.groups[j]
		slot := s.files[g.owner].slot
		if slot == 0 {
			continue
		}
		c, l := contents[slot-1], t.lists[g.part]
		var marks segment.Mark
		named := 0
		for k := g.start; k < g.end; k++ {
			c.chunks[l.rows[k]-c.entry.FirstRow] |= 1 << number
			marks |= l.marks[k]
			named += int(l.marks[k] & segment.InName / segment.InName)
		}
		c.held |= 1 << number
		f := &c.Features
		f[FileShare] += share
		f[FileScore] += share * g.saturation
		f[FileOwnScore] += ownShare * g.saturation
		f[FileTitleScore] += titleShare * g.saturation
		f[FileProseScore] += proseShare * g.saturation
		f[DeclaredShare] += share * has(named)
		f[CommentShare] += share * has(marks&segment.InComment)
		f[ScopeShare] += share * has(marks&segment.InScope)
		f[CompoundShare] += compoundShare
		f[Spread] += share * float32(g.end-g.start) / float32(len(c.chunks)+2)
		f[DeclaresOften] += ownShare * float32(named) / float32(named+3)
	}
}

// describeChunkTerms works out how much of the query comes together in one chunk.
func (s *search) describeChunkTerms(c *Candidate) {
	f := &c.Features
	var best, bestOfTitle termSet
	var most, mostOfTitle float32
	for i, held := range c.chunks {
		if i == 0 {
			f[HeadShare] = ratio(s.weigh(held), s.ideal.all)
		}
		if held&^best != 0 {
			if weight := s.weigh(held); weight > most {
				best, most = held, weight
			}
			f[Complete] = max(f[Complete], has(s.holdsAll(held)))
		}
		if held &= s.titleTerms; held&^bestOfTitle != 0 {
			if weight := s.weigh(held); weight > mostOfTitle {
				bestOfTitle, mostOfTitle = held, weight
			}
		}
	}
	f[ChunkShare], f[ChunkTitleShare] = ratio(most, s.ideal.all), ratio(mostOfTitle, s.ideal.title)
}

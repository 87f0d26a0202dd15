package rank

import (
	"cmp"
	"slices"
)

const (
	// minCosine is the least that counts as evidence where no word matches.
	minCosine = 0.25
	// Below doubtful, the gate's output cuts the hits to a few; below hopeless, to none.
	doubtful, hopeless = -1.5, -3.5
	// fewHits is how many a doubtful query gets, and fewPercent how many of a long list.
	fewHits, fewPercent = 3, 20
	// pinMargin is how far an exact answer is put ahead, and pinOdds the least that it gets.
	pinMargin, pinOdds = 1, 4
)

// A verdict says how far a query's candidates can be trusted.
type verdict struct {
	// shift turns a candidate's logit into the odds that it is an answer.
	shift float32
	// guesses is how many hits may yet be shown that lack some of the query's words.
	guesses  int
	hopeless bool
}

// judge scores the candidates, and returns those that something speaks for.
func (s *search) judge(candidates []*Candidate) ([]*Candidate, verdict) {
	v := verdict{guesses: s.Limit}
	candidates = slices.DeleteFunc(candidates, func(c *Candidate) bool { return !s.score(c) })
	if s.Semantic || len(candidates) == 0 {
		return candidates, v
	}
	best := slices.MaxFunc(candidates, func(a, b *Candidate) int { return cmp.Compare(a.logit, b.logit) })
	odds := s.Weights.Gate.Score(&best.Features)
	if exact := s.exactAnswer(candidates); exact != nil {
		if exact != best {
			exact.logit, best = best.logit+pinMargin, exact
		}
		odds = max(odds, pinOdds)
	}
	if v.shift = odds - best.logit; odds < doubtful {
		// A report is always about something, though its files may not be known yet.
		v.guesses, v.hopeless = max(fewHits, s.Limit*fewPercent/100), odds < hopeless && !s.Query.report
	}
	return candidates, v
}

// score scores a candidate, and reports whether anything speaks for it.
func (s *search) score(c *Candidate) bool {
	f := &c.Features
	if s.Semantic {
		var best float32
		for i, cosine := range c.cosines {
			if s.Except == nil || s.Except.File != c.File || s.Except.Chunk != i {
				best = max(best, cosine)
			}
		}
		c.logit = cosineScale * best
		return best > 0
	}
	if c.model = &s.Weights.Question; s.Query.report {
		c.model = &s.Weights.Report
	}
	var hidden Units
	c.logit = c.model.Score(f, &hidden)
	_, mentioned := s.mentioned[int32(c.File)]
	return c.held|c.inPath != 0 || c.pulls != nil || mentioned || f[Cosine] >= minCosine
}

// exactAnswer returns the file that a path or a stack trace points at, or that
// declares the name which is all of the query. The model chooses among equals.
func (s *search) exactAnswer(candidates []*Candidate) (answer *Candidate) {
	var most float32
	for _, c := range candidates {
		var sureness float32
		if note := s.mentioned[int32(c.File)]; s.Query.located && (note.depth > 0 || note.asFile >= sureMatch && !s.Query.report) {
			sureness = 4 + note.sureness()
		} else if s.Query.symbol && c.Features[DeclaresSymbol] > 0 {
			sureness = 1 + c.qualified
		}
		if sureness > most || sureness == most && most > 0 && c.logit > answer.logit {
			answer, most = c, sureness
		}
	}
	return answer
}

// admit reports whether a chunk may be shown. One that holds every word of the
// query always may, whatever the gate says.
func (s *search) admit(v *verdict, c *Candidate, chunk int, first bool) bool {
	if s.Semantic || s.holdsAll(c.chunks[chunk].held) {
		return true
	}
	inFile := c.held | c.inPath
	literal := first && s.holdsAll(inFile)
	likely := !v.hopeless || first && (2*s.countTyped(inFile) >= s.ideal.typed || c.Features[NameAllMatched] > 0)
	if !literal && (v.guesses == 0 || !likely) {
		return false
	}
	v.guesses = max(v.guesses-1, 0)
	return true
}

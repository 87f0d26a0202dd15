package rank

import (
	"cmp"
	"slices"
)

const (
	// minCosine is the least that counts as evidence where no word matches, and
	// sureCosine the least that does so against the gate.
	minCosine, sureCosine = 0.25, 0.55
	// Below doubtful, the gate's output cuts the hits to a few; below hopeless, to none.
	doubtful, hopeless = -0.75, -2.5
	// fewHits is how many a doubtful query gets, and fewPercent how many of a long list.
	fewHits, fewPercent = 3, 20
	// How much of the query a chunk holds to be a message's source, or of use when its kind is asked for.
	minMessageShare, minAskedShare = 0.4, 0.3
	// exactMargin is how far an exact answer is put ahead, and exactOdds the least that it gets.
	exactMargin, exactOdds = 1, 4
)

// A verdict says how far a query's candidates can be trusted.
type verdict struct {
	odds float32 // their logarithm, that the files have an answer
	best float32 // the logit of the best candidate
	// guesses is how many hits a doubtful query may yet get that lack some of its words.
	guesses int
}

// judge scores the candidates, and returns those that something speaks for.
func (s *search) judge(candidates []*Candidate) ([]*Candidate, verdict) {
	candidates = slices.DeleteFunc(candidates, func(c *Candidate) bool { return !s.score(c) })
	if s.Semantic || len(candidates) == 0 {
		return candidates, verdict{}
	}
	best := slices.MaxFunc(candidates, func(a, b *Candidate) int { return cmp.Compare(a.logit, b.logit) })
	v := verdict{s.Weights.Gate.Score(&best.Features), best.logit, max(fewHits, s.Limit*fewPercent/100)}
	if exact, sureness := s.exactAnswer(candidates); exact != nil {
		if exact != best {
			exact.logit = best.logit + exactMargin
		}
		if v.best = exact.logit; sureness >= 1 {
			v.odds = max(v.odds, exactOdds)
		}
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

// exactAnswer returns the file that the query leaves no doubt about, if there is
// one. The model chooses among equals.
func (s *search) exactAnswer(candidates []*Candidate) (answer *Candidate, most float32) {
	for _, c := range candidates {
		if sureness := s.sureness(c); sureness > most || sureness == most && most > 0 && c.logit > answer.logit {
			answer, most = c, sureness
		}
	}
	return answer, most
}

// sureness puts first where a path or a stack trace points, then a declaration
// inside the name's qualifier, a module, any declaration, and the source of a paste.
// Below 1 is a file of the kind that the query asks for.
func (s *search) sureness(c *Candidate) float32 {
	q, f, note := s.Query, &c.Features, s.mentioned[int32(c.File)]
	switch {
	case q.located && (note.depth > 0 || note.asFile >= sureMatch && !q.report):
		return 4 + note.sureness()
	case q.symbol:
		return max(has(f[DeclaresSymbol])*(1+c.qualified), 1.5*has(note.asModule >= 1))
	// The values in a message are not in its source.
	case q.pasted && f[QuoteWhole] > 0 && (f[Complete] > 0 || q.hasValues && c.quotes > 1 && f[ChunkShare] >= minMessageShare):
		return 1 + f[Complete]
	}
	return has(f[RoleAsked] > 0 && f[ChunkShare] >= minAskedShare) / 2
}

// admit reports whether a chunk may be shown. One that holds every word of the
// query always may, whatever the gate says.
func (s *search) admit(v *verdict, c *Candidate, chunk int, bestOfFile bool) bool {
	if v.odds >= doubtful || s.holdsAll(c.chunks[chunk]) {
		return true
	}
	held, f := c.held|c.inPath, &c.Features
	// The files of a report are hard to know, so it always gets guesses.
	plausible := v.odds >= hopeless || s.Query.report || 2*s.countTyped(held) >= s.ideal.typed || f[NameAllMatched] > 0 || f[Cosine] >= sureCosine
	if bestOfFile && (s.holdsAll(held) || plausible && v.guesses > 0) {
		v.guesses--
		return true
	}
	return false
}

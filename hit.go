package merkledex

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/rank"
)

// A Hit is one chunk of a file.
type Hit struct {
	// Repo is the label of the file's index in a [Group].
	Repo string `json:"repo,omitempty"`
	// Path is relative to the root, with "/".
	Path string `json:"path"`
	// StartLine and EndLine count from 1 and are inclusive.
	StartLine int `json:"start_line"`
	EndLine   int `json:"end_line"`
	// Score is from 0 to 1.
	Score float64 `json:"score"`
	// Symbol is the declaration in the chunk that best fits the query, if there
	// is one. Kind says what it declares, and Scope names what encloses it.
	Symbol   string `json:"symbol"`
	Kind     string `json:"kind,omitempty"`
	Scope    string `json:"scope,omitempty"`
	Language string `json:"language"`
	// Text is the chunk as the file now has it, with LF line ends.
	Text string `json:"text"`
	// Reasons are set by [SearchOptions.Explain], the weightiest first.
	Reasons []Reason `json:"reasons,omitempty"`
}

// A Reason is one feature of a hit's file. docs/ranking.md lists the features.
type Reason struct {
	Feature string  `json:"feature"`
	Value   float64 `json:"value"`
	// Weight is what the feature adds to the rank, or takes from it.
	Weight float64 `json:"weight"`
}

// A match is a ranked chunk with its file.
type match struct {
	rank.Hit
	doc    *document
	symbol *chunk.Symbol // that best fits the query, or nil
}

// readMatches leaves out the chunks whose files have changed.
func readMatches(ctx context.Context, s *scene, q *rank.Query, ranked []rank.Hit) ([]match, error) {
	var files []int
	byFile := map[int][]int{}
	for i, h := range ranked {
		if byFile[h.File] == nil {
			files = append(files, h.File)
		}
		byFile[h.File] = append(byFile[h.File], i)
	}
	matches := make([]match, len(ranked))
	err := s.each(ctx, files, func(_ int, d *document) {
		for _, i := range byFile[d.file] {
			matches[i] = match{ranked[i], d, bestSymbol(q, d.File, d.Chunks[ranked[i].Chunk], d.text)}
		}
	})
	return slices.DeleteFunc(matches, func(m match) bool { return m.doc == nil }), err
}

func (m match) hit(explain bool) Hit {
	d, c := m.doc, m.doc.Chunks[m.Chunk]
	hit := Hit{
		Repo: d.repo, Path: d.path, StartLine: c.StartLine, EndLine: c.EndLine, Score: rounded(m.Score),
		Language: chunk.Language(d.path), Text: d.of(c.Span),
	}
	if m.symbol != nil {
		hit.Symbol, hit.Scope, hit.Kind = d.of(m.symbol.Name), d.of(m.symbol.Scope), m.symbol.Kind.String()
	}
	if explain {
		hit.Reasons = reasons(m.Candidate)
	}
	return hit
}

func bestSymbol(q *rank.Query, f *chunk.File, c chunk.Chunk, text []byte) (best *chunk.Symbol) {
	var bestFit float32
	if c.Symbol >= 0 {
		best = &f.Symbols[c.Symbol]
		bestFit = q.Fit(text[best.Name.Start:best.Name.End])
	}
	for i := range f.Symbols {
		if s := &f.Symbols[i]; c.Start <= s.Name.Start && s.Name.End <= c.End {
			if fit := q.Fit(text[s.Name.Start:s.Name.End]); fit > bestFit && (s.Kind != chunk.Variable || fit >= 1) {
				best, bestFit = s, fit
			}
		}
	}
	return best
}

func reasons(c *rank.Candidate) (all []Reason) {
	for feature, weight := range c.Contributions() {
		if math.Abs(float64(weight)) >= 0.01 {
			all = append(all, Reason{rank.Feature(feature).String(), rounded(float64(c.Features[feature])), rounded(float64(weight))})
		}
	}
	slices.SortStableFunc(all, func(a, b Reason) int { return cmp.Compare(math.Abs(b.Weight), math.Abs(a.Weight)) })
	return all
}

func rounded(x float64) float64 { return math.Round(x*1e4) / 1e4 }

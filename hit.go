package merkledex

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/indexer"
	"github.com/merkledex/merkledex/internal/rank"
)

// A Hit is one chunk of a file.
type Hit struct {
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

// readHits leaves out the hits whose files have changed.
func readHits(s *indexer.Snapshot, r rank.Request, ranked []rank.Hit, explain bool) ([]Hit, error) {
	var files []int
	byFile := map[int][]int{}
	for i, h := range ranked {
		if byFile[h.File] == nil {
			files = append(files, h.File)
		}
		byFile[h.File] = append(byFile[h.File], i)
	}
	hits := make([]Hit, len(ranked))
	err := s.EachText(files, func(file int, text []byte) error {
		at, path := s.View.Location(file), strings.Clone(s.View.Path(file))
		structure := at.Segment.Structure(at.Entry)
		for _, i := range byFile[file] {
			c := structure.Chunks[ranked[i].Chunk]
			hit := Hit{
				Path: path, StartLine: c.StartLine, EndLine: c.EndLine, Score: rounded(ranked[i].Score),
				Language: chunk.Language(path), Text: string(text[c.Start:c.End]),
			}
			if symbol := bestSymbol(r.Query, structure, c, text); symbol != nil {
				hit.Symbol, hit.Scope = string(text[symbol.Name.Start:symbol.Name.End]), string(text[symbol.Scope.Start:symbol.Scope.End])
				hit.Kind = symbol.Kind.String()
			}
			if explain {
				hit.Reasons = reasons(ranked[i].Candidate)
			}
			hits[i] = hit
		}
		return nil
	})
	return slices.DeleteFunc(hits, func(h Hit) bool { return h.Path == "" }), err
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

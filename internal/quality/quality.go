// Package quality scores rankings against labelled queries.
package quality

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxLineBytes = 8 << 20

// A Place is a file, or some of its lines.
type Place struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line,omitempty"`
	EndLine   int    `json:"end_line,omitempty"`
}

// Is reports whether p is the target's file. Either path may have more leading
// folders, since labels are often written from another root.
func (p Place) Is(target Place) bool {
	a, b := "/"+p.Path, "/"+target.Path
	return strings.HasSuffix(a, b) || strings.HasSuffix(b, a)
}

func (p Place) meets(target Place) bool {
	return p.Is(target) && (target.StartLine == 0 || p.StartLine <= max(target.StartLine, target.EndLine) && target.StartLine <= p.EndLine)
}

// A Query is a question with its right answers.
type Query struct {
	Query   string  `json:"query"`
	Targets []Place `json:"targets"`
	// Repo, Commit and Root say what to index, in a set that spans repositories.
	Repo   string `json:"repo,omitempty"`
	Commit string `json:"commit,omitempty"`
	Root   string `json:"root,omitempty"`
	Kind   string `json:"kind,omitempty"`
	// Line is where it stood in its file.
	Line int `json:"-"`
}

// ReadQueries reads one JSON object a line, and at least one.
func ReadQueries(r io.Reader) (all []Query, err error) {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes)
	number := 1
	for ; lines.Scan(); number++ {
		if strings.TrimSpace(lines.Text()) == "" {
			continue
		}
		q := Query{Line: number}
		switch err := json.Unmarshal(lines.Bytes(), &q); {
		case err != nil:
			return nil, fmt.Errorf("line %d is not one JSON object with a query and targets: %w", number, err)
		case strings.TrimSpace(q.Query) == "":
			return nil, fmt.Errorf(`line %d has no "query"`, number)
		case len(q.Targets) == 0 || slices.ContainsFunc(q.Targets, func(p Place) bool { return p.Path == "" }):
			return nil, fmt.Errorf(`line %d needs "targets", each with a "path"`, number)
		}
		for i := range q.Targets {
			q.Targets[i].Path = strings.TrimPrefix(strings.ReplaceAll(q.Targets[i].Path, `\`, "/"), "./")
		}
		all = append(all, q)
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("line %d: %w", number, err)
	}
	if len(all) == 0 {
		return nil, errors.New("it holds no queries")
	}
	return all, nil
}

// Missing returns the targets that are none of the paths.
func (q Query) Missing(paths []string) []Place {
	return slices.DeleteFunc(slices.Clone(q.Targets), func(target Place) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return Place{Path: path}.Is(target) })
	})
}

// Scores are those of some queries, added up or averaged.
type Scores struct {
	Queries int     `json:"queries"`
	NDCG    float64 `json:"ndcg@10"`
	Acc1    float64 `json:"acc@1"`
	Acc5    float64 `json:"acc@5"`
}

// Score asks search for ten chunks and for a hundred.
func (q Query) Score(search func(limit int) ([]Place, error)) (Scores, error) {
	ten, err := search(10)
	if err != nil {
		return Scores{}, err
	}
	hundred, err := search(100)
	return Scores{1, q.NDCG(ten), q.Accuracy(hundred, 1), q.Accuracy(hundred, 5)}, err
}

// NDCG scores the first ten hits. Each target gains at the first hit that meets it.
func (q Query) NDCG(hits []Place) float64 {
	var gains [10]float64
	var gain, ideal float64
	for i, target := range q.Targets {
		if at := slices.IndexFunc(hits, func(p Place) bool { return p.meets(target) }); at >= 0 && at < len(gains) {
			gains[at] = 1 / math.Log2(float64(at+2))
		}
		if i < len(gains) {
			ideal += 1 / math.Log2(float64(i+2))
		}
	}
	for _, g := range gains {
		gain += g
	}
	return gain / ideal
}

// Accuracy is 1 if a target is among the first k distinct files, and else 0.
func (q Query) Accuracy(hits []Place, k int) float64 {
	seen := map[string]bool{}
	for _, hit := range hits {
		if seen[hit.Path] = true; len(seen) > k {
			break
		}
		if slices.ContainsFunc(q.Targets, hit.Is) {
			return 1
		}
	}
	return 0
}

// Add adds other to s.
func (s *Scores) Add(other Scores) {
	*s = Scores{s.Queries + other.Queries, s.NDCG + other.NDCG, s.Acc1 + other.Acc1, s.Acc5 + other.Acc5}
}

// Mean returns the averages of a sum.
func (s Scores) Mean() Scores {
	n := float64(max(s.Queries, 1))
	return Scores{s.Queries, s.NDCG / n, s.Acc1 / n, s.Acc5 / n}
}

func (s Scores) String() string {
	return fmt.Sprintf("%d queries: NDCG@10 %.3f, Acc@1 %.3f, Acc@5 %.3f", s.Queries, s.NDCG, s.Acc1, s.Acc5)
}

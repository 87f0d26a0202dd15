package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/merkledex/merkledex/internal/quality"
	"github.com/merkledex/merkledex/internal/rank"
)

// maxScored bounds how many examples of one made kind are searched for.
const maxScored = 1500

// A validation scores each fold with weights that were trained on the others.
type validation struct {
	*corpus
	folds   int
	seed    uint64
	lexical bool
	// misses, if set, hears of each labelled query whose first hit is no target.
	misses io.Writer
}

// A tally sums up the examples of one set.
type tally struct {
	quality.Scores
	loss                       float64
	shortlisted, quiet, silent int // with a target among the candidates, at most three hits, none
}

// run searches with the trained weights, so its figures are those of the command.
// Features that drop accepts must be zero in the examples.
func (v validation) run(examples []*example, drop func(rank.Feature) bool) (map[string]*tally, error) {
	tallies, sizes := map[string]*tally{}, map[string]int{}
	for _, e := range examples {
		sizes[e.set]++
		tallies[e.set] = &tally{}
	}
	for fold := range v.folds {
		weights := train(slices.DeleteFunc(slices.Clone(examples), func(e *example) bool { return e.fold == fold }), v.seed)
		forget(weights, drop)
		for i, e := range examples {
			if e.fold != fold || !e.labelled() && i%(1+sizes[e.set]/maxScored) != 0 {
				continue
			}
			if err := v.score(e, weights, tallies[e.set]); err != nil {
				return nil, err
			}
		}
	}
	return tallies, nil
}

// forget clears what is left of the random start in the weights of dropped features.
func forget(w *rank.Weights, drop func(rank.Feature) bool) {
	for f := range rank.FeatureCount {
		if drop(f) {
			w.Question.Input[f], w.Report.Input[f] = rank.Units{}, rank.Units{}
		}
	}
}

func (v validation) score(e *example, weights *rank.Weights, t *tally) error {
	view, model, err := v.view(placeOf(e.Query))
	if err != nil {
		return err
	}
	r := rank.Request{Query: rank.Parse(e.Query.Query), Limit: 10, Model: model, Weights: weights}
	if v.lexical {
		r.Model = ""
	}
	if e.report && e.labelled() {
		r.Limit = 100 // as the accuracy of bug reports is measured
	}
	hits, err := rank.Search(view, r)
	places := make([]quality.Place, len(hits))
	for i, hit := range hits {
		at := view.Location(hit.File)
		places[i].Path = view.Path(hit.File)
		if slices.ContainsFunc(e.Targets, func(target quality.Place) bool { return target.StartLine > 0 }) {
			c := at.Segment.Structure(at.Entry).Chunks[hit.Chunk]
			places[i].StartLine, places[i].EndLine = c.StartLine, c.EndLine
		}
	}
	scores := quality.Scores{Queries: 1}
	if len(e.Targets) > 0 {
		scores = quality.Scores{Queries: 1, NDCG: e.NDCG(places), Acc1: e.Accuracy(places, 1), Acc5: e.Accuracy(places, 5)}
	}
	t.Add(scores)
	if e.found > 0 {
		var p, gradient parameters
		p.Model = *e.model(weights)
		t.loss += new(workspace).addGradient(&gradient, &p, e)
	}
	if t.shortlisted += min(e.found, 1); len(hits) <= 3 {
		t.quiet++
	}
	if len(hits) == 0 {
		t.silent++
	}
	if v.misses != nil && e.labelled() && scores.Acc1 == 0 {
		title, _, _ := strings.Cut(e.Query.Query, "\n")
		fmt.Fprintf(v.misses, "%s:%d %.2f %s %q\n\twant %v\n\tgot  %v\n", e.set, e.Line, scores.NDCG, e.Repo, title, e.Targets, places[:min(len(places), 4)])
	}
	return err
}

func printTallies(out io.Writer, title string, tallies map[string]*tally) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s\tqueries\tNDCG@10\tAcc@1\tAcc@5\tloss\tshortlisted\tat most 3 hits\tno hits\n", title)
	for _, set := range slices.Sorted(maps.Keys(tallies)) {
		t := tallies[set]
		mean, n := t.Mean(), float64(max(t.Queries, 1))
		fmt.Fprintf(w, "%s\t%d\t%.3f\t%.3f\t%.3f\t%.3f\t%.3f\t%.3f\t%.3f\n", set, t.Queries, mean.NDCG, mean.Acc1, mean.Acc5, t.loss/float64(max(t.shortlisted, 1)), float64(t.shortlisted)/n, float64(t.quiet)/n, float64(t.silent)/n)
	}
	return w.Flush()
}

package main

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/merkledex/merkledex/internal/quality"
	"github.com/merkledex/merkledex/internal/rank"
	"github.com/merkledex/merkledex/internal/words"
)

// More kinds of query that are made here, from labelled ones.
const (
	wholeKind  = "made-whole"  // asked of the whole repository, with its tests and documents
	absentKind = "made-absent" // asked of another repository
)

// An example is a query with the features of its candidates.
type example struct {
	quality.Query
	set    string // the labelled file that it comes from, or else its kind
	fold   int
	report bool
	// features has the candidates that are targets first.
	features []rank.Features
	found    int
}

func (e *example) labelled() bool { return e.set != e.Kind }

// isAsked reports whether an example is of those that the gate is trained on: all
// labelled queries, and about as many of the others, which are less well put.
func (e *example) isAsked() bool {
	return e.labelled() || e.Kind == wholeKind || e.Kind != absentKind && words.Hash(e.Query.Query)%16 == 0
}

func madeExample(q quality.Query) *example { return &example{Query: q, set: q.Kind} }

// assignFolds deals the repositories out to folds, so that nothing of a repository
// is trained on when it is scored.
func assignFolds(examples []*example, folds int) {
	foldOf := map[string]int{}
	for _, e := range examples {
		if _, ok := foldOf[e.Repo]; !ok {
			foldOf[e.Repo] = len(foldOf) % folds
		}
		e.fold = foldOf[e.Repo]
	}
}

// wholes asks labelled queries again, of the whole repository, where only a folder was labelled.
func (c *corpus) wholes(labelled []*example) ([]*example, error) {
	var made []*example
	sizes := map[place]int{}
	for _, e := range labelled {
		whole := place{repo: e.Repo, commit: e.Commit}
		if _, ok := sizes[whole]; !ok && e.Root != "" {
			paths, _, err := c.list(whole)
			if err != nil {
				return nil, err
			}
			sizes[whole] = len(paths)
		}
		if e.Root != "" && sizes[whole] <= maxFiles {
			q := e.Query
			q.Kind, q.Root, q.Targets = wholeKind, "", slices.Clone(q.Targets)
			for i, target := range q.Targets {
				if !strings.HasPrefix(target.Path, e.Root+"/") {
					q.Targets[i].Path = e.Root + "/" + target.Path
				}
			}
			made = append(made, madeExample(q))
			made[len(made)-1].fold = e.fold
		}
	}
	return made, nil
}

// absent asks queries of other repositories than their own. A few of those have
// an answer by chance.
func absent(examples []*example, random *rand.Rand) (made []*example) {
	asked := slices.DeleteFunc(slices.Clone(examples), func(e *example) bool { return !e.isAsked() })
	for _, e := range asked {
		if host := asked[random.IntN(len(asked))]; host.Repo != e.Repo {
			q := quality.Query{Query: e.Query.Query, Repo: host.Repo, Commit: host.Commit, Root: host.Root, Kind: absentKind}
			made = append(made, &example{Query: q, set: absentKind, fold: host.fold})
		}
	}
	return made
}

// describe works out the features of an example's candidates.
func (c *corpus) describe(e *example) error {
	v, model, err := c.view(placeOf(e.Query))
	if err != nil {
		return err
	}
	query := rank.Parse(e.Query.Query)
	candidates, err := rank.Candidates(v, rank.Request{Query: query, Limit: 10, Model: model})
	e.report, e.features = query.IsReport(), make([]rank.Features, len(candidates))
	for i, candidate := range candidates {
		e.features[i] = candidate.Features
		if slices.ContainsFunc(e.Targets, func(target quality.Place) bool { return e.names(target, v.Path(candidate.File)) }) {
			e.features[i], e.features[e.found] = e.features[e.found], e.features[i]
			e.found++
		}
	}
	return err
}

// names reports whether a target is the file at path.
func (e *example) names(target quality.Place, path string) bool {
	if e.Root == "" {
		return target.Path == path
	}
	return target.Path == path || target.Path == e.Root+"/"+path
}

// without returns copies of the examples that have some features at zero.
func without(examples []*example, drop func(rank.Feature) bool) []*example {
	copies := make([]*example, len(examples))
	for i, e := range examples {
		copied := *e
		copied.features = slices.Clone(e.features)
		for f := range rank.FeatureCount {
			if drop(f) {
				for j := range copied.features {
					copied.features[j][f] = 0
				}
			}
		}
		copies[i] = &copied
	}
	return copies
}

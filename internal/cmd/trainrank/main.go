// Command trainrank trains and validates the weights of package rank.
// docs/ranking.md describes the method.
//
//	go run ./internal/cmd/trainrank -repos DIR -cache DIR -list FILE -out internal/rank/weights.go LABELS.jsonl...
//
// The first folder holds a clone of each repository, bare or not, at OWNER+NAME/repo.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/merkledex/merkledex/internal/indexer"
	"github.com/merkledex/merkledex/internal/quality"
	"github.com/merkledex/merkledex/internal/rank"
)

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "trainrank:", err)
		os.Exit(2)
	}
}

func run(args []string, out io.Writer) (err error) {
	c := &corpus{indexes: map[place]*indexer.Indexer{}}
	v := validation{corpus: c}
	flags := flag.NewFlagSet("trainrank", flag.ExitOnError)
	flags.StringVar(&c.clones, "repos", "", "`folder` with a clone of each repository at OWNER+NAME/repo")
	flags.StringVar(&c.cache, "cache", "", "`folder` that keeps indexes and made queries between runs")
	list := flags.String("list", "", "`file` of repositories to make queries from, each line like OWNER/NAME COMMIT")
	weightsFile := flags.String("out", "", "Go `file` to write the weights to")
	flags.Uint64Var(&v.seed, "seed", 1, "seed of all random choices")
	flags.IntVar(&v.folds, "folds", 0, "cross-validate by repository, with this many folds")
	flags.BoolVar(&v.lexical, "lexical", false, "cross-validate the lexical mode")
	misses := flags.Bool("misses", false, "print the labelled queries whose first hit is wrong")
	var ablations []string
	flags.Func("without", "cross-validate again without these `features`, such as 'name-*,depth'; may be repeated", func(s string) error {
		ablations = append(ablations, s)
		return checkPatterns(s)
	})
	if err := flags.Parse(args); err != nil {
		return err
	}
	if c.clones == "" || c.cache == "" || flags.NArg() == 0 || *weightsFile == "" && v.folds < 2 {
		return errors.New("it needs -repos, -cache, a file of labelled queries, and -out or at least 2 -folds")
	}
	if *misses {
		v.misses = out
	}
	defer func() { err = errors.Join(err, c.close()) }()
	examples, err := c.gather(flags.Args(), *list, max(v.folds, 1), v.seed)
	if err != nil {
		return err
	}
	for i := 0; v.folds >= 2 && i <= len(ablations); i++ {
		title, patterns := "all features", ""
		if i > 0 {
			title, patterns = "without "+ablations[i-1], ablations[i-1]
		}
		drop := func(f rank.Feature) bool { return v.lexical && f.NeedsVectors() || matches(patterns, f) }
		tallies, err := v.run(without(examples, drop), drop)
		if err != nil {
			return err
		}
		if err := printTallies(out, title, tallies); err != nil {
			return err
		}
	}
	if *weightsFile == "" {
		return nil
	}
	lexical := train(without(examples, rank.Feature.NeedsVectors), v.seed)
	forget(lexical, rank.Feature.NeedsVectors)
	source, err := emit(train(examples, v.seed), lexical)
	if err != nil {
		return err
	}
	return os.WriteFile(*weightsFile, source, 0o644)
}

func matches(patterns string, f rank.Feature) bool {
	return slices.ContainsFunc(strings.Split(patterns, ","), func(pattern string) bool {
		matched, _ := path.Match(pattern, f.String()) // checkPatterns refuses a malformed one
		return matched
	})
}

func checkPatterns(patterns string) error {
	for pattern := range strings.SplitSeq(patterns, ",") {
		found := false
		for f := range rank.FeatureCount {
			found = found || matches(pattern, f)
		}
		if !found {
			return fmt.Errorf("no feature is named %q", pattern)
		}
	}
	return nil
}

// gather reads the labelled queries, makes more, and describes them all.
func (c *corpus) gather(labelFiles []string, listFile string, folds int, seed uint64) ([]*example, error) {
	var examples []*example
	for _, name := range labelFiles {
		queries, err := readLabels(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for _, q := range queries {
			examples = append(examples, &example{Query: q, set: filepath.Base(name)})
		}
	}
	labelled := len(examples)
	places, err := readList(listFile)
	if err != nil {
		return nil, err
	}
	// The built-in model has seen the commits of listed repositories, but not of these.
	for _, e := range examples {
		if !slices.ContainsFunc(places, func(p place) bool { return p.repo == e.Repo }) {
			places = append(places, place{repo: e.Repo, commit: e.Commit})
		}
	}
	for _, p := range places {
		queries, err := c.mined(p.repo, p.commit)
		if err != nil {
			return nil, err
		}
		for _, q := range queries {
			examples = append(examples, madeExample(q))
		}
	}
	assignFolds(examples, folds)
	wholes, err := c.wholes(examples[:labelled])
	if err != nil {
		return nil, err
	}
	examples = append(examples, wholes...)
	examples = append(examples, absent(examples, rand.New(rand.NewPCG(seed, 1)))...)
	for _, e := range examples {
		if err := c.describe(e); err != nil {
			return nil, err
		}
	}
	return examples, nil
}

func readList(name string) (places []place, err error) {
	if name == "" {
		return nil, nil
	}
	list, err := os.ReadFile(name)
	for line := range strings.Lines(string(list)) {
		if fields := strings.Fields(line); len(fields) >= 2 && !strings.HasPrefix(line, "#") {
			places = append(places, place{repo: fields[0], commit: fields[1]})
		}
	}
	return places, err
}

func readLabels(name string) ([]quality.Query, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	queries, err := quality.ReadQueries(file)
	if i := slices.IndexFunc(queries, func(q quality.Query) bool { return q.Repo == "" || q.Commit == "" }); i >= 0 {
		return nil, fmt.Errorf(`line %d needs a "repo" and a "commit"`, queries[i].Line)
	}
	return queries, err
}

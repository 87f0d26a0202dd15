package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/internal/quality"
	"github.com/merkledex/merkledex/internal/term"
)

func (a *app) evalCommand() *cobra.Command {
	var o merkledex.SearchOptions
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "eval FILE",
		Short: "Score the search on your own labelled queries",
		Long: "Score the search on labelled queries. Each line of FILE is like\n\n" +
			`  {"query": "retry with backoff", "targets": [{"path": "net/retry.go", "start_line": 10, "end_line": 40}]}` +
			"\n\nwhere the lines may be left out.",
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			queries, err := quality.ReadQueries(file)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			if err := o.Validate(); err != nil {
				return err
			}
			a.models.need = modelAlways
			return a.withIndex(func(ix *merkledex.Index) error {
				if _, err := a.withProgress(cmd.Context(), ix, ix.Update); err != nil {
					return err
				}
				return a.evaluate(cmd, ix, queries, o, asJSON)
			})
		},
	}
	addModeFlag(cmd, &o.Mode)
	addJSONFlag(cmd, &asJSON)
	a.addDirFlag(cmd)
	return cmd
}

func (a *app) evaluate(cmd *cobra.Command, ix *merkledex.Index, queries []quality.Query, o merkledex.SearchOptions, asJSON bool) error {
	paths, _, err := ix.Files(cmd.Context(), merkledex.Filter{})
	if err != nil {
		return err
	}
	var sum quality.Scores
	for _, q := range queries {
		for _, target := range q.Missing(paths) {
			a.note("line %d: the target %s is not indexed", q.Line, target.Path)
		}
		scores, err := q.Score(func(limit int) ([]quality.Place, error) {
			o.Limit = limit
			results, err := ix.Search(cmd.Context(), q.Query, o)
			places := make([]quality.Place, len(results.Hits))
			for i, hit := range results.Hits {
				places[i] = quality.Place{Path: hit.Path, StartLine: hit.StartLine, EndLine: hit.EndLine}
			}
			return places, err
		})
		if err != nil {
			return fmt.Errorf("line %d: %w", q.Line, err)
		}
		if sum.Add(scores); !asJSON {
			fmt.Fprintf(a.stdout, "%.3f  %.70s\n", scores.NDCG, term.Line(q.Query))
		}
	}
	if asJSON {
		return a.printJSON(sum.Mean())
	}
	fmt.Fprintln(a.stdout, sum.Mean())
	return nil
}

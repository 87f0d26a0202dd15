package main

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/internal/snippet"
	"github.com/merkledex/merkledex/internal/term"
)

func (a *app) historyCommand() *cobra.Command {
	var o merkledex.HistoryOptions
	var asJSON, full bool
	cmd := &cobra.Command{
		Use:   "history QUERY",
		Short: "Find commits by their messages, paths and diffs",
		Long: "Find the commits whose messages, authors, paths or changed lines a query is about. The first use reads every\n" +
			"commit that HEAD reaches, and later ones only those that are new. A QUERY of - is read from standard input.",
		Args:              arguments(1, math.MaxInt),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(checkLimit(o.Limit), o.Validate()); err != nil {
				return err
			}
			query, err := a.readQuery(cmd.Context(), args)
			if err != nil {
				return err
			}
			o.Progress = func(done, total int) {
				if done%200 == 0 {
					a.stderr.Status(fmt.Sprintf("Reading history: %s of %s", number(done), count(total, "commit")))
				}
			}
			return a.withIndex(func(ix *merkledex.Index) error {
				found, err := ix.History(cmd.Context(), query, o)
				if a.stderr.Status(""); err != nil {
					return err
				}
				if detail := found.Coverage.Detail; detail != "diffs" {
					a.note("this is a partial clone, so nothing more than %s was searched", detail)
				}
				matcher := snippet.NewMatcher(query)
				return printEach(a, found.Commits, asJSON, func(i int, c merkledex.Commit) {
					if i > 0 {
						fmt.Fprintln(a.stdout)
					}
					a.printCommit(c, matcher, full)
				})
			})
		},
	}
	cmd.Flags().IntVarP(&o.Limit, "limit", "k", merkledex.DefaultLimit, "print at most `N` commits")
	cmd.Flags().BoolVar(&full, "full", false, "print whole messages and every path")
	addJSONFlag(cmd, &asJSON)
	addFilterFlags(cmd, &o.Filter)
	addModeFlag(cmd, &o.Mode)
	a.addDirFlag(cmd)
	a.addWorkersFlag(cmd)
	return cmd
}

func (a *app) printCommit(c merkledex.Commit, matcher *snippet.Matcher, full bool) {
	const idDigits, bodyLines, pathsShown = 12, 3, 5
	out := a.stdout
	fmt.Fprintf(out, "%s  %s%s\n", out.Paint(term.Magenta, c.ID[:idDigits]), out.Paint(term.Bold, term.Line(c.Subject)),
		out.Paint(term.Faint, fmt.Sprintf("  %s, %s", c.Time.Local().Format(time.DateOnly), term.Line(c.Author))))
	show := func(indent, text string) {
		for line := range strings.Lines(text) {
			fmt.Fprintln(out, indent+a.highlighted(strings.TrimRight(line, "\r\n"), matcher, full))
		}
	}
	paths := c.Paths
	if !full {
		lines, _ := matcher.Best(c.Body, "", bodyLines)
		if c.Body = strings.Join(lines, "\n"); len(paths) > pathsShown {
			paths = append(paths[:pathsShown:pathsShown], "and "+number(len(paths)-pathsShown)+" more")
		}
	}
	if show("  ", c.Body); len(paths) > 0 {
		fmt.Fprintln(out, out.Paint(term.Faint, "  changed: "+term.Line(strings.Join(paths, ", "))))
	}
	for _, change := range c.Changes {
		fmt.Fprintln(out, "  "+out.Paint(term.Green, term.Line(change.Path)))
		show("    ", change.Text)
	}
}

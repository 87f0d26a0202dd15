package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/internal/term"
)

func (a *app) contextCommand() *cobra.Command {
	var o merkledex.ContextOptions
	var folders folderFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "context QUESTION",
		Short: "Gather the best evidence for a question, within a budget of tokens",
		Long: "Print the code that best answers a question as Markdown, ready for a prompt: each piece with its path and\n" +
			"lines, neighbours joined and nothing repeated. A QUESTION of - is read from standard input.",
		Args:              arguments(1, math.MaxInt),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.Budget == 0 {
				return fmt.Errorf("the budget must be from 1 to %d tokens, but is 0", merkledex.MaxBudget)
			}
			if err := o.Validate(); err != nil {
				return err
			}
			question, err := a.readQuery(cmd.Context(), args)
			if err != nil {
				return err
			}
			return a.withTarget(cmd.Context(), folders, func(t target) error {
				evidence, err := t.Context(cmd.Context(), question, o)
				if err != nil {
					return err
				}
				a.noteCoverage(evidence.Coverage)
				return printEach(a, evidence.Pieces, asJSON, func(_ int, p merkledex.Piece) {
					for line := range strings.Lines(p.String()) {
						fmt.Fprintln(a.stdout, term.Line(strings.TrimSuffix(line, "\n")))
					}
				})
			})
		},
	}
	cmd.Flags().IntVarP(&o.Budget, "budget", "b", merkledex.DefaultBudget, "print at most `N` tokens")
	addJSONFlag(cmd, &asJSON)
	addFilterFlags(cmd, &o.Filter)
	addModeFlag(cmd, &o.Mode)
	folders.add(cmd)
	return cmd
}

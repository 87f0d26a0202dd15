package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/chunk"
)

func (a *app) queryCommands() []*cobra.Command {
	return []*cobra.Command{
		a.searchCommand(), a.similarCommand(), a.contextCommand(), a.historyCommand(),
		a.outlineCommand(), a.defCommand(), a.refsCommand(), a.mcpCommand(),
	}
}

// searchFlags are those of the commands that print hits.
type searchFlags struct {
	merkledex.SearchOptions
	asJSON, full bool
}

func addSearchFlags(cmd *cobra.Command, f *searchFlags) {
	cmd.Flags().IntVarP(&f.Limit, "limit", "k", merkledex.DefaultLimit, "print at most `N` results")
	cmd.Flags().BoolVar(&f.full, "full", false, "print whole chunks, not just their best lines")
	addJSONFlag(cmd, &f.asJSON)
	addFilterFlags(cmd, &f.Filter)
	cmd.PreRunE = func(*cobra.Command, []string) error { return cmp.Or(checkLimit(f.Limit), f.Validate()) }
}

// checkLimit refuses the limit that the library would take for its default.
func checkLimit(limit int) error {
	if limit == 0 {
		return fmt.Errorf("the limit must be from 1 to %d, but is 0", merkledex.MaxLimit)
	}
	return nil
}

func addFilterFlags(cmd *cobra.Command, f *merkledex.Filter) {
	cmd.Flags().StringArrayVarP(&f.Paths, "path", "p", nil, "only files in this folder or matching this `PATTERN`; a leading ! excludes")
	cmd.Flags().StringSliceVarP(&f.Languages, "lang", "l", nil, "only files in this `LANGUAGE`")
	_ = cmd.RegisterFlagCompletionFunc("lang", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return chunk.Languages(), cobra.ShellCompDirectiveNoFileComp
	})
}

func addModeFlag(cmd *cobra.Command, mode *merkledex.Mode) {
	modes := []string{string(merkledex.Hybrid), string(merkledex.Lexical), string(merkledex.Semantic)}
	cmd.Flags().StringVar((*string)(mode), "mode", modes[0], "rank by `MODE`: "+strings.Join(modes, ", "))
	_ = cmd.RegisterFlagCompletionFunc("mode", cobra.FixedCompletions(modes, cobra.ShellCompDirectiveNoFileComp))
}

func (a *app) searchCommand() *cobra.Command {
	var f searchFlags
	var folders folderFlags
	cmd := &cobra.Command{
		Use:   "search QUERY",
		Short: "Find the code that a question, name or bug report is about",
		Long: "Update the index if needed, and find the code that a question, name, error message, stack trace or bug\n" +
			"report is about. A QUERY of - is read from standard input.",
		Args:              arguments(1, math.MaxInt),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			query, err := a.readQuery(cmd.Context(), args)
			if err != nil {
				return err
			}
			return a.withTarget(cmd.Context(), folders, func(t target) error {
				results, err := t.Search(cmd.Context(), query, f.SearchOptions)
				if err != nil {
					return err
				}
				return a.printResults(t, query, results, f)
			})
		},
	}
	addSearchFlags(cmd, &f)
	folders.add(cmd)
	addModeFlag(cmd, &f.Mode)
	cmd.Flags().BoolVar(&f.Explain, "explain", false, "show why each result ranks where it does")
	return cmd
}

// readQuery refuses a bad query before any indexing starts.
func (a *app) readQuery(ctx context.Context, args []string) (string, error) {
	query := strings.Join(args, " ")
	if query == "-" {
		text, err := a.readInput(ctx, merkledex.MaxQueryBytes)
		if err != nil {
			return "", fmt.Errorf("read the query: %w", err)
		}
		query = string(text)
	}
	if strings.TrimSpace(query) == "" {
		return "", merkledex.ErrEmptyQuery
	}
	return query, nil
}

// readInput returns the decoded text of standard input. Ctrl-C ends the wait.
func (a *app) readInput(ctx context.Context, limit int) ([]byte, error) {
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		if text, err = io.ReadAll(io.LimitReader(a.stdin, int64(limit)+1)); err == nil && len(text) > limit {
			err = fmt.Errorf("it is longer than %d bytes", limit)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return chunk.Decode(text), err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (a *app) similarCommand() *cobra.Command {
	var f searchFlags
	cmd := &cobra.Command{
		Use:   "similar PATH:LINE",
		Short: "Find code like that at a line",
		Args:  arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			colon := strings.LastIndexByte(args[0], ':')
			line, err := strconv.Atoi(args[0][colon+1:])
			if colon < 1 || err != nil {
				return fmt.Errorf("%q is not of the form PATH:LINE", args[0])
			}
			return a.withFreshIndex(cmd.Context(), func(ix *merkledex.Index) error {
				path, err := a.locate(ix, args[0][:colon])
				if err != nil {
					return err
				}
				results, err := ix.Similar(cmd.Context(), path, line, f.SearchOptions)
				if err != nil {
					return err
				}
				return a.printResults(targetOf(ix), "", results, f)
			})
		},
	}
	addSearchFlags(cmd, &f)
	a.addDirFlag(cmd)
	return cmd
}

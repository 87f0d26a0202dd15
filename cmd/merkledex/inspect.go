package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/internal/term"
)

func (a *app) filesCommand() *cobra.Command {
	var filter merkledex.Filter
	var null bool
	cmd := &cobra.Command{
		Use:   "files",
		Short: "List the indexed paths",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := filter.Validate(); err != nil {
				return err
			}
			return a.withFreshIndex(cmd.Context(), func(ix *merkledex.Index) error {
				paths, coverage, err := ix.Files(cmd.Context(), filter)
				a.noteCoverage(coverage)
				for _, path := range paths {
					if null && !a.stdout.IsTerminal() {
						fmt.Fprint(a.stdout, path, "\x00")
					} else {
						fmt.Fprintln(a.stdout, term.Line(path))
					}
				}
				if err == nil && len(paths) == 0 && len(filter.Paths)+len(filter.Languages) > 0 {
					return errNothingFound
				}
				return err
			})
		},
	}
	cmd.Flags().BoolVarP(&null, "null", "0", false, "end each path with a NUL byte, and escape nothing")
	addFilterFlags(cmd, &filter)
	a.addDirFlag(cmd)
	return cmd
}

func (a *app) whyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why PATH",
		Short: "Say why a path is indexed or left out",
		Args:  arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.withStoredIndex(func(ix *merkledex.Index) error {
				path, err := a.locate(ix, args[0])
				if err != nil {
					return err
				}
				verdict, err := ix.Why(path)
				if err != nil {
					return err
				}
				state := "ignored"
				if verdict.Included {
					state = "indexed"
				} else if verdict.Skip != 0 {
					state = fmt.Sprintf("skipped (%s)", verdict.Skip)
				}
				fmt.Fprintln(a.stdout, term.Line(fmt.Sprintf("%s: %s: %s", args[0], state, verdict.Reason)))
				return nil
			})
		},
	}
	a.addDirFlag(cmd)
	return cmd
}

// withStoredIndex is withIndex for a command that indexes nothing, and so may run anywhere.
func (a *app) withStoredIndex(use func(*merkledex.Index) error) error {
	root, _, err := merkledex.Home("").Find(a.flags.dir)
	if err != nil {
		return err
	}
	return a.withIndexOf(root, use)
}

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Describe the index, without updating it",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withStoredIndex(func(ix *merkledex.Index) error {
				status, err := ix.Status(cmd.Context())
				if err != nil {
					return err
				}
				if asJSON {
					return a.printJSON(status)
				}
				a.printStatus(status)
				return nil
			})
		},
	}
	addJSONFlag(cmd, &asJSON)
	a.addDirFlag(cmd)
	return cmd
}

func (a *app) printStatus(s merkledex.Status) {
	row := func(name, format string, args ...any) {
		fmt.Fprintf(a.stdout, "%-10s %s\n", name, term.Line(fmt.Sprintf(format, args...)))
	}
	row("Root", "%s", s.Root)
	row("State", "%s", stateOf(s))
	if s.Updated.IsZero() {
		return
	}
	row("Indexed", "%s, %s", count(s.Files, "file"), count(s.Chunks, "chunk"))
	row("Languages", "%s", tally(s.Languages))
	row("Skipped", "%s", tally(s.Skipped))
	row("Size", "%s, in %s", size(s.Bytes), s.Home)
	if s.Server != "" {
		row("Server", "%s", s.Server)
	}
	row("Model", "%s (%s)", s.Model, s.SIMD)
	row("Cache", "%.0f%% hits: %s reused, %s embedded", 100*s.CacheHitRate, count(s.Reused, "chunk"), number(s.Embedded))
}

func stateOf(s merkledex.Status) string {
	parts := []string{"updated " + s.Updated.Local().Format(time.DateTime)}
	if s.Updated.IsZero() {
		parts[0] = "not indexed"
	}
	if s.Drafted > 0 {
		parts = append(parts, count(s.Drafted, "file")+" drafted")
	}
	if s.Building {
		parts = append(parts, "being built")
	}
	if s.Polling {
		parts = append(parts, "watched by polling")
	} else if s.Watching {
		parts = append(parts, "watched")
	}
	return strings.Join(parts, ", ")
}

// tally lists counts, the greatest first.
func tally(counts map[string]int) string {
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	for i, name := range names {
		names[i] = name + " " + number(counts[name])
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

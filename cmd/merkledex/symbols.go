package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/internal/term"
)

const syntacticNote = "Symbols are syntactic: no import is followed, no macro expanded and no type inferred."

func (a *app) outlineCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "outline PATH",
		Short: "List the declarations of a file",
		Long:  "List the declarations and headings of a file, with their lines.\n" + syntacticNote,
		Args:  arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withFreshIndex(cmd.Context(), func(ix *merkledex.Index) error {
				path, err := a.locate(ix, args[0])
				if err != nil {
					return err
				}
				symbols, err := ix.Outline(cmd.Context(), path)
				if err != nil {
					return err
				}
				return printEach(a, symbols, asJSON, func(_ int, s merkledex.Symbol) {
					lines := a.stdout.Paint(term.Green, fmt.Sprintf("%11s", fmt.Sprintf("%d-%d", s.Line, s.EndLine)))
					fmt.Fprintf(a.stdout, "%s  %-8s  %s%s\n", lines, s.Kind, strings.Repeat("  ", s.Depth), term.Line(s.Signature))
				})
			})
		},
	}
	addJSONFlag(cmd, &asJSON)
	a.addDirFlag(cmd)
	return cmd
}

// nameFlags are those of the commands that look for a name.
type nameFlags struct {
	folderFlags
	asJSON bool
}

func (f *nameFlags) add(cmd *cobra.Command, filter *merkledex.Filter, page *merkledex.Page, limit int) {
	cmd.Flags().IntVarP(&page.Limit, "limit", "k", limit, "print at most `N` results")
	cmd.Flags().IntVar(&page.Offset, "offset", 0, "pass over the first `N` results")
	addJSONFlag(cmd, &f.asJSON)
	addFilterFlags(cmd, filter)
	f.folderFlags.add(cmd)
	cmd.Args, cmd.ValidArgsFunction = arguments(1, 1), cobra.NoFileCompletions
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if strings.TrimSpace(args[0]) == "" {
			return errors.New("the name is empty")
		}
		return checkLimit(page.Limit)
	}
}

func (a *app) noteMore(more bool, page merkledex.Page) {
	if more {
		_ = a.stdout.Flush() // run reports a failure
		a.note("there are more; see them with --offset %d", page.Offset+page.Limit)
	}
}

func (a *app) defCommand() *cobra.Command {
	var f nameFlags
	var o merkledex.DefinitionOptions
	var exact, fuzzy bool
	cmd := &cobra.Command{
		Use:   "def NAME",
		Short: "Find where a name is declared",
		Long: "Find the declarations of a name, such as Close, Server.Close or io::Error, or else of names like it.\n" +
			syntacticNote,
		RunE: func(cmd *cobra.Command, args []string) error {
			if exact {
				o.Match = merkledex.Exact
			} else if fuzzy {
				o.Match = merkledex.Fuzzy
			}
			if err := o.Validate(); err != nil {
				return err
			}
			return a.withTarget(cmd.Context(), f.folderFlags, func(t target) error {
				found, err := t.Definitions(cmd.Context(), args[0], o)
				if err != nil {
					return err
				}
				a.noteCoverage(found.Coverage)
				if found.Fuzzy && !fuzzy && len(found.Symbols) > 0 {
					a.note("nothing is named exactly %s; these are the nearest", args[0])
				}
				defer a.noteMore(found.More, o.Page)
				return printEach(a, found.Symbols, f.asJSON, func(i int, s merkledex.Symbol) { a.printDefinition(t, i, s) })
			})
		},
	}
	f.add(cmd, &o.Filter, &o.Page, merkledex.DefaultSymbolLimit)
	cmd.Flags().BoolVar(&exact, "exact", false, "never fall back on names that are only alike")
	cmd.Flags().BoolVar(&fuzzy, "fuzzy", false, "also find names that are alike: in another style, longer, or misspelt")
	cmd.MarkFlagsMutuallyExclusive("exact", "fuzzy")
	cmd.Flags().StringSliceVar(&o.Kinds, "kind", nil, "only this `KIND`: function, method, type, module, constant, variable or macro")
	cmd.Flags().BoolVar(&o.Text, "full", false, "print whole declarations")
	return cmd
}

func (a *app) printDefinition(t target, i int, s merkledex.Symbol) {
	out := a.stdout
	if s.Text != "" && i > 0 {
		fmt.Fprintln(out)
	}
	fmt.Fprint(out, a.place(t, s.Repo, s.Path, s.Line), "  ", s.Kind, " ", out.Paint(term.Bold, term.Line(qualified(s.Scope, s.Name))))
	if s.Text == "" {
		fmt.Fprintln(out, "  "+term.Line(s.Signature))
		return
	}
	fmt.Fprintln(out)
	for n, line := range strings.Split(s.Text, "\n") {
		fmt.Fprintln(out, a.lineNumber(s.StartLine+n)+term.Line(line))
	}
}

func (a *app) refsCommand() *cobra.Command {
	const limit = 1000
	var f nameFlags
	var o merkledex.ReferenceOptions
	cmd := &cobra.Command{
		Use:   "refs NAME",
		Short: "Find where a name is used, and in which declarations",
		Long: "Find the lines that hold a name as a whole identifier, each with the declaration around it. This goes by\n" +
			"spelling, so other things of the same name are found too.\n" + syntacticNote,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.Validate(); err != nil {
				return err
			}
			return a.withTarget(cmd.Context(), f.folderFlags, func(t target) error {
				found, err := t.References(cmd.Context(), args[0], o)
				if err != nil {
					return err
				}
				a.noteCoverage(found.Coverage)
				defer a.noteMore(found.More, o.Page)
				return printEach(a, found.Lines, f.asJSON, func(_ int, r merkledex.Reference) { a.printReference(t, r) })
			})
		},
	}
	f.add(cmd, &o.Filter, &o.Page, limit)
	cmd.Flags().BoolVar(&o.Comments, "comments", false, "also look in comments and documents")
	return cmd
}

func (a *app) printReference(t target, r merkledex.Reference) {
	fmt.Fprint(a.stdout, a.place(t, r.Repo, r.Path, r.Line), "  ")
	if r.Symbol != "" {
		relation := "in "
		if r.Definition {
			relation = "declares "
		}
		fmt.Fprint(a.stdout, relation, a.stdout.Paint(term.Bold, term.Line(qualified(r.Scope, r.Symbol))), "  ")
	}
	fmt.Fprintln(a.stdout, term.Line(r.Text))
}

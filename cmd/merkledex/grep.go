package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/merkledex/merkledex"
)

// grepFlags are ripgrep's.
type grepFlags struct {
	merkledex.GrepOptions
	patterns []string
	scope    grepScope
	context  int

	lineNumbers, column, withNames, heading, null bool
	list, count, countMatches, only, quiet, json  bool
	vimgrep                                       bool
	colour, order                                 string
}

// An override is a flag that sets something which another flag may set again.
type override func(on bool)

func (override) String() string { return "false" }
func (override) Type() string   { return "bool" }

func (set override) Set(text string) error {
	on, err := strconv.ParseBool(text)
	set(on)
	return err
}

func (f *grepFlags) declare(flags *pflag.FlagSet) {
	either := func(name, short, usage string, set override) {
		flags.VarPF(set, name, short, usage).NoOptDefVal = "true"
	}
	pair := func(value *bool, name, short, usage, opposite, oppositeShort string) {
		either(name, short, usage, func(on bool) { *value = on })
		either(opposite, oppositeShort, "the opposite of --"+name, func(on bool) { *value = !on })
	}
	flags.StringArrayVarP(&f.patterns, "regexp", "e", nil, "search for `PATTERN`, which may be given several times")
	flags.BoolVarP(&f.Fixed, "fixed-strings", "F", false, "take patterns for plain strings")
	either("ignore-case", "i", "ignore case", func(on bool) { f.IgnoreCase, f.SmartCase = on, false })
	either("smart-case", "S", "ignore case unless a pattern has a capital", func(on bool) { f.IgnoreCase, f.SmartCase = false, on })
	either("case-sensitive", "s", "match case (the default)", func(on bool) { f.IgnoreCase, f.SmartCase = !on, false })
	flags.BoolVarP(&f.Word, "word-regexp", "w", false, "match whole words")
	flags.BoolVarP(&f.Line, "line-regexp", "x", false, "match whole lines")
	flags.BoolVarP(&f.Invert, "invert-match", "v", false, "select the lines that do not match")
	flags.IntVarP(&f.MaxCount, "max-count", "m", 0, "select at most `N` lines of each file")
	flags.IntVarP(&f.After, "after-context", "A", 0, "print `N` lines after each match")
	flags.IntVarP(&f.Before, "before-context", "B", 0, "print `N` lines before each match")
	flags.IntVarP(&f.context, "context", "C", 0, "print `N` lines around each match")

	flags.StringArrayVarP(&f.scope.globs, "glob", "g", nil, "only files that match `GLOB`; a leading ! excludes")
	flags.StringArrayVarP(&f.scope.types, "type", "t", nil, "only files of this `TYPE`, such as go or py")
	flags.StringArrayVarP(&f.scope.notTypes, "type-not", "T", nil, "no files of this `TYPE`")
	pair(&f.scope.noHidden, "no-hidden", "", "leave out names that start with a dot", "hidden", "")

	pair(&f.lineNumbers, "line-number", "n", "print line numbers (the default on a terminal)", "no-line-number", "N")
	pair(&f.withNames, "with-filename", "H", "print paths (the default unless one file is named)", "no-filename", "I")
	pair(&f.heading, "heading", "", "print each path above its lines (the default on a terminal)", "no-heading", "")
	flags.BoolVar(&f.column, "column", false, "print the byte column of the first match")
	flags.BoolVarP(&f.null, "null", "0", false, "end each path with a NUL byte")
	flags.BoolVarP(&f.list, "files-with-matches", "l", false, "print only paths")
	flags.BoolVarP(&f.count, "count", "c", false, "print how many lines of each file are selected")
	flags.BoolVar(&f.countMatches, "count-matches", false, "print how many matches each file has")
	flags.BoolVarP(&f.only, "only-matching", "o", false, "print only the matches, one a line")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "print nothing, and stop at the first match")
	flags.BoolVar(&f.json, "json", false, "print ripgrep's JSON messages")
	flags.BoolVar(&f.vimgrep, "vimgrep", false, "print a line for each match, with its path, line and column")
	flags.StringVar(&f.order, "sort", "path", "the `ORDER` of files, which is always path")
	flags.StringVar(&f.colour, "color", "auto", "use colour: `WHEN` is auto, always or never")
}

func (a *app) grepCommand() *cobra.Command {
	var f grepFlags
	cmd := &cobra.Command{
		Use:   "grep PATTERN [PATH...]",
		Short: "Find the lines that match a regular expression, as ripgrep does",
		Args: func(cmd *cobra.Command, args []string) error {
			return arguments(1-min(len(f.patterns), 1), math.MaxInt)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(f.patterns) == 0 {
				f.patterns, args = args[:1], args[1:]
			}
			if err := a.settleGrepFlags(&f, cmd.Flags(), args); err != nil {
				return err
			}
			if f.MaxCount == 0 && cmd.Flags().Changed("max-count") {
				return errNothingFound
			}
			return a.withFreshIndex(cmd.Context(), func(ix *merkledex.Index) error { return a.grep(cmd, ix, &f) })
		},
	}
	f.declare(cmd.Flags())
	cmd.Flags().SortFlags = false
	cmd.Flags().IntVarP(&a.flags.workers, "threads", "j", 0, "use at most `N` cores (default all)")
	cmd.Flags().StringVar(&a.flags.dir, "dir", ".", "search as if in the folder `DIR`")
	return cmd
}

// settleGrepFlags fills in the defaults that depend on other flags, and checks them all.
func (a *app) settleGrepFlags(f *grepFlags, flags *pflag.FlagSet, paths []string) error {
	if err := f.scope.prepare(a.flags.dir, paths); err != nil {
		return err
	}
	if f.order != "path" && f.order != "none" {
		return fmt.Errorf("--sort is path or none, not %q", f.order)
	}
	f.column = f.column || f.vimgrep
	unless := func(name, opposite string, value *bool, otherwise bool) {
		if !flags.Changed(name) && !flags.Changed(opposite) {
			*value = otherwise
		}
	}
	unless("line-number", "no-line-number", &f.lineNumbers, a.stdout.IsTerminal() || f.column)
	unless("with-filename", "no-filename", &f.withNames, !f.scope.oneFile() || f.vimgrep)
	unless("heading", "no-heading", &f.heading, a.stdout.IsTerminal() && !f.vimgrep)
	if !flags.Changed("after-context") {
		f.After = f.context
	}
	if !flags.Changed("before-context") {
		f.Before = f.context
	}
	switch f.colour {
	case "always", "never":
		a.stdout.SetColour(f.colour == "always")
	case "auto":
	default:
		return fmt.Errorf("--color is auto, always or never, not %q", f.colour)
	}
	f.countMatches = f.countMatches || f.count && f.only
	if f.count = f.count || f.countMatches; f.json && (f.count || f.list) {
		return errors.New("--json cannot be used with --count or --files-with-matches")
	}
	f.countMatches, f.list = f.countMatches && !f.Invert, f.list && !f.count
	if f.count || f.list || f.quiet {
		f.Before, f.After, f.CountOnly = 0, 0, !f.countMatches
	}
	if (f.list || f.quiet) && f.MaxCount >= 0 && (f.MaxCount > 0 || !flags.Changed("max-count")) {
		f.MaxCount = 1
	}
	f.Or, f.Positions = f.patterns[1:], f.only || f.json || f.column || f.countMatches || a.stdout.Colour()
	return f.Validate(f.patterns[0])
}

func (a *app) grep(cmd *cobra.Command, ix *merkledex.Index, f *grepFlags) error {
	printer, found := newGrepPrinter(a.stdout, f), false
	targets, targetErr := f.scope.resolve(ix)
	for _, target := range targets {
		f.Accept = f.scope.accepts(target)
		_, err := ix.Grep(cmd.Context(), f.patterns[0], f.GrepOptions, func(file merkledex.GrepFile) error {
			if found = true; f.quiet {
				return fs.SkipAll
			}
			return printer.print(target.shown(file.Path), file)
		})
		if err != nil {
			return err
		}
	}
	switch err := printer.finish(); {
	case err != nil:
		return err
	case targetErr != nil && (!found || !f.quiet):
		return targetErr
	case !found:
		return errNothingFound
	}
	return nil
}

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/internal/snippet"
	"github.com/merkledex/merkledex/internal/term"
)

const (
	snippetLines = 6
	lineWidth    = 160 // characters
	reasonsShown = 8
)

func (a *app) printResults(t target, query string, results merkledex.Results, f searchFlags) error {
	a.noteCoverage(results.Coverage)
	matcher := snippet.NewMatcher(query)
	return printEach(a, results.Hits, f.asJSON, func(i int, hit merkledex.Hit) {
		if i > 0 {
			fmt.Fprintln(a.stdout)
		}
		a.printHit(t, hit, matcher, f.full)
	})
}

// printEach prints results as JSON or with show. It is an error that there are none.
func printEach[T any](a *app, results []T, asJSON bool, show func(int, T)) error {
	if len(results) == 0 {
		return errNothingFound
	}
	for i, result := range results {
		if !asJSON {
			show(i, result)
		} else if err := a.printJSON(result); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) noteCoverage(c merkledex.Coverage) {
	if c.Pending > 0 {
		a.note("searched %s; about %s more are not yet indexed", count(c.Files, "file"), number(c.Pending))
	}
}

func (a *app) printHit(t target, hit merkledex.Hit, matcher *snippet.Matcher, full bool) {
	lines, first := strings.Split(hit.Text, "\n"), 0
	if !full {
		lines, first = matcher.Best(hit.Text, hit.Symbol, snippetLines)
	}
	out := a.stdout
	fmt.Fprint(out, a.place(t, hit.Repo, hit.Path, hit.StartLine+first))
	if hit.Symbol != "" {
		fmt.Fprint(out, "  ", out.Paint(term.Bold, term.Line(qualified(hit.Scope, hit.Symbol))))
	}
	fmt.Fprintln(out, out.Paint(term.Faint, fmt.Sprintf("  lines %d-%d, score %.2f", hit.StartLine, hit.EndLine, hit.Score)))
	if len(hit.Reasons) > 0 {
		var reasons []string
		for _, r := range hit.Reasons[:min(reasonsShown, len(hit.Reasons))] {
			reasons = append(reasons, fmt.Sprintf("%s %+.1f", r.Feature, r.Weight))
		}
		fmt.Fprintln(out, out.Paint(term.Faint, "  why: "+strings.Join(reasons, ", ")))
	}
	for i, line := range lines {
		fmt.Fprintln(out, a.lineNumber(hit.StartLine+first+i)+a.highlighted(line, matcher, full))
	}
}

func (a *app) lineNumber(n int) string {
	return a.stdout.Paint(term.Green, fmt.Sprintf("%6d", n)) + "  "
}

// highlighted returns a line that is safe to show, with the query's words marked.
func (a *app) highlighted(line string, matcher *snippet.Matcher, full bool) string {
	if !full && utf8.RuneCountInString(line) > lineWidth {
		line = matcher.Shorten(line, lineWidth)
	}
	var b strings.Builder
	shown := 0
	for start, end := range matcher.Matches(line) {
		b.WriteString(term.Line(line[shown:start]) + a.stdout.Paint(term.Match, term.Line(line[start:end])))
		shown = end
	}
	return b.String() + term.Line(line[shown:])
}

func qualified(scope, name string) string {
	if scope == "" {
		return name
	}
	return scope + "." + name
}

// place returns "path:line", or "label/path:line" in a group. On a terminal it is a
// link, and a lone index's path starts from the working folder if that is in the
// workspace, so that editors can follow it.
func (a *app) place(t target, repo, path string, line int) string {
	root := t.roots[repo]
	absolute := filepath.Join(root, path)
	if repo != "" {
		path = repo + "/" + path
	} else if a.stdout.IsTerminal() {
		here, _ := os.Getwd()
		here, _ = filepath.EvalSymlinks(here)
		if down, err := filepath.Rel(root, here); err == nil && filepath.IsLocal(down) {
			path, _ = filepath.Rel(here, absolute)
		}
	}
	return a.stdout.Link(absolute, a.stdout.Paint(term.Magenta, term.Line(path)+":"+strconv.Itoa(line)))
}

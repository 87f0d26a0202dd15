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

func (a *app) printResults(root, query string, results merkledex.Results, f searchFlags) error {
	a.noteCoverage(results.Coverage)
	if len(results.Hits) == 0 {
		return errNothingFound
	}
	matcher := snippet.NewMatcher(query)
	for i, hit := range results.Hits {
		if f.asJSON {
			if err := a.printJSON(hit); err != nil {
				return err
			}
			continue
		}
		if i > 0 {
			fmt.Fprintln(a.stdout)
		}
		a.printHit(root, hit, matcher, f.full)
	}
	return nil
}

func (a *app) noteCoverage(c merkledex.Coverage) {
	if c.Pending > 0 {
		a.note("searched %s; %s more are still being indexed", count(c.Files, "file"), number(c.Pending))
	}
}

func (a *app) printHit(root string, hit merkledex.Hit, matcher *snippet.Matcher, full bool) {
	lines, first := strings.Split(hit.Text, "\n"), 0
	if !full {
		first = matcher.Window(lines, hit.Symbol, snippetLines)
		lines = lines[first:min(first+snippetLines, len(lines))]
	}
	out := a.stdout
	fmt.Fprint(out, a.place(root, hit.Path, hit.StartLine+first))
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
		if !full && utf8.RuneCountInString(line) > lineWidth {
			line = matcher.Shorten(line, lineWidth)
		}
		fmt.Fprint(out, out.Paint(term.Green, fmt.Sprintf("%6d", hit.StartLine+first+i)), "  ")
		shown := 0
		for start, end := range matcher.Matches(line) {
			fmt.Fprint(out, term.Line(line[shown:start]), out.Paint(term.Match, term.Line(line[start:end])))
			shown = end
		}
		fmt.Fprintln(out, term.Line(line[shown:]))
	}
}

func qualified(scope, name string) string {
	if scope == "" {
		return name
	}
	return scope + "." + name
}

// place returns "path:line". On a terminal it is a link, and the path starts from
// the working folder if that is in the workspace, so that editors can follow it.
func (a *app) place(root, path string, line int) string {
	absolute := filepath.Join(root, path)
	if a.stdout.IsTerminal() {
		here, _ := os.Getwd()
		here, _ = filepath.EvalSymlinks(here)
		if down, err := filepath.Rel(root, here); err == nil && filepath.IsLocal(down) {
			path, _ = filepath.Rel(here, absolute)
		}
	}
	return a.stdout.Link(absolute, a.stdout.Paint(term.Magenta, term.Line(path)+":"+strconv.Itoa(line)))
}

package merkledex

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/merkledex/merkledex/internal/history"
	"github.com/merkledex/merkledex/internal/rank"
	"github.com/merkledex/merkledex/internal/snippet"
)

var (
	// ErrNoGit means that the git program, which only history needs, cannot be found.
	ErrNoGit = history.ErrNoGit
	// ErrNoRepository means that the indexed folder is in no git work tree.
	ErrNoRepository = history.ErrNoRepository
)

// HistoryOptions configure [Index.History]. The zero value works.
type HistoryOptions struct {
	// Filter keeps the commits that changed a file that passes.
	Filter
	// Limit is the most commits to return. The default is [DefaultLimit].
	Limit int
	// Mode is [Hybrid] by default. The vectors are always the built-in model's.
	Mode Mode
	// NoUpdate searches the commits that have been read so far, and does not wait
	// for the others.
	NoUpdate bool
	// Progress, if set, hears of each commit that is read. It must not block.
	Progress func(done, total int)
}

// Validate returns the error that a query would give for these options.
func (o HistoryOptions) Validate() error {
	return SearchOptions{Filter: o.Filter, Limit: o.Limit, Mode: o.Mode}.Validate()
}

// A Commit is one hit of [Index.History].
type Commit struct {
	ID     string    `json:"commit"`
	Author string    `json:"author"`
	Time   time.Time `json:"time"`
	// Score is from 0 to 1.
	Score float64 `json:"score"`
	// Subject is the first line of the message, and Body the rest.
	Subject string `json:"subject"`
	Body    string `json:"body"`
	// Paths lists the changed files, less those that are excluded or bear secrets.
	// A merge has none.
	Paths []string `json:"paths"`
	// Changes hold the few changed lines that best fit the query, if any do.
	Changes []Change `json:"changes,omitempty"`
}

// A Change is a part of a diff: lines that start with "@@", "-" or "+".
type Change struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// HistoryResults are the answer to [Index.History].
type HistoryResults struct {
	// Commits are best first.
	Commits  []Commit
	Coverage HistoryCoverage
}

// HistoryCoverage says how much of the history a query saw.
type HistoryCoverage struct {
	// Commits counts those that were searched, and Pending those still to be read.
	Commits int `json:"commits"`
	Pending int `json:"pending"`
	// Detail is "diffs" or, in a partial clone, "paths" or "messages": the most that
	// can be read without a download.
	Detail string `json:"detail"`
}

func (ix *Index) withHistory(ctx context.Context, progress func(done, total int), use func(context.Context, *history.Index) error) error {
	if ix.core.Store == nil {
		return fmt.Errorf("an index in memory is %w", ErrNoRepository)
	}
	return ix.run(ctx, func(ctx context.Context) error {
		return use(ctx, &history.Index{
			Root: ix.Root(), Scanner: ix.core.Scanner, Store: ix.core.Store.Workspace(ix.Root()).History(),
			Workers: ix.core.Workers, Progress: progress,
		})
	})
}

// UpdateHistory does ahead of time the reading that [Index.History] would begin with,
// and returns how many commits were new. After an error, finished work is kept.
func (ix *Index) UpdateHistory(ctx context.Context) (read int, err error) {
	err = ix.withHistory(ctx, nil, func(ctx context.Context, h *history.Index) error {
		read, err = h.Update(ctx)
		return err
	})
	return read, err
}

// History finds the commits, among those that git's HEAD reaches, whose messages,
// authors, paths or changed lines a query is about. It runs git. The first call reads
// every commit, which takes about as long as "git log -p", and later ones only those
// that are new. The index of the files is neither needed nor held up.
func (ix *Index) History(ctx context.Context, query string, o HistoryOptions) (HistoryResults, error) {
	accept, err := o.compile()
	if err = cmp.Or(checkQuery(query), err, o.Validate()); err != nil {
		return HistoryResults{}, err
	}
	var found history.Results
	err = ix.withHistory(ctx, o.Progress, func(ctx context.Context, h *history.Index) error {
		found, err = h.Search(ctx, history.Request{
			Query: rank.Parse(query), Limit: cmp.Or(o.Limit, DefaultLimit), Accept: accept,
			Lexical: o.Mode == Lexical, Semantic: o.Mode == Semantic, NoUpdate: o.NoUpdate,
		})
		return err
	})
	if err != nil {
		return HistoryResults{}, err
	}
	results := HistoryResults{Coverage: HistoryCoverage{found.Commits, found.Pending, string(found.Detail)}}
	matcher := snippet.NewMatcher(query)
	for _, h := range found.Hits {
		subject, body, _ := strings.Cut(h.Message, "\n")
		results.Commits = append(results.Commits, Commit{
			ID: h.ID, Author: h.Author, Time: h.Time, Score: rounded(h.Score), Subject: subject, Body: strings.TrimSpace(body),
			Paths: append([]string{}, h.Paths...), Changes: bestChanges(h.Changes, accept, matcher),
		})
	}
	return results, nil
}

func bestChanges(all []history.Change, accept func(string) bool, matcher *snippet.Matcher) (best []Change) {
	const shown = 8
	var lines, paths []string
	for _, change := range all {
		if accept == nil || accept(change.Path) {
			for line := range strings.SplitSeq(strings.TrimSuffix(string(change.Lines), "\n"), "\n") {
				lines, paths = append(lines, line), append(paths, change.Path)
			}
		}
	}
	if len(lines) == 0 {
		return nil
	}
	first := matcher.Window(lines, "", shown)
	for i := first; i < min(first+shown, len(lines)); i++ {
		if i == first || paths[i] != paths[i-1] {
			best = append(best, Change{paths[i], lines[i]})
		} else {
			best[len(best)-1].Text += "\n" + lines[i]
		}
	}
	return slices.DeleteFunc(best, func(c Change) bool {
		for range matcher.Matches(c.Text) {
			return false
		}
		return true
	})
}

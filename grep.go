package merkledex

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/gram"
	"github.com/merkledex/merkledex/internal/grep"
	"github.com/merkledex/merkledex/internal/indexer"
	"github.com/merkledex/merkledex/internal/parallel"
	"github.com/merkledex/merkledex/internal/regex"
)

// GrepOptions configure [Index.Grep]. The zero value works.
type GrepOptions struct {
	Filter
	// Accept, if set, must also pass a file's path. It must not keep the string.
	Accept func(path string) bool
	// Or holds more patterns, any of which may match.
	Or []string
	// Fixed takes the patterns for plain strings.
	Fixed bool
	// SmartCase ignores case unless a pattern has a capital.
	IgnoreCase, SmartCase bool
	// Word and Line accept only matches that are whole words, or whole lines.
	Word, Line bool
	// Invert selects the lines that do not match.
	Invert bool
	// Before and After are how many lines of context to give.
	Before, After int
	// MaxCount, unless 0, is how many lines of one file to select.
	MaxCount int
	// CountOnly leaves out [GrepFile.Lines], and Positions fills in [GrepLine.Matches].
	CountOnly, Positions bool
}

// Validate returns the error that [Index.Grep] would give for a pattern and these options.
func (o GrepOptions) Validate(pattern string) error {
	_, err := o.regexp(pattern)
	return errors.Join(err, o.Filter.Validate())
}

func (o GrepOptions) regexp(pattern string) (*regex.Regexp, error) {
	if n := min(o.Before, o.After, o.MaxCount); n < 0 {
		return nil, fmt.Errorf("a number of lines is negative: %d", n)
	}
	return regex.Compile(append([]string{pattern}, o.Or...),
		regex.Options{Fixed: o.Fixed, IgnoreCase: o.IgnoreCase, SmartCase: o.SmartCase, Word: o.Word, Line: o.Line})
}

// A GrepFile is a file in which lines were selected.
type GrepFile struct {
	// Path is relative to the root, with "/".
	Path string
	// Count is the number of selected lines. Lines holds those and their context.
	Count int
	Lines []GrepLine
}

// A GrepLine is one line of a file.
type GrepLine struct {
	// Number counts from 1, and Offset is in bytes from the start of the text.
	Number int
	Offset int64
	// Text has its line end as the file does, and may not be valid UTF-8.
	Text string
	// Context is set if the line is only near a selected one.
	Context bool
	// Matches are places in Text.
	Matches []chunk.Span
}

// Grep calls found, in the order of paths, for each file that has a line that
// matches a regular expression in ripgrep's syntax. An error from found ends it;
// [fs.SkipAll] does so quietly. Found must not close the index.
//
// The index only rules files out: lines come from the files and buffers as they are
// now. It hears of changes as [Index.Search] does, but also covers the files that an
// update has yet to take in, and those that are too large to search.
func (ix *Index) Grep(ctx context.Context, pattern string, o GrepOptions, found func(GrepFile) error) (coverage Coverage, err error) {
	re, err := o.regexp(pattern)
	if err != nil {
		return coverage, err
	}
	accept, err := o.compile()
	if err != nil {
		return coverage, err
	}
	if filter := accept; o.Accept != nil {
		accept = func(path string) bool { return (filter == nil || filter(path)) && o.Accept(path) }
	}
	query := re.Query()
	if o.Invert {
		query = gram.Query{}
	}
	var sources []indexer.Source
	err = ix.run(ctx, func(ctx context.Context) error {
		if err := ix.core.Read(ctx, func(s *indexer.Snapshot) (err error) {
			coverage = ix.coverage(s)
			if coverage.Pending = 0; s.State.Scanned.IsZero() {
				coverage.Files += s.Pending
			}
			sources, err = s.Matching(ctx, query, accept)
			return err
		}); err != nil {
			return err
		}
		return ix.grepSources(ctx, sources, re, o, found)
	})
	if errors.Is(err, fs.SkipAll) {
		err = nil
	}
	return coverage, err
}

func (ix *Index) grepSources(ctx context.Context, sources []indexer.Source, re *regex.Regexp, o GrepOptions, found func(GrepFile) error) error {
	searchers := make([]*grep.Searcher, ix.core.Workers)
	// Handing over single files would cost as much as searching them.
	batch := min(max(len(sources)/(8*len(searchers)), 1), 64)
	return parallel.Ordered((len(sources)+batch-1)/batch, len(searchers), func(worker, i int) (files []GrepFile) {
		if searchers[worker] == nil {
			searchers[worker] = grep.NewSearcher(re, grep.Options{
				Invert: o.Invert, Before: o.Before, After: o.After, MaxCount: o.MaxCount, CountOnly: o.CountOnly, Positions: o.Positions,
			})
		}
		for _, source := range sources[i*batch : min((i+1)*batch, len(sources))] {
			file, err := ix.grepSource(ctx, searchers[worker], source)
			if err != nil && ctx.Err() == nil && !errors.Is(err, fs.ErrNotExist) {
				ix.core.Logger.Warn("cannot read a file", "path", source.Path, "error", err)
			}
			if file.Count > 0 {
				files = append(files, file)
			}
		}
		return files
	}, func(files []GrepFile) error {
		for _, file := range files {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := found(file); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

func (ix *Index) grepSource(ctx context.Context, searcher *grep.Searcher, source indexer.Source) (GrepFile, error) {
	r, err := ix.core.Open(source)
	if err != nil {
		return GrepFile{}, err
	}
	defer r.Close()
	lines, count, err := searcher.Search(ctx, r)
	file := GrepFile{Path: source.Path, Count: count, Lines: make([]GrepLine, len(lines))}
	for i, line := range lines {
		file.Lines[i] = GrepLine(line)
	}
	return file, err
}

package mcpserver

import (
	"context"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/internal/snippet"
)

type grepInput struct {
	Pattern    string `json:"pattern" jsonschema:"A regular expression that matches within one line"`
	Literal    bool   `json:"literal,omitempty" jsonschema:"Take the pattern for plain text"`
	IgnoreCase bool   `json:"ignore_case,omitempty"`
	Word       bool   `json:"word,omitempty" jsonschema:"Match whole words only"`
	Context    int    `json:"context,omitempty" jsonschema:"Lines to show around each match"`
	FilesOnly  bool   `json:"files_only,omitempty" jsonschema:"Return only paths, with their counts of matching lines"`
	scope
	paging
}

type grepOutput struct {
	Files []grepFile `json:"files"`
	footer
}

type grepFile struct {
	place
	Count int        `json:"count,omitempty"`
	Lines []grepLine `json:"lines,omitempty"`
}

type grepLine struct {
	Line    int    `json:"line"`
	Text    string `json:"text"`
	Context bool   `json:"context,omitempty"`
}

// A grepPage gathers a page of matching lines or, where they are only counted, files.
type grepPage struct {
	grepOutput
	merkledex.Page
	context    int
	seen, size int
}

func (s *server) grep(ctx context.Context, in grepInput) (grepOutput, error) {
	const limit, maxContext = 50, 20
	q, err := s.query(in.scope, in.paging, limit)
	if err != nil {
		return grepOutput{}, err
	}
	if in.Context < 0 || in.Context > maxContext {
		return grepOutput{}, fmt.Errorf("context must be from 0 to %d, but is %d", maxContext, in.Context)
	}
	o := merkledex.GrepOptions{
		Filter: q.filter, Fixed: in.Literal, IgnoreCase: in.IgnoreCase, Word: in.Word,
		Before: in.Context, After: in.Context, CountOnly: in.FilesOnly, Positions: !in.FilesOnly,
	}
	if !in.FilesOnly {
		o.MaxCount = q.page.Offset + q.page.Limit + 1
	}
	p := grepPage{grepOutput: grepOutput{Files: []grepFile{}}, Page: q.page, context: in.Context}
	for _, m := range s.members {
		if q.label != "" && q.label != m.Label {
			continue
		}
		if p.NextOffset > 0 {
			o.Accept = func(string) bool { return false } // only its coverage is still wanted
		}
		c, err := m.Index.Grep(ctx, in.Pattern, o, func(f merkledex.GrepFile) error {
			if p.add(place{m.Label, f.Path}, f); p.NextOffset > 0 {
				return fs.SkipAll
			}
			return nil
		})
		if err != nil {
			return grepOutput{}, err
		}
		p.Coverage.Files, p.Coverage.Pending = p.Coverage.Files+c.Files, p.Coverage.Pending+c.Pending
	}
	return p.grepOutput, nil
}

// takes counts a result, and reports whether it is on the page.
func (p *grepPage) takes() bool {
	if p.seen >= p.Offset+p.Limit || p.size > maxPageBytes {
		p.NextOffset = p.seen
		return false
	}
	p.seen++
	return p.seen > p.Offset
}

func (p *grepPage) add(at place, f merkledex.GrepFile) {
	file := grepFile{place: at}
	if len(f.Lines) == 0 && p.takes() {
		file.Count = f.Count
	}
	next := 0 // the first line that is not yet in file
	for i, match := range f.Lines {
		if match.Context || !p.takes() {
			continue
		}
		for next = max(next, i-p.context); next < len(f.Lines); next++ {
			line := f.Lines[next]
			if next > i && (!line.Context || line.Number > match.Number+p.context) {
				break
			}
			if line.Number < match.Number-p.context {
				continue
			}
			around := 0
			if len(line.Matches) > 0 {
				around = line.Matches[0].Start
			}
			text := snippet.Around(strings.TrimRight(line.Text, "\r\n"), around, maxLineBytes)
			file.Lines, p.size = append(file.Lines, grepLine{line.Number, text, next != i}), p.size+len(text)+resultBytes/2
		}
	}
	if file.Count > 0 || len(file.Lines) > 0 {
		p.Files, p.size = append(p.Files, file), p.size+len(at.Path)+resultBytes
	}
}

func (out grepOutput) text(p *page) {
	for _, f := range out.Files {
		if f.Count > 0 {
			p.line(f.name(), ": ", strconv.Itoa(f.Count))
			continue
		}
		p.line(f.name())
		for _, line := range f.Lines {
			mark := ": "
			if line.Context {
				mark = "- "
			}
			p.line(strconv.Itoa(line.Line), mark, line.Text)
		}
	}
	p.end(len(out.Files), out.footer)
}

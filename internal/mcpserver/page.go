package mcpserver

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/internal/term"
)

const (
	maxLimit  = 500
	maxOffset = merkledex.MaxLimit - maxLimit - 1
	// A page ends early at about maxPageBytes, since hosts cut or refuse long results.
	maxPageBytes = 24_000
	// resultBytes is about what the fields around a result's text take.
	resultBytes  = 60
	maxLineBytes = 200
)

// paging holds the arguments that pick a page.
type paging struct {
	Limit  int `json:"limit,omitempty" jsonschema:"The most results"`
	Offset int `json:"offset,omitempty" jsonschema:"The next_offset of the last page"`
}

func (p paging) page(limit int) (merkledex.Page, error) {
	switch {
	case p.Limit < 0 || p.Limit > maxLimit:
		return merkledex.Page{}, fmt.Errorf("limit must be from 1 to %d, but is %d", maxLimit, p.Limit)
	case p.Offset < 0 || p.Offset > maxOffset:
		return merkledex.Page{}, fmt.Errorf("offset must be from 0 to %d, but is %d; narrow the query", maxOffset, p.Offset)
	}
	return merkledex.Page{Limit: cmp.Or(p.Limit, limit), Offset: p.Offset}, nil
}

// from returns the results from a page's offset on.
func from[T any](all []T, p merkledex.Page) []T { return all[min(p.Offset, len(all)):] }

// fill converts as many results as fit on a page, and returns the offset of the
// next page, or 0. More says that others follow the results given.
func fill[From, To any](results []From, more bool, p merkledex.Page, convert func(From) (_ To, bytes int)) (page []To, next int) {
	page, room := []To{}, maxPageBytes
	for _, r := range results[:min(p.Limit, len(results))] {
		converted, size := convert(r)
		if room -= size + resultBytes; room < 0 && len(page) > 0 {
			break
		}
		page = append(page, converted)
	}
	if more || len(page) < len(results) {
		next = p.Offset + len(page)
	}
	return page, next
}

// A footer ends a result.
type footer struct {
	NextOffset int                `json:"next_offset,omitempty"`
	Coverage   merkledex.Coverage `json:"coverage"`
}

func (f footer) blind() bool { return f.Coverage.Files == 0 && f.Coverage.Pending > 0 }

// A page is the text of a result.
type page struct {
	strings.Builder
	heading string
}

// line writes one line, whatever the arguments hold.
func (p *page) line(parts ...string) {
	for _, part := range parts {
		p.WriteString(term.Line(part))
	}
	p.WriteByte('\n')
}

// under writes a heading, unless it is the last one again.
func (p *page) under(heading string) {
	if heading != p.heading {
		p.heading = heading
		p.line(heading)
	}
}

// numbered writes text with a number before each line.
func (p *page) numbered(first int, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		p.line(strconv.Itoa(first), ": ", line)
		first++
	}
}

func (p *page) next(results, offset int) {
	if results == 0 {
		p.line("Nothing found.")
	} else if offset > 0 {
		p.line("There are more: repeat with offset ", strconv.Itoa(offset), ", or narrow the query.")
	}
}

func (p *page) end(results int, f footer) {
	p.next(results, f.NextOffset)
	switch c := f.Coverage; {
	case c.Pending > 0:
		fmt.Fprintf(p, "Partial: searched %d files, and %d more are still being indexed. Ask again soon for those.", c.Files, c.Pending)
	case c.Drafted > 0:
		fmt.Fprintf(p, "Searched all %d files. %d are drafts, whose symbols are approximate.", c.Files, c.Drafted)
	default:
		fmt.Fprintf(p, "Searched all %d files.", c.Files)
	}
}

func span(start, end int) string { return strconv.Itoa(start) + "-" + strconv.Itoa(end) }

// joined puts a separator between two strings, unless the first is empty.
func joined(first, separator, second string) string {
	if first == "" {
		return second
	}
	return first + separator + second
}

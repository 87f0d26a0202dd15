package merkledex

import (
	"bytes"
	"cmp"
	"context"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/snippet"
	"github.com/merkledex/merkledex/internal/symbol"
)

const maxReferenceBytes = 200

// A Reference is a line that holds a name.
type Reference struct {
	// Repo is the label of the file's index in a [Group].
	Repo string `json:"repo,omitempty"`
	Path string `json:"path"`
	// Line and Column, in bytes, count from 1.
	Line   int `json:"line"`
	Column int `json:"column"`
	// Text is the line without its indentation, cut short around the name if long.
	Text string `json:"text"`
	// Symbol is the innermost declaration around the name, if there is one. Kind
	// says what it declares, and Scope names what encloses it.
	Symbol string `json:"symbol"`
	Kind   string `json:"kind,omitempty"`
	Scope  string `json:"scope,omitempty"`
	// Definition reports that the line declares the name.
	Definition bool `json:"definition,omitempty"`
}

// ReferenceOptions configure [Index.References]. The zero value works.
type ReferenceOptions struct {
	Filter
	Page
	// Comments also returns uses in comments, Markdown and reStructuredText.
	Comments bool
}

// Validate returns the error that a query would give for these options.
func (o ReferenceOptions) Validate() error { return cmp.Or(o.validate(), o.Filter.Validate()) }

// References are the answer to [Index.References].
type References struct {
	// Lines are in the order of their paths, a project's own code before its tests.
	Lines []Reference
	// More reports that another page follows.
	More     bool
	Coverage Coverage
}

// References finds the lines that hold a name as a whole identifier, in the same
// case. It goes by spelling alone, so it also finds other things of that name, and
// strings that hold it. Of "Server.Close" it finds every "Close", first in the
// files that also hold "Server".
func (ix *Index) References(ctx context.Context, name string, o ReferenceOptions) (References, error) {
	return references(ctx, ix, name, o)
}

// References is [Index.References] over all members.
func (g *Group) References(ctx context.Context, name string, o ReferenceOptions) (References, error) {
	return references(ctx, g, name, o)
}

func references(ctx context.Context, on stage, name string, o ReferenceOptions) (result References, err error) {
	if err := o.Validate(); err != nil {
		return result, err
	}
	err = byName(ctx, on, name, o.Filter, func(ctx context.Context, s *scene, finder symbol.Finder, n *symbol.Name) error {
		found, err := gather(ctx, s, finder.Using(n), o.end(), func(d *document) []Reference { return o.find(d, n) })
		result.Lines, result.More = pageOf(found, o.Page)
		result.Coverage = s.coverage()
		return err
	})
	if err != nil {
		return References{}, err
	}
	return result, nil
}

func (o ReferenceOptions) find(d *document, n *symbol.Name) (found []Reference) {
	if language := chunk.Language(d.path); !o.Comments && (language == "markdown" || language == "restructuredtext") {
		return nil
	}
	lineEnd := 0
	for at := range n.Uses(d.text) {
		if at < lineEnd || !o.Comments && symbol.InComment(d.File, at) {
			continue
		}
		start := d.lineStart(at)
		line, _, _ := bytes.Cut(d.text[start:], []byte{'\n'})
		lineEnd = start + len(line)
		text := bytes.TrimLeft(line, " \t")
		r := Reference{
			Repo: d.repo, Path: d.path, Line: d.line(at), Column: at - start + 1,
			Text: snippet.Around(text, at-lineEnd+len(text), maxReferenceBytes),
		}
		if s := symbol.Enclosing(d.File, at); s != nil {
			r.Symbol, r.Kind, r.Scope = d.of(s.Name), s.Kind.String(), d.of(s.Scope)
			r.Definition = s.Name.Start <= at && at < s.Name.End && n.Declares(d.source(), s)
		}
		if found = append(found, r); len(found) > o.end() {
			break
		}
	}
	return found
}

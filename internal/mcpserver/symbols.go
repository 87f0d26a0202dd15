package mcpserver

import (
	"context"
	"strconv"
	"strings"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/internal/snippet"
)

type definitionsInput struct {
	Name   string   `json:"name" jsonschema:"A name, perhaps qualified: Close, Server.Close or io::Error"`
	Fuzzy  bool     `json:"fuzzy,omitempty" jsonschema:"Also find similar names, even if one is exact"`
	Kinds  []string `json:"kinds,omitempty" jsonschema:"Only these of: function, method, type, module, constant, variable, macro"`
	Source bool     `json:"source,omitempty" jsonschema:"Return the source of every result"`
	scope
	paging
}

type definitionsOutput struct {
	Definitions []definition `json:"definitions"`
	Fuzzy       bool         `json:"fuzzy,omitempty" jsonschema:"The names need only be similar"`
	footer
}

// A declaration is what an outline and a definition share.
type declaration struct {
	Name      string `json:"name"`
	Kind      string `json:"kind"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
	Signature string `json:"signature"`
}

type definition struct {
	place
	declaration
	Text string `json:"text,omitempty" jsonschema:"Its source from start_line, cut short with … if long"`
}

func (s *server) definitions(ctx context.Context, in definitionsInput) (out definitionsOutput, err error) {
	const limit, maxSourceBytes = 20, 6000
	q, err := s.query(in.scope, in.paging, limit)
	if err != nil {
		return out, err
	}
	o := merkledex.DefinitionOptions{Filter: q.filter, Page: q.page, Kinds: in.Kinds, Text: true}
	if in.Fuzzy {
		o.Match = merkledex.Fuzzy
	}
	found, err := q.Definitions(ctx, in.Name, o)
	out.Fuzzy, out.Coverage = found.Fuzzy && len(found.Symbols) > 0, found.Coverage
	out.Definitions, out.NextOffset = fill(found.Symbols, found.More, q.page, func(s merkledex.Symbol) (definition, int) {
		d := definition{q.place(s.Repo, s.Path), declaration{joined(s.Scope, ".", s.Name), s.Kind, s.StartLine, s.EndLine, s.Signature}, ""}
		if in.Source || len(found.Symbols) == 1 {
			d.Text = snippet.Around(s.Text, 0, maxSourceBytes)
		}
		return d, len(d.Path) + len(d.Signature) + len(d.Text)
	})
	return out, err
}

func (out definitionsOutput) text(p *page) {
	if out.Fuzzy {
		p.line("Similar names, nearest first:")
	}
	for _, d := range out.Definitions {
		if d.Text == "" {
			p.line(d.name(), ":", span(d.StartLine, d.EndLine), " ", d.Kind, " ", d.Name, ": ", d.Signature)
			continue
		}
		p.line(d.name(), ":", span(d.StartLine, d.EndLine), " ", d.Kind, " ", d.Name)
		p.numbered(d.StartLine, d.Text)
	}
	p.end(len(out.Definitions), out.footer)
}

type referencesInput struct {
	Name     string `json:"name" jsonschema:"An identifier, in its exact case"`
	Comments bool   `json:"comments,omitempty" jsonschema:"Also look in comments and documents"`
	scope
	paging
}

type referencesOutput struct {
	References []reference `json:"references"`
	footer
}

type reference struct {
	place
	Line       int    `json:"line"`
	In         string `json:"in,omitempty" jsonschema:"The declaration around it"`
	Definition bool   `json:"definition,omitempty"`
	Text       string `json:"text"`
}

func (s *server) references(ctx context.Context, in referencesInput) (out referencesOutput, err error) {
	q, err := s.query(in.scope, in.paging, merkledex.DefaultSymbolLimit)
	if err != nil {
		return out, err
	}
	found, err := q.References(ctx, in.Name, merkledex.ReferenceOptions{Filter: q.filter, Page: q.page, Comments: in.Comments})
	out.Coverage = found.Coverage
	out.References, out.NextOffset = fill(found.Lines, found.More, q.page, func(r merkledex.Reference) (reference, int) {
		return reference{q.place(r.Repo, r.Path), r.Line, joined(r.Scope, ".", r.Symbol), r.Definition, r.Text}, len(r.Path) + len(r.Text)
	})
	return out, err
}

func (out referencesOutput) text(p *page) {
	for _, r := range out.References {
		where := ""
		if r.Definition {
			where = " declares " + r.In
		} else if r.In != "" {
			where = " in " + r.In
		}
		p.under(r.name())
		p.line(strconv.Itoa(r.Line), where, ": ", r.Text)
	}
	p.end(len(out.References), out.footer)
}

type outlineInput struct {
	Path string `json:"path" jsonschema:"The file"`
	Repo string `json:"repo,omitempty" jsonschema:"The label of its repository, unless the path starts with that"`
	paging
}

type outlineOutput struct {
	Symbols    []nested `json:"symbols"`
	NextOffset int      `json:"next_offset,omitempty"`
}

type nested struct {
	declaration
	Depth int `json:"depth,omitempty"`
}

func (s *server) outline(ctx context.Context, in outlineInput) (out outlineOutput, err error) {
	page, err := in.page(maxLimit)
	if err != nil {
		return out, err
	}
	label, path, _ := s.locate(in.Repo, in.Path)
	m, err := s.member(label)
	if err != nil {
		return out, err
	}
	symbols, err := m.Index.Outline(ctx, path)
	out.Symbols, out.NextOffset = fill(from(symbols, page), false, page, func(s merkledex.Symbol) (nested, int) {
		return nested{declaration{s.Name, s.Kind, s.StartLine, s.EndLine, s.Signature}, s.Depth}, len(s.Signature)
	})
	return out, err
}

func (outlineOutput) blind() bool { return false }

func (out outlineOutput) text(p *page) {
	for _, s := range out.Symbols {
		p.line(strings.Repeat(" ", s.Depth), span(s.StartLine, s.EndLine), " ", s.Signature)
	}
	p.next(len(out.Symbols), out.NextOffset)
}

package mcpserver

import (
	"context"
	"fmt"
	"strings"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/internal/snippet"
)

type searchInput struct {
	Query string `json:"query" jsonschema:"What to find"`
	Full  bool   `json:"full,omitempty" jsonschema:"Return whole chunks"`
	scope
	paging
}

type searchOutput struct {
	Hits []hit `json:"hits"`
	footer
}

type hit struct {
	place
	StartLine int     `json:"start_line"`
	EndLine   int     `json:"end_line"`
	Score     float64 `json:"score"`
	Symbol    string  `json:"symbol,omitempty"`
	TextLine  int     `json:"text_line" jsonschema:"The line that text starts at"`
	Text      string  `json:"text"`
}

func (s *server) search(ctx context.Context, in searchInput) (out searchOutput, err error) {
	const snippetLines = 5
	q, err := s.query(in.scope, in.paging, merkledex.DefaultLimit)
	if err != nil {
		return out, err
	}
	found, err := q.Search(ctx, in.Query, merkledex.SearchOptions{Filter: q.filter, Limit: q.page.Offset + q.page.Limit + 1})
	if err != nil {
		return out, err
	}
	matcher := snippet.NewMatcher(in.Query)
	out.Coverage = found.Coverage
	out.Hits, out.NextOffset = fill(from(found.Hits, q.page), false, q.page, func(h merkledex.Hit) (hit, int) {
		text, first := h.Text, 0
		if !in.Full {
			text, first = bestLines(matcher, text, h.Symbol, snippetLines)
		}
		return hit{q.place(h.Repo, h.Path), h.StartLine, h.EndLine, h.Score, joined(h.Scope, ".", h.Symbol), h.StartLine + first, text}, len(h.Path) + len(text)
	})
	return out, nil
}

func bestLines(matcher *snippet.Matcher, text, symbol string, n int) (best string, first int) {
	lines, first := matcher.Best(text, symbol, n)
	for i, line := range lines {
		if len(line) > maxLineBytes {
			lines[i] = matcher.Shorten(line, maxLineBytes)
		}
	}
	return strings.Join(lines, "\n"), first
}

func (out searchOutput) text(p *page) {
	for _, h := range out.Hits {
		p.line(h.name(), ":", span(h.StartLine, h.EndLine), " ", h.Symbol)
		p.numbered(h.TextLine, h.Text)
		p.line()
	}
	p.end(len(out.Hits), out.footer)
}

type contextInput struct {
	Query  string `json:"query" jsonschema:"The question or task"`
	Budget int    `json:"budget,omitempty" jsonschema:"The most tokens to return (default 4000)"`
	scope
}

type contextOutput struct {
	Pieces   []merkledex.Piece  `json:"pieces"`
	Coverage merkledex.Coverage `json:"coverage"`
}

func (s *server) context(ctx context.Context, in contextInput) (out contextOutput, err error) {
	const maxBudget = 100_000
	if in.Budget < 0 || in.Budget > maxBudget {
		return out, fmt.Errorf("budget must be from 1 to %d, but is %d", maxBudget, in.Budget)
	}
	q, err := s.query(in.scope, paging{}, 0)
	if err != nil {
		return out, err
	}
	evidence, err := q.Context(ctx, in.Query, merkledex.ContextOptions{Filter: q.filter, Budget: in.Budget})
	out = contextOutput{append([]merkledex.Piece{}, evidence.Pieces...), evidence.Coverage}
	for i, piece := range out.Pieces {
		out.Pieces[i].Repo = q.place(piece.Repo, piece.Path).Repo
	}
	return out, err
}

func (out contextOutput) blind() bool { return footer{Coverage: out.Coverage}.blind() }

func (out contextOutput) text(p *page) {
	p.WriteString(merkledex.Evidence{Pieces: out.Pieces}.String())
	p.end(len(out.Pieces), footer{Coverage: out.Coverage})
}

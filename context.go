package merkledex

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/snippet"
	"github.com/merkledex/merkledex/internal/symbol"
	"github.com/merkledex/merkledex/internal/term"
	"github.com/merkledex/merkledex/internal/tokens"
)

// The limits of [Index.Context], in tokens.
const (
	DefaultBudget = 4000
	MaxBudget     = 1_000_000
)

// ContextOptions configure [Index.Context]. The zero value works.
type ContextOptions struct {
	Filter
	// Budget is the most tokens in [Evidence.String]. The default is [DefaultBudget].
	Budget int
	// Mode is [Hybrid] by default.
	Mode Mode
	// CountTokens is the reader's tokenizer. The default is an estimate that errs
	// on the high side.
	CountTokens func(text string) int
}

// Validate returns the error that a query would give for these options.
func (o ContextOptions) Validate() error {
	if o.Budget < 0 || o.Budget > MaxBudget {
		return fmt.Errorf("the budget must be from 1 to %d tokens, but is %d", MaxBudget, o.Budget)
	}
	return o.search().Validate()
}

// search asks for about twice the chunks that fit, since some are repeats.
func (o ContextOptions) search() SearchOptions {
	return SearchOptions{Filter: o.Filter, Mode: o.Mode, Limit: min(DefaultLimit+o.Budget/150, MaxLimit)}
}

// Evidence is what [Index.Context] gathered.
type Evidence struct {
	// Pieces are grouped by file, the best file first, and in order within it.
	// No two touch, and none repeats another's text.
	Pieces []Piece
	// Tokens is the size of [Evidence.String].
	Tokens   int
	Coverage Coverage
}

// A Piece is a run of lines of one file.
type Piece struct {
	// Repo is the label of the file's index in a [Group].
	Repo string `json:"repo,omitempty"`
	Path string `json:"path"`
	// StartLine and EndLine count from 1 and are inclusive.
	StartLine int `json:"start_line"`
	EndLine   int `json:"end_line"`
	// Score and Symbol, with its scope, are those of its best chunk.
	Score    float64 `json:"score"`
	Symbol   string  `json:"symbol"`
	Language string  `json:"language"`
	Text     string  `json:"text"`
}

// String returns the pieces as Markdown, ready for a prompt.
func (e Evidence) String() string {
	var b strings.Builder
	for _, p := range e.Pieces {
		b.WriteString(p.String())
	}
	return b.String()
}

// String returns a line that says where the piece is, and its text in a code block
// that nothing in the text can end.
func (p Piece) String() string {
	longest := 2
	for run := range strings.FieldsFuncSeq(p.Text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", longest+1)
	place := strings.TrimSpace(fmt.Sprintf("%s:%d-%d %s", path.Join(p.Repo, p.Path), p.StartLine, p.EndLine, p.Symbol))
	return term.Line(place) + "\n" + fence + p.Language + "\n" + p.Text + "\n" + fence + "\n\n"
}

// Context gathers the best evidence for a question that fits in a budget. It takes
// the best chunks in turn, widens the first few to their whole functions, joins
// neighbours, passes over repeats, and cuts the last down to its best lines.
func (ix *Index) Context(ctx context.Context, question string, o ContextOptions) (Evidence, error) {
	return gatherEvidence(ctx, ix, question, o)
}

// Context is [Index.Context] over all members.
func (g *Group) Context(ctx context.Context, question string, o ContextOptions) (Evidence, error) {
	return gatherEvidence(ctx, g, question, o)
}

func gatherEvidence(ctx context.Context, on stage, question string, o ContextOptions) (Evidence, error) {
	prepare, err := prepareQuery(question, o.Mode)
	if err = cmp.Or(err, o.Validate()); err != nil {
		return Evidence{}, err
	}
	if o.Budget = cmp.Or(o.Budget, DefaultBudget); o.CountTokens == nil {
		o.CountTokens = tokens.Estimate
	}
	var found []match
	var coverage Coverage
	if err := rankChunks(ctx, on, o.search(), prepare, func(s *scene, m []match) { found, coverage = m, s.coverage() }); err != nil {
		return Evidence{}, err
	}
	p := packer{ContextOptions: o, room: o.Budget, parts: map[*document][]part{}, seen: map[string]bool{}}
	p.pack(found, snippet.NewMatcher(question))
	e := Evidence{Coverage: coverage}
	for _, d := range p.files {
		for _, part := range p.parts[d] {
			e.Pieces = append(e.Pieces, part.Piece)
		}
	}
	// A tokenizer may count the whole as more than its parts.
	for ; len(e.Pieces) > 0; e.Pieces = e.Pieces[:len(e.Pieces)-1] {
		if size := o.CountTokens(e.String()); size <= o.Budget {
			e.Tokens = size
			break
		}
	}
	return e, nil
}

// A packer fills a budget with spans of files.
type packer struct {
	ContextOptions
	room  int
	files []*document          // best first
	parts map[*document][]part // in order
	seen  map[string]bool      // the fingerprints of the chunks taken
}

type part struct {
	chunk.Span
	Piece
	tokens int
}

func (p *packer) pack(found []match, matcher *snippet.Matcher) {
	const widened, leastRoom = 3, 60
	for rank, m := range found {
		d, span := m.doc, m.doc.Chunks[m.Chunk].Span
		if len(p.files) > 0 && p.room < leastRoom {
			return
		}
		if p.seen[fingerprint(d, span)] {
			continue
		}
		if rank < widened && p.add(m, wholeFunction(d, span), min(p.room, p.Budget/widened)) || p.add(m, span, p.room) {
			continue
		}
		lines := strings.Split(d.of(span), "\n")
		for n := len(lines) * 3 / 4; n > 0; n = n * 3 / 4 {
			first := matcher.Window(lines, m.hit(false).Symbol, n)
			start := span.Start + len(strings.Join(lines[:first], "")) + first
			window := chunk.Span{Start: start, End: start + len(strings.Join(lines[first:first+n], "\n"))}
			if fingerprint(d, window) != "" && p.add(m, window, p.room) {
				return
			}
		}
	}
}

// fingerprint is equal for texts that differ only in white space.
func fingerprint(d *document, s chunk.Span) string {
	return string(bytes.Join(bytes.Fields(d.text[s.Start:s.End]), nil))
}

// wholeFunction widens a chunk to the chunks of any function that it cuts.
func wholeFunction(d *document, span chunk.Span) chunk.Span {
	for _, edge := range [...]int{span.Start, span.End - 1} {
		s := symbol.Enclosing(d.File, edge)
		if s == nil || s.Kind != chunk.Function && s.Kind != chunk.Method {
			continue
		}
		for _, c := range d.Chunks {
			if c.End > s.Start && c.Start < s.End {
				span = chunk.Span{Start: min(span.Start, c.Start), End: max(span.End, c.End)}
			}
		}
	}
	return span
}

// add takes a span, joined with those that it touches, if that costs at most limit.
func (p *packer) add(m match, span chunk.Span, limit int) bool {
	d, hit := m.doc, m.hit(false)
	joined := part{Span: span, Piece: Piece{
		Repo: d.repo, Path: d.path, Score: hit.Score, Symbol: strings.TrimPrefix(hit.Scope+"."+hit.Symbol, "."), Language: hit.Language,
	}}
	var others []part
	freed := 0
	for _, old := range p.parts[d] {
		if from, to := min(old.End, span.End), max(old.Start, span.Start); from < to && len(bytes.TrimSpace(d.text[from:to])) > 0 {
			others = append(others, old)
			continue
		}
		joined.Span = chunk.Span{Start: min(joined.Start, old.Start), End: max(joined.End, old.End)}
		if freed += old.tokens; old.Score >= joined.Score {
			joined.Score, joined.Symbol = old.Score, old.Symbol
		}
	}
	joined.StartLine, joined.EndLine, joined.Text = d.line(joined.Start), d.line(joined.End), d.of(joined.Span)
	if joined.tokens = p.CountTokens(joined.String()); joined.tokens-freed > limit {
		return false
	}
	if p.room -= joined.tokens - freed; p.parts[d] == nil {
		p.files = append(p.files, d)
	}
	at, _ := slices.BinarySearchFunc(others, joined.Start, func(other part, start int) int { return other.Start - start })
	p.parts[d] = slices.Insert(others, at, joined)
	for _, c := range d.Chunks {
		if span.Start <= c.Start && c.End <= span.End {
			p.seen[fingerprint(d, c.Span)] = true
		}
	}
	return true
}

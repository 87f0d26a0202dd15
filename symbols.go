package merkledex

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sort"
	"strings"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/snippet"
	"github.com/merkledex/merkledex/internal/symbol"
)

// The limits of a query by name.
const (
	DefaultSymbolLimit = 50
	MaxNameBytes       = 1000

	maxSignatureBytes = 300
	// A fuzzy query reads this many of the likeliest files. If none of them has an
	// answer, it reads all the files of a workspace with at most maxFuzzyScan.
	maxFuzzyFiles = 256
	maxFuzzyScan  = 20_000
)

// A Symbol is a named declaration that is not local to a function. Symbols are
// syntactic: no import is followed, no macro expanded and no type inferred.
type Symbol struct {
	// Repo is the label of the file's index in a [Group].
	Repo string `json:"repo,omitempty"`
	Path string `json:"path"`
	// Line and Column, in bytes, say where the name is. StartLine and EndLine
	// cover the declaration with its comment. All count from 1.
	Line      int    `json:"line"`
	Column    int    `json:"column"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
	Name      string `json:"name"`
	// Kind is the name of a [chunk.Kind], and Scope names what encloses the symbol.
	Kind  string `json:"kind"`
	Scope string `json:"scope,omitempty"`
	// Depth counts the declarations around it.
	Depth int `json:"depth"`
	// Signature is the declaration up to its body, on one line and cut short if long.
	Signature string `json:"signature"`
	// Text is the whole declaration, if [DefinitionOptions.Text] asks for it.
	Text string `json:"text,omitempty"`
}

// Outline returns the declarations and headings of a file in order, each before
// those in it. The path is absolute or relative to the root.
func (ix *Index) Outline(ctx context.Context, path string) ([]Symbol, error) {
	path, err := ix.localPath(path)
	if err != nil {
		return nil, err
	}
	for _, look := range [...]bool{false, true} {
		if look { // it may be new, and nobody may be watching
			ix.Notify(path)
		}
		var d *document
		err = ix.show(ctx, func(_ context.Context, s *scene) error {
			file, ok := s.view.Find(path)
			if d = nil; ok && !s.view.Oversize(file) {
				d = s.open(file)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if d != nil {
			return d.outline(), nil
		}
		if err := ix.whyAbsent(path); err != nil {
			return nil, err
		}
	}
	// A build has yet to reach it.
	content, err := ix.judge.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text := chunk.Decode(content)
	return (&document{path: path, text: text, File: chunk.New(chunk.Options{}).Outline(chunk.Language(path), text)}).outline(), nil
}

func (d *document) outline() []Symbol {
	symbols := make([]Symbol, len(d.Symbols))
	for i := range symbols {
		symbols[i] = d.symbol(&d.Symbols[i], false)
	}
	return symbols
}

// whyAbsent returns nil if a scan would take in the path.
func (ix *Index) whyAbsent(path string) error {
	switch verdict, err := ix.Why(path); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	case err != nil:
		return err
	case !verdict.Included:
		return fmt.Errorf("%s is not indexed: %s", path, verdict.Reason)
	}
	return nil
}

func (d *document) source() symbol.Source {
	return symbol.Source{Path: d.path, Text: d.text, File: d.File}
}

// line returns the number of the line that holds an offset. It counts from the
// start of a chunk, so the cost does not grow with the file.
func (d *document) line(offset int) int {
	from, line := 0, 1
	if i := sort.Search(len(d.Chunks), func(i int) bool { return d.Chunks[i].Start > offset }); i > 0 {
		from, line = d.Chunks[i-1].Start, d.Chunks[i-1].StartLine
	}
	return line + bytes.Count(d.text[from:offset], []byte{'\n'})
}

func (d *document) lineStart(offset int) int { return bytes.LastIndexByte(d.text[:offset], '\n') + 1 }

func (d *document) symbol(s *chunk.Symbol, withText bool) Symbol {
	signature := d.text[s.Signature.Start:min(s.Signature.End, s.Signature.Start+4*maxSignatureBytes)]
	out := Symbol{
		Repo: d.repo, Path: d.path, Line: d.line(s.Name.Start), Column: s.Name.Start - d.lineStart(s.Name.Start) + 1,
		StartLine: d.line(s.Start), EndLine: d.line(s.End - 1), Name: d.of(s.Name), Kind: s.Kind.String(), Scope: d.of(s.Scope),
		Signature: snippet.Around(bytes.Join(bytes.Fields(signature), []byte{' '}), 0, maxSignatureBytes),
	}
	for parent := s.Parent; parent >= 0; parent = d.Symbols[parent].Parent {
		out.Depth++
	}
	if withText {
		whole := s.Span
		if start := d.lineStart(s.Start); len(bytes.TrimSpace(d.text[start:s.Start])) == 0 {
			whole.Start = start
		}
		out.Text = d.of(whole)
	}
	return out
}

// A Page picks some of a query's results. The zero value is the first page.
type Page struct {
	// Limit is the most results to return. The default is [DefaultSymbolLimit].
	Limit int
	// Offset is how many to pass over first.
	Offset int
}

func (p Page) validate() error {
	const maxOffset = 1 << 30
	if p.Offset < 0 || p.Offset > maxOffset {
		return fmt.Errorf("the offset must be from 0 to %d, but is %d", maxOffset, p.Offset)
	}
	return SearchOptions{Limit: p.Limit}.Validate()
}

func (p Page) end() int { return p.Offset + cmp.Or(p.Limit, DefaultSymbolLimit) }

func pageOf[T any](all []T, p Page) (page []T, more bool) {
	return all[min(p.Offset, len(all)):min(p.end(), len(all))], len(all) > p.end()
}

// gather reads files in order until they have given more than n results.
func gather[T any](ctx context.Context, s *scene, files []int, n int, find func(*document) []T) (all []T, err error) {
	const firstBatch, largestBatch = 8, 256
	for size := firstBatch; len(files) > 0 && len(all) <= n && err == nil; size = min(2*size, largestBatch) {
		batch := files[:min(size, len(files))]
		found := make([][]T, len(batch))
		err = s.each(ctx, batch, func(i int, d *document) { found[i] = find(d) })
		all, files = append(all, slices.Concat(found...)...), files[len(batch):]
	}
	return all, err
}

// byName calls query with a finder of the files that pass.
func byName(ctx context.Context, on stage, name string, f Filter, query func(context.Context, *scene, symbol.Finder, *symbol.Name) error) error {
	switch {
	case len(name) > MaxNameBytes:
		return fmt.Errorf("the name is longer than %d bytes", MaxNameBytes)
	case strings.TrimSpace(name) == "":
		return ErrEmptyQuery
	}
	accept, err := f.compile()
	if err != nil {
		return err
	}
	parsed := symbol.ParseName(name)
	return on.show(ctx, func(ctx context.Context, s *scene) error {
		return query(ctx, s, symbol.Finder{View: s.view, Accept: s.accepting(accept)}, parsed)
	})
}

// A Match says how near a declared name must be to the one that is asked for.
type Match string

// The ways to match. The zero Match is Exact or, if that finds nothing, Fuzzy.
const (
	Exact Match = "exact"
	// Fuzzy allows another case or style, a part of the name, the starts of its
	// words, and a slip or two of the keyboard.
	Fuzzy Match = "fuzzy"
)

// DefinitionOptions configure [Index.Definitions]. The zero value works.
type DefinitionOptions struct {
	Filter
	Page
	Match Match
	// Kinds, if not empty, holds the kinds to return: function, method, type,
	// module, constant, variable or macro.
	Kinds []string
	// Text fills in [Symbol.Text].
	Text bool
}

// Validate returns the error that a query would give for these options.
func (o DefinitionOptions) Validate() error {
	if !slices.Contains([]Match{"", Exact, Fuzzy}, o.Match) {
		return fmt.Errorf("unknown match %q; it may be %s or %s", o.Match, Exact, Fuzzy)
	}
	var kinds []string
	for kind := chunk.Function; kind < chunk.Section; kind++ {
		kinds = append(kinds, kind.String())
	}
	for _, kind := range o.Kinds {
		if !slices.Contains(kinds, kind) {
			return fmt.Errorf("unknown kind %q; the kinds are %s", kind, strings.Join(kinds, ", "))
		}
	}
	return cmp.Or(o.validate(), o.Filter.Validate())
}

// Definitions are the answer to [Index.Definitions].
type Definitions struct {
	// Symbols are likeliest first: near names before far ones, and a project's own
	// code before its tests.
	Symbols []Symbol
	// Fuzzy reports that names were matched so, and More that another page follows.
	Fuzzy, More bool
	Coverage    Coverage
}

// Definitions finds the declarations of a name. The name may be qualified by the
// types, modules, file or folders around it, as in "Server.Close" or "io::Error".
func (ix *Index) Definitions(ctx context.Context, name string, o DefinitionOptions) (Definitions, error) {
	return definitions(ctx, ix, name, o)
}

// Definitions is [Index.Definitions] over all members.
func (g *Group) Definitions(ctx context.Context, name string, o DefinitionOptions) (Definitions, error) {
	return definitions(ctx, g, name, o)
}

func definitions(ctx context.Context, on stage, name string, o DefinitionOptions) (result Definitions, err error) {
	if err := o.Validate(); err != nil {
		return result, err
	}
	err = byName(ctx, on, name, o.Filter, func(ctx context.Context, s *scene, finder symbol.Finder, n *symbol.Name) (err error) {
		var found []definition
		if o.Match != Fuzzy {
			found, err = gather(ctx, s, finder.Declaring(n), o.end(), func(d *document) []definition { return o.find(d, finder, n, false) })
		}
		if result.Fuzzy = len(found) == 0 && err == nil && o.Match != Exact; result.Fuzzy {
			found, err = o.findFuzzy(ctx, s, finder, n)
		}
		found, result.More = pageOf(found, o.Page)
		result.Symbols, result.Coverage = make([]Symbol, len(found)), s.coverage()
		for i, f := range found {
			result.Symbols[i] = f.doc.symbol(f.symbol, o.Text)
		}
		return err
	})
	if err != nil {
		return Definitions{}, err
	}
	return result, nil
}

type definition struct {
	doc    *document
	symbol *chunk.Symbol
	score  float64
}

func sortDefinitions(all []definition) {
	slices.SortStableFunc(all, func(a, b definition) int { return cmp.Or(cmp.Compare(b.score, a.score), a.doc.file-b.doc.file) })
}

func (o DefinitionOptions) find(d *document, finder symbol.Finder, n *symbol.Name, fuzzy bool) (found []definition) {
	for i := range d.Symbols {
		s, score := &d.Symbols[i], 0.0
		switch {
		case len(o.Kinds) > 0 && !slices.Contains(o.Kinds, s.Kind.String()):
		case fuzzy:
			score = n.Likeness(d.source(), s)
		case n.Declares(d.source(), s):
			score = 1
		}
		if score == 0 {
			continue
		}
		// Kind and role decide only between names that are about as near.
		if score += symbol.Weight(s.Kind) / 200; !finder.Sidelined(d.file) {
			score += 0.03
		}
		found = append(found, definition{d, s, score})
	}
	sortDefinitions(found)
	return found
}

func (o DefinitionOptions) findFuzzy(ctx context.Context, s *scene, finder symbol.Finder, n *symbol.Name) ([]definition, error) {
	const enough = MaxLimit
	find := func(d *document) []definition { return o.find(d, finder, n, true) }
	declaring, resembling := finder.Declaring(n), finder.Resembling(n)
	files := slices.Concat(declaring[:min(len(declaring), maxFuzzyFiles)], resembling[:min(len(resembling), maxFuzzyFiles)])
	slices.Sort(files)
	found, err := gather(ctx, s, slices.Compact(files), enough, find)
	if len(found) == 0 && err == nil && s.view.Len() <= maxFuzzyScan {
		found, err = gather(ctx, s, finder.All(), enough, find)
	}
	sortDefinitions(found)
	return found, err
}

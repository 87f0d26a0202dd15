package merkledex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/indexer"
	"github.com/merkledex/merkledex/internal/rank"
)

// The limits of a search.
const (
	DefaultLimit  = 10
	MaxLimit      = 10_000
	MaxQueryBytes = 1 << 20
)

// queryPatience is how long a hybrid search waits for the embedder.
const queryPatience = 2 * time.Second

// ErrEmptyQuery is returned for a query that holds only white space.
var ErrEmptyQuery = errors.New("the query is empty")

// A Mode says what evidence a search uses.
type Mode string

// The modes.
const (
	Hybrid   Mode = "hybrid"   // words, names, paths and vectors
	Lexical  Mode = "lexical"  // all but vectors
	Semantic Mode = "semantic" // vectors alone
)

// SearchOptions configure a search. The zero value works.
type SearchOptions struct {
	Filter
	// Limit is the most hits to return. The default is [DefaultLimit].
	Limit int
	// Mode is [Hybrid] by default.
	Mode Mode
	// Explain fills in [Hit.Reasons].
	Explain bool
}

// Validate returns the error that a search would give for these options.
func (o SearchOptions) Validate() error {
	_, err := o.compile()
	return err
}

// compile checks the options, and returns their filter as [Filter.compile] does.
func (o SearchOptions) compile() (func(path string) bool, error) {
	if o.Limit < 0 || o.Limit > MaxLimit {
		return nil, fmt.Errorf("the limit must be from 1 to %d, but is %d", MaxLimit, o.Limit)
	}
	if !slices.Contains([]Mode{"", Hybrid, Lexical, Semantic}, o.Mode) {
		return nil, fmt.Errorf("unknown mode %q; the modes are %s, %s and %s", o.Mode, Hybrid, Lexical, Semantic)
	}
	return o.Filter.compile()
}

// Results are the answer to a search.
type Results struct {
	// Hits are best first. There are few or none if little speaks for any.
	Hits     []Hit
	Coverage Coverage
}

// Coverage says how much of the workspace a query saw.
type Coverage struct {
	// Files counts those that were searched, and Drafted those of them that are
	// not in their final form.
	Files   int `json:"files"`
	Drafted int `json:"drafted"`
	// Pending is about how many changed ones are not yet searchable, because an
	// update is running, is paused or has failed.
	Pending int `json:"pending"`
}

func (ix *Index) coverage(s *indexer.Snapshot) Coverage {
	return Coverage{Files: s.View.Searchable(), Drafted: ix.core.Drafted(s.View), Pending: s.Pending}
}

// Search finds the code that a query is about. The query may be a question, a
// name, a path, an error message, a stack trace or a whole bug report.
//
// The first search after [Open] checks the files for changes, and drafts an index
// if there is none. Later ones take in what [Index.Watch] or [Index.Notify] has
// heard of. None waits more than two seconds for another's build; see
// [Results.Coverage]. The text of a hit is always what its file now holds.
func (ix *Index) Search(ctx context.Context, query string, o SearchOptions) (Results, error) {
	return search(ctx, ix, query, o)
}

// Search is [Index.Search] over all members.
func (g *Group) Search(ctx context.Context, query string, o SearchOptions) (Results, error) {
	return search(ctx, g, query, o)
}

func search(ctx context.Context, on stage, query string, o SearchOptions) (Results, error) {
	prepare, err := prepareQuery(query, o.Mode)
	if err != nil {
		return Results{}, err
	}
	return findHits(ctx, on, o, prepare)
}

// A preparer says in a request what to look for.
type preparer func(context.Context, *scene, *rank.Request) error

func checkQuery(query string) error {
	switch {
	case len(query) > MaxQueryBytes:
		return fmt.Errorf("the query is longer than %d bytes", MaxQueryBytes)
	case strings.TrimSpace(query) == "":
		return ErrEmptyQuery
	}
	return nil
}

func prepareQuery(query string, mode Mode) (preparer, error) {
	if err := checkQuery(query); err != nil {
		return nil, err
	}
	parsed := rank.Parse(query)
	// These are kept, so that a repeated read does not pay or wait again.
	var vector []int8
	var failure error
	return func(ctx context.Context, s *scene, r *rank.Request) (err error) {
		if r.Query = parsed; mode == Lexical {
			return nil
		}
		model, builtin := s.core().QueryModel(s.view)
		if r.Model = model; builtin || model == "" {
			return nil
		}
		if r.Semantic && vector == nil {
			vector, err = s.core().EmbedQuery(ctx, query)
		} else if vector == nil && failure == nil {
			soon, cancel := context.WithTimeout(ctx, queryPatience)
			defer cancel()
			if vector, failure = s.core().EmbedQuery(soon, query); failure != nil && ctx.Err() == nil {
				s.core().Logger.Warn("searching without vectors", "error", failure)
			}
		}
		if r.Vector = vector; failure != nil {
			r.Model = ""
		}
		return cmp.Or(err, ctx.Err())
	}, nil
}

// Similar finds code like the chunk that holds a line, counted from 1, of the file
// at path. It goes by vectors, whatever the mode.
func (ix *Index) Similar(ctx context.Context, path string, line int, o SearchOptions) (Results, error) {
	path, err := ix.localPath(path)
	if err != nil {
		return Results{}, err
	}
	o.Mode = Semantic
	return findHits(ctx, ix, o, func(_ context.Context, s *scene, r *rank.Request) error {
		file, ok := s.view.Find(path)
		if !ok {
			return fmt.Errorf("%s is not indexed", path)
		}
		r.Query = rank.Parse("")
		d := s.open(file)
		if d == nil {
			return nil // that finds nothing, and the read is repeated
		}
		number := slices.IndexFunc(d.Chunks, func(c chunk.Chunk) bool { return line <= c.EndLine })
		if number < 0 || line < 1 {
			return fmt.Errorf("%s has no text at line %d", path, line)
		}
		at := s.view.Location(file)
		r.Model, r.Except = at.Segment.Recipe.Model, &rank.Hit{File: file, Chunk: number}
		r.Vector, _ = at.Segment.Vectors(int(at.Segment.Entry(at.Entry).FirstRow)+number, 1)
		return nil
	})
}

func findHits(ctx context.Context, on stage, o SearchOptions, prepare preparer) (results Results, err error) {
	err = rankChunks(ctx, on, o, prepare, func(s *scene, found []match) {
		results = Results{Hits: make([]Hit, len(found)), Coverage: s.coverage()}
		for i, m := range found {
			results.Hits[i] = m.hit(o.Explain)
		}
	})
	if err != nil {
		return Results{}, err
	}
	return results, nil
}

// rankChunks calls use with the best chunks, once or, if files had changed, again.
func rankChunks(ctx context.Context, on stage, o SearchOptions, prepare preparer, use func(*scene, []match)) error {
	accept, err := o.compile()
	if err != nil {
		return err
	}
	if o.Mode == Semantic {
		if err := finishEdits(ctx, on); err != nil {
			return err
		}
	}
	return on.show(ctx, func(ctx context.Context, s *scene) error {
		r := rank.Request{Limit: cmp.Or(o.Limit, DefaultLimit), Accept: s.accepting(accept), Semantic: o.Mode == Semantic, Workers: s.core().Workers}
		if err := prepare(ctx, s, &r); err != nil {
			return err
		}
		for _, part := range s.view.Live().Parts {
			if r.Semantic && part.Segment.Recipe.Model != r.Model {
				s.leftOut += part.Files
			}
		}
		ranked, err := rank.Search(s.view, r)
		if err != nil {
			return err
		}
		found, err := readMatches(ctx, s, r.Query, ranked)
		if err == nil {
			use(s, found)
		}
		return err
	})
}

// finishEdits embeds a few drafted files among finished ones. A search by vectors
// alone would leave them out, since those of two models never meet.
func finishEdits(ctx context.Context, on stage) error {
	const fewFiles, patience = 100, 10 * time.Second
	var edited []*Index
	err := on.show(ctx, func(_ context.Context, s *scene) error {
		edited = edited[:0]
		for i, m := range s.members {
			c := m.Index.coverage(s.snapshots[i])
			if core := m.Index.core; core.Embedder != nil && !core.Paused() && 0 < c.Drafted && c.Drafted < c.Files && c.Drafted <= fewFiles {
				edited = append(edited, m.Index)
			}
		}
		return nil
	})
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, ix := range edited {
		if _, err := ix.Update(waiting); err != nil && ctx.Err() == nil {
			ix.core.Logger.Warn("searching without the files that changed", "error", err)
		}
	}
	return err
}

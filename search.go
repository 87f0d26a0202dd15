package merkledex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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
	if o.Limit < 0 || o.Limit > MaxLimit {
		return fmt.Errorf("the limit must be from 1 to %d, but is %d", MaxLimit, o.Limit)
	}
	if !slices.Contains([]Mode{"", Hybrid, Lexical, Semantic}, o.Mode) {
		return fmt.Errorf("unknown mode %q; the modes are %s, %s and %s", o.Mode, Hybrid, Lexical, Semantic)
	}
	return o.Filter.Validate()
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
	// Pending counts those that a running update has yet to make searchable.
	Pending int `json:"pending"`
}

func (ix *Index) coverage(s *indexer.Snapshot) Coverage {
	return Coverage{Files: s.View.Len(), Drafted: ix.core.Drafted(s.View), Pending: s.Pending}
}

// Search finds the code that a query is about. The query may be a question, a
// name, a path, an error message, a stack trace or a whole bug report.
//
// The first search after [Open] checks the files for changes, and drafts an index
// if there is none. Later ones take in what [Index.Watch] or [Index.Notify] has
// heard of. None waits more than two seconds for another's build; see
// [Results.Coverage]. The text of a hit is always what its file now holds.
func (ix *Index) Search(ctx context.Context, query string, o SearchOptions) (Results, error) {
	switch {
	case len(query) > MaxQueryBytes:
		return Results{}, fmt.Errorf("the query is longer than %d bytes", MaxQueryBytes)
	case strings.TrimSpace(query) == "":
		return Results{}, ErrEmptyQuery
	}
	parsed := rank.Parse(query)
	var vector []int8 // kept, so that a repeated read does not pay again
	return ix.search(ctx, o, func(ctx context.Context, s *indexer.Snapshot, r *rank.Request) (err error) {
		if r.Query = parsed; o.Mode == Lexical {
			return nil
		}
		model, builtin := ix.core.QueryModel(s.View)
		if r.Model = model; builtin || model == "" {
			return nil
		}
		if vector == nil {
			vector, err = ix.core.EmbedQuery(ctx, query)
		}
		if r.Vector = vector; err != nil && !r.Semantic && ctx.Err() == nil {
			ix.core.Logger.Warn("searching without vectors", "error", err)
			r.Model, err = "", nil
		}
		return err
	})
}

// Similar finds code like the chunk that holds a line, counted from 1, of the file
// at path. It goes by vectors, whatever the mode.
func (ix *Index) Similar(ctx context.Context, path string, line int, o SearchOptions) (Results, error) {
	path, err := ix.localPath(path)
	if err != nil {
		return Results{}, err
	}
	o.Mode = Semantic
	return ix.search(ctx, o, func(_ context.Context, s *indexer.Snapshot, r *rank.Request) error {
		file, ok := s.View.Find(path)
		if !ok {
			return fmt.Errorf("%s is not indexed", path)
		}
		if _, fresh := s.Text(file); !fresh {
			r.Query = rank.Parse("") // finds nothing, and the read is repeated
			return nil
		}
		at := s.View.Location(file)
		chunks := at.Segment.Structure(at.Entry).Chunks
		number := slices.IndexFunc(chunks, func(c chunk.Chunk) bool { return line <= c.EndLine })
		if number < 0 || line < 1 {
			return fmt.Errorf("%s has no text at line %d", path, line)
		}
		r.Query, r.Model, r.Except = rank.Parse(""), at.Segment.Recipe.Model, &rank.Hit{File: file, Chunk: number}
		r.Vector, _ = at.Segment.Vectors(int(at.Segment.Entry(at.Entry).FirstRow)+number, 1)
		return nil
	})
}

// search ranks with the request that prepare completes.
func (ix *Index) search(ctx context.Context, o SearchOptions, prepare func(context.Context, *indexer.Snapshot, *rank.Request) error) (results Results, err error) {
	if err := o.Validate(); err != nil {
		return results, err
	}
	accept, err := o.compile()
	if err != nil {
		return results, err
	}
	err = ix.read(ctx, func(ctx context.Context, s *indexer.Snapshot) error {
		r := rank.Request{Limit: cmp.Or(o.Limit, DefaultLimit), Accept: accept, Semantic: o.Mode == Semantic, Workers: ix.core.Workers}
		if err := prepare(ctx, s, &r); err != nil {
			return err
		}
		ranked, err := rank.Search(s.View, r)
		if err != nil {
			return err
		}
		results.Coverage = ix.coverage(s)
		results.Hits, err = readHits(s, r, ranked, o.Explain)
		return err
	})
	if err != nil {
		return Results{}, err
	}
	return results, nil
}

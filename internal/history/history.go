// Package history indexes the commits that a git repository's HEAD reaches, and
// searches their messages, paths and changed lines.
//
// Each commit is one entry of an ordinary segment and one file of an ordinary view,
// so package rank answers the queries. A ledger beside the view says which commits
// have been read and which paths they changed. No message or diff is stored: git is
// asked again for the few commits that are returned.
package history

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/rank"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/store"
	"github.com/merkledex/merkledex/internal/words"
	"github.com/merkledex/merkledex/merkle"
)

// rules names how a commit becomes an entry. It must change whenever that does.
const rules = "commit/1"

// recipe always has the built-in model, so that a history costs nobody money.
func recipe() segment.Recipe {
	model := embed.Builtin().Model()
	return segment.Recipe{Words: words.Version, Chunker: rules, Model: model.ID, Dimensions: model.Dimensions}
}

// An Index is the history of one folder. It holds nothing open between calls.
type Index struct {
	Root    string
	Scanner *merkle.Scanner // says which paths are hidden
	Store   store.History
	Workers int
	// Progress, if set, hears of each commit that is read. Calls are never concurrent.
	Progress func(done, total int)
}

func (ix *Index) load(use func(*store.HistoryManifest) error) error {
	m, err := ix.Store.Load()
	if err != nil {
		return err
	}
	defer m.Close()
	return blockfile.Guard(func() error { return use(m) })
}

// unusable reports whether an error means that the history must be read afresh.
func unusable(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, blockfile.ErrDamaged) || errors.Is(err, blockfile.ErrVersion)
}

// Update reads the commits that are new, and returns how many there were.
func (ix *Index) Update(ctx context.Context) (read int, err error) {
	repo, err := openRepository(ctx, ix.Root)
	if err != nil {
		return 0, err
	}
	return ix.update(ctx, repo, noDoubt)
}

// A Request is a query and how to answer it.
type Request struct {
	Query             *rank.Query
	Limit             int
	Lexical, Semantic bool
	// Accept, if set, keeps the commits that changed a path that it accepts.
	Accept func(path string) bool
	// NoUpdate answers from what is stored, however little that is.
	NoUpdate bool
}

// A Hit is a commit with a score from 0 to 1.
type Hit struct {
	Commit
	Score float64
}

// Results are the best commits, and how many were searched or are still to be read.
type Results struct {
	Hits             []Hit
	Commits, Pending int
	Detail           Detail
}

// Search brings the history up to date, and finds the commits that a query is about.
func (ix *Index) Search(ctx context.Context, r Request) (results Results, err error) {
	repo, err := openRepository(ctx, ix.Root)
	if err != nil {
		return results, err
	}
	const maxAttempts = 3
	for attempt, d := 1, noDoubt; ; attempt++ {
		if !r.NoUpdate || d != noDoubt {
			if _, err := ix.update(ctx, repo, d); err != nil {
				return Results{}, err
			}
		}
		stale := false
		err = ix.load(func(m *store.HistoryManifest) (err error) {
			results, stale, err = ix.search(ctx, m, repo, r)
			return err
		})
		switch {
		case r.NoUpdate && unusable(err) && !errors.Is(err, blockfile.ErrDamaged):
			return Results{Detail: repo.detail}, nil
		case attempt == maxAttempts, r.NoUpdate && results.Pending > 0:
			return results, err
		case errors.Is(err, blockfile.ErrDamaged):
			d = damaged
		case unusable(err): // it was cleaned away meanwhile
		case err == nil && stale:
			d = rulesChanged
		default:
			return results, err
		}
	}
}

// weights stand in for the model of files, which mostly weighs paths and
// declarations. A commit's subject is what it declares.
func weights() *rank.Weights {
	model := rank.Model{Linear: rank.Features{rank.ChunkLead: 5, rank.FileLead: 5, rank.DeclaredShare: 3, rank.Cosine: 5}}
	return &rank.Weights{
		Question: model, Report: model,
		Gate: rank.Gate{Linear: rank.Features{rank.FileShare: 6, rank.DeclaredShare: 2}, Bias: -3},
	}
}

// search leaves out, as stale, a commit that was indexed under other rules.
func (ix *Index) search(ctx context.Context, m *store.HistoryManifest, repo *repository, r Request) (results Results, stale bool, err error) {
	s := readState(m)
	if s.Recipe != recipe() || s.Detail != repo.detail {
		return results, false, blockfile.ErrVersion
	}
	results = Results{Commits: m.View.Len(), Pending: s.Pending, Detail: s.Detail}
	const chunksPerCommit = 4
	request := rank.Request{Query: r.Query, Limit: chunksPerCommit * r.Limit, Semantic: r.Semantic, Workers: ix.Workers, Weights: weights()}
	if !r.Lexical {
		request.Model = s.Recipe.Model
	}
	if r.Accept != nil {
		touching := readLedger(m).touching(r.Accept)
		request.Accept = func(path string) bool { name, _ := parseID(path[timeDigits:]); return touching[name] }
	}
	ranked, err := rank.Search(m.View, request)
	if err != nil {
		return results, false, err
	}
	var ids []string
	var keys []segment.Key
	places := map[string]int{}
	for _, h := range ranked {
		id := strings.Clone(m.View.Path(h.File)[timeDigits:])
		if _, seen := places[id]; !seen && len(ids) < r.Limit {
			places[id], ids, keys = len(ids), append(ids, id), append(keys, m.View.Location(h.File).Key())
			results.Hits = append(results.Hits, Hit{Score: h.Score})
		}
	}
	err = repo.read(ctx, ids, newJudge(ix.Scanner).admit, func(c *Commit) error {
		if i := places[c.ID]; c.key() == keys[i] {
			results.Hits[i].Commit = *c
		}
		return nil
	})
	results.Hits = slices.DeleteFunc(results.Hits, func(h Hit) bool { return h.ID == "" })
	return results, len(results.Hits) < len(ids), err
}

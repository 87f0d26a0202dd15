package indexer

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/view"
	"github.com/merkledex/merkledex/merkle"
)

// A Snapshot is what one query sees: the files, with unsaved buffers over them.
type Snapshot struct {
	View *view.View
	// State is the last whole state, which View is laid over.
	State *State
	// Pending is about how many changed files are not yet searchable.
	Pending int

	ix      *Indexer
	buffers map[string][]byte

	mu    sync.Mutex
	stale []string
}

// Text returns the decoded text of a file, or false if that is no longer what was indexed.
func (s *Snapshot) Text(file int) ([]byte, bool) {
	path := s.View.Path(file)
	content, buffered := s.buffers[path]
	if buffered {
		return chunk.Decode(content), true
	}
	path = strings.Clone(path)
	content, err := s.ix.Scanner.ReadFile(path)
	if err == nil && segment.KeyOf(path, merkle.Sum(content)) == s.View.Location(file).Key() {
		return chunk.Decode(content), true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stale = append(s.stale, path)
	return nil, false
}

// maxReads bounds how often a query is run again because the index was behind.
const maxReads = 4

// Read calls query with the freshest snapshot that can be had without waiting for
// a build. It calls it again after repairing damage that query met, or taking in
// files that [Snapshot.Text] found changed.
func (ix *Indexer) Read(ctx context.Context, query func(*Snapshot) error) error {
	behind, err := ix.refresh(ctx)
	if err != nil {
		return err
	}
	return ix.read(ctx, true, func(s *Snapshot) error {
		s.Pending = cmp.Or(s.Pending, behind)
		return query(s)
	})
}

// Peek is like [Indexer.Read], but shows the saved files as they were last taken in.
func (ix *Indexer) Peek(ctx context.Context, query func(*Snapshot) error) error {
	return ix.read(ctx, false, query)
}

func (ix *Indexer) read(ctx context.Context, withBuffers bool, query func(*Snapshot) error) error {
	for attempt := 1; ; attempt++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		// In this order, a build that ends between the two is seen as one or the other.
		building, state := ix.partial.Load(), ix.State()
		snapshot := &Snapshot{View: state.View, State: state, ix: ix}
		err := guarded(state.View, func() (err error) {
			if building != nil {
				snapshot.View, snapshot.Pending = building.partialView()
			}
			if withBuffers {
				if snapshot.View, snapshot.buffers, err = ix.buffers.over(ctx, ix, snapshot.View); err != nil {
					return err
				}
			}
			return guarded(snapshot.View, func() error { return query(snapshot) })
		})
		switch {
		case attempt == maxReads:
			return err
		case errors.Is(err, blockfile.ErrDamaged):
			if err := ix.repair(ctx, state, err); err != nil {
				return err
			}
		case err != nil || len(snapshot.stale) == 0 || !ix.syncStale(ctx, snapshot.stale, attempt > 1):
			return err
		}
	}
}

// refresh takes in what is known to have changed, and drafts an index if there is none.
// It returns about how many changes are left.
func (ix *Indexer) refresh(ctx context.Context) (behind int, err error) {
	watching, _ := ix.pending.watching()
	if !watching && !ix.Paused() && ix.manifestChanged(false) && ix.syncing.try() {
		err := ix.reload()
		if ix.syncing.release(); err != nil {
			return 0, err
		}
	}
	if watching || !ix.State().Scanned.IsZero() {
		behind = ix.catchUp(ctx)
	}
	if !ix.State().Scanned.IsZero() || ix.partial.Load() != nil {
		return behind, nil
	}
	_, err = ix.hurry(ctx, request{buildOptions: buildOptions{hurried: true, urgent: true}})
	if ix.State().Scanned.IsZero() {
		return 1, err
	}
	if err != nil && ctx.Err() == nil {
		ix.Logger.Warn("cannot save the index", "error", err)
	}
	return 0, nil
}

func (ix *Indexer) repair(ctx context.Context, damaged *State, cause error) error {
	if err := ix.syncing.take(ctx); err != nil {
		return err
	}
	ix.buffers.forgetEntries()
	var err error
	if ix.State().View == damaged.View {
		ix.Logger.Warn("repairing the index", "error", cause)
		_, err = ix.sync(ctx, request{rebuild: true, buildOptions: buildOptions{hurried: true, urgent: true}})
	}
	if ix.syncing.release(); err != nil {
		return err
	}
	if err := ix.saveIfFree(ctx); err != nil {
		ix.Logger.Warn("cannot save the repaired index", "error", err)
	}
	return nil
}

// syncStale takes in the given files or, if those were not all, everything.
func (ix *Indexer) syncStale(ctx context.Context, paths []string, all bool) bool {
	if ix.partial.Load() != nil || !ix.takeTurnSoon(ctx) {
		return false
	}
	defer ix.syncing.release()
	if all {
		paths = nil
	}
	_, err := ix.sync(ctx, request{paths: paths, buildOptions: buildOptions{hurried: true, urgent: true}})
	if err != nil {
		ix.Logger.Warn("searching without the files that changed", "error", err)
	}
	return err == nil
}

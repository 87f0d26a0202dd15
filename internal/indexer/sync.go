package indexer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/store"
	"github.com/merkledex/merkledex/merkle"
)

// A request says what a sync looks at, and how.
type request struct {
	buildOptions
	paths []string // nil for everything
	// reread names files to read even if they look unchanged.
	reread []string
	// rebuild ignores the state, which is damaged.
	rebuild bool
	// budget, if not zero, is when to stop and leave a partial view to search.
	budget time.Duration
}

// Work counts what a call did.
type Work struct {
	Changed int // files added, changed or removed
	store.Totals
}

func (w *Work) add(other Work) {
	w.Changed += other.Changed
	w.Totals = addTotals(w.Totals, other.Totals)
}

func addTotals(a, b store.Totals) store.Totals {
	return store.Totals{Embedded: a.Embedded + b.Embedded, Reused: a.Reused + b.Reused, Downloaded: a.Downloaded + b.Downloaded}
}

// sync takes in what has changed, and repairs any damage that it meets. The
// caller has the syncing turn.
func (ix *Indexer) sync(ctx context.Context, r request) (work Work, err error) {
	release, err := ix.pin(ctx)
	if err != nil {
		return work, err
	}
	defer release()
	if !r.rebuild {
		if work, err = ix.scan(ctx, ix.State(), r); !errors.Is(err, blockfile.ErrDamaged) {
			return work, err
		}
		ix.Logger.Warn("repairing the index", "error", err)
	}
	if ix.Store != nil {
		ix.Store.RemoveDamaged()
	}
	from := emptyState()
	from.Totals = ix.State().Totals
	return ix.scan(ctx, from, r)
}

func (ix *Indexer) scan(ctx context.Context, from *State, r request) (work Work, err error) {
	scanCtx := ctx
	if r.budget > 0 {
		var cancel context.CancelFunc
		scanCtx, cancel = context.WithTimeout(ctx, r.budget)
		defer cancel()
	}
	if from.Scanned.IsZero() {
		r.paths = nil
	}
	b := ix.newBuild(scanCtx, from.View, r.buildOptions)
	if from.Scanned.IsZero() {
		ix.partial.Store(b)
	}
	err = guarded(from.View, func() error {
		previous := from.Tree()
		tree, err := ix.Scanner.Scan(scanCtx, merkle.Request{
			Previous: previous, Paths: r.paths, Reread: r.reread, Visit: b.visit,
			Plan: func(files int, bytes int64) error {
				if bytes > draftBytes {
					ix.partial.Store(b)
				}
				return b.plan(files, bytes)
			},
		})
		if err = b.end(err); err != nil {
			return err
		}
		work = ix.apply(b, from, tree, r.paths == nil)
		return nil
	})
	if r.budget > 0 && errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return Work{Totals: b.totals}, nil
	}
	ix.partial.Store(nil)
	return work, err
}

// apply publishes the state that has the scanned tree.
func (ix *Indexer) apply(b *build, from *State, tree *merkle.Tree, whole bool) Work {
	changes := map[string]segment.Location{}
	for change := range merkle.Diff(from.Tree(), tree) {
		var at segment.Location
		if change.New != (merkle.Hash{}) {
			at = b.files[change.Path].Location
		}
		changes[change.Path] = at
	}
	next := &State{
		View: from.View.With(changes), Tree: func() *merkle.Tree { return tree },
		Totals: addTotals(from.Totals, b.totals), Scanned: from.Scanned,
		saved: from.saved,
	}
	if tree != from.Tree() || from.Scanned.IsZero() {
		next.saved = new(atomic.Bool)
	}
	if whole {
		next.Scanned = b.started
	}
	ix.publish(next)
	if len(changes) > 0 {
		ix.Changed(slices.Sorted(maps.Keys(changes)))
	}
	return Work{Changed: len(changes), Totals: b.totals}
}

// syncAll takes up a newer manifest, and then scans everything.
func (ix *Indexer) syncAll(ctx context.Context, r request) (Work, error) {
	if err := ix.syncing.take(ctx); err != nil {
		return Work{}, err
	}
	defer ix.syncing.release()
	if err := ix.reload(); err != nil {
		return Work{}, err
	}
	r.reread, _ = ix.pending.take() // this scan covers them, unless their times hide a change
	work, err := ix.sync(ctx, r)
	if err != nil {
		ix.pending.add(nil, true)
	}
	return work, err
}

// Update makes the index equal to the files, finished and saved. It waits for
// another process that is building the same workspace, and takes over its work.
func (ix *Indexer) Update(ctx context.Context) (work Work, err error) {
	if err := ix.pause.pass(ctx); err != nil {
		return work, err
	}
	release, err := ix.lock(ctx, true)
	if err != nil {
		return work, err
	}
	defer release()
	if work, err = ix.syncAll(ctx, request{}); err != nil {
		ix.collect(err)
		return work, err
	}
	more, err := ix.maintain(ctx, true)
	work.add(more)
	return work, err
}

// Draft makes every file searchable soon: where much is new it is only outlined.
// If another is building the workspace, Draft does not wait for that, and after
// [patience] leaves a partial view.
func (ix *Indexer) Draft(ctx context.Context) (Work, error) {
	return ix.hurry(ctx, request{buildOptions: buildOptions{hurried: true}})
}

func (ix *Indexer) hurry(ctx context.Context, r request) (Work, error) {
	release, err := ix.lock(ctx, false)
	if err != nil {
		return Work{}, err
	}
	if release == nil {
		r.budget = patience
		if !ix.takeTurnSoon(ctx) {
			return Work{}, ctx.Err()
		}
		ix.syncing.release()
		return ix.syncAll(ctx, r)
	}
	defer release()
	work, err := ix.syncAll(ctx, r)
	if err == nil {
		_, err = ix.maintain(ctx, false)
	}
	return work, err
}

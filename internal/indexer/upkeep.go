package indexer

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/store"
	"github.com/merkledex/merkledex/merkle"
)

// maintain finishes drafts if asked, merges segments, saves and collects. The
// caller holds the lock.
func (ix *Indexer) maintain(ctx context.Context, finish bool) (work Work, err error) {
	if state := ix.State(); state.saved.Load() && (!finish || !ix.hasDrafts(state)) {
		return work, nil
	}
	if work, err = ix.settle(ctx, finish); errors.Is(err, blockfile.ErrDamaged) {
		ix.Logger.Warn("repairing the index", "error", err)
		if _, err = ix.syncAll(ctx, request{rebuild: true, buildOptions: buildOptions{hurried: !finish}}); err == nil {
			work, err = ix.settle(ctx, finish)
		}
	}
	ix.collect(err)
	return work, err
}

// collect trims the cache after an update. What a failed one made is left for the
// next, unless that is over the limit.
func (ix *Indexer) collect(failure error) {
	if ix.Store == nil || failure != nil && !errors.Is(failure, store.ErrDiskLimit) {
		return
	}
	if err := ix.Store.Collect(true); err != nil && !errors.Is(err, store.ErrBusy) {
		ix.Logger.Warn("cannot free unused index files", "error", err)
	}
}

func (ix *Indexer) settle(ctx context.Context, finish bool) (work Work, err error) {
	release, err := ix.pin(ctx)
	if err != nil {
		return work, err
	}
	defer release()
	// The first round leaves out the files that may kill the parser.
	for _, retrying := range [...]bool{false, true} {
		if finish && ix.hasDrafts(ix.State()) {
			if err := ix.save(ctx); err != nil {
				return work, err
			}
			totals, err := ix.finish(ctx, retrying)
			if work.add(Work{Totals: totals}); err != nil {
				return work, err
			}
		}
	}
	if err := ix.merge(ctx); err != nil && !errors.Is(err, store.ErrDiskLimit) {
		return work, err
	}
	return work, ix.save(ctx)
}

func (ix *Indexer) hasDrafts(state *State) bool {
	for _, s := range state.View.Segments() {
		if s.Recipe != ix.final {
			return true
		}
	}
	return false
}

// finish builds the final entries of drafted files. Syncs go on meanwhile.
func (ix *Indexer) finish(ctx context.Context, retrying bool) (store.Totals, error) {
	from := ix.State()
	b := ix.newBuild(ctx, from.View, buildOptions{finishing: true, retrying: retrying})
	err := guarded(from.View, func() error {
		var drafted []string
		for file := range from.View.Len() {
			if from.View.Location(file).Segment.Recipe != ix.final {
				drafted = append(drafted, strings.Clone(from.View.Path(file)))
			}
		}
		_, err := ix.Scanner.Scan(ctx, merkle.Request{Previous: from.Tree(), Reread: drafted, Plan: b.plan, Visit: b.visit})
		return b.end(err)
	})
	if err != nil {
		return b.totals, err
	}
	moves := make(map[segment.Key]segment.Location, len(b.claims))
	for key, c := range b.claims {
		if c.Segment.Recipe == ix.final {
			moves[key] = c.Location
		}
	}
	return b.totals, ix.relocate(ctx, moves, b.totals)
}

// relocate moves the files that still have these keys.
func (ix *Indexer) relocate(ctx context.Context, moves map[segment.Key]segment.Location, totals store.Totals) error {
	if err := ix.syncing.take(ctx); err != nil {
		return err
	}
	defer ix.syncing.release()
	next := *ix.State()
	return guarded(next.View, func() error {
		next.View, next.Totals, next.saved = next.View.Relocate(moves), addTotals(next.Totals, totals), new(atomic.Bool)
		ix.publish(&next)
		return nil
	})
}

// save commits the state if it has changed. The caller holds the lock and a pin.
func (ix *Indexer) save(ctx context.Context) error {
	state := ix.State()
	if state.saved.Load() {
		return nil
	}
	if ix.workspace != nil {
		err := guarded(state.View, func() error {
			tree, err := state.Tree().AppendBinary(nil)
			if err != nil {
				return err
			}
			return ix.workspace.Commit(state.View, tree, state.Scanned, state.Totals)
		})
		if err != nil {
			return err
		}
		ix.manifestChanged(true)
	}
	state.saved.Store(true)
	return ctx.Err()
}

// saveIfFree saves unless another is building, in which case its result will do.
func (ix *Indexer) saveIfFree(ctx context.Context) error {
	if ix.State().saved.Load() || ix.manifestChanged(false) {
		return nil
	}
	release, err := ix.lock(ctx, false)
	if release == nil {
		return err
	}
	defer release()
	_, err = ix.maintain(ctx, false)
	return err
}

package indexer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/merkledex/merkledex/internal/store"
	"github.com/merkledex/merkledex/merkle"
)

// patience is the longest that a search waits for changes to be taken in.
const patience = 2 * time.Second

// maxPendingPaths is where scanning everything becomes the cheaper way.
const maxPendingPaths = 4096

// pending holds the changes that are known of but not yet taken in.
type pending struct {
	mu      sync.Mutex
	paths   map[string]bool
	all     bool
	watcher *merkle.Watcher // nil unless watching with file events
	active  bool            // watching, with or without them
	wake    chan struct{}
}

func (p *pending) add(paths []string, all bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.all = p.all || all || len(p.paths)+len(paths) > maxPendingPaths; p.all {
		p.paths = nil
		return
	}
	if p.paths == nil && len(paths) > 0 {
		p.paths = map[string]bool{}
	}
	for _, path := range paths {
		p.paths[path] = true
	}
}

// take returns nil paths for everything, and false for nothing.
func (p *pending) take() (paths []string, some bool) {
	if watcher := p.currentWatcher(); watcher != nil {
		p.add(watcher.Take())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	paths, some = slices.Collect(maps.Keys(p.paths)), p.all || len(p.paths) > 0
	p.paths, p.all = nil, false
	return paths, some
}

func (p *pending) currentWatcher() *merkle.Watcher {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.watcher
}

// count returns about how many paths are waiting, and leaves them so.
func (p *pending) count() int {
	if watcher := p.currentWatcher(); watcher != nil {
		p.add(watcher.Take())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.all {
		return 1
	}
	return len(p.paths)
}

// quiet reports that no change can be waiting.
func (p *pending) quiet() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.active && !p.all && len(p.paths) == 0
}

func (p *pending) signal() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// Notify says that these paths have changed, or with none, that anything may have.
func (ix *Indexer) Notify(paths []string) {
	ix.pending.add(paths, len(paths) == 0)
	ix.pending.signal()
}

// Watched reports whether any process is watching the workspace, and whether it polls.
func (ix *Indexer) Watched() (watching, polling bool) {
	if watching, polling = ix.pending.watching(); watching || ix.workspace == nil {
		return watching, polling
	}
	return ix.workspace.Has(store.Watching), ix.workspace.Has(store.Polling)
}

func (p *pending) watching() (watching, polling bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.active, p.watcher != nil && p.watcher.Polling()
}

func (ix *Indexer) announce(p store.Presence) (end func()) {
	if ix.workspace == nil {
		return func() {}
	}
	return ix.workspace.Announce(p)
}

// syncPaths takes in paths that were pending, and puts them back if it fails.
// The caller has the syncing turn.
func (ix *Indexer) syncPaths(ctx context.Context, paths []string) error {
	_, err := ix.sync(ctx, request{paths: paths, buildOptions: buildOptions{hurried: true}})
	if err != nil {
		ix.pending.add(paths, paths == nil)
	}
	return err
}

// takeTurnSoon gives up once a sync has kept searches waiting for [patience].
func (ix *Indexer) takeTurnSoon(ctx context.Context) bool {
	if ix.syncing.try() {
		return true
	}
	deadline := time.Now().Add(patience)
	if b := ix.partial.Load(); b != nil {
		deadline = b.started.Add(patience)
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	return !ix.Paused() && ix.syncing.take(ctx) == nil
}

// catchUp takes in pending changes for a search, as far as it can soon. A sync
// that it begins goes on after it has stopped waiting. It returns about how many
// changes are left.
func (ix *Indexer) catchUp(ctx context.Context) (behind int) {
	switch {
	case ix.pending.quiet() && ix.syncing.free():
		return 0
	case ix.Paused() && ix.syncing.free():
		return ix.pending.count()
	case !ix.takeTurnSoon(ctx):
		return max(ix.pending.count(), 1)
	}
	paths, some := ix.pending.take()
	if !some {
		ix.syncing.release()
		return 0
	}
	done := make(chan error, 1)
	ix.background.Go(func() {
		err := ix.syncPaths(ix.lifetime, paths)
		if err != nil && ix.lifetime.Err() == nil {
			ix.Logger.Warn("searching without the latest changes", "error", err)
		}
		if !ix.State().saved.Load() {
			ix.pending.signal()
		}
		ix.syncing.release()
		done <- err
	})
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case err := <-done:
		if err == nil {
			return 0
		}
	case <-ctx.Done():
	}
	return max(len(paths), 1)
}

// Watch keeps the index fresh until ctx ends. Without options it relies on
// [Indexer.Notify]. Failures go to report, and the work is tried again.
func (ix *Indexer) Watch(ctx context.Context, options *merkle.WatchOptions, report func(error)) error {
	var ready <-chan struct{}
	var watcher *merkle.Watcher
	if options != nil {
		var err error
		if watcher, err = ix.Scanner.Watch(ctx, *options); err != nil {
			return err
		}
		defer watcher.Close()
		ready = watcher.Ready()
	}
	if !ix.pending.start(watcher) {
		return errors.New("the index is already being watched")
	}
	defer ix.pending.stop()
	defer ix.announce(store.Watching)()

	unsettled := make(chan struct{}, 1)
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { ix.keepUp(ctx, unsettled, report) })

	var retry <-chan time.Time
	var backoff backoff
	polling := false
	for {
		if !polling && watcher != nil && watcher.Polling() {
			polling = true // for good
			defer ix.announce(store.Polling)()
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ready:
		case <-ix.pending.wake:
		case <-retry:
		}
		if err := ix.syncPending(ctx); err != nil && ctx.Err() == nil {
			report(err)
			retry = time.After(backoff.next(time.Minute))
			continue
		}
		retry, backoff = nil, 0
		select {
		case unsettled <- struct{}{}:
		default:
		}
	}
}

func (p *pending) start(watcher *merkle.Watcher) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.active {
		return false
	}
	p.active, p.watcher, p.all, p.paths = true, watcher, true, nil
	p.signal()
	return true
}

func (p *pending) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.active, p.watcher = false, nil
}

func (ix *Indexer) syncPending(ctx context.Context) error {
	if err := ix.pause.pass(ctx); err != nil {
		return err
	}
	if err := ix.syncing.take(ctx); err != nil {
		return err
	}
	defer ix.syncing.release()
	if paths, some := ix.pending.take(); some {
		return ix.syncPaths(ctx, paths)
	}
	return nil
}

// keepUp does the upkeep that syncs leave.
func (ix *Indexer) keepUp(ctx context.Context, unsettled <-chan struct{}, report func(error)) {
	var due <-chan time.Time
	var backoff backoff
	for {
		select {
		case <-ctx.Done():
			return
		case <-unsettled:
			if wait, needed := ix.upkeepDelay(); needed && (due == nil || wait == 0 && backoff == 0) {
				due = time.After(wait)
			}
		case <-due:
			done, err := ix.tryMaintain(ctx)
			if err != nil && ctx.Err() == nil {
				report(err)
			}
			// Each failed attempt may repeat work that was paid for.
			switch due = nil; {
			case done:
				backoff = 0
			case errors.Is(err, store.ErrDiskLimit):
				backoff = longestBackoff
				fallthrough
			case err != nil:
				due = time.After(backoff.next(time.Duration(longestBackoff)))
			default:
				due = time.After(backoff.next(time.Minute))
			}
		}
	}
}

// upkeepDelay lets edits gather, and longer where the manifest is larger.
func (ix *Indexer) upkeepDelay() (wait time.Duration, needed bool) {
	state := ix.State()
	const crowded, filesPerSecond = 64, 5000
	if ix.hasDrafts(state) || len(state.View.Segments()) > crowded+state.View.Len()/1000 {
		return 0, true
	}
	return time.Second + time.Duration(state.View.Len())*time.Second/filesPerSecond, !state.saved.Load()
}

func (ix *Indexer) tryMaintain(ctx context.Context) (done bool, err error) {
	if err := ix.pause.pass(ctx); err != nil {
		return false, err
	}
	release, err := ix.lock(ctx, false)
	if release == nil {
		return false, err
	}
	defer release()
	_, err = ix.maintain(ctx, true)
	return err == nil, err
}

// A backoff is the last wait before trying again.
type backoff time.Duration

const longestBackoff = backoff(time.Hour)

func (b *backoff) next(most time.Duration) time.Duration {
	*b = backoff(min(max(2*time.Duration(*b), 250*time.Millisecond), most))
	return time.Duration(*b)
}

package indexer

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/store"
	"github.com/merkledex/merkledex/internal/view"
	"github.com/merkledex/merkledex/merkle"
)

// draftBytes is the most new text that is parsed while somebody waits.
const draftBytes = 1 << 20

// A build finds or makes an entry for each file that it is shown.
type build struct {
	ix   *Indexer
	ctx  context.Context
	base *view.View
	buildOptions

	started time.Time
	draft   bool // decided by plan
	workers []worker
	catalog func() *catalog
	strikes map[segment.Key]store.Strike
	// remote returns the server to ask, or nil. It is first called for a file that has no entry.
	remote       func() *Remote
	remoteFailed atomic.Bool

	mu       sync.Mutex
	claims   map[segment.Key]*claim
	files    map[string]*claim
	progress Progress
	totals   store.Totals
	settled  int // files that needed no new entry, or whose entry is in a segment

	snapshot        *view.View
	snapshotSettled int
}

type buildOptions struct {
	hurried   bool // somebody is waiting: draft if there is much to do
	urgent    bool // ignore a pause
	finishing bool // redo files that are drafted
	retrying  bool // parse suspects too
	transient bool // write nothing to the store
}

// A claim stands for the entry of one key. Its segment is nil until that is built.
type claim struct {
	segment.Location
	files int
}

func (ix *Indexer) newBuild(ctx context.Context, base *view.View, o buildOptions) *build {
	return &build{
		ix: ix, ctx: ctx, base: base, buildOptions: o, started: time.Now(),
		workers: make([]worker, ix.Workers), claims: map[segment.Key]*claim{}, files: map[string]*claim{},
	}
}

// plan is called once, before any visit.
func (b *build) plan(files int, bytes int64) error {
	// Another model may be slow or paid for, so a draft stands in however little is new.
	b.draft = b.hurried && (bytes > draftBytes || b.ix.Embedder != nil)
	b.mu.Lock()
	b.progress = Progress{Draft: b.draft, TotalFiles: files, TotalBytes: bytes}
	b.mu.Unlock()
	b.catalog = sync.OnceValue(func() *catalog { return b.ix.newCatalog(b.base, files) })
	b.remote = sync.OnceValue(func() *Remote { return b.findRemote(bytes > draftBytes || b.ix.Embedder != nil) })
	if files > 0 && !b.draft && b.ix.Store != nil {
		b.strikes = b.ix.Store.Strikes()
	}
	return nil
}

func (b *build) visit(worker int, f merkle.File, content []byte) error {
	if !b.urgent {
		if err := b.ix.pause.pass(b.ctx); err != nil {
			return err
		}
	}
	err := guarded(b.base, func() error { return b.take(&b.workers[worker], f, content) })
	b.mu.Lock()
	defer b.mu.Unlock()
	b.progress.Files++
	b.progress.Bytes += f.Size
	if !b.transient {
		b.ix.Progress(b.progress)
	}
	return err
}

func (b *build) take(w *worker, f merkle.File, content []byte) error {
	key := segment.KeyOf(f.Path, f.Hash)
	old, had := b.base.Lookup(f.Path)
	if had && old.Key() == key && (!b.finishing || old.Segment.Recipe == b.ix.final) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.settled++
		return nil
	}
	at, found := b.find(key, b.ix.final)
	if !found && b.draft {
		at, found = b.find(key, b.ix.draft)
	}
	rows := 0
	if found {
		rows = int(at.Segment.Entry(at.Entry).Rows)
	}

	b.mu.Lock()
	c, claimed := b.claims[key]
	if !claimed {
		c = &claim{Location: at}
		b.claims[key] = c
		b.totals.Reused += rows
	}
	b.files[f.Path] = c
	if c.files++; c.Segment != nil {
		b.settled++
	}
	b.mu.Unlock()
	if claimed || found {
		return nil
	}
	return w.add(b, source{Source: segment.Source{Key: key, Text: content}, path: f.Path, old: old, claim: c})
}

func (b *build) find(key segment.Key, recipe segment.Recipe) (segment.Location, bool) {
	if at, ok := b.base.Holding(key, recipe); ok {
		return at, true
	}
	return b.catalog().find(key, recipe)
}

// end puts what the workers still hold into segments. After a failure it stores
// them, however small, so that the next run need not repeat the work.
func (b *build) end(failure error) error {
	errs := make([]error, len(b.workers))
	var wg sync.WaitGroup
	for i := range b.workers {
		if w := &b.workers[i]; w.chunker != nil {
			wg.Go(func() { errs[i] = guarded(b.base, func() error { return w.end(b, failure != nil) }) })
		}
	}
	wg.Wait()
	b.workers = nil
	return cmp.Or(failure, cmp.Or(errs...))
}

// partialView returns the base with the files that are done so far, and how many are not.
func (b *build) partialView() (v *view.View, pending int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.snapshot == nil || b.snapshotSettled != b.settled {
		done := map[string]segment.Location{}
		for path, c := range b.files {
			if c.Segment != nil {
				done[path] = c.Location
			}
		}
		b.snapshot, b.snapshotSettled = b.base.With(done), b.settled
	}
	return b.snapshot, max(b.progress.TotalFiles-b.settled, 1)
}

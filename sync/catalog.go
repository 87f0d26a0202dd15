package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/sync/internal/idset"
	"github.com/merkledex/merkledex/sync/internal/pack"
)

const (
	// What the caches are charged, in bytes.
	catalogCost, packCost, recordCost = 1024, 512, 128

	storeReads  = 16 // at a time, for one request
	readTimeout = 2 * time.Minute
	// wholeReadBytes is how much of new packs a refresh reads whole, so that one
	// read serves both for the index and for the fetches to come.
	wholeReadBytes = 64 << 20
	// listAttempts bounds the chase after packs that a compaction is replacing.
	listAttempts = 3
)

// A catalog knows which packs of a namespace hold which ids.
type catalog struct {
	h    *Handler
	name spaceName
	// private is set for a collector's catalog, which bypasses the caches.
	private bool

	refreshing turn
	begun      atomic.Uint64 // how many listings have begun

	mu       sync.RWMutex
	listing  uint64 // the number of the last listing that was taken in
	listedAt time.Time
	// epoch changes whenever an id loses its last entry. No two catalogs share one.
	epoch   uint64
	packs   map[string]*packInfo
	refs    map[crypto.ID][]ref
	records int
}

type packInfo struct {
	Object
	generation uint32
	records    []pack.Record
	unreadable error // pack.ErrDamaged or pack.ErrVersion
}

// A ref is one copy of an entry.
type ref struct {
	*pack.Record
	pack *packInfo
}

func (h *Handler) newCatalog(name spaceName) *catalog {
	return &catalog{
		h: h, name: name, refreshing: newTurn(), epoch: h.epochs.Add(1),
		packs: map[string]*packInfo{}, refs: map[crypto.ID][]ref{},
	}
}

func (h *Handler) catalog(name spaceName) *catalog {
	return h.catalogs.Get(name, catalogCost, func() *catalog { return h.newCatalog(name) })
}

// A reading is one request's use of a catalog.
type reading struct {
	*catalog
	ticket uint64 // a listing with a higher number began after the request
}

// read returns the catalog, no older than the handler's freshness.
func (c *call) read(ctx context.Context) (reading, error) {
	cat := c.catalog(c.name.spaceName)
	return reading{cat, cat.begun.Load()}, cat.refreshUnless(ctx, func() bool {
		return cat.listing > 0 && c.started.Sub(cat.listedAt) < c.options.Freshness
	})
}

// catchUp takes in every pack that was stored before the request began.
func (r reading) catchUp(ctx context.Context) error {
	return r.refreshUnless(ctx, func() bool { return r.listing > r.ticket })
}

// refreshUnless lists the store if need be. Callers that wait share one listing.
func (c *catalog) refreshUnless(ctx context.Context, current func() bool) error {
	check := func() bool {
		c.mu.RLock()
		defer c.mu.RUnlock()
		return current()
	}
	if check() {
		return nil
	}
	if err := c.refreshing.take(ctx); err != nil {
		return err
	}
	defer c.refreshing.end()
	if check() {
		return nil
	}
	return c.refresh(ctx)
}

func (c *catalog) refresh(ctx context.Context) error {
	for attempt := 1; ; attempt++ {
		listing, at := c.begun.Add(1), time.Now()
		// A pack that is uploaded from now on may miss the listing without being gone.
		c.mu.RLock()
		gone := maps.Clone(c.packs)
		c.mu.RUnlock()
		var added []Object
		for o, err := range c.h.store.List(ctx, c.name.folder()+packsFolder) {
			if err != nil {
				return fmt.Errorf("list packs: %w", err)
			}
			if p := gone[o.Name]; p != nil && p.Size == o.Size {
				delete(gone, o.Name)
			} else {
				added = append(added, o)
			}
		}
		vanished, err := c.load(ctx, added)
		if err != nil {
			return err
		}
		if vanished && attempt < listAttempts {
			continue
		}
		c.update(func() {
			for _, p := range gone {
				c.remove(p)
			}
			c.listing, c.listedAt = listing, at
		})
		return nil
	}
}

// load adds the indexes of packs, and reports whether any had gone.
func (c *catalog) load(ctx context.Context, objects []Object) (bool, error) {
	var vanished atomic.Bool
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(storeReads)
	allowance := min(wholeReadBytes, c.h.options.CacheBytes/4)
	for _, o := range objects {
		name, ok := pack.ParseName(path.Base(o.Name))
		if !ok {
			continue
		}
		whole := !c.private && o.Size <= allowance
		if whole {
			allowance -= o.Size
		}
		group.Go(func() (err error) {
			var data []byte
			if whole {
				data, err = c.h.readPack(ctx, o)
			} else {
				data, err = c.h.store.Get(ctx, o.Name, 0, int64(pack.IndexLen(name.Records)))
			}
			if errors.Is(err, fs.ErrNotExist) {
				vanished.Store(true)
				return nil
			} else if err != nil {
				return fmt.Errorf("read a pack's index: %w", err)
			}
			p := &packInfo{Object: o, generation: name.Generation}
			if p.records, p.unreadable = pack.DecodeIndex(data, o.Size); p.unreadable != nil {
				c.h.options.Logger.Warn("ignoring a pack", "object", o.Name, "error", p.unreadable)
			}
			c.update(func() { c.add(p) })
			return nil
		})
	}
	err := group.Wait()
	return vanished.Load(), err
}

func (c *catalog) update(change func()) {
	c.mu.Lock()
	change()
	cost := catalogCost + len(c.packs)*packCost + c.records*recordCost
	c.mu.Unlock()
	c.h.catalogs.Resize(c.name, c, int64(cost))
}

func (c *catalog) add(p *packInfo) {
	if old := c.packs[p.Name]; old != nil {
		if old.Size == p.Size {
			return
		}
		c.remove(old)
	}
	c.packs[p.Name] = p
	c.records += len(p.records)
	for i := range p.records {
		r := &p.records[i]
		c.refs[r.ID] = append(c.refs[r.ID], ref{r, p})
	}
}

func (c *catalog) remove(p *packInfo) {
	if c.packs[p.Name] != p {
		return
	}
	delete(c.packs, p.Name)
	c.records -= len(p.records)
	for _, r := range p.records {
		if left := slices.DeleteFunc(c.refs[r.ID], func(other ref) bool { return other.pack == p }); len(left) > 0 {
			c.refs[r.ID] = left
		} else {
			delete(c.refs, r.ID)
			c.epoch = c.h.epochs.Add(1)
		}
	}
}

// candidates returns the latest entry of each of the latest writers, newest
// first. Of two copies it prefers the later generation, so every collector keeps
// the same one. The caller holds mu.
func (c *catalog) candidates(id crypto.ID) []ref {
	refs := c.refs[id]
	if len(refs) <= 1 {
		return refs
	}
	best := make([]ref, 0, maxCandidates)
	for _, r := range slices.SortedFunc(slices.Values(refs), func(a, b ref) int {
		return cmp.Or(cmp.Compare(b.Uploaded, a.Uploaded), cmp.Compare(b.pack.Name, a.pack.Name), cmp.Compare(b.Offset, a.Offset))
	}) {
		if len(best) < maxCandidates && !slices.ContainsFunc(best, func(b ref) bool { return b.Writer == r.Writer }) {
			best = append(best, r)
		}
	}
	return best
}

func (c *catalog) currentEpoch() uint64 {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.epoch
}

// missing returns the ids that have no entry, and the epoch in which that held.
func (r reading) missing(ctx context.Context, ids idset.Set) (idset.Set, uint64, error) {
	look := func() (missing idset.Set, epoch uint64) {
		r.mu.RLock()
		defer r.mu.RUnlock()
		for _, id := range ids {
			if len(r.refs[id]) == 0 {
				missing = append(missing, id)
			}
		}
		return missing, r.epoch
	}
	missing, epoch := look()
	if len(missing) == 0 {
		return nil, epoch, nil
	}
	if err := r.catchUp(ctx); err != nil {
		return nil, 0, err
	}
	missing, epoch = look()
	return missing, epoch, nil
}

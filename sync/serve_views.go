package sync

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/merkledex/merkledex/merkle"
	"github.com/merkledex/merkledex/sync/internal/idset"
	"github.com/merkledex/merkledex/sync/internal/pack"
	"github.com/merkledex/merkledex/sync/internal/wire"
)

const (
	viewCost     = 512
	maxViewBytes = pack.ViewHeaderLen + MaxViewEntries*idset.IDLen
	// An unchanged view is written again this many times in a ViewTTL, to show
	// that it is in use.
	touchesPerTTL = 4
)

// A view is what a replica remembers of a stored view: enough to answer an
// unchanged sync without the ids, which have a cache of their own.
type view struct {
	turn turn
	pack.ViewHeader
	checked  time.Time // when the store last had that header
	complete uint64    // an epoch of the catalog in which every id had an entry
}

type viewSet struct {
	root merkle.Hash
	ids  idset.Set
}

// takeView returns the caller's view, whose turn the caller must end.
func (c *call) takeView(ctx context.Context) (*view, error) {
	v := c.views.Get(c.name, viewCost, func() *view { return &view{turn: newTurn()} })
	return v, v.turn.take(ctx)
}

// readView returns the zero header for a view that is absent or damaged: either
// way its owner sends it again.
func (h *Handler) readView(ctx context.Context, object string, whole bool) (header pack.ViewHeader, ids idset.Set, err error) {
	limit := int64(pack.ViewHeaderLen)
	if whole {
		limit = int64(maxViewBytes)
	}
	data, err := h.store.Get(ctx, object, 0, limit)
	switch {
	case err != nil:
	case whole:
		header, ids, err = pack.DecodeView(data)
	default:
		header, err = pack.DecodeViewHeader(data)
	}
	if errors.Is(err, pack.ErrDamaged) {
		h.options.Logger.Warn("ignoring a view", "object", object, "error", err)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return header, nil, fmt.Errorf("read %s: %w", object, err)
	}
	return header, ids, nil
}

func (c *call) remember(v *view, header pack.ViewHeader, ids idset.Set) {
	if v.Root != header.Root {
		v.complete = 0
	}
	v.ViewHeader, v.checked = header, time.Now()
	c.sets.Delete(c.name)
	c.sets.Get(c.name, int64(viewCost+cap(ids)*idset.IDLen), func() *viewSet { return &viewSet{header.Root, ids} })
}

// confirm reports whether the store has lately held the view with that root. Any
// sign of another root leads to the store, so another replica's write is not missed.
func (c *call) confirm(ctx context.Context, v *view, root merkle.Hash) (bool, error) {
	if v.checked.IsZero() || v.Root != root {
		return false, nil
	}
	if c.started.Sub(v.checked) < c.options.Freshness {
		return true, nil
	}
	header, _, err := c.readView(ctx, c.name.object(), false)
	if err != nil || header.Root != root {
		v.checked = time.Time{}
		return false, err
	}
	v.ViewHeader, v.checked = header, time.Now()
	return true, nil
}

// load returns the ids of the stored view, from memory if it has the expected root.
func (c *call) load(ctx context.Context, v *view, expected merkle.Hash) (idset.Set, error) {
	confirmed, err := c.confirm(ctx, v, expected)
	if err != nil {
		return nil, err
	}
	if set, ok := c.sets.Peek(c.name); confirmed && ok && set.root == expected {
		return set.ids, nil
	}
	header, ids, err := c.readView(ctx, c.name.object(), true)
	if err != nil {
		return nil, err
	}
	c.remember(v, header, ids)
	return ids, nil
}

func parseSync(r *wire.SyncRequest) (change idset.Change, root merkle.Hash, err error) {
	if len(r.Base) != len(root) || len(r.Root) != len(root) || len(r.Clear) > 256 {
		return change, root, invalid("a sync needs two roots of %d bytes, and can clear at most 256 branches", len(root))
	}
	remove, removeErr := idset.Parse(r.Remove)
	add, addErr := idset.Parse(r.Add)
	if err := errors.Join(removeErr, addErr); err != nil {
		return change, root, invalid("%w", err)
	}
	return idset.Change{Base: merkle.Hash(r.Base), Clear: r.Clear, Remove: remove, Add: add}, merkle.Hash(r.Root), nil
}

func (c *call) sync(ctx context.Context, r *wire.SyncRequest) (*wire.SyncResponse, error) {
	change, root, err := parseSync(r)
	if err != nil {
		return nil, err
	}
	c.Uncommitted = int(min(r.Uncommitted, MaxViewEntries))
	response := &wire.SyncResponse{}
	if r.Entries != nil {
		uploaded, err := c.upload(ctx, r.Entries)
		if err != nil {
			return nil, err
		}
		response.Refused = uploaded.Refused
	}
	cat, err := c.read(ctx)
	if err != nil {
		return nil, err
	}
	v, err := c.takeView(ctx)
	if err != nil {
		return nil, err
	}
	defer v.turn.end()
	if r.Recheck {
		v.checked = time.Time{}
	}
	untouched := func() bool { return c.started.Sub(v.Written) >= c.options.ViewTTL/touchesPerTTL }
	if change.Base == root && v.complete == cat.currentEpoch() {
		if confirmed, err := c.confirm(ctx, v, root); err != nil || confirmed && !untouched() {
			return response, err
		}
	}

	// A change is made from what the store has, unless it starts from nothing.
	ids, err := c.load(ctx, v, change.Base)
	if err != nil {
		return nil, err
	}
	if v.Root != root {
		if change.Base == (merkle.Hash{}) {
			ids = nil
		} else if change.Base != v.Root {
			response.Branches = ids.Branches()
			return response, nil
		}
		if ids = ids.Apply(change); len(ids) > MaxViewEntries {
			return nil, invalid("a view may have at most %d ids", MaxViewEntries)
		} else if ids.Root() != root {
			return nil, invalid("the change does not lead to the root that it names")
		}
	}
	if v.Root != root || untouched() {
		if err := c.write(ctx, v, root, ids); err != nil {
			return nil, err
		}
	}

	missing, epoch, err := cat.missing(ctx, ids)
	if err != nil {
		return nil, err
	}
	if c.Missing = len(missing); len(missing) == 0 {
		v.complete = epoch
		return response, nil
	}
	if response.Full, err = c.meter(ctx, 0); !response.Full {
		response.Missing, response.MoreMissing = idset.Bytes(missing[:min(len(missing), maxMissing)]), len(missing) > maxMissing
	}
	return response, err
}

func (c *call) write(ctx context.Context, v *view, root merkle.Hash, ids idset.Set) error {
	header := pack.ViewHeader{Root: root, Written: time.Now()}
	data := pack.EncodeView(header, ids)
	// A tenant that is over its quota must still be able to let go of entries.
	created := v.Written.IsZero()
	if created {
		if err := c.charge(ctx, len(data)); err != nil {
			return err
		}
	}
	if err := c.store.Put(ctx, c.name.object(), data); err != nil {
		v.checked = time.Time{} // it may have been written
		return fmt.Errorf("write a view: %w", err)
	}
	c.Changed = created || v.Root != root
	c.remember(v, header, ids)
	return nil
}

func (c *call) deleteView(ctx context.Context, _ *wire.DeleteViewRequest) (*wire.DeleteViewResponse, error) {
	v, err := c.takeView(ctx)
	if err != nil {
		return nil, err
	}
	defer v.turn.end()
	v.checked = time.Time{}
	c.sets.Delete(c.name)
	c.loans.Delete(c.name)
	if err := c.store.Delete(ctx, c.name.object()); err != nil {
		return nil, fmt.Errorf("delete a view: %w", err)
	}
	c.Changed = true
	return &wire.DeleteViewResponse{}, nil
}

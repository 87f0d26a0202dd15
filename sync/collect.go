package sync

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/sync/internal/pack"
)

// A pack is rewritten if it is smaller than a quarter of a batch, or if a quarter
// of it is garbage.
const rewriteShare = 4

// Collected counts what [Handler.Collect] did.
type Collected struct {
	Namespaces   int
	ViewsDeleted int
	PacksDeleted int
	PacksWritten int
	// FreedBytes is the size of the packs deleted, less that of those written.
	FreedBytes int64
}

// Collect deletes the views that nobody has synced for ViewTTL, drops the entries
// that are in no view and older than Retention, and merges small packs.
//
// It is safe to run while serving, on several replicas at once, and to interrupt.
// If it drops an entry just as a view takes it up, the next sync uploads it again.
// A failure in one namespace does not stop the others.
func (h *Handler) Collect(ctx context.Context) (Collected, error) {
	var done Collected
	spaces := map[spaceName]bool{}
	for o, err := range h.store.List(ctx, rootFolder) {
		if err != nil {
			return done, fmt.Errorf("collect: %w", err)
		}
		if name, ok := spaceOf(o.Name); ok {
			spaces[name] = true
		}
	}
	var failures int
	var first error
	for name := range spaces {
		c := collector{catalog: h.newCatalog(name), done: &done}
		c.private = true
		if err := c.run(ctx); ctx.Err() != nil {
			return done, ctx.Err()
		} else if err != nil {
			if failures++; first == nil {
				first = fmt.Errorf("%s: %w", name.folder(), err)
			}
		}
		done.Namespaces++
	}
	if first != nil {
		return done, fmt.Errorf("collect: %d of %d namespaces failed, such as %w", failures, len(spaces), first)
	}
	return done, nil
}

func spaceOf(object string) (spaceName, bool) {
	tenant, rest, _ := strings.Cut(strings.TrimPrefix(object, rootFolder), "/")
	text, _, _ := strings.Cut(rest, "/")
	namespace, err := hex.DecodeString(text)
	if err != nil || len(namespace) != len(crypto.Namespace{}) || CheckTenant(tenant) != nil {
		return spaceName{}, false
	}
	return spaceName{tenant, crypto.Namespace(namespace)}, true
}

// A collector tidies one namespace.
type collector struct {
	*catalog
	done *Collected
	live map[crypto.ID]bool
}

// An input is a pack to rewrite, and the records to keep.
type input struct {
	*packInfo
	keep []pack.Record
}

func (c *collector) run(ctx context.Context) error {
	// Packs come first, since a client writes them before the view that needs them.
	if err := c.refresh(ctx); err != nil {
		return err
	}
	if err := c.mark(ctx); err != nil {
		return err
	}
	var group []input
	var groupBytes, groupRecords int
	for _, name := range slices.Sorted(maps.Keys(c.packs)) {
		p := c.packs[name]
		if errors.Is(p.unreadable, pack.ErrVersion) {
			continue
		}
		keep, size := c.survivors(p)
		garbage := p.Size - int64(pack.IndexLen(len(keep))+size)
		if len(keep) > 0 && p.Size >= batchBytes/rewriteShare && garbage < p.Size/rewriteShare {
			continue
		}
		if groupBytes+size > batchBytes || groupRecords+len(keep) > maxBatchEntries {
			if err := c.rewrite(ctx, group); err != nil {
				return err
			}
			group, groupBytes, groupRecords = nil, 0, 0
		}
		group, groupBytes, groupRecords = append(group, input{p, keep}), groupBytes+size, groupRecords+len(keep)
	}
	return c.rewrite(ctx, group)
}

// mark finds the ids that are in use, and deletes abandoned and damaged views.
func (c *collector) mark(ctx context.Context) error {
	c.live = make(map[crypto.ID]bool, len(c.refs))
	// A view in use is written only so often, which must not count against it.
	ttl := c.h.options.ViewTTL + c.h.options.ViewTTL/touchesPerTTL
	for o, err := range c.h.store.List(ctx, c.name.folder()+viewsFolder) {
		if err != nil {
			return err
		}
		header, ids, err := c.h.readView(ctx, o.Name, true)
		if err != nil {
			return err
		}
		if time.Since(header.Written) <= ttl {
			for _, id := range ids {
				c.live[id] = true
			}
			continue
		}
		if err := c.h.store.Delete(ctx, o.Name); err != nil {
			return err
		}
		c.done.ViewsDeleted++
	}
	return nil
}

func (c *collector) survivors(p *packInfo) (keep []pack.Record, size int) {
	recent := time.Now().Add(-c.h.options.Retention).UnixNano()
	for i, r := range p.records {
		if (c.live[r.ID] || r.Uploaded > recent) && slices.Contains(c.candidates(r.ID), ref{&p.records[i], p}) {
			keep, size = append(keep, r), size+int(r.Size)
		}
	}
	return keep, size
}

// rewrite replaces packs with one that holds what they keep.
func (c *collector) rewrite(ctx context.Context, group []input) error {
	if len(group) == 1 && len(group[0].keep) > 0 && len(group[0].keep) == len(group[0].records) {
		return nil
	}
	var records []pack.Record
	var entries [][]byte
	var generation uint32
	for _, in := range group {
		if len(in.keep) == 0 {
			continue
		}
		data, err := c.h.getWhole(ctx, in.Object)
		if errors.Is(err, fs.ErrNotExist) {
			return nil // another collector is at work, and the next run will see what is left
		} else if err != nil {
			return err
		}
		for _, r := range in.keep {
			records, entries = append(records, r), append(entries, data[r.Offset:][:r.Size])
		}
		generation = max(generation, in.generation+1)
	}
	if len(records) > 0 {
		o, err := c.h.putPack(ctx, c.name, pack.NewName(generation, len(records)), pack.Encode(records, entries))
		if err != nil {
			return err
		}
		c.done.PacksWritten++
		c.done.FreedBytes -= o.Size
	}
	for _, in := range group {
		if err := c.h.store.Delete(ctx, in.Name); err != nil {
			return err
		}
		c.done.PacksDeleted++
		c.done.FreedBytes += in.Size
	}
	return nil
}

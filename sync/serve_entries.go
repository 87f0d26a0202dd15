package sync

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/sync/internal/idset"
	"github.com/merkledex/merkledex/sync/internal/pack"
	"github.com/merkledex/merkledex/sync/internal/wire"
)

func (c *call) fetch(ctx context.Context, r *wire.FetchRequest) (*wire.FetchResponse, error) {
	ids, err := idset.ParseList(r.Ids)
	if err != nil || len(ids) > maxBatchEntries || r.Candidate > maxCandidates {
		return nil, invalid("a fetch needs a list of at most %d ids, and a candidate up to %d", maxBatchEntries, maxCandidates)
	}
	cat, err := c.read(ctx)
	if err != nil {
		return nil, err
	}
	sizes, data, err := cat.entries(ctx, ids, int(r.Candidate))
	if err != nil {
		return nil, err
	}
	for _, size := range sizes {
		switch {
		case r.Candidate > 0:
			c.Retried++
		case size > 0:
			c.Found++
		default:
			c.Absent++
		}
	}
	c.Bytes = len(data)
	return &wire.FetchResponse{Sizes: sizes, Data: data, ReadOnly: c.ReadOnly}, nil
}

// entries copies out one candidate for each of as many ids as fit in a batch.
func (r reading) entries(ctx context.Context, ids []crypto.ID, candidate int) ([]uint32, []byte, error) {
	for attempt := 1; ; attempt++ {
		rank := max(candidate-1, 0)
		p := r.plan(ids, rank)
		if candidate > 0 || slices.Contains(p.sizes, 0) {
			if err := r.catchUp(ctx); err != nil {
				return nil, nil, err
			}
			p = r.plan(ids, rank)
		}
		data, err := r.gather(ctx, p)
		if !errors.Is(err, fs.ErrNotExist) || attempt == listAttempts {
			return p.sizes, data, err
		}
		// A pack was compacted or lost since the listing, so only a new one will do.
		r.ticket = r.begun.Load()
		if err := r.catchUp(ctx); err != nil {
			return nil, nil, err
		}
	}
}

// A plan says where the parts of a reply come from.
type plan struct {
	sizes []uint32
	total int
	parts map[*packInfo][]part
}

type part struct{ from, to, size int }

func (c *catalog) plan(ids []crypto.ID, rank int) plan {
	c.mu.RLock()
	defer c.mu.RUnlock()
	p := plan{sizes: make([]uint32, 0, len(ids)), parts: map[*packInfo][]part{}}
	for _, id := range ids {
		if p.total >= batchBytes {
			break
		}
		var size uint32
		if refs := c.candidates(id); rank < len(refs) {
			r := refs[rank]
			size = r.Size
			p.parts[r.pack] = append(p.parts[r.pack], part{int(r.Offset), p.total, int(size)})
		}
		p.sizes, p.total = append(p.sizes, size), p.total+int(size)
	}
	return p
}

func (c *catalog) gather(ctx context.Context, p plan) ([]byte, error) {
	data := make([]byte, p.total)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(storeReads)
	for info, parts := range p.parts {
		group.Go(func() error {
			whole, err := c.h.readPack(ctx, info.Object)
			if err != nil {
				return fmt.Errorf("read a pack: %w", err)
			}
			for _, part := range parts {
				copy(data[part.to:], whole[part.from:][:part.size])
			}
			return nil
		})
	}
	return data, group.Wait()
}

// A packRead is the one read of a pack that all its callers share.
type packRead struct {
	done chan struct{}
	data []byte
	err  error
}

// readPack returns a whole pack, which the caller must not change.
func (h *Handler) readPack(ctx context.Context, o Object) ([]byte, error) {
	read := h.packs.Get(o, packCost+o.Size, func() *packRead {
		read := &packRead{done: make(chan struct{})}
		go func() {
			defer close(read.done)
			// The first caller may leave while others wait.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
			defer cancel()
			if read.data, read.err = h.getWhole(ctx, o); read.err != nil {
				h.packs.Remove(o, read)
			}
		}()
		return read
	})
	select {
	case <-read.done:
		return read.data, read.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// getWhole counts an object that has shrunk since it was listed as gone.
func (h *Handler) getWhole(ctx context.Context, o Object) ([]byte, error) {
	data, err := h.store.Get(ctx, o.Name, 0, max(o.Size, 1))
	if err == nil && int64(len(data)) != o.Size {
		return nil, fmt.Errorf("%s has changed its size: %w", o.Name, fs.ErrNotExist)
	}
	return data, err
}

func (c *call) upload(ctx context.Context, batch *wire.Entries) (*wire.UploadResponse, error) {
	ids, err := idset.ParseList(batch.GetIds())
	if err != nil || len(ids) > maxBatchEntries || len(ids) != len(batch.GetSizes()) || slices.Contains(batch.GetSizes(), 0) {
		return nil, invalid("an upload needs a list of at most %d ids, and a size above 0 for each", maxBatchEntries)
	}
	sealed, err := split(batch.GetData(), batch.GetSizes())
	if err != nil {
		return nil, invalid("%w", err)
	}
	var refused []crypto.ID
	records, entries := make([]pack.Record, 0, len(ids)), sealed[:0]
	now, size := time.Now().UnixNano(), 0
	for i, entry := range sealed {
		if len(entry) > c.options.MaxEntryBytes {
			refused = append(refused, ids[i])
			continue
		}
		records = append(records, pack.Record{ID: ids[i], Writer: [8]byte(c.name.owner[:]), Uploaded: now})
		entries, size = append(entries, entry), size+len(entry)
	}
	if c.Refused = len(refused); len(records) > 0 {
		if err := c.storePack(ctx, records, entries); err != nil {
			return nil, err
		}
	}
	c.Stored, c.Bytes = len(records), size
	return &wire.UploadResponse{Refused: idset.Bytes(refused)}, nil
}

func (c *call) storePack(ctx context.Context, records []pack.Record, entries [][]byte) error {
	data := pack.Encode(records, entries)
	if err := c.charge(ctx, len(data)); err != nil {
		return err
	}
	o, err := c.putPack(ctx, c.name.spaceName, pack.NewName(0, len(records)), data)
	if err != nil {
		return err
	}
	// Teammates soon fetch what one of them has uploaded.
	read := &packRead{done: make(chan struct{}), data: data}
	close(read.done)
	c.packs.Get(o, packCost+o.Size, func() *packRead { return read })
	cat := c.catalog(c.name.spaceName)
	cat.update(func() { cat.add(&packInfo{Object: o, records: records}) })
	return nil
}

func (h *Handler) putPack(ctx context.Context, space spaceName, name pack.Name, data []byte) (Object, error) {
	o := Object{space.folder() + packsFolder + name.String(), int64(len(data))}
	if err := h.store.Put(ctx, o.Name, data); err != nil {
		return Object{}, fmt.Errorf("write a pack: %w", err)
	}
	return o, nil
}

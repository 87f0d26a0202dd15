package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/merkle"
	"github.com/merkledex/merkledex/sync/internal/idset"
	"github.com/merkledex/merkledex/sync/internal/wire"
)

// upload seals and sends the entries of those ids that are not parked. With
// mayInline, it returns a small batch unsent.
func (p *pusher) upload(ctx context.Context, ids idset.Set, mayInline bool) (inline *wire.Entries, err error) {
	positions := p.admit(ids)
	mayInline = mayInline && len(positions) <= inlineEntries
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(transfers, (len(positions)+fetchBatch-1)/fetchBatch) {
		group.Go(func() error {
			batch := &wire.Entries{}
			var plaintext []byte
			for n := int(next.Add(1)) - 1; n < len(positions); n = int(next.Add(1)) - 1 {
				if err := p.seal(ctx, batch, positions[n], &plaintext); err != nil {
					return err
				}
				if len(batch.Data) < batchBytes && len(batch.Sizes) < maxBatchEntries {
					continue
				}
				if err := p.deliver(ctx, batch); err != nil {
					return err
				}
				batch.Ids, batch.Sizes, batch.Data = batch.Ids[:0], batch.Sizes[:0], batch.Data[:0]
			}
			if len(batch.Sizes) == 0 {
				return nil
			}
			if mayInline && len(batch.Data) <= inlineBytes {
				p.count(batch)
				inline = batch
				return nil
			}
			return p.deliver(ctx, batch)
		})
	}
	err = group.Wait()
	return inline, err
}

// admit returns the positions to upload, and parks the ids that have had their tries.
func (p *pusher) admit(ids idset.Set) []int {
	if len(ids) == 0 {
		return nil
	}
	positions := p.positions(ids)
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(positions, func(i int) bool {
		id := p.secrets[i].ID()
		if p.tried[id] {
			return true
		}
		if t := p.state.trials[id]; t.parked(p.now) || t.until == 0 && t.uploads >= maxUploads {
			p.park(id)
			return true
		}
		p.tried[id] = true
		return false
	})
}

// park leaves an id out of the view for a while. The caller holds mu.
func (p *pusher) park(id crypto.ID) {
	if t := p.state.trials[id]; !t.parked(p.now) {
		p.state.trials[id] = t.park(p.now)
	}
	delete(p.state.rejected, id)
	p.state.version = merkle.Hash{}
}

// try counts an attempt to upload an id. The caller holds mu.
func (p *pusher) try(id crypto.ID) {
	p.state.trials[id] = trial{uploads: p.state.trials[id].uploads + 1}
}

// seal adds an entry to a batch, unless the entry cannot be uploaded.
func (p *pusher) seal(ctx context.Context, batch *wire.Entries, i int, plaintext *[]byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	secret := p.secrets[i]
	id := secret.ID()
	e, err := p.Entry(ctx, i)
	if err == nil {
		*plaintext, err = e.AppendBinary((*plaintext)[:0])
	}
	if errors.Is(err, ErrNoEntry) || err == nil && crypto.SealedLen(len(*plaintext)) > MaxEntryBytes {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.try(id)
		p.park(id)
		return nil
	} else if err != nil {
		return fmt.Errorf("produce entry %d: %w", i, err)
	}
	batch.Ids, batch.Data = append(batch.Ids, id[:]...), secret.Seal(batch.Data, *plaintext)
	batch.Sizes = append(batch.Sizes, uint32(crypto.SealedLen(len(*plaintext))))
	return nil
}

// count records an attempt to upload a batch.
func (p *pusher) count(batch *wire.Entries) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id := range slices.Chunk(batch.Ids, idset.IDLen) {
		p.try(crypto.ID(id))
	}
}

// deliver uploads a batch, in halves if something on the way limits its size.
func (p *pusher) deliver(ctx context.Context, batch *wire.Entries) error {
	reply, err := send(ctx, p.remote.rpc.Upload, &wire.UploadRequest{Namespace: p.namespace[:], View: p.view[:], Entries: batch})
	if errors.Is(err, errTooLarge) && len(batch.Sizes) > 1 {
		half, size := len(batch.Sizes)/2, uint32(0)
		for _, s := range batch.Sizes[:half] {
			size += s
		}
		if err := p.deliver(ctx, &wire.Entries{Ids: batch.Ids[:half*idset.IDLen], Sizes: batch.Sizes[:half], Data: batch.Data[:size]}); err != nil {
			return err
		}
		return p.deliver(ctx, &wire.Entries{Ids: batch.Ids[half*idset.IDLen:], Sizes: batch.Sizes[half:], Data: batch.Data[size:]})
	}
	// These failures say nothing about the entries. Any other may be their doing.
	if err != nil && ctx.Err() != nil || errors.Is(err, ErrUnauthenticated) || errors.Is(err, ErrReadOnly) || errors.Is(err, ErrQuota) || errors.Is(err, ErrRateLimited) {
		return err
	}
	p.count(batch)
	if errors.Is(err, errTooLarge) {
		return p.acknowledge(batch, batch.Ids)
	} else if err != nil {
		return err
	}
	return p.acknowledge(batch, reply.Refused)
}

// acknowledge records that the server has stored a batch, but for the ids in a list.
func (p *pusher) acknowledge(batch *wire.Entries, refusedList []byte) error {
	list, err := idset.ParseList(refusedList)
	if err != nil {
		return malformed("refused ids")
	}
	refused := idset.Of(list)
	p.mu.Lock()
	defer p.mu.Unlock()
	for n, size := range batch.Sizes {
		if id := crypto.ID(batch.Ids[n*idset.IDLen:]); refused.Has(id) {
			p.park(id)
		} else {
			delete(p.state.rejected, id)
			p.done.Uploaded, p.done.Bytes = p.done.Uploaded+1, p.done.Bytes+int(size)
		}
	}
	return nil
}

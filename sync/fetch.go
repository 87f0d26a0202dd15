package sync

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/sync/internal/idset"
	"github.com/merkledex/merkledex/sync/internal/wire"
)

// transfers is how many batches one call has in flight, which bounds its memory.
const transfers = 4

// Fetched counts the secrets of a [Client.Fetch] by what came of them.
type Fetched struct {
	Accepted int
	Absent   int // the server has no entry
	Rejected int // none of its entries opened and was accepted
}

// Fetch downloads and opens the entries of the secrets, and hands each to accept
// with its position. If accept returns false, as it should for an entry that does
// not fit the file, the id's next candidate is tried. The caller makes the entries
// that were not accepted, and the next [Client.Push] uploads them.
//
// Accept is called from several goroutines at once, though never for one position.
// It may keep the entry, which shares a buffer of a few megabytes with its batch.
// Positions that are close together travel together, and entries that were
// uploaded together are the cheapest to fetch together, so keep files in path order.
// After an error, what was accepted stands.
func (c *Client) Fetch(ctx context.Context, secrets []crypto.Secret, accept func(i int, e *Entry) bool) (Fetched, error) {
	var done Fetched
	var readOnly atomic.Bool
	read := func(ctx context.Context, ids []crypto.ID, candidate int) ([][]byte, error) {
		r, err := send(ctx, c.remote.rpc.Fetch, &wire.FetchRequest{Namespace: c.namespace[:], Ids: idset.Bytes(ids), Candidate: uint32(candidate)})
		if err != nil {
			return nil, err
		}
		if len(r.Sizes) == 0 || len(r.Sizes) > len(ids) {
			return nil, malformed("sizes")
		}
		readOnly.Store(r.ReadOnly)
		return split(r.Data, r.Sizes)
	}
	var accepted atomic.Int64
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for start := 0; start < len(secrets) && running.Err() == nil; start += fetchBatch {
		batch := secrets[start:min(start+fetchBatch, len(secrets))]
		group.Go(func() error {
			absent, rejected, err := openEntries(running, read, batch, func(i int, e *Entry) bool {
				ok := accept(start+i, e)
				if ok {
					accepted.Add(1)
				}
				return ok
			})
			c.mu.Lock()
			defer c.mu.Unlock()
			done.Absent, done.Rejected = done.Absent+len(absent), done.Rejected+len(rejected)
			if !readOnly.Load() {
				note(c.absent, batch, absent)
				note(c.state.rejected, batch, rejected)
			}
			return err
		})
	}
	err := group.Wait()
	if done.Accepted = int(accepted.Load()); err == nil {
		err = ctx.Err()
	}
	if err != nil {
		return done, fmt.Errorf("fetch entries: %w", err)
	}
	return done, nil
}

// note adds to a set, which stays bounded in a client that never pushes.
func note(set map[crypto.ID]bool, secrets []crypto.Secret, positions []int) {
	for _, i := range positions {
		if len(set) < MaxViewEntries {
			set[secrets[i].ID()] = true
		}
	}
}

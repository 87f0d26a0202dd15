package sync

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/sync/internal/idset"
	"github.com/merkledex/merkledex/sync/internal/wire"
)

// A Hit is a chunk that a server found.
type Hit struct {
	// ID is that of one of the view's secrets.
	ID crypto.ID
	// Chunk and Range are the server's word: check them against the file.
	Chunk int
	Range
	// Score is the cosine with the query.
	Score float32
}

// Found is the result of a [Client.Search].
type Found struct {
	// Hits come best first.
	Hits []Hit
	// Unsearched is how many of the view's entries the server lacks or could not
	// open. Push supplies the first kind, and Fetch then Push repairs the second.
	Unsearched int
}

// searchAttempts allows for a stale view, and then for replicas that lack some keys.
const searchAttempts = 5

// Search asks the server for the k chunks of v that are nearest to a quantised
// query. It first pushes v, unless v.Version says that the server has it.
//
// Search lends the server the keys of all of v's entries. An honest server keeps
// them in memory for a limited time, but any server can then read those entries,
// and the query, for good.
func (c *Client) Search(ctx context.Context, v View, query []int8, k int) (Found, error) {
	found, err := c.search(ctx, &workspace{View: v}, query, k)
	if err != nil {
		return Found{}, fmt.Errorf("search on the server: %w", err)
	}
	return found, nil
}

func (c *Client) search(ctx context.Context, w *workspace, query []int8, k int) (Found, error) {
	if err := checkQuery(query, k); err != nil {
		return Found{}, err
	}
	c.mu.Lock()
	stale := !c.acknowledged(w, time.Now())
	c.mu.Unlock()
	// The keys travel with the query, since the next request may reach another replica.
	var keys []byte
	for range searchAttempts {
		if stale {
			if _, err := c.push(ctx, w); err != nil {
				return Found{}, err
			}
		}
		c.mu.Lock()
		ids, root, uncommitted := c.state.ids, c.state.root, len(c.state.parked(time.Now()))
		c.mu.Unlock()
		reply, err := send(ctx, c.remote.rpc.Search, &wire.SearchRequest{
			Namespace: c.namespace[:], View: c.view[:], Root: root[:], Query: reinterpret[byte](query), Limit: uint32(k), Keys: keys,
		})
		if err != nil {
			return Found{}, err
		}
		needed, err := idset.Parse(reply.NeedKeys)
		if err != nil {
			return Found{}, malformed("ids")
		}
		if stale = reply.Stale; stale {
			w.doubted = true
			continue
		}
		if !reply.NeedAllKeys && len(needed) == 0 {
			hits, err := parseHits(reply.Hits, ids, k)
			return Found{hits, int(reply.Unsearched) + uncommitted}, err
		}
		if reply.NeedAllKeys || keys != nil {
			needed = ids
		}
		if err := w.load(); err != nil {
			return Found{}, err
		}
		positions := w.positions(needed)
		keys = make([]byte, 0, len(positions)*crypto.RevealedSecretLen)
		for _, i := range positions {
			key := w.secrets[i].Reveal()
			keys = append(keys, key[:]...)
		}
	}
	return Found{}, errors.New("the view keeps changing, or the server keeps asking for keys")
}

func parseHits(raw []*wire.Hit, ids idset.Set, k int) (hits []Hit, err error) {
	if len(raw) > k {
		return nil, malformed("hits")
	}
	for _, h := range raw {
		at := Range{int(h.StartLine), int(h.EndLine), int(h.Start), int(h.End)}
		if len(h.Id) != idset.IDLen || !ids.Has(crypto.ID(h.Id)) || !at.valid() || h.Chunk > math.MaxInt32 || !(h.Score >= -1 && h.Score <= 1) {
			return nil, malformed("hits")
		}
		hits = append(hits, Hit{crypto.ID(h.Id), int(h.Chunk), at, h.Score})
	}
	return hits, nil
}

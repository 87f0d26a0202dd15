package indexer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/internal/secret"
	"github.com/merkledex/merkledex/internal/store"
)

// A buyer gets vectors from an embedder that may be slow or paid for, and asks it for
// no text twice.
type buyer struct {
	embedder embed.Embedder
	cache    *store.VectorCache // nil without a store

	mu     sync.Mutex
	orders map[store.TextKey]*order // those that some worker is seeing to
}

// An order is for one text's vector.
type order struct {
	key    store.TextKey
	text   string
	path   string // of a file that holds it
	vector []int8
	batch  *batch
}

// A batch is the orders that one worker sees to.
type batch struct {
	done chan struct{}
	err  error
}

func (ix *Indexer) newBuyer() *buyer {
	b := &buyer{embedder: ix.Embedder, orders: map[store.TextKey]*order{}}
	if ix.Store != nil {
		b.cache = ix.Store.Vectors(ix.final.Model, ix.final.Dimensions)
	}
	return b
}

// unembedded calls use with each chunk of s that has no vector, as an embedder may see it.
func (s *source) unembedded(use func(chunk int, text string)) {
	text := secret.Mask(string(s.Text))
	for i, c := range s.File.Chunks {
		if s.Vectors[i] == nil {
			use(i, text[c.Start:c.End])
		}
	}
}

// fill gives the sources their missing vectors, and sets missing to how many were sent for.
func (b *buyer) fill(ctx context.Context, sources []source) error {
	type need struct {
		*order
		source *source
		chunk  int
	}
	var needs []need
	mine := &batch{done: make(chan struct{})}
	for i := range sources {
		s := &sources[i]
		s.missing = 0
		s.unembedded(func(chunk int, text string) {
			needs = append(needs, need{&order{key: store.KeyOfText(text), text: text, path: s.path, batch: mine}, s, chunk})
		})
	}
	var placed []*order
	b.mu.Lock()
	for i, n := range needs {
		if earlier := b.orders[n.key]; earlier != nil {
			needs[i].order = earlier
		} else {
			b.orders[n.key], placed = n.order, append(placed, n.order)
		}
	}
	b.mu.Unlock()

	bought := map[*order]bool{}
	wanted := b.lookUp(placed)
	for _, o := range wanted {
		bought[o] = true
	}
	for orders := range slices.Chunk(wanted, embedBatch) {
		if mine.err = b.buy(ctx, orders); mine.err != nil {
			break
		}
	}
	b.mu.Lock()
	for _, o := range placed {
		delete(b.orders, o.key)
	}
	b.mu.Unlock()
	if close(mine.done); mine.err != nil {
		return mine.err
	}
	for _, n := range needs {
		select {
		case <-n.batch.done:
		case <-ctx.Done():
			return ctx.Err()
		}
		if n.source.Vectors[n.chunk] = n.vector; n.vector == nil {
			return n.batch.err
		}
		if bought[n.order] {
			delete(bought, n.order)
			n.source.missing++
		}
	}
	return nil
}

// lookUp fills orders from the cache, and returns the others.
func (b *buyer) lookUp(orders []*order) (wanted []*order) {
	if b.cache == nil || len(orders) == 0 {
		return orders
	}
	keys := make([]store.TextKey, len(orders))
	for i, o := range orders {
		keys[i] = o.key
	}
	for i, vector := range b.cache.Get(keys) {
		if orders[i].vector = vector; vector == nil {
			wanted = append(wanted, orders[i])
		}
	}
	return wanted
}

// buy caches each vector as soon as it comes. If it cannot, it stops spending.
func (b *buyer) buy(ctx context.Context, orders []*order) (err error) {
	model, texts, all := b.embedder.Model(), make([]string, len(orders)), make([]int, len(orders))
	for i, o := range orders {
		texts[i], all[i] = o.text, i
	}
	take := func(indexes []int, vectors [][]float32) error {
		quantized, err := quantize(model, vectors, len(indexes))
		if err != nil {
			return err
		}
		keys := make([]store.TextKey, len(indexes))
		for i, index := range indexes {
			keys[i], orders[index].vector = orders[index].key, quantized[i]
		}
		if b.cache == nil {
			return nil
		}
		return b.cache.Put(keys, quantized)
	}
	if streamer, ok := b.embedder.(embed.Streamer); ok {
		err = streamer.StreamDocuments(ctx, texts, take)
	} else if vectors, failure := b.embedder.EmbedDocuments(ctx, texts); failure != nil {
		err = failure
	} else {
		err = take(all, vectors)
	}
	if i := slices.IndexFunc(orders, func(o *order) bool { return o.vector == nil }); err == nil && i >= 0 {
		err = fmt.Errorf("text %d got no vector", i)
	}
	if refusal, ok := errors.AsType[*embed.TextError](err); ok && uint(refusal.Index) < uint(len(orders)) {
		err = fmt.Errorf("a chunk of %s: %w", orders[refusal.Index].path, err)
	}
	if err != nil {
		return fmt.Errorf("embed with %s: %w", model.ID, err)
	}
	return nil
}

package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/merkle"
	"github.com/merkledex/merkledex/sync/internal/idset"
	"github.com/merkledex/merkledex/sync/internal/wire"
	"github.com/merkledex/merkledex/vectorindex"
)

// What a loan is charged, in bytes, beyond its vectors and their sign bits.
const loanCost, lentEntryCost, lentChunkCost = 4096, 256, 128

// A loan holds the vectors of one view, opened with keys that its owner lent. A key
// is dropped once it has opened its entry. Nothing here is ever stored.
type loan struct {
	expires time.Time

	mu       sync.RWMutex
	root     merkle.Hash // of the view that it has every key of, or zero
	opened   map[crypto.ID]*lentEntry
	unopened []crypto.Secret // their entries were missing or bad
	tried    time.Time
	// A vector's id in the index is its entry's number, then 32 bits of chunk.
	index      *vectorindex.Index
	dimensions int
	numbered   map[uint32]*lentEntry
	nextNumber uint32
	bytes      int64 // of the opened entries
}

type lentEntry struct {
	id     crypto.ID
	number uint32
	chunks []Range
}

func (e *lentEntry) vectorID(chunk int) uint64 { return uint64(e.number)<<32 | uint64(chunk) }

func (c *call) search(ctx context.Context, r *wire.SearchRequest) (*wire.SearchResponse, error) {
	c.Lent = len(r.Keys) / crypto.RevealedSecretLen
	switch {
	case c.options.LoanBytes < 0:
		return nil, connect.NewError(connect.CodeUnimplemented, errors.New("this server does not search"))
	case len(r.Root) != len(merkle.Hash{}) || len(r.Keys)%crypto.RevealedSecretLen != 0:
		return nil, invalid("a search needs a root, and keys of %d bytes each", crypto.RevealedSecretLen)
	}
	if err := checkQuery(reinterpret[int8](r.Query), int(r.Limit)); err != nil {
		return nil, invalid("%w", err)
	}
	root := merkle.Hash(r.Root)
	if root == (merkle.Hash{}) {
		return &wire.SearchResponse{}, nil
	}
	if _, ok := c.loans.Peek(c.name); !ok && c.Lent == 0 {
		return &wire.SearchResponse{NeedAllKeys: true}, nil
	}
	l := c.loans.Get(c.name, loanCost, func() *loan { return c.newLoan(c.name) })

	l.mu.RLock()
	if l.root == root && c.Lent == 0 && (len(l.unopened) == 0 || time.Since(l.tried) < c.options.Freshness) {
		defer l.mu.RUnlock()
		return l.search(r)
	}
	l.mu.RUnlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if refusal, err := c.updateLoan(ctx, l, root, r.Keys); refusal != nil || err != nil {
		return refusal, err
	}
	return l.search(r)
}

func checkQuery(query []int8, limit int) error {
	if limit < 1 || limit > MaxHits {
		return fmt.Errorf("a search returns 1 to %d hits, not %d", MaxHits, limit)
	}
	if len(query) < 1 || len(query) > vectorindex.MaxDimensions {
		return fmt.Errorf("a query has 1 to %d dimensions, not %d", vectorindex.MaxDimensions, len(query))
	}
	return nil
}

func (h *Handler) newLoan(name viewName) *loan {
	expires := time.Now().Add(h.options.LoanTTL)
	// The timer holds the name and not the loan, which may be evicted sooner.
	time.AfterFunc(h.options.LoanTTL, func() {
		if l, ok := h.loans.Peek(name); ok && !time.Now().Before(l.expires) {
			h.loans.Remove(name, l)
		}
	})
	return &loan{expires: expires, opened: map[crypto.ID]*lentEntry{}, numbered: map[uint32]*lentEntry{}}
}

// updateLoan makes a loan match the view, or returns a reply that says what it needs.
func (c *call) updateLoan(ctx context.Context, l *loan, root merkle.Hash, keys []byte) (*wire.SearchResponse, error) {
	v, err := c.takeView(ctx)
	if err != nil {
		return nil, err
	}
	ids, err := c.load(ctx, v, root)
	stale := v.Root != root
	v.turn.end()
	if err != nil || stale {
		return &wire.SearchResponse{Stale: true}, err
	}
	l.root = merkle.Hash{}
	defer func() { c.loans.Resize(c.name, l, l.cost()) }()
	if needed := l.restrict(ids, c.Namespace, keys); len(needed) == len(ids) {
		return &wire.SearchResponse{NeedAllKeys: true}, nil
	} else if len(needed) > 0 {
		return &wire.SearchResponse{NeedKeys: idset.Bytes(needed)}, nil
	}
	if err := c.fill(ctx, l); err != nil {
		return nil, err
	}
	l.root = root
	return nil, nil
}

func (l *loan) cost() int64 { return loanCost + l.bytes + int64(len(l.unopened))*lentEntryCost }

func entryCost(chunks, dimensions int) int64 {
	return lentEntryCost + int64(chunks)*int64(lentChunkCost+dimensions+dimensions/8)
}

// restrict drops whatever is not in ids, takes the keys of the rest, and returns
// the ids whose keys it still lacks.
func (l *loan) restrict(ids idset.Set, namespace crypto.Namespace, keys []byte) (needed idset.Set) {
	held := make([]bool, len(ids))
	hold := func(id crypto.ID) bool {
		i, ok := ids.Find(id)
		if ok = ok && !held[i]; ok {
			held[i] = true
		}
		return ok
	}
	for id, e := range l.opened {
		if !hold(id) {
			l.drop(e)
		}
	}
	var unopened []crypto.Secret
	for key := range slices.Chunk(keys, crypto.RevealedSecretLen) {
		if hold(crypto.ID(key)) {
			unopened = append(unopened, crypto.RestoreSecret(namespace, [crypto.RevealedSecretLen]byte(key)))
		}
	}
	for _, s := range l.unopened {
		if hold(s.ID()) {
			unopened = append(unopened, s)
		}
	}
	l.unopened = unopened
	for i, id := range ids {
		if !held[i] {
			needed = append(needed, id)
		}
	}
	return needed
}

// fill opens the entries that the loan has keys for.
func (c *call) fill(ctx context.Context, l *loan) error {
	if err := c.lending.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.lending.Release(1)
	cat, err := c.read(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	read := func(ctx context.Context, ids []crypto.ID, candidate int) ([][]byte, error) {
		sizes, data, err := cat.entries(ctx, ids, candidate)
		if err != nil {
			return nil, err
		}
		return split(data, sizes)
	}
	var queue vectorQueue
	defer queue.flush()
	_, _, err = openEntries(ctx, read, l.unopened, func(i int, e *Entry) bool {
		if l.bytes+entryCost(len(e.Chunks), e.Dimensions) > c.options.LoanBytes {
			c.loans.Remove(c.name, l)
			cancel(connect.NewError(connect.CodeOutOfRange, fmt.Errorf("the view needs more than the %d bytes that this server has for searches", c.options.LoanBytes)))
			return false
		}
		return l.add(l.unopened[i].ID(), e, &queue)
	})
	l.unopened = slices.Clone(slices.DeleteFunc(l.unopened, func(s crypto.Secret) bool { return l.opened[s.ID()] != nil }))
	l.tried = time.Now()
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}

func (l *loan) add(id crypto.ID, e *Entry, queue *vectorQueue) bool {
	if len(l.opened) == 0 {
		index, err := vectorindex.New(e.Dimensions, vectorindex.Options{})
		if err != nil {
			return false
		}
		l.index, l.dimensions = index, e.Dimensions
	} else if e.Dimensions != l.dimensions {
		return false
	}
	lent := &lentEntry{id, l.nextNumber, e.Chunks}
	l.opened[id], l.numbered[lent.number] = lent, lent
	l.nextNumber++
	l.bytes += entryCost(len(e.Chunks), l.dimensions)
	for chunk := range e.Chunks {
		queue.add(l.index, lent.vectorID(chunk), e.Vectors[chunk*l.dimensions:][:l.dimensions])
	}
	return true
}

// A vectorQueue adds vectors to an index in batches, which use all cores.
type vectorQueue struct {
	index  *vectorindex.Index
	items  []vectorindex.Item
	floats []float32
}

const queuedFloats = 4 << 20

func (q *vectorQueue) add(index *vectorindex.Index, id uint64, v []int8) {
	if !slices.ContainsFunc(v, func(x int8) bool { return x != 0 }) {
		return // it is near to nothing
	}
	if len(q.floats) >= queuedFloats {
		q.flush()
	}
	q.floats = slices.Grow(q.floats, len(v))[:len(q.floats)+len(v)]
	q.index, q.items = index, append(q.items, vectorindex.Item{ID: id, Vector: widen(q.floats[len(q.floats)-len(v):], v)})
}

// flush cannot be cancelled, since the entries already count as opened.
func (q *vectorQueue) flush() {
	if len(q.items) > 0 {
		_ = q.index.AddAll(context.Background(), q.items) // it refuses only zeros and other dimensions
	}
	q.items, q.floats = q.items[:0], q.floats[:0]
}

func (l *loan) drop(e *lentEntry) {
	for chunk := range e.chunks {
		l.index.Delete(e.vectorID(chunk))
	}
	delete(l.opened, e.id)
	delete(l.numbered, e.number)
	l.bytes -= entryCost(len(e.chunks), l.dimensions)
}

func (l *loan) search(r *wire.SearchRequest) (*wire.SearchResponse, error) {
	response := &wire.SearchResponse{Unsearched: uint32(len(l.unopened))}
	if len(l.opened) == 0 {
		return response, nil
	}
	results, err := l.index.Search(widen(make([]float32, len(r.Query)), reinterpret[int8](r.Query)), int(r.Limit), nil)
	if err != nil && !errors.Is(err, vectorindex.ErrZeroVector) {
		return nil, invalid("%w", err)
	}
	for _, result := range results {
		e, chunk := l.numbered[uint32(result.ID>>32)], uint32(result.ID)
		at := e.chunks[chunk]
		response.Hits = append(response.Hits, &wire.Hit{
			Id: e.id[:], Chunk: chunk, Score: 1 - result.Distance,
			StartLine: uint32(at.StartLine), EndLine: uint32(at.EndLine), Start: uint32(at.Start), End: uint32(at.End),
		})
	}
	return response, nil
}

func widen(dst []float32, v []int8) []float32 {
	for i, x := range v[:len(dst)] {
		dst[i] = float32(x)
	}
	return dst
}

//go:build !windows

package coderhnsw

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/coder/hnsw"

	"github.com/merkledex/merkledex/vectorindex"
)

// An Index is safe for concurrent use. A write waits for searches, and they for it.
type Index struct {
	dimensions int

	mu         sync.RWMutex
	candidates int
	graph      *hnsw.Graph[int]
	// The library leaves links to what it deletes, so its nodes are only ever added.
	// A node's key is its place here, and it counts while keyOf points to it.
	nodes []node
	keyOf map[uint64]int
}

type node struct {
	id     uint64
	vector []float32 // of length 1
}

var _ vectorindex.Interface = (*Index)(nil)

// New returns an empty index for vectors of that many dimensions.
func New(dimensions int) (*Index, error) {
	if dimensions < 1 || dimensions > vectorindex.MaxDimensions {
		return nil, fmt.Errorf("coderhnsw: %w: got %d, want 1 to %d", vectorindex.ErrDimensions, dimensions, vectorindex.MaxDimensions)
	}
	return &Index{dimensions: dimensions, candidates: 100, graph: hnsw.NewGraph[int](), keyOf: map[uint64]int{}}, nil
}

// SetCandidates sets the fewest nodes that a search asks the library for, which
// starts at 100. The library stops soon after it has as many as were asked for,
// so this is what raises its recall.
func (ix *Index) SetCandidates(n int) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	ix.candidates = n
}

// Add stores a copy of vector under id, replacing any that the id had.
func (ix *Index) Add(id uint64, vector []float32) error {
	unit, err := ix.normalize(vector)
	if err != nil {
		return fmt.Errorf("coderhnsw: add id %d: %w", id, err)
	}
	ix.mu.Lock()
	defer ix.mu.Unlock()
	ix.insert(node{id, unit})
	ix.compact()
	return nil
}

// Delete removes id and reports whether it was there.
func (ix *Index) Delete(id uint64) bool {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	_, found := ix.keyOf[id]
	delete(ix.keyOf, id)
	ix.compact()
	return found
}

// Len returns the number of ids in the index.
func (ix *Index) Len() int {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	return len(ix.keyOf)
}

// Search is like [vectorindex.Index.Search]. If the graph yields too few ids that
// filter accepts, it measures all that do.
func (ix *Index) Search(query []float32, k int, filter vectorindex.Filter) ([]vectorindex.Result, error) {
	if k < 0 {
		return nil, fmt.Errorf("coderhnsw: search: k is negative: %d", k)
	}
	unit, err := ix.normalize(query)
	if err != nil {
		return nil, fmt.Errorf("coderhnsw: search: %w", err)
	}
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	if k = min(k, len(ix.keyOf)); k == 0 {
		return nil, nil
	}
	var results []vectorindex.Result
	measure := func(key int) {
		n := ix.nodes[key]
		if current, ok := ix.keyOf[n.id]; ok && current == key && (filter == nil || filter(n.id)) {
			results = append(results, vectorindex.Result{ID: n.id, Distance: max(hnsw.CosineDistance(unit, n.vector), 0)})
		}
	}
	for _, found := range ix.graph.Search(unit, min(max(k, ix.candidates), len(ix.nodes))) {
		measure(found.Key)
	}
	if len(results) < k {
		results = results[:0]
		for key := range ix.nodes {
			measure(key)
		}
	}
	slices.SortFunc(results, func(a, b vectorindex.Result) int {
		return cmp.Or(cmp.Compare(a.Distance, b.Distance), cmp.Compare(a.ID, b.ID))
	})
	return results[:min(k, len(results))], nil
}

func (ix *Index) normalize(vector []float32) ([]float32, error) {
	if err := vectorindex.Cosine.Check(vector, ix.dimensions); err != nil {
		return nil, err
	}
	var squares float64
	for _, x := range vector {
		squares += float64(x) * float64(x)
	}
	unit, length := make([]float32, len(vector)), math.Sqrt(squares)
	for i, x := range vector {
		unit[i] = float32(float64(x) / length)
	}
	return unit, nil
}

func (ix *Index) insert(n node) {
	ix.graph.Add(hnsw.MakeNode(len(ix.nodes), n.vector))
	ix.keyOf[n.id], ix.nodes = len(ix.nodes), append(ix.nodes, n)
}

// compact builds the graph anew once most of its nodes no longer count.
func (ix *Index) compact() {
	if len(ix.nodes) <= 2*len(ix.keyOf) {
		return
	}
	old := ix.nodes
	ix.graph, ix.nodes = hnsw.NewGraph[int](), nil
	for _, key := range slices.Sorted(maps.Values(ix.keyOf)) {
		ix.insert(old[key])
	}
}

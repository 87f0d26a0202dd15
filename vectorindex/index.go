// Package vectorindex finds the vectors nearest to a query, by cosine distance.
//
// Create an [Index] with [New], fill it with [Index.Add] and ask it with
// [Index.Search]. There is no training or build step: a vector can be found as
// soon as it is added, and the answers depend only on what the index holds, not
// on the order of past writes, the number of cores or the CPU.
//
// The index keeps a byte and a sign bit for each component. A search scans the
// sign bits with SIMD (AVX2, AVX-512 or NEON, and no cgo) for a shortlist, and
// ranks that by the bytes. The result is approximate; with the zero [Options]
// the shortlist grows for queries that need it.
package vectorindex

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/merkledex/merkledex/internal/vec"
)

// MaxDimensions is the greatest width of an index.
const MaxDimensions = 16384

// The errors for a vector that cannot be added or searched for wrap these.
var (
	ErrDimensions = errors.New("wrong number of dimensions")
	ErrNotFinite  = errors.New("vector is not finite")
	ErrZeroVector = errors.New("vector is all zeros, so it has no direction")
)

// Options tune an [Index]. The zero value suits most uses.
type Options struct {
	// Shortlist fixes how many distinct vectors a search ranks precisely, though
	// never fewer than it is asked to return. More is slower and misses less.
	// Zero lets each search choose.
	Shortlist int

	// Workers limits the goroutines of one search. Zero means GOMAXPROCS.
	// Small indexes are searched on the caller's goroutine alone.
	Workers int
}

// An Index holds vectors in memory, each under an id. It is safe for concurrent
// use: searches run in parallel, and a write waits for those in progress.
type Index struct {
	options    Options
	dimensions int
	shortlists sync.Pool // of *vec.Shortlist

	mu    sync.RWMutex
	store store
}

// New returns an empty index for vectors of that many dimensions, from 1 to
// [MaxDimensions].
func New(dimensions int, options Options) (*Index, error) {
	switch {
	case dimensions < 1 || dimensions > MaxDimensions:
		return nil, fmt.Errorf("vectorindex: %w: got %d, want 1 to %d", ErrDimensions, dimensions, MaxDimensions)
	case options.Shortlist < 0:
		return nil, fmt.Errorf("vectorindex: Options.Shortlist is negative: %d", options.Shortlist)
	case options.Workers < 0:
		return nil, fmt.Errorf("vectorindex: Options.Workers is negative: %d", options.Workers)
	}
	return &Index{
		options:    options,
		dimensions: dimensions,
		shortlists: sync.Pool{New: func() any { return new(vec.Shortlist) }},
		store:      newStore(dimensions),
	}, nil
}

// Add stores a copy of vector under id, replacing any that the id had. The
// vector need not be normalised. After an error the index is unchanged.
func (ix *Index) Add(id uint64, vector []float32) error {
	quantized, err := ix.quantize(vector)
	if err != nil {
		return fmt.Errorf("vectorindex: add id %d: %w", id, err)
	}
	ix.mu.Lock()
	defer ix.mu.Unlock()
	ix.store.remove(id)
	ix.store.insert(id, quantized)
	return nil
}

// Delete removes id and reports whether it was there. Later additions reuse
// its memory.
func (ix *Index) Delete(id uint64) bool {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	return ix.store.remove(id)
}

// Len returns the number of ids in the index.
func (ix *Index) Len() int {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	return len(ix.store.rowOfID)
}

func (ix *Index) quantize(vector []float32) ([]int8, error) {
	if len(vector) != ix.dimensions {
		return nil, fmt.Errorf("%w: got %d, want %d", ErrDimensions, len(vector), ix.dimensions)
	}
	quantized := make([]int8, len(vector))
	vec.Quantize(quantized, vector)
	if slices.ContainsFunc(quantized, func(x int8) bool { return x != 0 }) {
		return quantized, nil
	}
	// Quantize turns every unusable vector into zeros; find out which kind it was.
	for i, x := range vector {
		if math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) {
			return nil, fmt.Errorf("%w: component %d is %v", ErrNotFinite, i, x)
		}
	}
	return nil, ErrZeroVector
}

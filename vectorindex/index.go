// Package vectorindex finds the vectors nearest to a query.
//
// Create an [Index] with [New], fill it with [Index.Add] or [Index.AddAll], and
// ask it with [Index.Search]. There is no separate training or build step: a
// vector can be found as soon as it is added. [Index.Save] writes a file, which
// [Open] maps into memory.
//
// The index keeps a byte for each component and searches with SIMD (AVX2,
// AVX-512 or NEON, and no cgo). Results are approximate. The zero [Options]
// choose a [Method] by size and aim to find over 95 in 100 of the true nearest.
package vectorindex

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"

	"github.com/merkledex/merkledex/internal/blockfile"
)

// MaxDimensions is the greatest width of an index.
const MaxDimensions = 16384

// Errors wrap these, with the details.
var (
	ErrDimensions = errors.New("wrong number of dimensions")
	ErrNotFinite  = errors.New("vector is not finite")
	ErrZeroVector = errors.New("vector is all zeros, so it has no direction")
	ErrTooLarge   = errors.New("too large")
	ErrClosed     = errors.New("index is closed")
	ErrDamaged    = blockfile.ErrDamaged
	ErrVersion    = blockfile.ErrVersion
)

// Interface is what an [Index] shares with adapters for other libraries.
// Package indextest checks an implementation.
type Interface interface {
	Add(id uint64, vector []float32) error
	Delete(id uint64) bool
	Search(query []float32, k int, filter Filter) ([]Result, error)
	Len() int
}

// A Method is a way to find candidates without measuring every vector.
type Method uint8

const (
	// Auto is Scan until the index holds 500,000 distinct vectors, or 20,000 that
	// share a large mean. It then groups them into clusters, and scans only those
	// that a query needs. Clusters depend on the order of past writes.
	Auto Method = iota
	// Scan reads some sign bits of every vector, and measures the vectors that
	// could be among the nearest. Its answers depend only on what the index holds:
	// not on past writes, the number of cores or the CPU.
	Scan
	// Graph is a hierarchical navigable small world (HNSW). It is much slower to
	// write than Auto, and quicker to search where a lower recall will do.
	Graph
)

// Options configure an [Index]. The zero value suits most uses.
type Options struct {
	Metric Metric
	Method Method

	// Effort trades time for recall: 2 misses less, and 0.5 is faster. Zero means 1.
	Effort float64

	// Workers limits the goroutines of one call. Zero means GOMAXPROCS. Only a
	// large Scan uses more than one to search.
	Workers int
}

func (o Options) validate() error {
	switch {
	case o.Metric > Euclidean:
		return fmt.Errorf("unknown Options.Metric %d", o.Metric)
	case o.Method > Graph:
		return fmt.Errorf("unknown Options.Method %d", o.Method)
	case !(o.Effort >= 0) || math.IsInf(o.Effort, 0):
		return fmt.Errorf("the Effort is %v, want a finite number that is not negative", o.Effort)
	case o.Workers < 0:
		return fmt.Errorf("negative Options.Workers: %d", o.Workers)
	}
	return nil
}

// An Index holds vectors, each under an id. It is safe for concurrent use.
// Writes take turns. They do their slow work beside searches, which wait only
// while finished changes are copied in.
type Index struct {
	space    space
	kind     Method
	searches sync.Pool // of *search

	// writing is held throughout a write. To change what searches read, which
	// includes the fields below, it takes store.mu as well.
	writing sync.Mutex
	store   store
	finder  finder
	effort  float64
	file    *blockfile.File // that the arrays lie in, until the first write
	closed  bool
}

// New returns an empty index for vectors of that many dimensions, from 1 to
// [MaxDimensions].
func New(dimensions int, options Options) (*Index, error) {
	if dimensions < 1 || dimensions > MaxDimensions {
		return nil, fmt.Errorf("vectorindex: %w: got %d, want 1 to %d", ErrDimensions, dimensions, MaxDimensions)
	}
	if err := options.validate(); err != nil {
		return nil, fmt.Errorf("vectorindex: %w", err)
	}
	ix := &Index{space: newSpace(dimensions, options.Metric), kind: options.Method, effort: cmp.Or(options.Effort, 1)}
	ix.store.init(ix.space.width, options.Metric, cmp.Or(options.Workers, runtime.GOMAXPROCS(0)))
	if options.Method == Graph {
		ix.finder = newGraph(&ix.store)
	} else {
		ix.finder = newScanner(&ix.store, options.Method == Auto)
	}
	return ix, nil
}

// Dimensions returns the length that vectors must have.
func (ix *Index) Dimensions() int { return ix.space.dimensions }

// Len returns the number of ids in the index.
func (ix *Index) Len() int {
	ix.store.mu.RLock()
	defer ix.store.mu.RUnlock()
	return ix.store.count
}

// SetEffort changes [Options.Effort] for later searches.
func (ix *Index) SetEffort(effort float64) error {
	if err := (Options{Effort: effort}).validate(); err != nil {
		return fmt.Errorf("vectorindex: %w", err)
	}
	ix.store.publish(func() { ix.effort = cmp.Or(effort, 1) })
	return nil
}

// Close waits for calls in progress and releases the index's memory and file.
// It saves nothing. An index that is dropped without it is released by the
// garbage collector.
func (ix *Index) Close() error {
	ix.writing.Lock()
	defer ix.writing.Unlock()
	ix.store.publish(func() {
		ix.closed, ix.finder, ix.store.contents = true, nil, contents{}
		ix.unmap()
	})
	return nil
}

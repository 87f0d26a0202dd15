package vectorindex

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/merkledex/merkledex/internal/vec"
)

// A Result is one of the nearest vectors.
type Result struct {
	ID uint64
	// Distance is 1 minus the cosine: 0 for the query's own direction, 2 for
	// the opposite. It is computed from 8-bit components, so it is approximate.
	Distance float32
}

// A Filter reports whether a search may return id. A search calls it from
// several goroutines, and perhaps twice for one id. It must not call the Index.
type Filter func(id uint64) bool

// How a search chooses its shortlist; see settled.
const (
	minWitnesses     = 10 // results that it judges by, even if fewer are wanted
	rowsPerWitness   = 40 // the length that it starts at
	witnessesPerLate = 50 // it tolerates one expected late result in this many
	shortlistGrowth  = 4
)

// codeBytesPerWorker is enough scanning to be worth waking a goroutine for.
const codeBytesPerWorker = 2 << 20

// Search returns the k vectors nearest to query among those that filter
// accepts, nearest first and then by id. It returns fewer only if fewer exist.
// A nil filter accepts all.
func (ix *Index) Search(query []float32, k int, filter Filter) ([]Result, error) {
	if k < 0 {
		return nil, fmt.Errorf("vectorindex: search: k is negative: %d", k)
	}
	quantized, err := ix.quantize(query)
	if err != nil {
		return nil, fmt.Errorf("vectorindex: search: %w", err)
	}
	s := search{Index: ix, query: quantized, tables: vec.NewQuery(quantized), filter: filter}

	ix.mu.RLock()
	defer ix.mu.RUnlock()
	if k = min(k, len(ix.store.rowOfID)); k == 0 {
		return nil, nil
	}
	hits := s.run(k)
	results := make([]Result, min(k, len(hits)))
	for i := range results {
		results[i] = hits[i].Result
	}
	return results, nil
}

// A search is the state of one call to Search.
type search struct {
	*Index
	query  []int8
	tables *vec.Query
	filter Filter
}

type hit struct{ Result }

// run returns at least the k nearest hits, if there are that many.
func (s *search) run(k int) []hit {
	list := s.shortlists.Get().(*vec.Shortlist)
	defer s.shortlists.Put(list)
	if s.options.Shortlist > 0 {
		s.scan(list, max(k, s.options.Shortlist))
		hits, _ := s.rescore(list.Candidates(), k)
		return hits
	}
	witnesses := max(k, minWitnesses)
	for length := witnesses * rowsPerWitness; ; {
		s.scan(list, length)
		candidates := list.Candidates()
		hits, distances := s.rescore(candidates, witnesses)
		if exhausted := len(candidates) < length; exhausted || settled(hits, candidates, distances, list.Median()) {
			return hits
		}
		length = len(candidates) * shortlistGrowth
	}
}

// settled reports whether a longer shortlist is unlikely to hold better hits.
// How well sign bits predict distance varies with the model and the query. When
// they do, the winners come from the front of the shortlist; winners that come
// late, from its worse half, suggest that more lie beyond its end.
//
// A count of late winners is too often zero by luck, so this fits a bell curve
// to the distances of the whole worse half and asks how many it should hold.
func settled(hits []hit, candidates []vec.Candidate, distances []float32, median int32) bool {
	const unit = 1 << 14 // integer sums do not depend on the order of rows
	var n, sum, squares int64
	for i, c := range candidates {
		if c.Score <= median {
			d := int64(distances[i] * unit)
			n, sum, squares = n+1, sum+d, squares+d*d
		}
	}
	mean := float64(sum) / float64(n)
	spread := math.Sqrt(max(float64(squares)/float64(n)-float64(mean*mean), 1))
	lead := mean - float64(hits[len(hits)-1].Distance*unit)
	late := float64(n) * math.Erfc(lead/spread/math.Sqrt2) / 2
	return late*witnessesPerLate <= float64(len(hits))
}

// scan fills list with the rows that have the best codes.
func (s *search) scan(list *vec.Shortlist, length int) {
	var next atomic.Int64
	work := func(list *vec.Shortlist) {
		list.Reset(length)
		for n := int(next.Add(1)) - 1; n < len(s.store.pages); n = int(next.Add(1)) - 1 {
			var accept func(int) bool
			if s.filter != nil {
				accept = func(i int) bool { return s.acceptsRow(n*pageRows + i) }
			}
			p := s.store.pages[n]
			list.ScanFunc(s.tables, n, p.codes, len(p.ids), p.live[:], accept)
		}
	}
	var wg sync.WaitGroup
	defer wg.Wait() // a panicking filter must not leave readers behind the lock
	others := make([]*vec.Shortlist, s.workers()-1)
	for i := range others {
		others[i] = s.shortlists.Get().(*vec.Shortlist)
		wg.Go(func() { work(others[i]) })
	}
	work(list)
	wg.Wait()
	for _, other := range others {
		list.Merge(other)
		s.shortlists.Put(other)
	}
}

func (s *search) workers() int {
	useful := min(len(s.store.pages), vec.CodesSize(s.store.rows(), s.dimensions)/codeBytesPerWorker)
	if useful <= 1 {
		return 1
	}
	return min(useful, cmp.Or(s.options.Workers, runtime.GOMAXPROCS(0)))
}

func (s *search) acceptsRow(row int) bool {
	for id := range s.store.ids(row) {
		if s.filter(id) {
			return true
		}
	}
	return false
}

// rescore returns the k nearest ids of the candidates, in order, and the
// distance of every candidate.
func (s *search) rescore(candidates []vec.Candidate, k int) ([]hit, []float32) {
	// A loop with no branches lets the CPU fetch several vectors at once.
	distances := make([]float32, len(candidates))
	queryScale := float64(vec.InverseNorm(s.query))
	for n, c := range candidates {
		p := s.store.pages[c.Source]
		dot := vec.Dot(s.query, p.vectors[int(c.Row)*s.dimensions:][:s.dimensions])
		// Converting the product keeps CPUs from fusing it with the subtraction.
		distances[n] = 1 - float32(float64(dot)*queryScale*float64(p.inverseNorms[c.Row]))
	}

	hits := make([]hit, 0, 2*k)
	worst := hit{Result: Result{Distance: math.MaxFloat32}}
	for n, c := range candidates {
		distance := min(max(distances[n], 0), 2) // rounding can overshoot
		if distance > worst.Distance {
			continue
		}
		for id := range s.store.ids(int(c.Source)*pageRows + int(c.Row)) {
			h := hit{Result{id, distance}}
			if nearestFirst(h, worst) > 0 || s.filter != nil && !s.filter(id) {
				continue
			}
			if hits = append(hits, h); len(hits) == 2*k {
				slices.SortFunc(hits, nearestFirst)
				hits, worst = hits[:k], hits[k-1]
			}
		}
	}
	slices.SortFunc(hits, nearestFirst)
	return hits[:min(k, len(hits))], distances
}

func nearestFirst(a, b hit) int {
	return cmp.Or(cmp.Compare(a.Distance, b.Distance), cmp.Compare(a.ID, b.ID))
}

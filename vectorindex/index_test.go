package vectorindex

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

func mustNew(t rapid.TB, dims int, options Options) *Index {
	t.Helper()
	ix, err := New(dims, options)
	if err != nil {
		t.Fatal(err)
	}
	return ix
}

func mustAdd(t rapid.TB, ix *Index, id uint64, v []float32) {
	if err := ix.Add(id, v); err != nil {
		t.Fatal(err)
	}
}

func mustSearch(t rapid.TB, ix *Index, query []float32, k int, filter Filter) []Result {
	results, err := ix.Search(query, k, filter)
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func gaussian(rng *rand.Rand, dims int) []float32 {
	return near(rng, make([]float32, dims), 1)
}

func near(rng *rand.Rand, centre []float32, spread float64) []float32 {
	v := slices.Clone(centre)
	for i := range v {
		v[i] += float32(spread * rng.NormFloat64())
	}
	return v
}

func exactDistance(a, b []float32) float64 {
	var ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return 1 - ab/math.Sqrt(aa*bb)
}

func TestBadOptions(t *testing.T) {
	for _, c := range []struct {
		dims    int
		options Options
		want    string
	}{
		{0, Options{}, "got 0"},
		{MaxDimensions + 1, Options{}, "got 16385"},
		{32, Options{Shortlist: -1}, "Shortlist"},
		{32, Options{Workers: -1}, "Workers"},
	} {
		if _, err := New(c.dims, c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("New(%d, %+v): %v, want an error with %q", c.dims, c.options, err, c.want)
		}
	}
}

func TestBadVectors(t *testing.T) {
	ix, good := mustNew(t, 2, Options{}), []float32{1, 0}
	mustAdd(t, ix, 1, good)
	for _, c := range []struct {
		vector []float32
		want   error
		detail string
	}{
		{nil, ErrDimensions, "got 0, want 2"},
		{[]float32{1, 2, 3}, ErrDimensions, "got 3, want 2"},
		{[]float32{1, float32(math.NaN())}, ErrNotFinite, "component 1 is NaN"},
		{[]float32{float32(math.Inf(-1)), 1}, ErrNotFinite, "component 0 is -Inf"},
		{[]float32{0, 0}, ErrZeroVector, "zeros"},
	} {
		_, searchErr := ix.Search(c.vector, 1, nil)
		for _, err := range []error{ix.Add(1, c.vector), searchErr} {
			if !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.detail) {
				t.Errorf("%v: got %v, want %v with %q", c.vector, err, c.want, c.detail)
			}
		}
	}
	if got := mustSearch(t, ix, good, math.MaxInt, nil); len(got) != 1 || got[0].Distance > 1e-6 {
		t.Errorf("after refused replacements: %v", got)
	}
	if _, err := ix.Search(good, -1, nil); err == nil {
		t.Error("a negative k was accepted")
	}
}

// After any writes, an index holds what a map does and answers as a fresh one.
func TestWritesMatchAFreshIndex(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		dims := rapid.OneOf(rapid.IntRange(1, 100), rapid.IntRange(1, 4096)).Draw(t, "dims")
		options := Options{Shortlist: rapid.SampledFrom([]int{0, 1, 20, math.MaxInt}).Draw(t, "shortlist")}
		pool := make([][]float32, rapid.SampledFrom([]int{1, 10, min(2000, 200_000/dims)}).Draw(t, "distinct"))
		for i := range pool {
			pool[i] = gaussian(rng, dims)
		}
		ix, model := mustNew(t, dims, options), map[uint64][]float32{}
		ids := rapid.SampledFrom([]uint64{5, 100, 1000}).Draw(t, "ids")
		for range rng.IntN(min(3000, 500_000/dims)) {
			id := rng.Uint64N(ids)
			if rng.IntN(3) > 0 {
				model[id] = pool[rng.IntN(len(pool))]
				mustAdd(t, ix, id, model[id])
				continue
			}
			if deleted := ix.Delete(id); deleted != (model[id] != nil) {
				t.Fatalf("Delete(%d) = %v", id, deleted)
			}
			delete(model, id)
		}
		if ix.Len() != len(model) {
			t.Fatalf("Len = %d, want %d", ix.Len(), len(model))
		}

		fresh := mustNew(t, dims, options)
		var filter Filter
		if rapid.Bool().Draw(t, "filtered") {
			filter = func(id uint64) bool { return id%4 == 0 }
		}
		for _, id := range slices.Sorted(maps.Keys(model)) {
			if filter == nil || filter(id) {
				mustAdd(t, fresh, id, model[id])
			}
		}
		query, k := gaussian(rng, dims), rapid.IntRange(0, 200).Draw(t, "k")
		got := mustSearch(t, ix, query, k, filter)
		if want := mustSearch(t, fresh, query, k, nil); !slices.Equal(got, want) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
		if want := min(k, fresh.Len()); len(got) != want {
			t.Fatalf("%d results, want %d", len(got), want)
		}
		for i, r := range got {
			if want := exactDistance(query, model[r.ID]); math.Abs(float64(r.Distance)-want) > 0.02 {
				t.Fatalf("id %d at %v, want %v", r.ID, r.Distance, want)
			}
			if i > 0 && cmp.Or(cmp.Compare(got[i-1].Distance, r.Distance), cmp.Compare(got[i-1].ID, r.ID)) >= 0 {
				t.Fatalf("out of order: %v", got)
			}
		}
	})
}

func TestRecall(t *testing.T) {
	const rows, queries, k = 20_000, 40, 10
	rng := rand.New(rand.NewPCG(1, 1))
	centres := make([][]float32, 50)
	for i := range centres {
		centres[i] = gaussian(rng, 100)
	}
	for _, c := range []struct {
		name string
		draw func() []float32
	}{
		{"clustered", func() []float32 { return near(rng, centres[rng.IntN(len(centres))], 1) }},
		{"narrow", func() []float32 { return gaussian(rng, 32) }},
		// Sign bits say little about vectors that share a large mean.
		{"off-centre", func() []float32 { return near(rng, centres[0], 0.6) }},
	} {
		vectors := make([][]float32, rows)
		for id := range vectors {
			vectors[id] = c.draw()
		}
		ix := mustNew(t, len(vectors[0]), Options{})
		for id, v := range vectors {
			mustAdd(t, ix, uint64(id), v)
		}
		found := 0
		for range queries {
			query, distances := c.draw(), make([]float64, rows)
			for id, v := range vectors {
				distances[id] = exactDistance(query, v)
			}
			kth := slices.Sorted(slices.Values(distances))[k-1]
			for _, r := range mustSearch(t, ix, query, k, nil) {
				if distances[r.ID] <= kth {
					found++
				}
			}
		}
		if recall := float64(found) / (queries * k); recall < 0.95 {
			t.Errorf("%s: recall %.3f", c.name, recall)
		}
	}
}

func TestDuplicatesDoNotCrowdOutBetterVectors(t *testing.T) {
	const dims, bestID = 64, 1 << 40
	query := slices.Repeat([]float32{1}, dims)
	best, decoy := slices.Clone(query), slices.Clone(query)
	best[0] = -0.1 // one sign differs, but it is the nearest
	decoy[0] = 9   // every sign agrees
	ix := mustNew(t, dims, Options{Shortlist: 2})
	for id := range uint64(5000) {
		mustAdd(t, ix, id, decoy)
	}
	mustAdd(t, ix, bestID, best)
	got := mustSearch(t, ix, query, 3, nil)
	if got[0].ID != bestID || got[1].ID != 0 || got[2].ID != 1 {
		t.Errorf("got %v", got)
	}
}

func TestReplacingReusesMemory(t *testing.T) {
	rng, ix := rand.New(rand.NewPCG(1, 1)), mustNew(t, 32, Options{})
	for n := range uint64(1000) {
		mustAdd(t, ix, n%100, gaussian(rng, 32))
	}
	if s := &ix.store; s.rows() != 100 || len(s.rowOfHash) != 100 {
		t.Errorf("%d rows and %d hashes for 100 ids", s.rows(), len(s.rowOfHash))
	}
}

func TestWorkersAgree(t *testing.T) {
	const dims, rows = 2048, 3*pageRows + 5
	rng, ix := rand.New(rand.NewPCG(1, 1)), mustNew(t, dims, Options{})
	noise := gaussian(rng, rows+dims) // its windows are as good as independent
	for id := range rows {
		mustAdd(t, ix, uint64(id), noise[id:][:dims])
	}
	ix.options.Workers = 3
	if got := (&search{Index: ix}).workers(); got != 3 {
		t.Fatalf("the index is large enough for %d workers, want 3", got)
	}
	for _, filter := range []Filter{nil, func(id uint64) bool { return id%1000 == 4 }} {
		for _, id := range []uint64{4, 9004, 24004} {
			ix.options.Workers = 3
			got := mustSearch(t, ix, noise[id:][:dims], 10, filter)
			ix.options.Workers = 1
			want := mustSearch(t, ix, noise[id:][:dims], 10, filter)
			if !slices.Equal(got, want) || len(got) != 10 || got[0].ID != id {
				t.Errorf("id %d: got %v\nwant %v", id, got, want)
			}
		}
	}
}

func TestSearchesBesideWrites(t *testing.T) {
	const dims, pinnedID = 48, 1 << 40
	ix, pinned := mustNew(t, dims, Options{}), gaussian(rand.New(rand.NewPCG(9, 9)), dims)
	mustAdd(t, ix, pinnedID, pinned)
	var wg sync.WaitGroup
	for seed := range uint64(2) {
		wg.Go(func() {
			rng := rand.New(rand.NewPCG(seed, 0))
			for range 2000 {
				if err := errors.Join(ix.Add(rng.Uint64N(900), gaussian(rng, dims)), ix.Add(pinnedID, pinned)); err != nil {
					t.Error(err)
				}
				ix.Delete(rng.Uint64N(900))
			}
		})
		wg.Go(func() {
			for range 300 {
				if got, err := ix.Search(pinned, 1, nil); err != nil || len(got) != 1 || got[0].ID != pinnedID {
					t.Errorf("a vector that is only ever replaced went missing: %v, %v", got, err)
					return
				}
			}
		})
	}
	wg.Wait()
}

// Package indextest checks that an implementation of [vectorindex.Interface]
// keeps its promises.
package indextest

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/merkledex/merkledex/vectorindex"
)

// A Subject is an implementation under test.
type Subject struct {
	// New returns an empty index.
	New    func(dimensions int) (vectorindex.Interface, error)
	Metric vectorindex.Metric
	// MinRecall is the share of the true ten nearest that searches must find, among
	// a few thousand vectors in loose clusters.
	MinRecall float64
	// CopiesHurtRecall waives MinRecall for an index that is mostly copies.
	CopiesHurtRecall bool
}

// Run runs every check as a subtest of t.
func Run(t *testing.T, subject Subject) {
	for _, check := range []struct {
		name       string
		dimensions int
		run        func(*trial)
	}{
		{"BadVectors", 32, (*trial).badVectors},
		{"RandomWrites", 33, (*trial).randomWrites},
		{"Wide", 4096, (*trial).wide},
		{"Recall", 64, (*trial).recallThroughChanges},
		{"Duplicates", 32, (*trial).duplicates},
		{"SearchesBesideWrites", 32, (*trial).searchesBesideWrites},
	} {
		t.Run(check.name, func(t *testing.T) {
			index, err := subject.New(check.dimensions)
			if err != nil {
				t.Fatal(err)
			}
			r := &trial{T: t, Subject: subject, index: index, held: map[uint64][]float32{}, rng: rand.New(rand.NewPCG(1, 2))}
			for range 20 {
				r.centres = append(r.centres, r.near(make([]float32, check.dimensions)))
			}
			check.run(r)
		})
	}
}

// A trial is an index, and a record of what it should hold.
type trial struct {
	*testing.T
	Subject
	index   vectorindex.Interface
	held    map[uint64][]float32
	rng     *rand.Rand
	centres [][]float32
}

func (t *trial) near(centre []float32) []float32 {
	v, length := slices.Clone(centre), math.Exp(0.2*t.rng.NormFloat64())
	for i := range v {
		v[i] = float32(length * (float64(v[i]) + t.rng.NormFloat64()))
	}
	return v
}

func (t *trial) draw() []float32 { return t.near(t.centres[t.rng.IntN(len(t.centres))]) }

func (t *trial) add(id uint64, vector []float32) {
	given := slices.Clone(vector)
	if err := t.index.Add(id, given); err != nil {
		t.Fatal(err)
	}
	clear(given) // the index must have its own copy
	t.held[id] = vector
}

func (t *trial) delete(id uint64) {
	if deleted := t.index.Delete(id); deleted != (t.held[id] != nil) {
		t.Fatalf("Delete(%d) = %v", id, deleted)
	}
	delete(t.held, id)
}

// Distance returns the exact distance from a to b, and how far from it an index
// that stores a byte per component may be.
func Distance(metric vectorindex.Metric, a, b []float32) (distance, tolerance float64) {
	var ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	const share = 0.02
	switch metric {
	case vectorindex.Cosine:
		return 1 - ab/math.Sqrt(aa*bb), share
	case vectorindex.Dot:
		return -ab, share * math.Sqrt(aa*bb)
	default:
		return math.Sqrt(max(aa+bb-2*ab, 0)), share * math.Sqrt(max(aa, bb))
	}
}

// search checks what must hold of any answer, and counts the true nearest in it.
func (t *trial) search(query []float32, k int, filter vectorindex.Filter) (results []vectorindex.Result, found int) {
	results, err := t.index.Search(query, k, filter)
	if err != nil {
		t.Fatal(err)
	}
	var distances []float64
	for id, vector := range t.held {
		if filter == nil || filter(id) {
			distance, _ := Distance(t.Metric, query, vector)
			distances = append(distances, distance)
		}
	}
	if want := min(k, len(distances)); len(results) != want || t.index.Len() != len(t.held) {
		t.Fatalf("%d results among %d ids, want %d among %d", len(results), t.index.Len(), want, len(t.held))
	}
	slices.Sort(distances)
	for i, r := range results {
		if t.held[r.ID] == nil || filter != nil && !filter(r.ID) {
			t.Fatalf("id %d is absent or filtered out", r.ID)
		}
		distance, tolerance := Distance(t.Metric, query, t.held[r.ID])
		if !(math.Abs(float64(r.Distance)-distance) <= tolerance) {
			t.Fatalf("id %d is at %v, want %v", r.ID, r.Distance, distance)
		}
		if i > 0 && cmp.Or(cmp.Compare(results[i-1].Distance, r.Distance), cmp.Compare(results[i-1].ID, r.ID)) >= 0 {
			t.Fatalf("out of order: %v", results)
		}
		if distance <= distances[len(results)-1] {
			found++
		}
	}
	return results, found
}

func (t *trial) wantRecall(when string, filter vectorindex.Filter) {
	var found, wanted int
	for range 40 {
		results, n := t.search(t.draw(), 10, filter)
		found, wanted = found+n, wanted+len(results)
	}
	if recall := float64(found) / float64(wanted); recall < t.MinRecall {
		t.Errorf("%s: recall is %.3f, want %v", when, recall, t.MinRecall)
	}
}

func (t *trial) badVectors() {
	good := t.draw()
	t.add(1, good)
	with := func(x float64) []float32 { return append([]float32{float32(x)}, good[1:]...) }
	type refusal struct {
		vector []float32
		want   error
	}
	refusals := []refusal{
		{nil, vectorindex.ErrDimensions},
		{append(t.draw(), 1), vectorindex.ErrDimensions},
		{with(math.NaN()), vectorindex.ErrNotFinite},
		{with(math.Inf(-1)), vectorindex.ErrNotFinite},
	}
	if zero := make([]float32, len(good)); t.Metric == vectorindex.Cosine {
		refusals = append(refusals, refusal{zero, vectorindex.ErrZeroVector})
	} else {
		t.add(2, zero)
		t.search(zero, 2, nil)
	}
	for _, r := range refusals {
		_, searchErr := t.index.Search(r.vector, 1, nil)
		for _, err := range []error{t.index.Add(1, r.vector), searchErr} {
			if !errors.Is(err, r.want) {
				t.Errorf("got %v, want %v", err, r.want)
			}
		}
	}
	t.search(good, math.MaxInt, nil)
	if _, err := t.index.Search(good, -1, nil); err == nil {
		t.Error("a negative k was accepted")
	}
}

func (t *trial) randomWrites() {
	t.search(t.draw(), 5, nil)
	for _, ids := range []uint64{3, 40, 300} {
		for step := range 4 * ids {
			switch id := math.MaxUint64 - t.rng.Uint64N(ids); t.rng.IntN(4) {
			case 0:
				t.delete(id)
			case 1:
				t.add(id, t.centres[t.rng.IntN(3)])
			default:
				t.add(id, t.draw())
			}
			if step%(ids/8+1) == 0 {
				t.search(t.draw(), t.rng.IntN(50), nil)
				t.search(t.draw(), math.MaxInt, func(id uint64) bool { return id%3 == 0 })
			}
		}
		for _, id := range slices.Sorted(maps.Keys(t.held)) {
			t.delete(id)
		}
		t.search(t.draw(), 5, nil)
	}
}

func (t *trial) wide() {
	for id := range uint64(40) {
		t.add(id, t.draw())
	}
	if results, _ := t.search(t.held[7], 10, nil); t.Metric != vectorindex.Dot && results[0].ID != 7 {
		t.Errorf("a vector is not the nearest to itself: %v", results)
	}
}

func (t *trial) recallThroughChanges() {
	const ids = 2000
	for _, when := range []string{"fresh", "after replacing every vector"} {
		for id := range uint64(ids) {
			t.add(id, t.draw())
		}
		t.wantRecall(when, nil)
	}
	for _, one := range []uint64{2, 10, 100, 1000} {
		t.wantRecall("filtered", func(id uint64) bool { return id%one == 1 })
	}
	for id := range uint64(ids * 2 / 3) {
		t.delete(id)
	}
	t.wantRecall("after deleting most", nil)
}

func (t *trial) duplicates() {
	if t.CopiesHurtRecall {
		t.MinRecall = 0
	}
	for id := range uint64(2500) {
		if id%5 == 0 {
			t.add(id, t.draw())
		} else {
			t.add(id, t.centres[id%2])
		}
	}
	t.wantRecall("among copies", nil)
	t.wantRecall("among copies that are filtered out", func(id uint64) bool { return id%5 == 0 })
}

func (t *trial) searchesBesideWrites() {
	const pinnedID = 1 << 40
	pinned := [][]float32{t.draw(), t.draw()}
	t.add(pinnedID, pinned[0])
	var wg sync.WaitGroup
	for range 2 {
		vectors := make([][]float32, 400)
		for i := range vectors {
			vectors[i] = t.draw()
		}
		wg.Go(func() {
			for i, vector := range vectors {
				if err := errors.Join(t.index.Add(uint64(i), vector), t.index.Add(pinnedID, pinned[i%2])); err != nil {
					t.Error(err)
				}
				t.index.Delete(uint64(i * 7 % len(vectors)))
			}
		})
		wg.Go(func() {
			for _, vector := range vectors {
				_, plainErr := t.index.Search(vector, 5, nil)
				got, err := t.index.Search(vector, 5, func(id uint64) bool { return id == pinnedID })
				if err = errors.Join(plainErr, err); err != nil || len(got) != 1 {
					t.Errorf("looking for an id that is only ever replaced: %v, %v", got, err)
					return
				}
			}
		})
	}
	wg.Wait()
}

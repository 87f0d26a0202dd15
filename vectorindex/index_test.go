package vectorindex_test

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/merkledex/merkledex/vectorindex"
	"github.com/merkledex/merkledex/vectorindex/indextest"
)

var metrics = map[string]vectorindex.Metric{"cosine": vectorindex.Cosine, "dot": vectorindex.Dot, "euclidean": vectorindex.Euclidean}

// A design makes small indexes of one of the three structures.
type design func(t rapid.TB, dims int, metric vectorindex.Metric) *vectorindex.Index

var designs = map[string]design{
	"scan": func(t rapid.TB, dims int, metric vectorindex.Metric) *vectorindex.Index {
		return mustNew(t, dims, vectorindex.Options{Metric: metric})
	},
	"clusters": func(t rapid.TB, dims int, metric vectorindex.Metric) *vectorindex.Index {
		ix := mustNew(t, dims, vectorindex.Options{Metric: metric})
		ix.ClusterEarly()
		return ix
	},
	"graph": func(t rapid.TB, dims int, metric vectorindex.Metric) *vectorindex.Index {
		return mustNew(t, dims, vectorindex.Options{Metric: metric, Method: vectorindex.Graph})
	},
}

func forEachKind(t *testing.T, run func(*testing.T, design, vectorindex.Metric)) {
	for name, design := range designs {
		for metricName, metric := range metrics {
			t.Run(name+"/"+metricName, func(t *testing.T) {
				if testing.Short() && metric != vectorindex.Euclidean {
					t.Skip("Euclidean runs the most code")
				}
				t.Parallel()
				run(t, design, metric)
			})
		}
	}
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustNew(t rapid.TB, dims int, options vectorindex.Options) *vectorindex.Index {
	ix, err := vectorindex.New(dims, options)
	must(t, err)
	return ix
}

func mustSearch(t rapid.TB, ix *vectorindex.Index, query []float32, k int, filter vectorindex.Filter) []vectorindex.Result {
	results, err := ix.Search(query, k, filter)
	must(t, err)
	return results
}

func newRand() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

func gaussian(rng *rand.Rand, dims int) []float32 { return near(rng, make([]float32, dims), 1) }

func near(rng *rand.Rand, centre []float32, spread float64) []float32 {
	v := slices.Clone(centre)
	for i := range v {
		v[i] += float32(spread * rng.NormFloat64())
	}
	return v
}

// clustered draws vectors around some centres, as real embeddings lie.
func clustered(rng *rand.Rand, dims, count int) func() []float32 {
	centres := make([][]float32, count)
	for i := range centres {
		centres[i] = gaussian(rng, dims)
	}
	return func() []float32 { return near(rng, centres[rng.IntN(count)], 1) }
}

// drawItems returns items whose ids are their places.
func drawItems(n int, draw func() []float32) []vectorindex.Item {
	items := make([]vectorindex.Item, n)
	for i := range items {
		items[i] = vectorindex.Item{ID: uint64(i), Vector: draw()}
	}
	return items
}

func recall(t *testing.T, ix *vectorindex.Index, metric vectorindex.Metric, items []vectorindex.Item, draw func() []float32, filter vectorindex.Filter) float64 {
	const queries, k = 40, 10
	found := 0
	for range queries {
		query, distances := draw(), slices.Repeat([]float64{math.Inf(1)}, len(items))
		for _, item := range items {
			if filter == nil || filter(item.ID) {
				distances[item.ID], _ = indextest.Distance(metric, query, item.Vector)
			}
		}
		for _, r := range mustSearch(t, ix, query, k, filter) {
			nearer := 0
			for _, distance := range distances {
				if distance < distances[r.ID] {
					nearer++
				}
			}
			if nearer < k {
				found++
			}
		}
	}
	return float64(found) / (queries * k)
}

func TestConformance(t *testing.T) {
	forEachKind(t, func(t *testing.T, design design, metric vectorindex.Metric) {
		indextest.Run(t, indextest.Subject{
			New:    func(dims int) (vectorindex.Interface, error) { return design(t, dims, metric), nil },
			Metric: metric, MinRecall: 0.95,
		})
	})
}

func TestBadOptions(t *testing.T) {
	for _, c := range []struct {
		dims    int
		options vectorindex.Options
		want    string
	}{
		{0, vectorindex.Options{}, "got 0"},
		{vectorindex.MaxDimensions + 1, vectorindex.Options{}, "got 16385"},
		{32, vectorindex.Options{Metric: 3}, "Metric"},
		{32, vectorindex.Options{Method: 3}, "Method"},
		{32, vectorindex.Options{Effort: math.NaN()}, "Effort"},
		{32, vectorindex.Options{Workers: -1}, "Workers"},
	} {
		if _, err := vectorindex.New(c.dims, c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("New(%d, %+v): %v, want an error with %q", c.dims, c.options, err, c.want)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	ix := mustNew(t, 2, vectorindex.Options{Metric: vectorindex.Dot})
	for want, vector := range map[string][]float32{
		"id 7: wrong number of dimensions: got 3, want 2": {1, 2, 3},
		"component 1 is NaN":                              {1, float32(math.NaN())},
		"component 0 is -Inf":                             {float32(math.Inf(-1)), 1},
		"too large: component 1 is 1e+30, and":            {1, 1e30},
	} {
		err := ix.AddAll(t.Context(), []vectorindex.Item{{ID: 1, Vector: []float32{1, 1}}, {ID: 7, Vector: vector}})
		if err == nil || !strings.Contains(err.Error(), want) || ix.Len() != 0 {
			t.Errorf("%v: got %v and %d ids, want %q and none", vector, err, ix.Len(), want)
		}
	}
}

func TestCosineIgnoresMagnitude(t *testing.T) {
	ix := mustNew(t, 2, vectorindex.Options{})
	sizes := []float32{math.SmallestNonzeroFloat32, 1, math.MaxFloat32}
	for id, x := range sizes {
		must(t, ix.Add(uint64(id), []float32{x, -x}))
	}
	for _, x := range sizes {
		if got := mustSearch(t, ix, []float32{x, -x}, 3, nil); len(got) != 3 || !(got[2].Distance < 1e-3) {
			t.Errorf("%v: %v", x, got)
		}
	}
}

// After any writes, a scan answers as a fresh one does.
func TestWritesMatchAFreshIndex(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		dims := rapid.OneOf(rapid.IntRange(1, 100), rapid.IntRange(1, 4096)).Draw(t, "dims")
		options := vectorindex.Options{
			Metric: vectorindex.Metric(rapid.IntRange(0, 2).Draw(t, "metric")),
			Effort: rapid.SampledFrom([]float64{0, 1e-9, 1e300}).Draw(t, "effort"),
		}
		pool := drawItems(rapid.SampledFrom([]int{1, 10, min(2000, 100_000/dims)}).Draw(t, "distinct"), func() []float32 { return gaussian(rng, dims) })
		ix, model := mustNew(t, dims, options), map[uint64][]float32{}
		ids := rapid.SampledFrom([]uint64{5, 100, 2000}).Draw(t, "ids")
		for range rng.IntN(min(400, 20_000/dims)) {
			batch := make([]vectorindex.Item, rng.IntN(1+rng.IntN(40)))
			for i := range batch {
				batch[i] = vectorindex.Item{ID: rng.Uint64N(ids), Vector: pool[rng.IntN(len(pool))].Vector}
				model[batch[i].ID] = batch[i].Vector
			}
			must(t, ix.AddAll(t.Context(), batch))
			id := rng.Uint64N(ids)
			if deleted := ix.Delete(id); deleted != (model[id] != nil) {
				t.Fatalf("Delete(%d) = %v", id, deleted)
			}
			delete(model, id)
		}
		if ix.Len() != len(model) {
			t.Fatalf("Len = %d, want %d", ix.Len(), len(model))
		}

		fresh := mustNew(t, dims, options)
		var filter vectorindex.Filter
		if rapid.Bool().Draw(t, "filtered") {
			filter = func(id uint64) bool { return id%4 == 0 }
		}
		for _, id := range slices.Sorted(maps.Keys(model)) {
			if filter == nil || filter(id) {
				must(t, fresh.Add(id, model[id]))
			}
		}
		query, k := gaussian(rng, dims), rapid.IntRange(0, 200).Draw(t, "k")
		got, want := mustSearch(t, ix, query, k, filter), mustSearch(t, fresh, query, k, nil)
		if !slices.Equal(got, want) || len(got) != min(k, fresh.Len()) {
			t.Fatalf("got %v\nwant %v", got, want)
		}
	})
}

func TestRecall(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	rng := newRand()
	centre, loose := gaussian(rng, 100), clustered(rng, 100, 50)
	ofAnyLength := func() []float32 {
		v, length := loose(), float32(math.Exp(0.5*rng.NormFloat64()))
		for i := range v {
			v[i] *= length
		}
		return v
	}
	for _, c := range []struct {
		name      string
		metric    vectorindex.Metric
		draw      func() []float32
		offCentre bool
	}{
		{"clustered", vectorindex.Cosine, loose, false},
		{"narrow", vectorindex.Cosine, func() []float32 { return gaussian(rng, 32) }, false},
		// Sign bits say little about vectors that share a large mean.
		{"off-centre", vectorindex.Cosine, func() []float32 { return near(rng, centre, 0.6) }, true},
		{"off-centre, Euclidean", vectorindex.Euclidean, func() []float32 { return near(rng, centre, 0.6) }, true},
		{"sparse", vectorindex.Cosine, func() []float32 {
			v := make([]float32, 192)
			for range 6 {
				v[rng.IntN(len(v))] = rng.Float32() + 0.01
			}
			return v
		}, false},
		{"of any length, dot", vectorindex.Dot, ofAnyLength, false},
		{"of any length, Euclidean", vectorindex.Euclidean, ofAnyLength, false},
	} {
		items := drawItems(20_000, c.draw)
		for _, method := range []vectorindex.Method{vectorindex.Scan, vectorindex.Auto} {
			ix := mustNew(t, len(items[0].Vector), vectorindex.Options{Metric: c.metric, Method: method})
			must(t, ix.AddAll(t.Context(), items))
			if got, want := ix.Clusters() > 0, method == vectorindex.Auto && c.offCentre; got != want {
				t.Errorf("%s, method %d: %d clusters", c.name, method, ix.Clusters())
			}
			if method == vectorindex.Auto && !c.offCentre {
				ix.ClusterEarly()
				must(t, ix.Add(0, items[0].Vector))
			}
			got := recall(t, ix, c.metric, items, c.draw, nil)
			if got < 0.95 {
				t.Errorf("%s, %d clusters: recall %.3f", c.name, ix.Clusters(), got)
			}
		}
	}
}

func TestRecallAndSizeThroughBulkChanges(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	for name, design := range designs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const rows = 12_000
			rng := newRand()
			ix := design(t, 64, vectorindex.Cosine)
			must(t, ix.AddAll(t.Context(), drawItems(rows, clustered(rng, 64, 50))))
			draw := clustered(rng, 64, 50) // other topics altogether
			items := drawItems(rows, draw)
			must(t, ix.AddAll(t.Context(), items))
			if ix.Capacity() > rows*13/10 || ix.Len() != rows {
				t.Errorf("room for %d rows, holding %d", ix.Capacity(), ix.Len())
			}
			for name, filter := range map[string]vectorindex.Filter{
				"all":      nil,
				"30%":      func(id uint64) bool { return id%10 < 3 },
				"0.1%":     func(id uint64) bool { return id%1000 == 0 },
				"lopsided": func(id uint64) bool { return items[id].Vector[0] > 2 },
			} {
				if got := recall(t, ix, vectorindex.Cosine, items, draw, filter); got < 0.95 {
					t.Errorf("filter %s: recall %.3f", name, got)
				}
			}
		})
	}
}

func TestClustersComeAndGo(t *testing.T) {
	ix, items := designs["clusters"](t, 32, vectorindex.Cosine), drawItems(1000, clustered(newRand(), 32, 10))
	var counts []int
	note := func() { counts = slices.Compact(append(counts, ix.Clusters())) }
	for _, item := range items {
		must(t, ix.Add(item.ID, item.Vector))
		note()
	}
	for _, item := range items {
		ix.Delete(item.ID)
		note()
	}
	if got := fmt.Sprint(counts); got != "[0 8 16 32 0]" {
		t.Errorf("the number of clusters went %s", got)
	}
}

func TestEffortTradesRecall(t *testing.T) {
	for name, design := range designs {
		ix, rng := design(t, 64, vectorindex.Cosine), newRand()
		draw := func() []float32 { return gaussian(rng, 64) }
		items := drawItems(3000, draw)
		must(t, errors.Join(ix.AddAll(t.Context(), items), ix.SetEffort(0.01)))
		low := recall(t, ix, vectorindex.Cosine, items, draw, nil)
		must(t, ix.SetEffort(100)) // rounding to bytes alone loses one or two in 100
		if high := recall(t, ix, vectorindex.Cosine, items, draw, nil); high < 0.97 || low > 0.9 {
			t.Errorf("%s: recall goes from %.3f to %.3f", name, low, high)
		}
	}
}

// A countdown is a context that ends after it has been asked some number of times.
type countdown struct {
	context.Context
	left atomic.Int64
}

func (c *countdown) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestCancelledWritesLoseNothing(t *testing.T) {
	for name, design := range designs {
		draw := clustered(newRand(), 32, 10)
		ix, items := design(t, 32, vectorindex.Cosine), drawItems(900, draw)
		must(t, ix.AddAll(t.Context(), items[600:]))
		for checks := int64(0); ; checks += 1 + checks/3 {
			ctx := &countdown{Context: t.Context()}
			ctx.left.Store(checks)
			err := ix.AddAll(ctx, items)
			if got := mustSearch(t, ix, draw(), math.MaxInt, nil); len(got) != ix.Len() || len(got) < 300 {
				t.Fatalf("%s, after %d checks: found %d of %d", name, checks, len(got), ix.Len())
			}
			if err == nil && checks > 0 {
				break
			} else if !errors.Is(err, context.Canceled) {
				t.Fatalf("%s, after %d checks: %v", name, checks, err)
			}
		}
		if got := recall(t, ix, vectorindex.Cosine, items, draw, nil); got < 0.95 {
			t.Errorf("%s: recall %.3f", name, got)
		}
	}
}

func TestWorkersAgree(t *testing.T) {
	for name, c := range map[string]struct {
		method     vectorindex.Method
		dims, rows int
	}{
		"scan":  {vectorindex.Scan, 4096, 2*vectorindex.PlaneBytesPerWorker/512 + 5},
		"graph": {vectorindex.Graph, 64, 2000},
	} {
		if testing.Short() && c.dims > 64 {
			continue
		}
		noise := gaussian(newRand(), c.rows+c.dims) // its windows are as good as independent
		items := drawItems(c.rows, func() []float32 { noise = noise[1:]; return noise[:c.dims] })
		one := mustNew(t, c.dims, vectorindex.Options{Method: c.method, Workers: 1})
		three := mustNew(t, c.dims, vectorindex.Options{Method: c.method, Workers: 3})
		must(t, errors.Join(one.AddAll(t.Context(), items), three.AddAll(t.Context(), items)))
		for _, filter := range []vectorindex.Filter{nil, func(id uint64) bool { return id%100 == 4 }} {
			for _, item := range []vectorindex.Item{items[4], items[c.rows/100*100-96]} {
				got, want := mustSearch(t, three, item.Vector, 10, filter), mustSearch(t, one, item.Vector, 10, filter)
				if !slices.Equal(got, want) || len(got) != 10 || got[0].ID != item.ID {
					t.Errorf("%s, id %d: got %v\nwant %v", name, item.ID, got, want)
				}
			}
		}
	}
}

// A Scan promises the same answers on every CPU, so this sum never differs.
func TestAnswersAreTheSameEverywhere(t *testing.T) {
	rng, sum := newRand(), crc32.NewIEEE()
	draw := func() []float32 {
		v := make([]float32, 100)
		for i := range v {
			v[i] = float32(rng.IntN(201) - 100)
		}
		return v
	}
	for metric := range vectorindex.Euclidean + 1 {
		ix := mustNew(t, 100, vectorindex.Options{Metric: metric, Method: vectorindex.Scan})
		must(t, ix.AddAll(t.Context(), drawItems(3000, draw)))
		for range 30 {
			fmt.Fprint(sum, mustSearch(t, ix, draw(), 10, nil))
		}
	}
	if got := sum.Sum32(); got != 0x81464945 {
		t.Errorf("the sum is %#x", got)
	}
}

package router_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/router"
)

const ms = time.Millisecond

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A fake says its name after its latency, and ends 50 ms later.
type fake struct {
	name            string
	latency         time.Duration
	fault           atomic.Pointer[inference.Error]
	calls, canceled atomic.Int32
}

func (f *fake) Generate(ctx context.Context, _ *inference.Request) iter.Seq2[inference.Event, error] {
	return func(yield func(inference.Event, error) bool) {
		f.calls.Add(1)
		end := &inference.End{Reason: inference.Finished, Usage: inference.Usage{Input: 70, Cached: 20, Output: 30}}
		for i, e := range []inference.Event{{Text: f.name}, {End: end}} {
			if f.fault.Load() == nil {
				select {
				case <-time.After([]time.Duration{f.latency, 50 * ms}[i]):
				case <-ctx.Done():
					f.canceled.Add(1)
					yield(inference.Event{}, ctx.Err())
					return
				}
			}
			if err := f.fault.Load(); err != nil {
				yield(inference.Event{}, err)
				return
			}
			if !yield(e, nil) {
				return
			}
		}
	}
}

func (f *fake) fail(kind error, after time.Duration) {
	f.fault.Store(&inference.Error{Kind: kind, RetryAfter: after})
}

func fakes(latencies ...time.Duration) (all []*fake, routes []router.Route) {
	for i, latency := range latencies {
		all = append(all, &fake{name: string(rune('a' + i)), latency: latency})
		routes = append(routes, router.Route{Name: all[i].name, Backend: all[i]})
	}
	return all, routes
}

func setUp(latencies ...time.Duration) ([]*fake, *router.Router) {
	all, routes := fakes(latencies...)
	return all, must(router.New(routes, router.Options{}))
}

// ask returns the text even if an error follows.
func ask(ctx context.Context, r *router.Router, feature inference.Feature, affinity string) (text string, _ error) {
	request := &inference.Request{Messages: []inference.Message{{Role: inference.User, Text: "hi"}}, MaxTokens: 99, Feature: feature, Affinity: affinity}
	for e, err := range r.Generate(ctx, request) {
		if text += e.Text; err != nil {
			return text, err
		}
	}
	return text, nil
}

func every(gap time.Duration, n int, f func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { f(i) })
		time.Sleep(gap)
	}
	all.Wait()
}

func bubble(t *testing.T, name string, f func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

func TestOneOfThreeFails(t *testing.T) {
	for name, fault := range map[string]*inference.Error{
		"dies": {Kind: inference.ErrUnavailable}, "429": {Kind: inference.ErrRateLimited}, "429 with a wait": {Kind: inference.ErrRateLimited, RetryAfter: time.Second},
		"spent": {Kind: inference.ErrQuota}, "bad key": {Kind: inference.ErrDenied},
	} {
		bubble(t, name, func(t *testing.T) {
			all, r := setUp(200*ms, 200*ms, 200*ms)
			var before, cut atomic.Int32
			time.AfterFunc(time.Second, func() { all[0].fault.Store(fault); before.Store(all[0].calls.Load()) })
			every(ms, 5000, func(i int) {
				text, err := ask(t.Context(), r, []inference.Feature{inference.Tab, inference.Chat, inference.Index}[i%3], fmt.Sprint(i%50))
				if err != nil && text != "a" {
					t.Errorf("call %d failed before it streamed: %v", i, err)
				} else if err != nil {
					cut.Add(1)
				}
			})
			if wasted := all[0].calls.Load() - before.Load(); wasted > 40 || cut.Load() == 0 {
				t.Errorf("%d calls went to the bad backend, and %d were cut off", wasted, cut.Load())
			}
			all[0].fault.Store(nil)
			time.Sleep(time.Minute)
			before.Store(all[0].calls.Load())
			every(10*ms, 300, func(int) { must(ask(t.Context(), r, inference.Chat, "")) })
			if n := all[0].calls.Load() - before.Load(); n < 60 {
				t.Errorf("once mended, it got %d calls of 300", n)
			}
		})
	}
}

func TestLimits(t *testing.T) {
	bubble(t, "waits as told", func(t *testing.T) {
		all, r := setUp(10 * ms)
		all[0].fail(inference.ErrRateLimited, 3*time.Second)
		time.AfterFunc(time.Second, func() { all[0].fault.Store(nil) })
		start := time.Now()
		must(ask(t.Context(), r, inference.Chat, ""))
		if took := time.Since(start); took < 3*time.Second || took > 3300*ms || all[0].calls.Load() != 2 {
			t.Errorf("took %v and %d calls", took, all[0].calls.Load())
		}
	})
	bubble(t, "no wait that cannot help", func(t *testing.T) {
		for _, c := range []struct {
			feature inference.Feature
			kind    error
			after   time.Duration
		}{{inference.Tab, inference.ErrRateLimited, time.Second}, {inference.Chat, inference.ErrRateLimited, time.Minute}, {inference.Index, inference.ErrQuota, 0}} {
			all, r := setUp(10 * ms)
			all[0].fail(c.kind, c.after)
			start := time.Now()
			for range 2 {
				if _, err := ask(t.Context(), r, c.feature, ""); !errors.Is(err, c.kind) || inference.RetryAfter(err) <= 0 {
					t.Errorf("%v: got %v", c, err)
				}
			}
			if time.Since(start) > 200*ms || all[0].calls.Load() != 1 {
				t.Errorf("%v: took %v and %d calls", c, time.Since(start), all[0].calls.Load())
			}
		}
	})
	bubble(t, "budgets", func(t *testing.T) {
		all, routes := fakes(10*ms, 10*ms)
		routes[0].RequestsPerMinute, routes[1].TokensPerMinute = 60, 12000 // 120 calls
		r := must(router.New(routes, router.Options{}))
		every(50*ms, 4*1200, func(int) { _, _ = ask(t.Context(), r, inference.Tab, "") })
		// A full bucket, and four minutes' worth.
		if a, b := all[0].calls.Load(), all[1].calls.Load(); a < 290 || a > 300 || b < 580 || b > 600 {
			t.Errorf("they got %d and %d calls", a, b)
		}
	})
}

func TestRetriesHaveABudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		good := &fake{name: "a"}
		flaky := inference.BackendFunc(func(ctx context.Context, r *inference.Request) iter.Seq2[inference.Event, error] {
			if calls.Add(1)%2 == 0 {
				return good.Generate(ctx, r)
			}
			return func(yield func(inference.Event, error) bool) { yield(inference.Event{}, inference.ErrUnavailable) }
		})
		r := must(router.New([]router.Route{{Name: "a", Backend: flaky}}, router.Options{}))
		for range 1000 {
			_, _ = ask(t.Context(), r, inference.Chat, "")
		}
		if n := calls.Load(); n < 1100 || n > 1120 {
			t.Errorf("1000 calls made %d attempts", n)
		}
	})
}

func TestWhoseFault(t *testing.T) {
	for kind, attempts := range map[error]int32{inference.ErrInvalid: 1, inference.ErrTooLong: 2, inference.ErrUnsupported: 2} {
		bubble(t, kind.Error(), func(t *testing.T) {
			all, r := setUp(ms, ms)
			all[0].fail(kind, 0)
			all[1].fail(kind, 0)
			for range 10 {
				if _, err := ask(t.Context(), r, inference.Tab, ""); !errors.Is(err, kind) {
					t.Fatal(err)
				}
			}
			if n := all[0].calls.Load() + all[1].calls.Load(); n != 10*attempts {
				t.Errorf("made %d attempts", n)
			}
		})
	}
}

func TestSlowBackends(t *testing.T) {
	bubble(t, "tab is hedged", func(t *testing.T) {
		all, r := setUp(100*ms, 100*ms)
		warm := must(ask(t.Context(), r, inference.Tab, "file"))
		slow := all[warm[0]-'a']
		slow.latency = time.Hour
		var attempts []router.Attempt
		start := time.Now()
		text := must(ask(t.Context(), r.For(router.Caller{Report: func(a router.Attempt) { attempts = append(attempts, a) }}), inference.Tab, "file"))
		synctest.Wait()
		if text == warm || time.Since(start) != 350*ms || slow.canceled.Load() != 1 || len(attempts) != 2 || attempts[0].Usage.Input == 0 {
			t.Errorf("got %s after %v, with %+v", text, time.Since(start), attempts)
		}
	})
	bubble(t, "a silent one is left", func(t *testing.T) {
		_, r := setUp(time.Hour, ms)
		every(time.Second, 100, func(int) { must(ask(t.Context(), r, inference.Chat, "")) })
	})
	bubble(t, "the fast one gets most", func(t *testing.T) {
		all, r := setUp(50*ms, 500*ms)
		every(20*ms, 1000, func(int) { must(ask(t.Context(), r, inference.Chat, "")) })
		if n := all[1].calls.Load(); n > 100 {
			t.Errorf("the slow one got %d", n)
		}
	})
	bubble(t, "leaving cancels", func(t *testing.T) {
		all, r := setUp(time.Hour)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := ask(ctx, r, inference.Chat, "")
		if synctest.Wait(); !errors.Is(err, context.DeadlineExceeded) || all[0].canceled.Load() != 1 {
			t.Errorf("got %v", err)
		}
	})
}

func TestABadStreamIsAnError(t *testing.T) {
	for name, then := range map[string]func(context.Context){
		"ends": func(context.Context) {}, "stalls": func(ctx context.Context) { <-ctx.Done() }, "panics": func(context.Context) { panic("oops") },
	} {
		bubble(t, name, func(t *testing.T) {
			b := inference.BackendFunc(func(ctx context.Context, _ *inference.Request) iter.Seq2[inference.Event, error] {
				return func(yield func(inference.Event, error) bool) {
					yield(inference.Event{Text: "half"}, nil)
					then(ctx)
				}
			})
			r := must(router.New([]router.Route{{Name: "a", Backend: b}, {Name: "b", Backend: b}}, router.Options{}))
			if text, err := ask(t.Context(), r, inference.Chat, ""); text != "half" || err == nil {
				t.Errorf("got %q, %v", text, err)
			}
		})
	}
}

func TestAffinity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, r := setUp(40*ms, 50*ms, 60*ms)
		homes := func() (s string) {
			for i := range 60 {
				s += must(ask(t.Context(), r, inference.Chat, fmt.Sprint(i)))
			}
			return s
		}
		first := homes()
		if again := homes(); again != first || strings.Count(first, "a") < 10 || strings.Count(first, "c") < 10 {
			t.Errorf("first %s, then %s", first, again)
		}
		all[0].fail(inference.ErrUnavailable, 0)
		for i, home := range []byte(homes()) {
			if first[i] != 'a' && home != first[i] {
				t.Errorf("caller %d moved from %c to %c", i, first[i], home)
			}
		}
	})
}

func TestACallersRoutesAndSpend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, routes := fakes(ms, ms)
		routes[1].Price = router.Price{Input: 2e6, Cached: 1e6, Output: 10e6}
		cost := 0.0
		r := must(router.New(routes, router.Options{})).For(router.Caller{
			Allow: func(r *router.Route) bool { return r.Name == "b" }, Report: func(a router.Attempt) { cost += a.Cost },
		})
		must(ask(t.Context(), r, inference.Chat, ""))
		all[1].fail(inference.ErrUnavailable, 0)
		if _, err := ask(t.Context(), r, inference.Chat, ""); err == nil || all[0].calls.Load() != 0 || cost != 50*2+20+30*10 {
			t.Errorf("got %v at a cost of %v", err, cost)
		}
	})
}

type embedder struct {
	spec embed.Spec
	err  error
}

func (e embedder) Spec() embed.Spec { return e.spec }

func (e embedder) Embed(context.Context, embed.Role, []string) ([][]float32, error) {
	return [][]float32{{1}}, e.err
}

func TestEmbeddingsFailOverOnlyToTheSameModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := router.Route{Name: "a", Embedder: embedder{embed.Spec{Name: "m", Dimensions: 1, MaxTexts: 8}, &embed.RetryError{Err: errors.New("down")}}}
		for _, other := range []embed.Spec{{Name: "n"}, {Name: "m", Dimensions: 2}, {Name: "m", Prefixes: embed.Prefixes{Query: "q"}}} {
			if _, err := router.New([]router.Route{down, {Name: "b", Embedder: embedder{spec: other}}}, router.Options{}); err == nil {
				t.Errorf("%+v was let in", other)
			}
		}
		r := must(router.New([]router.Route{down, {Name: "b", Embedder: embedder{spec: embed.Spec{Name: "m", MaxTexts: 4}}}}, router.Options{}))
		for range 20 {
			if v, err := r.Embed(t.Context(), embed.Document, []string{"x"}); err != nil || len(v) != 1 || r.Spec().MaxTexts != 4 {
				t.Fatalf("got %v, %v", v, err)
			}
		}
		for _, kind := range []error{embed.ErrTooLarge, embed.ErrQuota} {
			r := must(router.New([]router.Route{{Name: "a", Embedder: embedder{err: kind}}}, router.Options{}))
			if _, err := r.Embed(t.Context(), embed.Document, []string{"x"}); !errors.Is(err, kind) {
				t.Errorf("got %v, want %v", err, kind)
			}
		}
	})
}

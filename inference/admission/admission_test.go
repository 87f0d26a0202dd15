package admission_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/admission"
)

const ms = time.Millisecond

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func chat(tenant, user string) admission.Call {
	return admission.Call{Feature: inference.Chat, Tenant: tenant, User: user}
}

// A load is one feature's traffic: how long a call takes, and how long its caller waits.
type load struct {
	feature        inference.Feature
	work, deadline time.Duration
}

type outcome struct {
	useful, usefulLate float64 // parts of capacity, over the whole run and after the ramp
	tabs               int
	tabP99             time.Duration
}

// simulate offers a backend of 32 slots some multiple of its capacity, in equal parts
// from each feature. It serves in order of arrival, and drops calls whose callers left.
func simulate(ctx context.Context, multiple float64, controlled bool) (o outcome) {
	const slots, length, ramp = 32, 2 * time.Minute, 10 * time.Second
	c := must(admission.New(admission.Options{Slots: slots}))
	backend, start := make(chan struct{}, slots), time.Now()
	var mu sync.Mutex
	var tabs []time.Duration
	var all sync.WaitGroup
	call := func(l load, who int, work time.Duration) {
		arrived := time.Now()
		ctx, cancel := context.WithTimeout(ctx, l.deadline)
		defer cancel()
		if controlled {
			done, err := c.Admit(ctx, admission.Call{Feature: l.feature, Tenant: fmt.Sprint(who % 20), User: fmt.Sprint(who)})
			if err != nil {
				return
			}
			defer done(0)
		}
		select {
		case backend <- struct{}{}:
			defer func() { <-backend }()
		case <-ctx.Done():
			return
		}
		select {
		case <-time.After(work):
		case <-ctx.Done():
			return
		}
		mu.Lock()
		defer mu.Unlock()
		part := func(from time.Duration) float64 {
			end := time.Since(start)
			return float64(max(min(end, length)-max(end-work, from), 0)) / float64(slots*(length-from))
		}
		o.useful, o.usefulLate = o.useful+part(0), o.usefulLate+part(ramp)
		if l.feature == inference.Tab {
			tabs = append(tabs, time.Since(arrived))
		}
	}
	for i, l := range []load{{inference.Tab, 200 * ms, time.Second}, {inference.Chat, 3 * time.Second, 15 * time.Second}, {inference.Index, time.Second, 30 * time.Second}} {
		all.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(i)))
			for time.Since(start) < length {
				time.Sleep(time.Duration(random.ExpFloat64() * float64(l.work) * 3 / slots / multiple))
				who, work := random.IntN(1000), l.work/2+time.Duration(random.Int64N(int64(l.work)))
				all.Go(func() { call(l, who, work) })
			}
		})
	}
	all.Wait()
	slices.Sort(tabs)
	o.tabs, o.tabP99 = len(tabs), tabs[len(tabs)*99/100]
	return o
}

func TestTenTimesCapacityAtAColdStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calm, with, without := simulate(t.Context(), 0.1, false), simulate(t.Context(), 10, true), simulate(t.Context(), 10, false)
		t.Logf("\nunloaded %+v\nwith     %+v\nwithout  %+v", calm, with, without)
		if with.useful < 0.9 || with.tabP99 > 2*calm.tabP99 || with.tabs < 10*without.tabs {
			t.Fail()
		}
	})
}

// compete keeps the calls coming, and counts who gets three slots.
func compete(ctx context.Context, calls ...admission.Call) map[string]int {
	c := must(admission.New(admission.Options{Slots: 3, Ramp: -1}))
	got := map[string]int{}
	var mu sync.Mutex
	var all sync.WaitGroup
	end := time.Now().Add(3 * time.Second)
	for time.Now().Before(end) {
		for _, call := range calls {
			all.Go(func() {
				if done, err := c.Admit(ctx, call); err == nil {
					time.Sleep(10 * ms)
					mu.Lock()
					if time.Now().Before(end) {
						got[call.Tenant+"/"+call.User]++
					}
					mu.Unlock()
					done(0)
				}
			})
		}
		time.Sleep(2 * ms)
	}
	all.Wait()
	return got
}

func TestFairShares(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		heavy := chat("a", "x")
		heavy.Limits.Weight = 2
		for _, c := range []struct {
			calls []admission.Call
			want  map[string]int
		}{
			{append(slices.Repeat([]admission.Call{chat("a", "x")}, 8), chat("a", "y"), chat("b", "x")), map[string]int{"a/x": 225, "a/y": 225, "b/x": 450}},
			{[]admission.Call{heavy, chat("b", "x")}, map[string]int{"a/x": 600, "b/x": 300}},
		} {
			got := compete(t.Context(), c.calls...)
			for who, n := range c.want {
				if got[who] < n*9/10 || got[who] > n*11/10 {
					t.Errorf("got %v, want about %v", got, c.want)
				}
			}
		}
	})
}

// fill takes slots until it is refused, and returns how to give them back.
func fill(ctx context.Context, c *admission.Controller, call admission.Call) (taken []func(int)) {
	for {
		ctx, cancel := context.WithTimeout(ctx, time.Microsecond)
		done, err := c.Admit(ctx, call)
		if cancel(); err != nil {
			return taken
		}
		taken = append(taken, done)
	}
}

func TestPoolsAndPriorities(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := must(admission.New(admission.Options{Slots: 32, Ramp: -1}))
		index := fill(t.Context(), c, admission.Call{Feature: inference.Index})
		chats, tabs := fill(t.Context(), c, chat("", "")), fill(t.Context(), c, admission.Call{Feature: inference.Tab})
		if len(index) != 20 || len(chats) != 4 || len(tabs) != 8 {
			t.Fatalf("stuck indexing has %d slots, chat %d and tab %d", len(index), len(chats), len(tabs))
		}
		order := make(chan inference.Feature, 3)
		for _, f := range []inference.Feature{inference.Index, inference.Chat, inference.Tab} {
			go func() { must(c.Admit(t.Context(), admission.Call{Feature: f})); order <- f }()
			synctest.Wait()
		}
		for i, want := range []inference.Feature{inference.Tab, inference.Chat, inference.Index} {
			if index[i](0); <-order != want {
				t.Errorf("slot %d did not go to %s", i, want)
			}
		}
	})
}

func TestQueuesAreBoundedAndDropExpiredWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := must(admission.New(admission.Options{Slots: 1, Ramp: -1, Pools: map[inference.Feature]admission.Pool{inference.Chat: {Queue: 2}}}))
		done := must(c.Admit(t.Context(), chat("a", "")))
		start, waits := time.Now(), make(chan time.Duration)
		for range 3 {
			go func() {
				if _, err := c.Admit(t.Context(), chat("a", "")); !errors.Is(err, inference.ErrOverloaded) || inference.RetryAfter(err) == 0 {
					t.Errorf("got %v", err)
				}
				waits <- time.Since(start)
			}()
		}
		if got := []time.Duration{<-waits, <-waits, <-waits}; !slices.Equal(got, []time.Duration{0, 5 * time.Second, 5 * time.Second}) {
			t.Errorf("they were shed after %v", got)
		}
		if done(0); len(fill(t.Context(), c, chat("a", ""))) != 1 {
			t.Error("a slot was lost")
		}
	})
}

func TestQuotas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := must(admission.New(admission.Options{}))
		use := func(tenant, user string, tokens int, want error) error {
			t.Helper()
			call := chat(tenant, user)
			call.Tokens, call.Limits = 10, admission.Limits{Tokens: admission.Quota{PerDay: 1000}, UserTokens: admission.Quota{PerMinute: 100}}
			done, err := c.Admit(t.Context(), call)
			if !errors.Is(err, want) {
				t.Fatalf("%s/%s: got %v, want %v", tenant, user, err, want)
			} else if err == nil {
				done(tokens)
			}
			return err
		}
		_ = use("a", "x", 290, nil)
		wait := inference.RetryAfter(use("a", "x", 0, inference.ErrRateLimited))
		time.Sleep(wait - time.Second) // over a minute, so idle accounts are swept
		_ = use("a", "x", 0, inference.ErrRateLimited)
		time.Sleep(2 * time.Second)
		_ = use("a", "x", 10, nil)
		_ = use("a", "y", 700, nil)
		_ = use("a", "z", 0, inference.ErrQuota)
		_ = use("b", "x", 0, nil)
	})
}

func TestRampAndTiers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := must(admission.New(admission.Options{Slots: 160, Ramp: 40 * time.Second}))
		free := chat("free", "")
		free.Limits.Tier = 2
		if _, err := c.Admit(t.Context(), free); !errors.Is(err, inference.ErrOverloaded) || inference.RetryAfter(err) < 20*time.Second {
			t.Errorf("got %v", err)
		}
		if n := len(fill(t.Context(), c, chat("paid", ""))); n < 11 || n > 12 {
			t.Errorf("%d slots were open at the start", n)
		}
		must(c.Admit(t.Context(), chat("paid", ""))) // the ramp alone frees a slot
		time.Sleep(20 * time.Second)
		must(c.Admit(t.Context(), free))
		time.Sleep(20 * time.Second)
		if n := len(fill(t.Context(), c, chat("paid", ""))); n < 96 || n > 97 {
			t.Errorf("%d more were open after the ramp", n)
		}
	})
}

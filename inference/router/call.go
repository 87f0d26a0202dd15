package router

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/merkledex/merkledex/inference"
)

const (
	// extraAttempts is how many attempts a call may make beyond one for each route.
	extraAttempts = 2
	// A tab is hedged at twice its route's usual latency, but no sooner than minHedge,
	// and at firstHedge if that is unknown.
	minHedge, firstHedge = 20 * time.Millisecond, 300 * time.Millisecond
	// retryPause is about how long a call waits when it has nowhere new to go.
	retryPause = 100 * time.Millisecond
)

// A call is one request on its way through a router.
type call struct {
	*Router
	feature       inference.Feature
	affinity      string
	input, output int // tokens to reserve
	work          func(ctx context.Context, route *Route, send func(item) bool)

	allowed  []*route
	attempts []*attempt
	running  int
	waited   time.Duration
	items    chan item
	timer    *time.Timer
}

type attempt struct {
	route  *route
	began  time.Time
	usual  time.Duration // the route's latency then
	cancel context.CancelFunc

	answered, over bool
	bytes          int
	err            error
}

// An item is an event or an error from an attempt.
type item struct {
	from *attempt
	inference.Event
	vectors [][]float32
	err     error
}

// run passes on the items of the attempt that answers first.
func (c *call) run(ctx context.Context, yield func(item) bool) error {
	for _, r := range c.routes {
		if c.caller.Allow == nil || c.caller.Allow(&r.Route) {
			c.allowed = append(c.allowed, r)
		}
	}
	if len(c.allowed) == 0 {
		return inference.Errorf(inference.ErrDisabled, "no backend is allowed")
	}
	c.items, c.timer = make(chan item, 16), time.NewTimer(c.options.Timeout)
	defer c.timer.Stop()
	defer c.endAll(nil, context.Canceled)

	first, err := c.race(ctx)
	if err != nil {
		return err
	}
	c.mu.Lock()
	first.from.answered = true
	first.from.route.answered(time.Now(), first.from.began)
	c.mu.Unlock()
	c.endAll(first.from, context.Canceled)
	return c.follow(ctx, first, yield)
}

// race makes attempts until one of them answers.
func (c *call) race(ctx context.Context) (item, error) {
	var failure error
	hedge := false
	for ctx.Err() == nil {
		if c.running == 0 {
			if len(c.allowed) == 0 || len(c.attempts) >= len(c.routes)+extraAttempts {
				return item{}, failure
			}
			a, err := c.await(ctx)
			if errors.Is(err, errNoRetries) {
				err = failure
			}
			if e, ok := errors.AsType[*inference.Error](failure); ok && errors.Is(err, e.Kind) {
				told := *e // in the provider's own words
				told.RetryAfter = inference.RetryAfter(err)
				err = &told
			}
			if err != nil {
				return item{}, err
			}
			c.start(ctx, a)
			if hedge = c.feature == inference.Tab && len(c.allowed) > 1; hedge {
				c.timer.Reset(max(cmp.Or(2*a.usual, firstHedge), minHedge))
			}
		}
		select {
		case <-ctx.Done():
		case <-c.timer.C:
			if hedge {
				hedge = false
				c.timer.Reset(c.options.Timeout)
				if a, err := c.pick(time.Now(), true); err == nil {
					c.start(ctx, a)
				}
			} else {
				failure = inference.Errorf(inference.ErrUnavailable, "no answer within %v", c.options.Timeout)
				c.endAll(nil, failure)
			}
		case it := <-c.items:
			switch {
			case it.from.over || ctx.Err() != nil:
			case it.err == nil:
				return it, nil
			default:
				failure = it.err
				c.end(it.from, nil, failure)
				if errors.Is(failure, inference.ErrInvalid) {
					return item{}, failure
				}
				if unfit(failure) {
					c.allowed = slices.DeleteFunc(c.allowed, func(r *route) bool { return r == it.from.route })
				}
			}
		}
	}
	return item{}, ctx.Err()
}

// unfit reports an error that is no fault of the route, though another may do better.
func unfit(err error) bool {
	return errors.Is(err, inference.ErrTooLong) || errors.Is(err, inference.ErrUnsupported)
}

// await picks a route, and waits for one if that is worth it.
func (c *call) await(ctx context.Context) (*attempt, error) {
	patience := cmp.Or(c.options.MaxWait, 10*time.Second)
	switch c.feature {
	case inference.Tab:
		patience = 0
	case inference.Index:
		patience = cmp.Or(c.options.MaxWait, time.Minute)
	}
	var wait time.Duration
	if patience > 0 && !slices.ContainsFunc(c.allowed, func(r *route) bool { return !c.tried(r) }) {
		wait = retryPause/2 + rand.N(retryPause)
	}
	for {
		if wait > 0 {
			c.waited += wait
			select {
			case <-ctx.Done():
				return nil, ctx.Err()
			case <-time.After(wait):
			}
		}
		a, err := c.pick(time.Now(), false)
		wait = inference.RetryAfter(err)
		deadline, limited := ctx.Deadline()
		if wait == 0 || c.waited+wait > patience || limited && wait >= time.Until(deadline) ||
			errors.Is(err, inference.ErrQuota) || errors.Is(err, inference.ErrDenied) {
			return a, err
		}
		wait += rand.N(wait/16 + 1) // so that those who wait do not all come back at once
	}
}

func (c *call) start(ctx context.Context, a *attempt) {
	ctx, a.cancel = context.WithCancel(ctx)
	c.attempts = append(c.attempts, a)
	c.running++
	c.timer.Reset(c.options.Timeout)
	go func() {
		open := true
		send := func(it item) bool {
			it.from = a
			select {
			case c.items <- it:
				open = it.err == nil && it.End == nil
			case <-ctx.Done():
				open = false
			}
			return open
		}
		defer func() {
			// Nobody else could recover on this goroutine, and one answer must not end a server.
			if p := recover(); p != nil {
				send(item{err: inference.Errorf(inference.ErrUnavailable, "the backend panicked: %v", p)})
			} else if open {
				send(item{err: &inference.Error{Kind: inference.ErrTruncated}})
			}
		}()
		c.work(ctx, &a.route.Route, send)
	}()
}

// follow passes on the rest of an answer. Text that has piled up goes as one item,
// which saves a server most of its writes when it is busy.
func (c *call) follow(ctx context.Context, it item, yield func(item) bool) error {
	a := it.from
	var text []byte
	for {
		if it.from == a {
			a.bytes += len(it.Text)
			text = append(text, it.Text...)
		}
		other := it.from == a && it.Text == ""
		if len(text) > 0 && (other || len(c.items) == 0 || len(text) >= 16<<10) {
			if !yield(item{Event: inference.Event{Text: string(text)}}) {
				return nil
			}
			text = text[:0]
		}
		switch {
		case !other:
		case it.err != nil && ctx.Err() != nil:
			return ctx.Err()
		case it.err != nil:
			c.end(a, nil, it.err)
			return it.err
		case it.End != nil:
			c.end(a, &it.End.Usage, nil)
			yield(it)
			return nil
		case !yield(it):
			return nil
		}
		if len(c.items) > 0 {
			it = <-c.items
			continue
		}
		c.timer.Reset(c.options.Timeout)
		select {
		case it = <-c.items:
		case <-ctx.Done():
			return ctx.Err()
		case <-c.timer.C:
			it = item{from: a, err: inference.Errorf(inference.ErrTruncated, "nothing came for %v", c.options.Timeout)}
		}
	}
}

func (c *call) endAll(except *attempt, err error) {
	for _, a := range c.attempts {
		if a != except && !a.over {
			c.end(a, nil, err)
		}
	}
}

// end settles an attempt's accounts.
func (c *call) end(a *attempt, usage *inference.Usage, err error) {
	a.cancel()
	a.over, a.err = true, err
	c.running--
	abandoned := errors.Is(err, context.Canceled)
	var u inference.Usage
	if usage != nil {
		// The counts come from outside, and must not earn anybody credit.
		u.Input, u.Output = min(max(usage.Input, 0), 1<<29), min(max(usage.Output, 0), 1<<29)
		u.Cached = min(max(usage.Cached, 0), u.Input)
	} else if a.answered || abandoned {
		u = inference.Usage{Input: c.input, Output: inference.EstimateTokens(a.bytes)}
	}

	c.mu.Lock()
	now, r := time.Now(), a.route
	r.running--
	r.tokens.Take(now, perMinute(r.TokensPerMinute), float64(u.Input+u.Output-c.input-c.output))
	if took := now.Sub(a.began); err != nil && !a.answered && took > r.latency {
		r.measure(now, took) // it would have taken at least so long
	}
	if err != nil && !abandoned && !unfit(err) && !errors.Is(err, inference.ErrInvalid) {
		r.fail(now, a.began, err)
	}
	c.mu.Unlock()
	if c.caller.Report != nil {
		c.caller.Report(Attempt{Route: &r.Route, Err: err, Usage: u, Cost: r.Price.of(u)})
	}
}

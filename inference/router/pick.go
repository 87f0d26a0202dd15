package router

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/merkledex/merkledex/inference"
)

const (
	// savedRetries is the most that the retry budget holds.
	savedRetries = 20
	// A call leaves its warm route once that costs so many times the best.
	affinitySlack = 4
)

var errNoRetries = errors.New("the retry budget is spent")

// pick begins an attempt on the best route that is ready. If none is, it returns an
// error whose RetryAfter says when one will be.
func (c *call) pick(now time.Time, hedge bool) (*attempt, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var ready []*route
	var soonest *inference.Error
	for _, r := range c.allowed {
		if hedge && c.tried(r) {
			continue
		}
		if wait, why := r.wait(now, c.input+c.output); wait <= 0 {
			ready = append(ready, r)
		} else if soonest == nil || wait < soonest.RetryAfter {
			soonest = &inference.Error{Kind: why, Message: "no backend is ready", RetryAfter: wait}
		}
	}
	if len(ready) == 0 {
		return nil, cmp.Or(soonest, &inference.Error{Kind: inference.ErrUnavailable})
	}
	if len(c.attempts) == 0 {
		c.retries = min(c.retries+c.options.RetryRatio, savedRetries)
	} else {
		// After a failure, go where there has been none, or at least somewhere new.
		ready = prefer(ready, func(r *route) bool { return !c.tried(r) })
		ready = prefer(ready, func(r *route) bool { return r.failures == 0 })
	}
	best := c.best(now, ready)
	free := len(c.attempts) == 0 || !hedge && (best.failures == 0 && !c.tried(best) || c.obeyed(best))
	if !free {
		if c.retries < 1 {
			return nil, errNoRetries
		}
		c.retries--
	}
	best.begin(now, c.input+c.output)
	return &attempt{route: best, began: now, usual: best.latency}, nil
}

func prefer(routes []*route, good func(*route) bool) []*route {
	if !slices.ContainsFunc(routes, good) {
		return routes
	}
	return slices.DeleteFunc(routes, func(r *route) bool { return !good(r) })
}

func (c *call) tried(r *route) bool {
	return slices.ContainsFunc(c.attempts, func(a *attempt) bool { return a.route == r })
}

// obeyed reports whether the call is coming back to a route when that asked it to.
func (c *call) obeyed(r *route) bool {
	last := c.attempts[len(c.attempts)-1]
	return last.route == r && inference.RetryAfter(last.err) > 0
}

// best hashes the affinity with each route's name, so that when a route is lost only
// its own callers move.
func (c *call) best(now time.Time, ready []*route) *route {
	if len(ready) == 1 {
		return ready[0]
	}
	var cheapest, warm *route
	lowest, highest := math.Inf(1), uint64(0)
	first := rand.N(len(ready)) // ties go anywhere
	for i := range ready {
		r := ready[(first+i)%len(ready)]
		if cost := r.cost(now); cost < lowest {
			cheapest, lowest = r, cost
		}
		if c.affinity != "" {
			if h := xxh3.HashStringSeed(r.Name, xxh3.HashString(c.affinity)); h >= highest {
				warm, highest = r, h
			}
		}
	}
	// A route that was never measured looks free, which is no reason to leave a cache.
	if warm != nil && (warm.cost(now) <= affinitySlack*lowest || cheapest.measured.IsZero() && warm.running < affinitySlack) {
		return warm
	}
	return cheapest
}

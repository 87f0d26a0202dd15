// Package admission decides which calls a busy server takes, so that it keeps doing
// useful work at any load.
//
// There is a fixed number of slots. Each feature has a pool that nobody else may use,
// and the other slots go to tab, then chat, then indexing. Calls beyond that wait a
// little in bounded queues, where tenants and their users get fair shares, or are shed.
package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/merkledex/merkledex/inference"
)

// Options adjusts a controller. The zero value works.
type Options struct {
	// Slots is how many calls run at once. Set it to what the backends can do without
	// slowing down. The default is 256.
	Slots int
	// Pools replaces the defaults for the features that it has.
	Pools map[inference.Feature]Pool
	// Ramp is how long a new controller takes to go from a tenth of its slots to all.
	// The default is 10 seconds, and a negative one is none.
	Ramp time.Duration
}

// A Pool is what a feature has to itself.
type Pool struct {
	// Reserved is a number of slots: by default a quarter of all for tab, an eighth for
	// chat and a sixteenth for indexing.
	Reserved int
	// Queue is how many calls may wait: by default four for each slot, and at least 64.
	Queue int
	// MaxWait is for how long: by default 50 ms for tab, 5 s for chat, 30 s for indexing.
	MaxWait time.Duration
}

// Limits are a tenant's terms. The zero value has no quota.
type Limits struct {
	// Tier is from 0 to 3. Each tier is let in a quarter of the ramp after the one before.
	Tier int `json:"tier"`
	// Weight is the tenant's share when tenants compete. The default is 1.
	Weight int `json:"weight"`
	// Tokens is the quota of the whole tenant, and UserTokens that of each user in it.
	Tokens     Quota `json:"tokens"`
	UserTokens Quota `json:"user_tokens"`
}

// A Quota limits tokens, in and out together. It refills evenly. Zero is no limit.
type Quota struct {
	PerMinute int64 `json:"per_minute"`
	PerDay    int64 `json:"per_day"`
}

// A Call asks to be let in.
type Call struct {
	Feature      inference.Feature
	Tenant, User string
	Limits       Limits
	// Tokens is an estimate, which is held against the quotas until the call is done.
	Tokens int
}

// A Controller admits calls. It is safe for concurrent use, and needs no closing.
type Controller struct {
	slots   int
	ramp    time.Duration
	started time.Time

	mu       sync.Mutex
	pools    []*pool // by priority
	accounts map[owner]*account
	swept    time.Time
	turn     uint64
	waking   bool // a timer will look at the queues when the ramp has risen
}

// New returns a controller, whose ramp starts now.
func New(o Options) (*Controller, error) {
	c := &Controller{slots: cmp.Or(o.Slots, 256), ramp: cmp.Or(o.Ramp, 10*time.Second), started: time.Now(), accounts: map[owner]*account{}}
	queue := max(4*c.slots, 64)
	c.pools = []*pool{
		{feature: inference.Tab, Pool: Pool{c.slots / 4, queue, 50 * time.Millisecond}},
		{feature: inference.Chat, Pool: Pool{c.slots / 8, queue, 5 * time.Second}},
		{feature: inference.Index, Pool: Pool{c.slots / 16, queue, 30 * time.Second}},
	}
	for feature, given := range o.Pools {
		p := c.pool(feature)
		if p == nil || min(given.Reserved, given.Queue) < 0 || given.MaxWait < 0 {
			return nil, fmt.Errorf("pool %q must be tab, chat or index, with no negative setting", feature)
		}
		p.Pool = Pool{cmp.Or(given.Reserved, p.Reserved), cmp.Or(given.Queue, p.Queue), cmp.Or(given.MaxWait, p.MaxWait)}
	}
	if c.slots < 0 || c.pools[0].Reserved+c.pools[1].Reserved+c.pools[2].Reserved > c.slots {
		return nil, errors.New("the pools reserve more slots than there are")
	}
	return c, nil
}

func (c *Controller) pool(f inference.Feature) *pool {
	if i := slices.IndexFunc(c.pools, func(p *pool) bool { return p.feature == f }); i >= 0 {
		return c.pools[i]
	}
	return nil
}

// Admit waits for a slot. The caller must then call done once, with the tokens that it
// used. A refusal wraps [inference.ErrOverloaded], [inference.ErrRateLimited] or
// [inference.ErrQuota], and says when to come back.
func (c *Controller) Admit(ctx context.Context, call Call) (done func(tokens int), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	t, patience, err := c.enter(ctx, call)
	if err != nil {
		return nil, err
	}
	if patience > 0 {
		timer := time.NewTimer(patience)
		defer timer.Stop()
		select {
		case <-t.decided:
		case <-timer.C:
		case <-ctx.Done():
		}
		c.mu.Lock()
		if t.queued {
			c.drop(t)
		}
		c.mu.Unlock()
	}
	if !t.admitted {
		return nil, cmp.Or(ctx.Err(), shed("no slot came free in time", 0))
	}
	return func(tokens int) { c.leave(t, tokens) }, nil
}

// shed spreads the times at which callers come back.
func shed(why string, wait time.Duration) error {
	return &inference.Error{Kind: inference.ErrOverloaded, Message: why, RetryAfter: wait + time.Second/2 + rand.N(time.Second)}
}

// enter admits a call, or else queues it and returns how long it may wait.
func (c *Controller) enter(ctx context.Context, call Call) (*ticket, time.Duration, error) {
	p := c.pool(call.Feature)
	if p == nil {
		return nil, 0, inference.Errorf(inference.ErrInvalid, "there is no feature %q", call.Feature)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if wait := c.started.Add(c.ramp / 4 * time.Duration(min(max(call.Limits.Tier, 0), 3))).Sub(now); wait > 0 {
		return nil, 0, shed("it has just started", wait)
	}
	c.sweep(now)
	t := &ticket{Call: call, pool: p, since: now}
	t.tenant, t.user = c.account(owner{tenant: call.Tenant}, call.Limits.Tokens), c.account(owner{call.Tenant, call.User, true}, call.Limits.UserTokens)
	t.shares = [2]*share{t.tenant.share(call.Feature), t.user.share(call.Feature)}
	if err := cmp.Or(t.tenant.check(now, call.Tokens, "the tenant's"), t.user.check(now, call.Tokens, "your")); err != nil {
		return nil, 0, err
	}
	c.dispatch(now)
	if len(p.waiting) == 0 && c.fits(p, now) {
		t.charge(now, call.Tokens)
		c.admit(t, now)
		return t, 0, nil
	}
	patience := p.MaxWait
	if deadline, ok := ctx.Deadline(); ok {
		// Work that starts too late to finish is wasted.
		left := deadline.Sub(now)
		patience = min(patience, max(left-p.usual, left/8))
	}
	if patience <= 0 || len(p.waiting) >= p.Queue && !c.evictFor(t) {
		return nil, 0, shed("the queue is full", 0)
	}
	t.charge(now, call.Tokens)
	t.decided = make(chan struct{})
	p.push(t)
	c.wakeDuringRamp(now)
	return t, patience, nil
}

func (c *Controller) leave(t *ticket, tokens int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	t.charge(now, tokens-t.Tokens)
	t.pool.running--
	t.pool.usual += (now.Sub(t.since) - t.pool.usual) / 8
	for _, s := range t.shares {
		s.running--
	}
	c.dispatch(now)
}

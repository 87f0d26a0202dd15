package admission

import (
	"cmp"
	"slices"
	"time"

	"github.com/merkledex/merkledex/inference"
)

type pool struct {
	Pool
	feature inference.Feature
	running int
	waiting []*ticket     // oldest first
	usual   time.Duration // how long a call runs, smoothed
}

// A ticket is a call that waits or runs.
type ticket struct {
	Call
	pool             *pool
	tenant, user     *account
	shares           [2]*share // the tenant's and the user's
	since            time.Time
	decided          chan struct{}
	queued, admitted bool
}

func (p *pool) push(t *ticket) {
	p.waiting, t.queued = append(p.waiting, t), true
	for _, s := range t.shares {
		s.queued++
	}
}

func (p *pool) remove(t *ticket) {
	i := slices.Index(p.waiting, t)
	p.waiting, t.queued = slices.Delete(p.waiting, i, i+1), false
	for _, s := range t.shares {
		s.queued--
	}
	close(t.decided)
}

// next returns the call of the tenant, and then the user, who has had least. Once the
// queue is behind it takes their newest, which somebody is likeliest still to want.
func (p *pool) next(now time.Time) *ticket {
	best := p.waiting[0]
	behind := now.Sub(best.since) > p.MaxWait/2
	for _, t := range p.waiting[1:] {
		a, b := t.shares, best.shares
		order := cmp.Or(cmp.Compare(a[0].running*best.weight(), b[0].running*t.weight()), cmp.Compare(a[0].turn, b[0].turn),
			cmp.Compare(a[1].running, b[1].running), cmp.Compare(a[1].turn, b[1].turn))
		if order < 0 || order == 0 && behind {
			best = t
		}
	}
	return best
}

func (t *ticket) weight() int { return max(t.Limits.Weight, 1) }

// evictFor makes room in a full queue at the cost of whoever has most of it, unless
// that is the newcomer.
func (c *Controller) evictFor(newcomer *ticket) bool {
	victim := slices.MaxFunc(newcomer.pool.waiting, func(a, b *ticket) int {
		return cmp.Or(cmp.Compare(a.shares[0].queued, b.shares[0].queued), cmp.Compare(a.shares[1].queued, b.shares[1].queued))
	})
	level := 0
	if victim.tenant == newcomer.tenant {
		level = 1
	}
	if victim.shares[level].queued <= newcomer.shares[level].queued+1 {
		return false
	}
	c.drop(victim)
	return true
}

func (c *Controller) drop(t *ticket) {
	t.pool.remove(t)
	t.charge(time.Now(), -t.Tokens)
}

// fits reports whether a pool can have another slot and leave the others theirs.
func (c *Controller) fits(p *pool, now time.Time) bool {
	open := 1.0
	if age := now.Sub(c.started); age < c.ramp {
		open = 0.1 + 0.9*float64(age)/float64(c.ramp)
	}
	taken := p.running
	for _, other := range c.pools {
		if other != p {
			taken += max(other.running, int(open*float64(other.Reserved)))
		}
	}
	return float64(taken) < open*float64(c.slots)
}

func (c *Controller) dispatch(now time.Time) {
	for _, p := range c.pools {
		for len(p.waiting) > 0 && c.fits(p, now) {
			t := p.next(now)
			c.admit(t, now)
			p.remove(t)
		}
	}
}

func (c *Controller) admit(t *ticket, now time.Time) {
	c.turn++
	t.admitted, t.since = true, now
	t.pool.running++
	for _, s := range t.shares {
		s.running++
		s.turn = c.turn
	}
}

// wakeDuringRamp hands out the slots that the ramp opens while nobody comes or goes.
func (c *Controller) wakeDuringRamp(now time.Time) {
	if c.waking || now.Sub(c.started) >= c.ramp || !slices.ContainsFunc(c.pools, func(p *pool) bool { return len(p.waiting) > 0 }) {
		return
	}
	c.waking = true
	time.AfterFunc(c.ramp/100, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.waking = false
		c.dispatch(time.Now())
		c.wakeDuringRamp(time.Now())
	})
}

package admission

import (
	"maps"
	"time"

	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/internal/bucket"
)

type owner struct {
	tenant, user string
	isUser       bool
}

// An account is what a tenant or a user is using.
type account struct {
	quota            Quota // the last that was given
	minute, day      bucket.Bucket
	tab, chat, index share
}

// A share is an account's part in one pool.
type share struct {
	running, queued int
	turn            uint64 // when it last got a slot
}

func (c *Controller) account(o owner, q Quota) *account {
	a := c.accounts[o]
	if a == nil {
		a = &account{}
		c.accounts[o] = a
	}
	a.quota = q
	return a
}

func (a *account) share(f inference.Feature) *share {
	switch f {
	case inference.Tab:
		return &a.tab
	case inference.Chat:
		return &a.chat
	}
	return &a.index
}

func (q Quota) rates() (minute, day bucket.Rate) {
	return bucket.Rate{Amount: float64(q.PerMinute), Period: time.Minute}, bucket.Rate{Amount: float64(q.PerDay), Period: 24 * time.Hour}
}

func (a *account) check(now time.Time, tokens int, whose string) error {
	minute, day := a.quota.rates()
	n := float64(max(tokens, 1))
	if wait := a.day.Wait(now, day, n); wait > 0 {
		return &inference.Error{Kind: inference.ErrQuota, Message: whose + " tokens for the day are used up", RetryAfter: wait}
	}
	if wait := a.minute.Wait(now, minute, n); wait > 0 {
		return &inference.Error{Kind: inference.ErrRateLimited, Message: whose + " tokens for the minute are used up", RetryAfter: wait}
	}
	return nil
}

func (t *ticket) charge(now time.Time, tokens int) {
	for _, a := range [...]*account{t.tenant, t.user} {
		minute, day := a.quota.rates()
		a.minute.Take(now, minute, float64(tokens))
		a.day.Take(now, day, float64(tokens))
	}
}

// sweep forgets the accounts that are as good as new.
func (c *Controller) sweep(now time.Time) {
	if now.Sub(c.swept) < time.Minute {
		return
	}
	c.swept = now
	maps.DeleteFunc(c.accounts, func(_ owner, a *account) bool {
		minute, day := a.quota.rates()
		busy := a.tab.running + a.tab.queued + a.chat.running + a.chat.queued + a.index.running + a.index.queued
		return busy == 0 && a.minute.Wait(now, minute, minute.Amount) == 0 && a.day.Wait(now, day, day.Amount) == 0
	})
}

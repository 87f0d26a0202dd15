// Package bucket has a token bucket that can go into debt, because what a call to a
// model costs is known only once it is over.
package bucket

import "time"

// A Rate is an amount for each period, all of which may be used at once. An amount of
// zero is no limit.
type Rate struct {
	Amount float64
	Period time.Duration
}

// A Bucket starts full. It is given its rate at each use, so that rate may change.
type Bucket struct {
	used float64
	at   time.Time
}

func (b *Bucket) drain(now time.Time, r Rate) {
	if b.used > 0 {
		b.used = max(0, b.used-r.Amount*float64(now.Sub(b.at))/float64(r.Period))
	}
	b.at = now
}

// Wait returns how long it is until n fits. More than the rate's amount fits a full bucket.
func (b *Bucket) Wait(now time.Time, r Rate, n float64) time.Duration {
	if r.Amount <= 0 {
		return 0
	}
	b.drain(now, r)
	const forever = 1000 * 24 * time.Hour
	lacking := b.used + min(n, r.Amount) - r.Amount
	return time.Duration(min(max(0, lacking/r.Amount*float64(r.Period)), float64(forever)))
}

// Take uses n, or gives it back if it is negative.
func (b *Bucket) Take(now time.Time, r Rate, n float64) {
	if r.Amount > 0 {
		b.drain(now, r)
		b.used = max(0, b.used+n)
	}
}

package router

import (
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/internal/bucket"
)

const (
	// suspectAfter failures in a row, a route gets one call for each back-off.
	suspectAfter           = 3
	minBackoff, maxBackoff = 250 * time.Millisecond, 15 * time.Second
	// A spent quota or a bad key takes a person to mend, so it is seldom tried again.
	brokenFor = time.Minute
	// latencyHalfLife is how fast a slow answer is forgotten, so that its route is tried again.
	latencyHalfLife = 30 * time.Second
)

// A route is what is known of a Route. The router's lock guards it.
type route struct {
	Route
	requests, tokens bucket.Bucket
	running          int

	latency  time.Duration // to the first token, smoothed
	measured time.Time

	failures int
	failed   time.Time
	resting  time.Time // no calls until then
	why      error     // the kind of the last failure
}

func perMinute(n int) bucket.Rate { return bucket.Rate{Amount: float64(n), Period: time.Minute} }

// wait returns how long it is until the route can take a call, and why.
func (r *route) wait(now time.Time, tokens int) (time.Duration, error) {
	budget := max(r.requests.Wait(now, perMinute(r.RequestsPerMinute), 1), r.tokens.Wait(now, perMinute(r.TokensPerMinute), float64(tokens)))
	if rest := r.resting.Sub(now); rest > budget {
		return rest, r.why
	}
	return budget, inference.ErrRateLimited
}

// cost is in proportion to how long a new call would take to start answering.
func (r *route) cost(now time.Time) float64 {
	latency := float64(r.latency) * math.Exp2(-float64(now.Sub(r.measured))/float64(latencyHalfLife))
	return (latency + float64(time.Millisecond)) * float64(r.running+1)
}

func (r *route) begin(now time.Time, tokens int) {
	r.running++
	r.requests.Take(now, perMinute(r.RequestsPerMinute), 1)
	r.tokens.Take(now, perMinute(r.TokensPerMinute), float64(tokens))
	if r.failures >= suspectAfter {
		r.resting = now.Add(r.backoff())
	}
}

func (r *route) backoff() time.Duration {
	d := min(minBackoff<<min(max(r.failures-suspectAfter, 0), 8), maxBackoff)
	return d/2 + rand.N(d/2)
}

func (r *route) measure(now time.Time, latency time.Duration) {
	if now.Sub(r.measured) > latencyHalfLife {
		r.latency = latency
	}
	r.latency, r.measured = r.latency+(latency-r.latency)/4, now
}

// answered notes a first token. That of a call from before the last failure proves nothing.
func (r *route) answered(now, began time.Time) {
	r.measure(now, now.Sub(began))
	if r.failures > 0 && !began.Before(r.failed) {
		r.failures, r.resting = 0, time.Time{}
	}
}

func (r *route) fail(now, began time.Time, err error) {
	if !began.Before(r.failed) { // calls that were under way together fail as one
		r.failures++
		r.failed = now
	}
	rest := inference.RetryAfter(err)
	switch {
	case rest > 0:
	case errors.Is(err, inference.ErrQuota), errors.Is(err, inference.ErrDenied):
		rest = brokenFor
	case r.failures >= suspectAfter, errors.Is(err, inference.ErrRateLimited), errors.Is(err, inference.ErrOverloaded):
		rest = r.backoff()
	}
	if until := now.Add(rest); until.After(r.resting) {
		r.resting, r.why = until, inference.Kind(inference.Code(err))
	}
}

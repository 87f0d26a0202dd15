// Package router spreads one model over providers and regions, and keeps it
// answering when some of them do not.
//
// A call goes to the route that should answer soonest among those that are healthy
// and within their budgets. Until its first token, a call that fails moves to
// another route, and a late call for [inference.Tab] is also sent to a second.
package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/inference"
)

// A Route is one way to reach the model. It has a Backend or an Embedder.
type Route struct {
	// Name tells routes apart. Give all replicas the same, and they agree on affinity.
	Name             string
	Provider, Region string

	Backend  inference.Backend
	Embedder embed.Backend

	// RequestsPerMinute and TokensPerMinute are this router's part of the provider's
	// limits. Zero is no limit.
	RequestsPerMinute, TokensPerMinute int
	Price                              Price
}

// A Price is what a million tokens cost, in any one currency.
type Price struct {
	Input float64 `json:"input"`
	// Cached is the price of input from a prompt cache. Zero means that of other input.
	Cached float64 `json:"cached"`
	Output float64 `json:"output"`
}

func (p Price) of(u inference.Usage) float64 {
	return (float64(u.Input-u.Cached)*p.Input + float64(u.Cached)*cmp.Or(p.Cached, p.Input) + float64(u.Output)*p.Output) / 1e6
}

// Options adjusts a router. The zero value works.
type Options struct {
	// Timeout is how long a backend may be silent, before or within its answer. The
	// default is two minutes.
	Timeout time.Duration
	// MaxWait is how long in all a call may wait for a route to be ready, within its
	// deadline. The default is 10 seconds, or a minute for indexing. Tab never waits.
	MaxWait time.Duration
	// RetryRatio is how many retries and hedges each call earns. The default is 0.1.
	// Moving to a healthy route, and waiting as a provider asks, need none.
	RetryRatio float64
}

// A Caller narrows and watches the calls that are made through [Router.For].
type Caller struct {
	// Allow tells whether a route may be used. Nil allows all.
	Allow func(*Route) bool
	// Report is told of every attempt, on the caller's goroutine, before the call returns.
	Report func(Attempt)
}

// An Attempt is one call to a backend.
type Attempt struct {
	Route *Route
	// Err is context.Canceled for one that was abandoned or lost a race.
	Err error
	// Usage is estimated for an attempt that was cut short, since providers bill those too.
	Usage inference.Usage
	Cost  float64
}

// A Router is an [inference.Backend] or an [embed.Backend], as its routes are. It
// is safe for concurrent use, and needs no closing.
type Router struct {
	*shared
	caller Caller
}

type shared struct {
	options Options
	spec    embed.Spec

	mu      sync.Mutex
	routes  []*route
	retries float64
}

// New returns a router. Embedders must all have the same model, since vectors of two
// models cannot be compared.
func New(routes []Route, o Options) (*Router, error) {
	if len(routes) == 0 {
		return nil, errors.New("a router needs a route")
	}
	if o.Timeout < 0 || o.MaxWait < 0 || o.RetryRatio < 0 {
		return nil, errors.New("a router's options cannot be negative")
	}
	o.Timeout, o.RetryRatio = cmp.Or(o.Timeout, 2*time.Minute), cmp.Or(o.RetryRatio, 0.1)
	s := &shared{options: o, retries: savedRetries}
	names := map[string]bool{}
	for i, r := range routes {
		switch {
		case r.Name == "" || names[r.Name]:
			return nil, fmt.Errorf("route %d needs a name of its own", i+1)
		case (r.Backend == nil) == (r.Embedder == nil) || (r.Backend == nil) != (routes[0].Backend == nil):
			return nil, fmt.Errorf("route %s: all routes need a backend, or else all an embedder", r.Name)
		case min(r.RequestsPerMinute, r.TokensPerMinute) < 0 || min(r.Price.Input, r.Price.Cached, r.Price.Output) < 0:
			return nil, fmt.Errorf("route %s: budgets and prices cannot be negative", r.Name)
		}
		names[r.Name] = true
		s.routes = append(s.routes, &route{Route: r})
	}
	if routes[0].Embedder != nil {
		var err error
		if s.spec, err = commonSpec(routes); err != nil {
			return nil, err
		}
	}
	return &Router{shared: s}, nil
}

// For returns a router for one caller, which shares the budgets and health of r.
func (r *Router) For(c Caller) *Router { return &Router{r.shared, c} }

// Generate implements [inference.Backend].
func (r *Router) Generate(ctx context.Context, request *inference.Request) iter.Seq2[inference.Event, error] {
	return func(yield func(inference.Event, error) bool) {
		err := request.Check()
		if r.routes[0].Backend == nil {
			err = inference.Errorf(inference.ErrUnsupported, "it only embeds")
		}
		if err == nil {
			c := &call{Router: r, feature: request.Priority(), affinity: request.Affinity, input: request.InputTokens(), output: request.Limit()}
			c.work = func(ctx context.Context, route *Route, send func(item) bool) {
				for e, err := range route.Backend.Generate(ctx, request) {
					if !send(item{Event: e, err: err}) {
						return
					}
				}
			}
			err = c.run(ctx, func(it item) bool { return yield(it.Event, nil) })
		}
		if err != nil {
			yield(inference.Event{}, err)
		}
	}
}

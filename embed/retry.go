package embed

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"
)

const (
	requestTimeout = 5 * time.Minute // a large model on a CPU is slow
	firstBackoff   = 250 * time.Millisecond
	longestBackoff = 8 * time.Second
	// A request for documents gives up after this many faults, or once the provider has
	// limited every request for this long.
	maxFaults    = 6
	maxThrottled = 10 * time.Minute
	// A query is tried again once, if that can be soon.
	longestQueryWait = time.Second
	notableWait      = 10 * time.Second
)

// A throttle makes all requests wait when one is told to.
type throttle struct {
	mu    sync.Mutex
	until time.Time
	since time.Time // of the first refusal that no success has followed
}

// hold returns how long nothing will have been let through when the wait is over.
func (t *throttle) hold(wait time.Duration) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if t.since.IsZero() || now.Sub(t.until) > time.Minute {
		t.since = now
	}
	total := now.Sub(t.since) + wait
	if total > maxThrottled {
		t.since = time.Time{} // a later call starts afresh
	} else if until := now.Add(wait); until.After(t.until) {
		t.until = until
	}
	return total
}

func (t *throttle) succeeded() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.since = time.Time{}
}

func (t *throttle) left() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Until(t.until)
}

// request returns checked vectors, and tries again after failures that may pass.
func (c *Client) request(ctx context.Context, role Role, texts []string) ([][]float32, error) {
	for faults, backoff := 0, firstBackoff; ; backoff = min(2*backoff, longestBackoff) {
		for role == Document && c.throttle.left() > 0 && ctx.Err() == nil {
			sleep(ctx, c.throttle.left())
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		vectors, err := c.attempt(ctx, role, texts)
		retry, passing := errors.AsType[*RetryError](err)
		if !passing {
			return vectors, err
		}
		wait := retry.After
		if wait <= 0 {
			wait = backoff/2 + rand.N(backoff/2)
		}
		if role == Document && retry.RateLimited {
			if c.throttle.hold(wait) > maxThrottled {
				return nil, fmt.Errorf("rate limited for more than %s: %w", maxThrottled, err)
			}
		} else if faults++; faults == maxFaults || wait > maxThrottled || role == Query && (faults > 1 || wait > longestQueryWait) {
			return nil, err
		}
		if wait >= notableWait {
			c.logger.Warn("waiting for the embedder", "time", wait.Round(time.Second), "error", err)
		}
		sleep(ctx, wait)
	}
}

func (c *Client) attempt(ctx context.Context, role Role, texts []string) ([][]float32, error) {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	vectors, err := c.backend.Embed(limited, role, texts)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && limited.Err() != nil:
		return nil, &RetryError{Err: fmt.Errorf("no reply in %s", requestTimeout)}
	case err != nil:
		return nil, err
	case len(vectors) != len(texts):
		return nil, fmt.Errorf("%d vectors came back for %d texts", len(vectors), len(texts))
	}
	for _, vector := range vectors {
		switch want := c.spec.Dimensions; {
		case len(vector) == 0:
			return nil, errors.New("an empty vector came back")
		case want != 0 && len(vector) != want:
			return nil, fmt.Errorf("%w: %d, not %d", ErrDimensions, len(vector), want)
		case math.IsNaN(inverseNorm(vector)):
			return nil, errors.New("a vector holds NaN or an infinity")
		}
	}
	c.throttle.succeeded()
	return vectors, nil
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

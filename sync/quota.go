package sync

import (
	"context"
	"fmt"
	"time"

	"connectrpc.com/connect"
)

const (
	maxTenantsMetered = 100_000
	// usageFreshness is the least time between listings of a whole tenant. Until
	// the next, a replica knows only of its own writes.
	usageFreshness = time.Minute
	// objectOverhead makes a quota bound the number of objects too.
	objectOverhead = 1024
)

// usage is how many bytes a tenant stores.
type usage struct {
	turn     turn
	bytes    int64
	measured time.Time
}

// charge counts a new object against the tenant's quota, unless that is used up.
func (c *call) charge(ctx context.Context, size int) error {
	full, err := c.meter(ctx, int64(size)+objectOverhead)
	if full {
		return connect.NewError(connect.CodeFailedPrecondition, ErrQuota)
	}
	return err
}

// meter reports whether the quota is used up, and adds to the usage if it is not.
func (c *call) meter(ctx context.Context, add int64) (full bool, err error) {
	if c.options.QuotaBytes == 0 {
		return false, nil
	}
	u := c.usage.Get(c.Tenant, 1, func() *usage { return &usage{turn: newTurn()} })
	if err := u.turn.take(ctx); err != nil {
		return false, err
	}
	defer u.turn.end()
	if time.Since(u.measured) >= max(usageFreshness, c.options.Freshness) {
		var total int64
		for o, err := range c.store.List(ctx, rootFolder+c.Tenant+"/") {
			if err != nil {
				return false, fmt.Errorf("measure a tenant: %w", err)
			}
			total += o.Size + objectOverhead
		}
		u.bytes, u.measured = total, time.Now()
	}
	if u.bytes >= c.options.QuotaBytes {
		return true, nil
	}
	u.bytes += add
	return false, nil
}

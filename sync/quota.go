package sync

import (
	"context"
	"fmt"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sync/semaphore"
)

const (
	tenantBytesInFlight = 2 * maxMessageBytes
	bytesInFlight       = 4 * tenantBytesInFlight
	maxTenantsMetered   = 100_000
	// usageFreshness is the least time between listings of a whole tenant. Until
	// the next, a replica knows only of its own writes.
	usageFreshness = time.Minute
	// objectOverhead makes a quota bound the number of objects too.
	objectOverhead = 1024
)

// usage is what a tenant takes of a replica's memory, and of the store.
type usage struct {
	inFlight *semaphore.Weighted

	turn     turn
	bytes    int64
	measured time.Time
}

func (c *call) tenantUsage() *usage {
	return c.usage.Get(c.Tenant, 1, func() *usage {
		return &usage{inFlight: semaphore.NewWeighted(tenantBytesInFlight), turn: newTurn()}
	})
}

// reserve waits for memory for a large request or reply. One tenant's slow
// transfers cannot take it all.
func (c *call) reserve(ctx context.Context, size int64) (release func(), err error) {
	share := c.tenantUsage().inFlight
	if err := share.Acquire(ctx, size); err != nil {
		return nil, err
	}
	if err := c.inFlight.Acquire(ctx, size); err != nil {
		share.Release(size)
		return nil, err
	}
	return func() {
		c.inFlight.Release(size)
		share.Release(size)
	}, nil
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
	u := c.tenantUsage()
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

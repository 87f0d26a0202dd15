package indexer

import (
	"context"
	"time"
)

// DraftOnce drafts an index if there is none, or waits for the draft of another
// process, which would otherwise be made twice. Searches see a part meanwhile.
func (ix *Indexer) DraftOnce(ctx context.Context) error {
	// The other may be making no draft, but a finished index.
	const longestWait, pause = 30 * time.Second, 20 * time.Millisecond
	for began := time.Now(); ix.State().Scanned.IsZero() && time.Since(began) < longestWait; {
		if _, err := ix.Draft(ctx); err != nil {
			return err
		}
		for ix.State().Scanned.IsZero() && ix.Building() && !ix.manifestChanged(false) && time.Since(began) < longestWait {
			if !sleep(ctx, pause) {
				return ctx.Err()
			}
		}
	}
	return nil
}

// AwaitWatch returns once [Indexer.Watch] hears of every change, or after [patience].
func (ix *Indexer) AwaitWatch(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for wait := 200 * time.Microsecond; sleep(ctx, wait); wait += wait / 8 {
		if watching, _ := ix.pending.watching(); watching {
			return
		}
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

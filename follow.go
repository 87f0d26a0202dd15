package merkledex

import "context"

// Follow runs [Index.Watch] in the background, until ctx ends or the index is closed,
// for a server that must answer at once. Where there is no index yet, processes that
// start together share one draft.
//
// Ready is closed once searches see every file as it is, or else after two seconds.
// Searches then answer from the files done so far; see [Coverage].
func (ix *Index) Follow(ctx context.Context, o WatchOptions) (ready <-chan struct{}) {
	awaited := make(chan struct{})
	waiting, stop := context.WithCancel(ctx)
	go func() {
		defer close(awaited)
		ix.core.AwaitWatch(waiting)
	}()
	go func() {
		defer stop()
		_ = ix.run(ctx, ix.core.DraftOnce) // Watch meets the same failure, and reports it
		if err := ix.Watch(ctx, o); err != nil && ctx.Err() == nil && ix.lifetime.Err() == nil {
			ix.core.Logger.Error("cannot watch the files", "error", err)
			ix.events.failed(err)
		}
	}()
	return awaited
}

package merkledex

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/merkledex/merkledex/internal/indexer"
	"github.com/merkledex/merkledex/internal/store"
	"github.com/merkledex/merkledex/sync"
)

// SyncOptions configure [Index.Sync]. The zero value works.
type SyncOptions struct {
	// DownloadOnly uploads nothing, and leaves no view on the server. A read-only
	// token has the same effect.
	DownloadOnly bool
}

// A SyncReport says what a sync did. It counts files with equal contents once.
type SyncReport struct {
	Report
	Uploaded      int `json:"uploaded"`
	UploadedBytes int `json:"uploaded_bytes"`
	// Uncommitted counts the files that the server would not take. They are
	// searchable here, and are offered again ever more seldom.
	Uncommitted  int  `json:"uncommitted"`
	DownloadOnly bool `json:"download_only"`
}

// Sync updates the index with the entries that the server has, makes the others,
// and uploads those. Only sealed entries and their ids leave the device.
//
// A sync that succeeds binds the workspace to that server and key. Only then does
// [Index.Update] ask the server when much is new, and [Index.Watch] sync by itself.
func (ix *Index) Sync(ctx context.Context, o SyncOptions) (report SyncReport, err error) {
	err = ix.run(ctx, func(ctx context.Context) error {
		remote, err := ix.link.connect(ctx)
		if err != nil {
			return err
		}
		err = ix.exchange(ctx, remote, o, &report)
		if err == nil && !ix.core.Finished() { // it met damage, whose repair is a draft
			err = ix.exchange(ctx, remote, o, &report)
		}
		if report.DownloadOnly = o.DownloadOnly || errors.Is(err, sync.ErrReadOnly); err != nil && !errors.Is(err, sync.ErrReadOnly) {
			return errors.Join(err, ix.link.save(ctx, nil))
		}
		return ix.link.save(ctx, func(b *store.Binding) { b.Automatic, b.DownloadOnly = true, report.DownloadOnly })
	})
	return report, err
}

func (ix *Index) exchange(ctx context.Context, remote *indexer.Remote, o SyncOptions, report *SyncReport) (err error) {
	end := ix.link.demand()
	before := report.Report
	report.Report, err = ix.updateBy(ctx, ix.core.Update)
	report.Embedded, report.Downloaded = report.Embedded+before.Embedded, report.Downloaded+before.Downloaded
	if end(); err != nil {
		return err
	}
	if o.DownloadOnly {
		return remote.Client.DeleteView(ctx) // this also tries the server and the token
	}
	return ix.push(ctx, remote, report)
}

func (ix *Index) push(ctx context.Context, remote *indexer.Remote, report *SyncReport) error {
	return ix.core.Peek(ctx, func(s *indexer.Snapshot) error {
		pushed, err := remote.Client.Push(ctx, ix.core.SharedView(s.State, remote.Key))
		report.Uploaded, report.UploadedBytes, report.Uncommitted = report.Uploaded+pushed.Uploaded, report.UploadedBytes+pushed.Bytes, len(pushed.Uncommitted)
		return err
	})
}

// Unbind undoes [Index.Sync]: the workspace no longer syncs by itself, whatever the
// error, and its view is removed from the server. The local index stays.
func (ix *Index) Unbind(ctx context.Context) error {
	return ix.run(ctx, func(ctx context.Context) error {
		remote, err := ix.link.connect(ctx) // this reads which view is ours
		if unbindErr := ix.link.unbind(); err != nil || unbindErr != nil {
			return errors.Join(err, unbindErr)
		}
		if err := remote.Client.DeleteView(ctx); !errors.Is(err, sync.ErrReadOnly) {
			return err
		}
		return nil
	})
}

// keepSynced pushes after changes and at every rescan, if the workspace is bound.
func (ix *Index) keepSynced(ctx context.Context, events <-chan Event, o WatchOptions) {
	// Many editors start, and lose their server, at the same moment.
	jittered := func(d time.Duration) <-chan time.Time { return time.After(d*3/4 + rand.N(d/2+1)) }
	delay, period := cmp.Or(max(o.SyncDelay, 0), 2*time.Second), cmp.Or(max(o.Rescan, 0), 3*time.Minute)
	due, soon, retry := jittered(delay), true, delay
	for {
		select {
		case event, open := <-events:
			if !open {
				return
			}
			if len(event.Changed) > 0 && !soon {
				due, soon = jittered(delay), true
			}
			continue
		case <-due:
		}
		switch done, err := ix.pushIfBound(ctx); {
		case err != nil && ctx.Err() == nil:
			ix.core.Logger.Warn("cannot sync", "error", err)
			ix.events.failed(err)
			retry = min(2*retry, period)
			due, soon = jittered(retry), true
		case done:
			due, soon, retry = jittered(period), false, delay
		default:
			due, soon = jittered(delay), true
		}
	}
}

// pushIfBound is not done while there is local work to wait for.
func (ix *Index) pushIfBound(ctx context.Context) (done bool, err error) {
	if ix.core.Paused() || !ix.core.Finished() {
		return false, nil
	}
	remote, downloadOnly, err := ix.link.bound(ctx)
	if remote == nil || downloadOnly {
		return true, err
	}
	return true, errors.Join(ix.push(ctx, remote, &SyncReport{}), ix.link.save(ctx, nil))
}

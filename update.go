package merkledex

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/merkledex/merkledex/internal/indexer"
	"github.com/merkledex/merkledex/merkle"
)

// A Report says what an update did, and what the index then holds.
type Report struct {
	Files  int `json:"files"`
	Chunks int `json:"chunks"`
	// Drafted counts the files that are searchable but not in their final form.
	Drafted int `json:"drafted"`
	// Changed counts the files that were added, changed or removed.
	Changed int `json:"changed"`
	// Embedded counts the chunks that went to the embedder, and Reused the new
	// ones that did not need to.
	Embedded int `json:"embedded"`
	Reused   int `json:"reused"`
	// Downloaded counts the files whose entries came from a server.
	Downloaded int `json:"downloaded"`
}

// Update makes the index equal to the files, and saves it. The work follows what
// has changed. If another process is building the same workspace, Update waits for
// it. After an error the last index still answers, and finished work is kept.
func (ix *Index) Update(ctx context.Context) (Report, error) {
	return ix.update(ctx, ix.core.Update)
}

// Draft is [Index.Update] for when somebody is waiting. Where much is new it cuts
// files by their outline and uses the built-in model, which is several times
// faster and ranks nearly as well. Update or [Index.Watch] finishes the job.
func (ix *Index) Draft(ctx context.Context) (Report, error) {
	return ix.update(ctx, ix.core.Draft)
}

type updateStep func(context.Context) (indexer.Work, error)

func (ix *Index) update(ctx context.Context, step updateStep) (report Report, err error) {
	err = ix.run(ctx, func(ctx context.Context) (err error) {
		report, err = ix.updateBy(ctx, step)
		return err
	})
	return report, err
}

func (ix *Index) updateBy(ctx context.Context, step updateStep) (Report, error) {
	work, err := step(ctx)
	report := Report{Changed: work.Changed, Embedded: work.Embedded, Reused: work.Reused, Downloaded: work.Downloaded}
	if err == nil {
		err = ix.core.Peek(ctx, func(s *indexer.Snapshot) error {
			report.Files, report.Chunks, report.Drafted = s.View.Searchable(), s.View.Live().Chunks, ix.core.Drafted(s.View)
			return nil
		})
	}
	return report, err
}

// WatchOptions configure [Index.Watch]. The zero value works.
type WatchOptions struct {
	// Debounce is the quiet time before changes are taken in. The default is
	// 50 ms. A search takes them in at once.
	Debounce time.Duration
	// Rescan is the time between full scans, and about that between syncs. The
	// default is 3 minutes.
	Rescan time.Duration
	// SyncDelay is about how long changes gather before a sync. The default is 2 s.
	SyncDelay time.Duration
	// Poll scans every two seconds in place of using the system's notifications,
	// as happens anyway where those cannot be had.
	Poll bool
	// HostEvents relies on [Index.Notify] alone.
	HostEvents bool
}

// Watch brings the index up to date and keeps it so. It returns nil once ctx ends
// or the index is closed. A failed update goes to subscribers and the logger, and
// is tried again.
func (ix *Index) Watch(ctx context.Context, o WatchOptions) error {
	var options *merkle.WatchOptions
	if !o.HostEvents {
		options = &merkle.WatchOptions{Debounce: o.Debounce, Rescan: o.Rescan, ForcePolling: o.Poll}
	}
	return ix.run(ctx, func(ctx context.Context) error {
		var syncing sync.WaitGroup
		defer syncing.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if ix.link.Remote != nil {
			events := ix.Subscribe(ctx)
			syncing.Go(func() { ix.keepSynced(ctx, events, o) })
		}
		return ix.core.Watch(ctx, options, func(err error) {
			ix.core.Logger.Error("cannot update the index", "error", err)
			ix.events.failed(err)
		})
	})
}

// Notify says that these files or folders have changed or, with none, that any
// may have. The next search takes them in, and so does [Index.Watch]. Paths are
// absolute or relative to the root; those outside it are passed over.
func (ix *Index) Notify(paths ...string) {
	var local []string
	for _, path := range paths {
		if path, err := ix.localPath(path); err == nil {
			local = append(local, path)
		}
	}
	if len(local) > 0 || len(paths) == 0 {
		ix.core.Notify(local)
	}
}

// SetBuffer makes searches see content as the file at path, which need not exist,
// until [Index.DropBuffer]. It copies content and stores it nowhere. A buffer that
// would not be indexed as a file, such as a secret's, is not searched either.
func (ix *Index) SetBuffer(path string, content []byte) error {
	path, err := ix.localPath(path)
	if err != nil {
		return err
	}
	if path == "." {
		return errors.New("a buffer needs the path of a file")
	}
	ix.core.SetBuffer(path, bytes.Clone(content))
	return nil
}

// DropBuffer makes searches see the file at path again.
func (ix *Index) DropBuffer(path string) error {
	path, err := ix.localPath(path)
	if err == nil {
		ix.core.DropBuffer(path)
	}
	return err
}

// Pause holds back updates, at the next file, until [Index.Resume]. Searches go
// on. They miss new text meanwhile, but never show text that has changed.
func (ix *Index) Pause() { ix.core.SetPaused(true) }

// Resume undoes [Index.Pause].
func (ix *Index) Resume() { ix.core.SetPaused(false) }

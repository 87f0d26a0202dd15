package merkle

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxPending   = 10_000 // beyond this many paths, a full scan is as cheap
	maxDebounces = 10     // steady writing delays a signal by no more than this
)

// WatchOptions configure a [Watcher]. The zero value works.
type WatchOptions struct {
	// Debounce is the quiet time after a change before Ready signals.
	// 0 means 50 ms.
	Debounce time.Duration
	// Rescan is the time between full scans, which catch what the system does
	// not report. 0 means 3 minutes.
	Rescan time.Duration
	// Poll is the time between full scans while polling. Otherwise it is the
	// time between stats of git's index and settings. 0 means 2 seconds.
	Poll time.Duration
	// ForcePolling turns the system's notifications off.
	ForcePolling bool
}

// A notifier is the system's way of reporting changes in single folders. It
// passes each changed path to a function, with "" for "anything".
type notifier interface {
	add(dir string) error
	remove(dir string)
	// flush returns once every earlier change has been passed on.
	flush() error
	close()
}

type newNotifier func(root string, changed func(path string)) (notifier, error)

// A Watcher tells when to scan, and which paths. Start it before the first scan,
// so that no change falls between the two. It is safe for concurrent use.
type Watcher struct {
	scanner *Scanner
	ready   chan struct{}
	stirred chan struct{}
	polling atomic.Bool
	ctx     context.Context
	stop    context.CancelFunc
	done    chan struct{}

	takeMu   sync.Mutex
	notifier notifier         // nil while polling
	folders  *Tree            // the watched folders, with no files
	sources  map[string]stamp // git's files, which lie outside those folders

	mu      sync.Mutex
	pending map[string]struct{} // holds "" if everything must be scanned
}

// Watch watches the folders that a scan enters, until ctx ends or the watcher
// is closed. Where notifications cannot be had, as for an [fs.FS], it polls.
func (s *Scanner) Watch(ctx context.Context, o WatchOptions) (*Watcher, error) {
	return s.watch(ctx, o, newSystemNotifier)
}

func (s *Scanner) watch(ctx context.Context, o WatchOptions, start newNotifier) (*Watcher, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	w := &Watcher{
		scanner: s,
		ready:   make(chan struct{}, 1),
		stirred: make(chan struct{}, 1),
		done:    make(chan struct{}),
		pending: map[string]struct{}{},
	}
	w.ctx, w.stop = context.WithCancel(ctx)
	if o.ForcePolling || s.fsys != nil {
		w.polling.Store(true)
	} else if n, err := start(s.dir, w.note); err != nil {
		w.fallBack(err)
	} else {
		w.notifier = n
		if err := w.follow(nil); err != nil {
			w.stop()
			w.release()
			return nil, err
		}
	}
	go w.loop(o)
	return w, nil
}

// Ready signals that [Watcher.Take] may have something: once changes have paused
// for the debounce time, at each rescan, and at each poll. It is never closed.
func (w *Watcher) Ready() <-chan struct{} { return w.ready }

// Polling reports whether notifications have run out, are unavailable or would
// cost too much, so that only full scans find changes.
func (w *Watcher) Polling() bool { return w.polling.Load() }

// Take returns and forgets every change that happened before the call: either
// sorted paths for [Request.Paths], or all, which asks for a full scan. All is
// always true while polling and after Close. With no paths and all false, there
// is nothing to scan. If the scan fails, the caller must make it up.
func (w *Watcher) Take() (paths []string, all bool) {
	w.takeMu.Lock()
	defer w.takeMu.Unlock()
	if w.notifier == nil {
		return nil, true
	}
	if err := w.notifier.flush(); err != nil {
		w.fallBack(err)
		return nil, true
	}
	w.mu.Lock()
	if _, all = w.pending[""]; len(w.pending) > 0 {
		paths = slices.Sorted(maps.Keys(w.pending))
		w.pending = map[string]struct{}{}
	}
	w.mu.Unlock()
	if all = all || w.outdated(); all {
		paths = nil
	} else if paths == nil {
		return nil, false
	}
	// fsnotify keeps a moved folder's watches under their old names, so those
	// that may have moved are dropped first.
	if _, byName := w.notifier.(*portableNotifier); byName {
		w.unwatchBelow(paths)
	}
	// New folders are watched before the caller scans them, so nothing that is
	// written in them is missed.
	if err := w.follow(paths); err != nil || w.notifier == nil {
		return nil, true
	}
	return paths, all
}

// Close stops the watcher and frees its watches. It always returns nil.
func (w *Watcher) Close() error {
	w.stop()
	<-w.done
	return nil
}

// outdated reports whether git's files have changed, or the root was lost.
func (w *Watcher) outdated() bool { return w.sources == nil || !w.scanner.unchanged(w.sources) }

func (w *Watcher) note(path string) {
	w.mu.Lock()
	if len(w.pending) >= maxPending {
		path = ""
	}
	w.pending[path] = struct{}{}
	w.mu.Unlock()
	signal(w.stirred)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// follow brings the watches at and below paths, or all for nil, up to date.
func (w *Watcher) follow(paths []string) error {
	var mu sync.Mutex
	var addErr error
	sources := map[string]stamp{}
	s := scan{Request: Request{Previous: w.folders, Paths: paths}}
	s.onFolder = func(dir string) {
		mu.Lock()
		defer mu.Unlock()
		if addErr != nil {
			return
		}
		if err := w.notifier.add(dir); err != nil && !vanished(err) && !errors.Is(err, fs.ErrPermission) {
			addErr = err
		}
	}
	s.onRepo = func(c *checkout) {
		mu.Lock()
		defer mu.Unlock()
		c.addSources(sources)
	}
	folders, err := s.run(w.ctx, w.scanner)
	if err != nil {
		w.sources = nil
		return err
	}
	if addErr != nil {
		w.fallBack(addErr)
		return nil //nolint:nilerr // polling has taken over
	}
	if paths != nil {
		maps.Copy(sources, w.sources) // only a full scan makes up for a change in these
	}
	w.unwatch("", w.folders.top(), folders.top())
	w.folders, w.sources = folders, sources
	return nil
}

// unwatchBelow drops the watches at and below paths, or all but the root's for nil.
func (w *Watcher) unwatchBelow(paths []string) {
	if paths == nil {
		w.unwatch("", w.folders.top(), &node{})
	}
	for _, path := range paths {
		n := w.folders.top()
		for name := range strings.SplitSeq(path, "/") {
			if n = n.findDir(name); n == nil {
				break
			}
		}
		if n != nil {
			w.notifier.remove(path)
			w.unwatch(path+"/", n, &node{})
		}
	}
}

// unwatch drops the watches on folders below before that after lacks.
func (w *Watcher) unwatch(prefix string, before, after *node) {
	for _, d := range before.dirs {
		kept := after.findDir(d.name)
		if kept == nil {
			w.notifier.remove(prefix + d.name)
			kept = &node{}
		}
		if kept != d {
			w.unwatch(prefix+d.name+"/", d, kept)
		}
	}
}

func (w *Watcher) fallBack(cause error) {
	w.scanner.log.Warn("cannot watch for changes, so polling instead", "error", cause)
	w.polling.Store(true)
	w.release()
}

func (w *Watcher) release() {
	if w.notifier != nil {
		w.notifier.close()
	}
	w.notifier, w.folders = nil, nil
}

func (w *Watcher) loop(o WatchOptions) {
	defer close(w.done)
	quiet := cmp.Or(max(o.Debounce, 0), 50*time.Millisecond)
	rescan := time.NewTicker(cmp.Or(max(o.Rescan, 0), 3*time.Minute))
	poll := time.NewTicker(cmp.Or(max(o.Poll, 0), 2*time.Second))
	defer rescan.Stop()
	defer poll.Stop()
	var debounced <-chan time.Time
	var deadline time.Time
	for {
		select {
		case <-w.ctx.Done():
			w.takeMu.Lock()
			w.release()
			w.takeMu.Unlock()
			return
		case <-w.stirred:
			if debounced == nil {
				deadline = time.Now().Add(maxDebounces * quiet)
			}
			debounced = time.After(min(quiet, time.Until(deadline)))
		case <-debounced:
			debounced = nil
			signal(w.ready)
		case <-rescan.C:
			w.mu.Lock()
			w.pending[""] = struct{}{}
			w.mu.Unlock()
			signal(w.ready)
		case <-poll.C:
			w.takeMu.Lock()
			if w.notifier == nil || w.outdated() {
				signal(w.ready)
			}
			w.takeMu.Unlock()
		}
	}
}

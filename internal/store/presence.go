package store

import (
	"errors"
	"io/fs"
	"os"

	"github.com/gofrs/flock"
)

// A Presence is something that a process is doing to a workspace. It is a shared
// lock on a file with this suffix, so it ends with the process.
type Presence string

// The presences.
const (
	Watching Presence = ".watching"
	Polling  Presence = ".polling"
	Paused   Presence = ".paused"
)

// Announce shows a presence until end is called. It only informs, so it cannot fail.
func (w *Workspace) Announce(p Presence) (end func()) {
	lock := flock.New(w.path(string(p)))
	if w.store.create() == nil {
		_ = lock.RLock()
	}
	return func() { _ = lock.Close() }
}

// Has reports whether any process shows a presence.
func (w *Workspace) Has(p Presence) bool { return held(w.path(string(p))) }

// Locked reports whether any process has the right to build the workspace.
func (w *Workspace) Locked() bool { return held(w.path(lockSuffix)) }

// held creates nothing.
func held(path string) bool {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return false
	}
	lock := flock.New(path)
	defer lock.Close()
	free, err := lock.TryLock()
	return err == nil && !free
}

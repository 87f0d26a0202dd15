package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/view"
)

// The index of a workspace's git history lies beside its manifest:
//
//	workspaces/ID.history            a manifest, replaced atomically
//	workspaces/ID.history.lock       held by the process that is building it
//	workspaces/ID.history.NAME.seg   its segments
//
// These segments are not in the pool, so builds of the files never open them and
// the cache's rules do not reach them. Only the lock's holder removes them.
const historySuffix = ".history"

// HistorySections is how many sections of a history's manifest are its builder's
// own. They follow a summary and the root, and the view follows them.
const HistorySections = 4

const firstHistorySection = rootSection + 1

var historyFormat = blockfile.Format{Magic: "MDXHISTO", Version: 1, Sections: firstHistorySection + HistorySections + view.SectionCount}

type historySummary struct {
	Root     string    `json:"-"`
	Commits  int       `json:"commits"`
	Updated  time.Time `json:"updated"`
	Segments []string  `json:"segments"`
	// Viewed lists those of the segments that the view uses, in its order.
	Viewed []int `json:"viewed"`
}

// A History is the stored index of one workspace's commits.
type History struct{ w *Workspace }

// History returns the workspace's history, which need not exist.
func (w *Workspace) History() History { return History{w} }

func (h History) path(suffix string) string { return h.w.path(historySuffix + suffix) }

// Exists reports whether any of the history has been stored.
func (h History) Exists() bool { return len(h.files()) > 0 }

// files lists the manifest and the segments.
func (h History) files() []fs.FileInfo {
	return slices.DeleteFunc(h.w.store.list(workspaceFolder), func(file fs.FileInfo) bool {
		return !strings.HasPrefix(file.Name(), h.w.id+historySuffix) || strings.HasSuffix(file.Name(), lockSuffix)
	})
}

// Lock waits for the right to build the history.
func (h History) Lock(ctx context.Context) (release func(), err error) {
	if err := h.w.store.create(); err != nil {
		return nil, err
	}
	lock := flock.New(h.path(lockSuffix))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return nil, fmt.Errorf("lock the history: %w", err)
	}
	return func() { _ = lock.Close() }, nil
}

// A HistoryManifest is a history as it was last committed.
type HistoryManifest struct {
	View *view.View
	// Segments include those that only hold commits which the view has let go.
	Segments []*segment.Segment
	file     *blockfile.File
}

// Section returns one of the builder's own sections. It needs a [blockfile.Guard].
func (m *HistoryManifest) Section(i int) []byte {
	return blockfile.Section[byte](m.file, firstHistorySection+i).All()
}

// Close unmaps the manifest and its segments.
func (m *HistoryManifest) Close() {
	m.file.Close()
	for _, s := range m.Segments {
		s.File().Close()
	}
}

// Load opens the manifest and its segments, with the errors of [Workspace.Load].
func (h History) Load() (*HistoryManifest, error) {
	stamp := func() Stamp { info, _ := os.Stat(h.path("")); return Stamp{info} }
	for {
		before := stamp()
		if m, err := h.load(); err == nil || before.Equal(stamp()) {
			return m, err
		}
	}
}

func (h History) load() (*HistoryManifest, error) {
	file, summary, err := openHistory(h.path(""))
	if err != nil {
		return nil, err
	}
	m := &HistoryManifest{file: file}
	err = blockfile.Guard(func() error {
		for _, name := range summary.Segments {
			s, err := segment.Open(name, h.path("."+name))
			if errors.Is(err, fs.ErrNotExist) {
				blockfile.Fail("segment %s is missing", name)
			} else if err != nil {
				return err
			}
			m.Segments = append(m.Segments, s)
		}
		var viewed []*segment.Segment
		for _, i := range summary.Viewed {
			viewed = append(viewed, m.Segments[i])
		}
		m.View = view.Load(file, firstHistorySection+HistorySections, viewed)
		return nil
	})
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func openHistory(path string) (file *blockfile.File, summary historySummary, err error) {
	file, err = openSummarised(historyFormat, path, &summary, &summary.Root)
	return file, summary, err
}

// write holds a pin, without which a collection could take the temporary file.
func (h History) write(ctx context.Context, suffix string, data []byte) error {
	release, err := h.w.store.Pin(ctx)
	if err != nil {
		return err
	}
	defer release()
	if err := h.w.store.write(h.path(suffix), data, 1); err != nil {
		return fmt.Errorf("write the history: %w", err)
	}
	return nil
}

// PutSegment stores a segment's file and maps it. It needs the lock.
func (h History) PutSegment(ctx context.Context, data []byte) (*segment.Segment, error) {
	name := NewName(segment.Recipe{})
	if err := h.write(ctx, "."+name, data); err != nil {
		return nil, err
	}
	return segment.Open(name, h.path("."+name))
}

// Commit replaces the manifest. It needs the lock and a [blockfile.Guard].
func (h History) Commit(ctx context.Context, v *view.View, segments []*segment.Segment, own [HistorySections][]byte) error {
	summary := historySummary{Commits: v.Len(), Updated: time.Now().UTC()}
	for _, s := range segments {
		summary.Segments = append(summary.Segments, s.Name)
	}
	for _, s := range v.Segments() {
		summary.Viewed = append(summary.Viewed, slices.Index(segments, s))
	}
	encoded, err := json.Marshal(summary)
	if err != nil {
		return err
	}
	return h.write(ctx, "", historyFormat.Encode(nil, slices.Concat([][]byte{encoded, []byte(h.w.root)}, own[:], v.Sections())...))
}

// Sweep removes all segments but those given. It needs the lock.
func (h History) Sweep(keep []*segment.Segment) {
	for _, file := range h.files() {
		name, isSegment := strings.CutPrefix(file.Name(), h.w.id+historySuffix+".")
		if isSegment && !slices.ContainsFunc(keep, func(s *segment.Segment) bool { return s.Name == name }) {
			os.Remove(h.path("." + name))
		}
	}
}

// Remove deletes the history. It returns [ErrBusy] if that is being built.
func (h History) Remove() error {
	if !h.Exists() {
		return nil
	}
	lock := flock.New(h.path(lockSuffix))
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return ErrBusy
	}
	defer lock.Close()
	if err := os.Remove(h.path("")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	h.Sweep(nil)
	os.Remove(lock.Path())
	return nil
}

// A HistoryListing describes a stored history.
type HistoryListing struct {
	Root    string
	Commits int
	Updated time.Time
	Bytes   int64
}

// Histories lists the histories that can be read.
func (s *Store) Histories() (all []HistoryListing) {
	sizes := s.historySizes()
	for id, size := range sizes {
		if file, summary, err := openHistory(s.path(workspaceFolder, id+historySuffix)); err == nil {
			file.Close()
			all = append(all, HistoryListing{summary.Root, summary.Commits, summary.Updated, size})
		}
	}
	return all
}

// historySizes returns the bytes of each history, by the ID of its workspace.
func (s *Store) historySizes() map[string]int64 {
	sizes := map[string]int64{}
	entries, _ := os.ReadDir(s.path(workspaceFolder)) // without the folder there are none
	for _, entry := range entries {
		if id, _, found := strings.Cut(entry.Name(), historySuffix); found {
			if info, err := entry.Info(); err == nil {
				sizes[id] += info.Size()
			}
		}
	}
	return sizes
}

// sweepHistories removes those that are not being built and whose folders have gone
// or whose manifests are lost.
func (s *Store) sweepHistories() {
	for id := range s.historySizes() {
		h := History{&Workspace{store: s, id: id}}
		file, summary, err := openHistory(h.path(""))
		if err == nil {
			file.Close()
		}
		if err == nil && vanished(summary.Root) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, blockfile.ErrDamaged) {
			_ = h.Remove() // a later collection tries again
		}
	}
}

package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/view"
)

// The sections of a manifest.
const (
	summarySection = iota // JSON
	rootSection           // the workspace's path, which JSON could not hold exactly
	treeSection           // as package merkle encodes it
	viewSection           // the first of view.SectionCount
)

var manifestFormat = blockfile.Format{Magic: "MDXINDEX", Version: 1, Sections: viewSection + view.SectionCount}

const (
	manifestSuffix = ".manifest"
	lockSuffix     = ".lock"
)

// A Summary is what a manifest says of its workspace as a whole.
type Summary struct {
	Root     string    `json:"-"`
	Segments []string  `json:"segments"`
	Files    int       `json:"files"`
	Model    string    `json:"model,omitempty"` // see Workspace.Under
	Updated  time.Time `json:"updated"`         // when the scan behind it began
	Totals
}

// Totals count the chunks that a workspace has taken in since it was first indexed.
type Totals struct {
	Embedded int `json:"embedded"`
	Reused   int `json:"reused"`
	// Downloaded counts files, whose chunks are among the reused.
	Downloaded int `json:"downloaded"`
}

// A Workspace is the stored state of one indexed folder.
type Workspace struct {
	store           *Store
	root, model, id string
}

// Workspace returns the state of the folder at root, which is absolute and free of links.
func (s *Store) Workspace(root string) *Workspace {
	name := root
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		name = strings.ToLower(root) // their file systems ignore case by default
	}
	sum := sha256.Sum256([]byte(name))
	return &Workspace{store: s, root: root, id: hex.EncodeToString(sum[:12])}
}

// Under returns the folder's state under a model other than the built-in one. Those
// stand apart, so that a program with one model never undoes what another paid for.
func (w *Workspace) Under(model string) *Workspace {
	if model == "" {
		return w
	}
	sum := sha256.Sum256([]byte(model))
	return &Workspace{store: w.store, root: w.root, model: model, id: w.id + "-" + hex.EncodeToString(sum[:6])}
}

func (w *Workspace) path(suffix string) string { return w.store.path(workspaceFolder, w.id+suffix) }

// Lock takes the right to build the workspace. Without wait, release is nil if
// another has it. It does not wait for one that is paused, since the lock only saves work.
func (w *Workspace) Lock(ctx context.Context, wait bool) (release func(), err error) {
	if err := w.store.create(); err != nil {
		return nil, err
	}
	lock := flock.New(w.path(lockSuffix))
	locked, err := lock.TryLock()
	for err == nil && !locked && wait {
		if w.Has(Paused) {
			return func() {}, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(lockRetry):
			locked, err = lock.TryLock()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("lock the index: %w", err)
	}
	if !locked {
		return nil, nil
	}
	return func() { _ = lock.Close() }, nil
}

// A Stamp tells one manifest file from the next. The zero Stamp is of no file.
type Stamp struct{ info fs.FileInfo }

// Stamp returns the stamp of the current manifest.
func (w *Workspace) Stamp() Stamp {
	info, _ := os.Stat(w.path(manifestSuffix))
	return Stamp{info}
}

// Exists reports whether there was a manifest.
func (a Stamp) Exists() bool { return a.info != nil }

// Equal reports whether two stamps are of the same manifest.
func (a Stamp) Equal(b Stamp) bool {
	if a.info == nil || b.info == nil {
		return a.info == b.info
	}
	return os.SameFile(a.info, b.info) && a.info.ModTime().Equal(b.info.ModTime()) && a.info.Size() == b.info.Size()
}

// Size returns the bytes in the manifest.
func (a Stamp) Size() int64 {
	if a.info == nil {
		return 0
	}
	return a.info.Size()
}

// A Manifest is a workspace as it was last committed.
type Manifest struct {
	Summary
	View *view.View
	tree blockfile.Array[byte]
}

// Tree returns a copy of the encoded Merkle tree. It needs a [blockfile.Guard].
func (m *Manifest) Tree() []byte {
	defer runtime.KeepAlive(m)
	return bytes.Clone(m.tree.All())
}

// Load opens the manifest and its segments. The error is [fs.ErrNotExist] if
// there is none, and [blockfile.ErrDamaged] if a segment is missing.
func (w *Workspace) Load() (*Manifest, error) {
	for {
		stamp := w.Stamp()
		m, err := w.load()
		// A writer may have replaced the manifest and collected its segments meanwhile.
		if err == nil || stamp.Equal(w.Stamp()) {
			return m, err
		}
	}
}

func (w *Workspace) load() (*Manifest, error) {
	file, summary, err := openManifest(w.path(manifestSuffix))
	if err != nil {
		return nil, err
	}
	segments := make([]*segment.Segment, len(summary.Segments))
	for i, name := range summary.Segments {
		if segments[i], err = w.store.openSegment(name); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%w: segment %s is missing", blockfile.ErrDamaged, name)
		} else if err != nil {
			return nil, err
		}
	}
	m := &Manifest{Summary: summary}
	return m, blockfile.Guard(func() error {
		m.tree, m.View = blockfile.Section[byte](file, treeSection), view.Load(file, viewSection, segments)
		return nil
	})
}

func openManifest(path string) (file *blockfile.File, summary Summary, err error) {
	file, err = openSummarised(manifestFormat, path, &summary, &summary.Root)
	return file, summary, err
}

// openSummarised opens a file whose first sections are a summary and a root.
func openSummarised(format blockfile.Format, path string, summary any, root *string) (*blockfile.File, error) {
	file, err := openReplaceable(format, path)
	if err != nil {
		return nil, err
	}
	err = blockfile.Guard(func() error {
		if err := json.Unmarshal(blockfile.Section[byte](file, summarySection).All(), summary); err != nil {
			blockfile.Fail("summary: %v", err)
		}
		*root = string(blockfile.Section[byte](file, rootSection).All())
		return nil
	})
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func readSummary(path string) (Summary, error) {
	file, summary, err := openManifest(path)
	if err == nil {
		file.Close()
	}
	return summary, err
}

// Commit makes v and its encoded tree the workspace's state. It first writes the
// segments that are only in memory, or were collected while v was using them.
// It needs a [Store.Pin] and a [blockfile.Guard].
func (w *Workspace) Commit(v *view.View, tree []byte, scanned time.Time, totals Totals) error {
	summary := Summary{Files: v.Searchable(), Model: w.model, Updated: scanned.UTC(), Totals: totals}
	for _, s := range v.Segments() {
		summary.Segments = append(summary.Segments, s.Name)
	}
	encoded, err := json.Marshal(summary)
	if err != nil {
		return err
	}
	data := manifestFormat.Encode(nil, append([][]byte{encoded, []byte(w.root), tree}, v.Sections()...)...)
	if w.store.limit > 0 && !w.fits(v, int64(len(data))) {
		return fmt.Errorf("write the index: %w", w.store.errLimit())
	}
	for _, s := range v.Segments() {
		path := w.store.path(segmentFolder, s.Name)
		if _, err := os.Stat(path); err == nil {
			continue
		}
		if err := s.File().Verify(); err != nil {
			return err
		}
		if err := w.store.write(path, s.File().Bytes(), updateRoom); err != nil {
			return fmt.Errorf("write the index: %w", err)
		}
	}
	last, _ := readSummary(w.path(manifestSuffix)) // if it is lost, its segments only expire sooner
	if err := w.store.write(w.path(manifestSuffix), data, updateRoom); err != nil {
		return fmt.Errorf("write the index: %w", err)
	}
	w.store.markUsed(slices.DeleteFunc(last.Segments, func(name string) bool { return slices.Contains(summary.Segments, name) }))
	return nil
}

// fits reports whether all that is in use would be within the limit, with v and a
// manifest of that size in place of the present ones.
func (w *Workspace) fits(v *view.View, manifest int64) bool {
	sizes, used := map[string]int64{}, map[string]int64{}
	for _, file := range w.store.list(segmentFolder) {
		sizes[file.Name()] = file.Size()
	}
	for _, other := range w.store.Workspaces() {
		for _, name := range other.Segments {
			if other.Root != w.root || other.Model != w.model {
				used[name] = sizes[name]
			}
		}
	}
	for _, s := range v.Segments() {
		used[s.Name] = int64(s.File().Size())
	}
	total := manifest - w.Stamp().Size()
	for _, size := range used {
		total += size
	}
	for _, file := range w.store.list(workspaceFolder) {
		total += file.Size()
	}
	return total <= w.store.limit
}

// Remove forgets the workspace. Its segments become cache.
func (w *Workspace) Remove() error {
	last, _ := readSummary(w.path(manifestSuffix))
	if err := os.Remove(w.path(manifestSuffix)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, suffix := range [...]string{lockSuffix, string(Watching), string(Polling), string(Paused)} {
		if !held(w.path(suffix)) {
			os.Remove(w.path(suffix))
		}
	}
	w.store.markUsed(last.Segments)
	return w.Unbind()
}

package merkledex

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/merkledex/merkledex/internal/store"
	"github.com/merkledex/merkledex/merkle"
)

// ErrBusy is returned by [Home.Clean] while any index is being built.
var ErrBusy = store.ErrBusy

// A Home is the path of a state folder. The empty Home is the default one; see
// [Options.Home].
type Home string

// A Workspace is a folder that has a stored index.
type Workspace struct {
	Root    string    `json:"root"`
	Files   int       `json:"files"`
	Updated time.Time `json:"updated"`
	// Model is empty for the built-in one. A folder has an index for each that it was opened with.
	Model string `json:"model,omitempty"`
	// Bytes includes its history, and what it shares with other workspaces.
	Bytes int64 `json:"bytes"`
	// Commits counts those that [Index.History] has indexed.
	Commits int `json:"commits,omitempty"`
}

// List returns the stored workspaces in order, and the size of the state folder.
func (h Home) List() (all []Workspace, bytes int64, err error) {
	s, err := store.Open(string(h), 0)
	if err != nil {
		return nil, 0, err
	}
	for _, w := range s.Workspaces() {
		all = append(all, Workspace{Root: w.Root, Files: w.Files, Model: w.Model, Updated: w.Updated, Bytes: w.Bytes})
	}
	for _, h := range s.Histories() {
		i, found := slices.BinarySearchFunc(all, h.Root, func(w Workspace, root string) int { return strings.Compare(w.Root, root) })
		if !found {
			all = slices.Insert(all, i, Workspace{Root: h.Root, Updated: h.Updated})
		}
		all[i].Commits, all[i].Bytes = h.Commits, all[i].Bytes+h.Bytes
	}
	return all, s.Size(), nil
}

// Find returns the root of the stored index that covers the folder dir: its own,
// or else the nearest above that does not ignore it. If there is none it returns
// dir, in the form of [Index.Root], and false.
func (h Home) Find(dir string) (root string, found bool, err error) {
	if dir, err = resolveFolder(dir); err != nil {
		return "", false, err
	}
	s, err := store.Open(string(h), 0)
	if err != nil {
		return "", false, err
	}
	for root = dir; ; root = filepath.Dir(root) {
		if s.Workspace(root).Indexed() && (root == dir || covers(root, dir)) {
			return root, true, nil
		}
		if filepath.Dir(root) == root {
			return dir, false, nil
		}
	}
}

func covers(root, dir string) bool {
	scanner, err := merkle.NewScanner(root, merkle.Options{})
	if err != nil {
		return false
	}
	inside, _ := relativeTo(root, dir)
	verdict, err := scanner.Why(inside)
	return err == nil && verdict.Included
}

// Clean forgets the given workspaces and those whose folders have gone, with their
// histories, empties the caches of unused entries and of vectors, and returns how many
// bytes that freed.
func (h Home) Clean(roots ...string) (freed int64, err error) {
	s, err := store.Open(string(h), 0)
	if err != nil {
		return 0, err
	}
	var forget []*store.Workspace
	stored := s.Workspaces()
	for _, root := range roots {
		absolute, err := filepath.Abs(root)
		if err != nil {
			return 0, err
		}
		absolute = resolveLinks(absolute)
		w := s.Workspace(absolute)
		found := w.Stamp().Exists() || w.History().Exists()
		for _, other := range stored {
			if other.Root == absolute {
				forget, found = append(forget, w.Under(other.Model)), true
			}
		}
		if !found {
			return 0, fmt.Errorf("%s has no index", root)
		}
		forget = append(forget, w)
	}
	before := s.Size()
	for _, w := range forget {
		if err := w.History().Remove(); err != nil {
			return 0, err
		}
		if err := w.Remove(); err != nil {
			return 0, err
		}
	}
	err = s.Collect(false)
	return max(before-s.Size(), 0), err
}

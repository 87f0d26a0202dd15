// Package folderstore keeps a sync server's objects as files in a folder, and
// flushes each to disk before it acknowledges it.
package folderstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	gosync "sync"
	"time"

	"github.com/merkledex/merkledex/internal/durable"
	"github.com/merkledex/merkledex/sync"
)

const (
	tempFolder = ".incoming"
	tempPrefix = "put-"
	// abandonedAfter is well past any write that another server may have under way.
	abandonedAfter = time.Hour
)

// A Store is a [sync.Store]. Several processes may open one folder.
type Store struct {
	root string
	// creating keeps a Put from relying on a folder that is not yet durable.
	creating gosync.Mutex
}

// Open returns the store in a folder, which it creates if need be, and removes
// what interrupted writes left there.
func Open(folder string) (*Store, error) {
	root, err := filepath.Abs(folder)
	if err != nil {
		return nil, fmt.Errorf("open store: %w", err)
	}
	temp := filepath.Join(root, tempFolder)
	if err := makeFolder(temp); err != nil {
		return nil, fmt.Errorf("open store: %w", err)
	}
	leftovers, err := readFolder(temp)
	if err != nil {
		return nil, fmt.Errorf("open store: %w", err)
	}
	for _, f := range leftovers {
		if strings.HasPrefix(f.Name(), tempPrefix) && time.Since(f.ModTime()) > abandonedAfter {
			os.Remove(filepath.Join(temp, f.Name()))
		}
	}
	return &Store{root: root}, nil
}

func (s *Store) path(ctx context.Context, name string) (string, error) {
	local, err := filepath.Localize(name)
	if err != nil || strings.Contains("/"+name, "/.") {
		return "", fmt.Errorf("object name %q: %w", name, fs.ErrInvalid)
	}
	return filepath.Join(s.root, local), ctx.Err()
}

// Put implements [sync.Store].
func (s *Store) Put(ctx context.Context, name string, data []byte) error {
	path, err := s.path(ctx, name)
	if err != nil {
		return err
	}
	temp := filepath.Join(s.root, tempFolder)
	s.creating.Lock()
	err = errors.Join(makeFolder(temp), makeFolder(filepath.Dir(path)))
	s.creating.Unlock()
	if err != nil {
		return err
	}
	f, err := os.CreateTemp(temp, tempPrefix)
	if err != nil {
		return err
	}
	return durable.Replace(path, f, data, nil)
}

// Get implements [sync.Store].
func (s *Store) Get(ctx context.Context, name string, offset, limit int64) ([]byte, error) {
	path, err := s.path(ctx, name)
	if err != nil {
		return nil, err
	}
	var f *os.File
	if err := durable.WhenNotInUse(func() (err error) { f, err = os.Open(path); return err }); err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	data := make([]byte, max(min(limit, info.Size()-offset), 0))
	n, err := f.ReadAt(data, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return data[:n], nil
}

// List implements [sync.Store].
func (s *Store) List(ctx context.Context, folder string) iter.Seq2[sync.Object, error] {
	return func(yield func(sync.Object, error) bool) { s.walk(ctx, strings.TrimSuffix(folder, "/"), yield) }
}

func (s *Store) walk(ctx context.Context, folder string, yield func(sync.Object, error) bool) bool {
	path, err := s.path(ctx, folder)
	var files []fs.FileInfo
	if err == nil {
		files, err = readFolder(path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		yield(sync.Object{}, err)
		return false
	}
	for _, f := range files {
		name := folder + "/" + f.Name()
		switch {
		case strings.HasPrefix(f.Name(), "."):
		case f.IsDir() && !s.walk(ctx, name, yield):
			return false
		case f.Mode().IsRegular() && !yield(sync.Object{Name: name, Size: f.Size()}, nil):
			return false
		}
	}
	return true
}

// Delete implements [sync.Store].
func (s *Store) Delete(ctx context.Context, name string) error {
	path, err := s.path(ctx, name)
	if err != nil {
		return err
	}
	if err := durable.WhenNotInUse(func() error { return os.Remove(path) }); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// readFolder starts again if a file goes meanwhile, since the file that took its
// place may have come too late to be listed.
func readFolder(path string) ([]fs.FileInfo, error) {
	for attempt := 1; ; attempt++ {
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		files := make([]fs.FileInfo, 0, len(entries))
		for _, e := range entries {
			if info, err := e.Info(); err == nil {
				files = append(files, info)
			} else if !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
		if len(files) == len(entries) || attempt == 3 {
			return files, nil
		}
	}
}

// makeFolder is a durable [os.MkdirAll].
func makeFolder(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return durable.SyncFolder(parent)
}

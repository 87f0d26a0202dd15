// Package store keeps the state folder that all of a user's workspaces share:
//
//	segments/NAME.seg         immutable segments
//	segments.lock             shared by writers, and exclusive while collecting
//	segments.peak1            the most bytes that were lately in use; see Collect
//	workspaces/ID.manifest    one workspace's files and the segments that hold them
//	workspaces/ID.lock        held by the process that is building that workspace
//	workspaces/ID.sync        which server it syncs with, and that client's state
//	vectors/                  the vectors that embedders have given, by text
//	models/                   which model an embedder's settings mean
//	parsing/                  which files were in the parser when a process died
//
// A manifest is whole in itself and replaces the last atomically, so no lock is
// needed for safety. Locks only keep work from being repeated or collected early,
// and the system releases them when a process dies.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/merkledex/merkledex/internal/durable"
	"github.com/merkledex/merkledex/internal/segment"
)

const (
	segmentFolder   = "segments"
	workspaceFolder = "workspaces"
	parsingFolder   = "parsing"
	temporarySuffix = ".tmp"
	lockRetry       = 20 * time.Millisecond
)

// ErrDiskLimit means that a write would take the state folder past its limit.
var ErrDiskLimit = errors.New("the state folder would grow past its limit")

// A Store is an open state folder. It is safe for concurrent use.
type Store struct {
	home  string
	limit int64

	// BeforeStep, if set, is called before each step of writing a file, which
	// fails with its error. Tests use it to inject faults.
	BeforeStep func(step string) error

	mu       sync.Mutex
	segments map[string]*segment.Segment // those open, by name
}

// DefaultHome returns the state folder to use when none is given.
func DefaultHome() (string, error) {
	if home := os.Getenv("MERKLEDEX_HOME"); home != "" {
		return home, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no folder for the index: set MERKLEDEX_HOME (%w)", err)
	}
	return filepath.Join(cache, "merkledex"), nil
}

// Open returns the store at home, or at [DefaultHome] if that is empty. It
// creates nothing. A positive limit caps the folder's size in bytes.
func Open(home string, limit int64) (*Store, error) {
	var err error
	if home == "" {
		if home, err = DefaultHome(); err != nil {
			return nil, err
		}
	}
	if home, err = filepath.Abs(home); err != nil {
		return nil, err
	}
	return &Store{home: home, limit: limit, segments: map[string]*segment.Segment{}}, nil
}

// Home returns the absolute path of the folder.
func (s *Store) Home() string { return s.home }

func (s *Store) path(parts ...string) string {
	return filepath.Join(s.home, filepath.Join(parts...))
}

// create makes the folders. Writers call it each time, since a user may delete
// the cache while a program runs.
func (s *Store) create() error {
	for _, folder := range [...]string{segmentFolder, workspaceFolder, parsingFolder} {
		if err := os.MkdirAll(s.path(folder), 0o700); err != nil {
			return fmt.Errorf("create the state folder: %w", err)
		}
	}
	return nil
}

// Close unmaps the open segments. Nothing may read them afterwards.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, open := range s.segments {
		open.File().Close()
	}
	clear(s.segments)
}

// Pin keeps all processes from collecting segments until release is called.
func (s *Store) Pin(ctx context.Context) (release func(), err error) {
	if err := s.create(); err != nil {
		return nil, err
	}
	lock := s.poolLock()
	if _, err := lock.TryRLockContext(ctx, time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock the state folder: %w", err)
	}
	return func() { _ = lock.Close() }, nil
}

func (s *Store) poolLock() *flock.Flock { return flock.New(s.path(segmentFolder + ".lock")) }

// An update writes its segments before it lets go of those that they replace, so
// it may fill this many times the limit meanwhile. [Workspace.Commit] holds it to once.
const updateRoom = 2

func (s *Store) errLimit() error { return fmt.Errorf("%w of %d bytes", ErrDiskLimit, s.limit) }

// write puts data at path atomically and durably, within room times the limit.
func (s *Store) write(path string, data []byte, room int64) error {
	if s.limit > 0 && s.Size()+int64(len(data)) > room*s.limit {
		return s.errLimit()
	}
	file, err := os.CreateTemp(filepath.Dir(path), "*"+temporarySuffix)
	if err != nil {
		return err
	}
	return durable.Replace(path, file, data, s.BeforeStep)
}

// Size returns the bytes in all segments, manifests and cached vectors.
func (s *Store) Size() (size int64) {
	for _, folder := range [...]string{segmentFolder, workspaceFolder, vectorFolder} {
		for _, file := range s.list(folder) {
			size += file.Size()
		}
	}
	return size
}

// list returns the files of a folder that can be seen: others come and go.
func (s *Store) list(folder string) []fs.FileInfo {
	entries, _ := os.ReadDir(s.path(folder))
	files := make([]fs.FileInfo, 0, len(entries))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	return files
}

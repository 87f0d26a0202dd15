package merkledex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/internal/ignore"
	"github.com/merkledex/merkledex/internal/indexer"
	"github.com/merkledex/merkledex/internal/store"
	"github.com/merkledex/merkledex/merkle"
)

var (
	// ErrClosed is returned by calls that [Index.Close] preceded or cut short.
	ErrClosed = errors.New("the index is closed")
	// ErrDiskLimit means that an update would pass [Options.MaxDiskBytes].
	ErrDiskLimit = store.ErrDiskLimit
)

// largestFileSize bounds Options.MaxFileSize, so that any file fits in a segment.
const largestFileSize = 15 << 20

// Options configure an [Index]. The zero value works.
type Options struct {
	// Home is the state folder. The default is $MERKLEDEX_HOME, or else
	// "merkledex" in the user's cache folder.
	Home string
	// Workers caps the goroutines that index, and those of one search. The
	// default is GOMAXPROCS.
	Workers int
	// MaxDiskBytes caps the state folder, which may reach twice that while an
	// update runs. The default is no limit.
	MaxDiskBytes int64
	// MaxFileSize is the size above which only [Index.Grep] sees a file. The
	// default is 4 MiB, and the most 15 MiB.
	MaxFileSize int64
	// Exclude holds more gitignore patterns, relative to the root.
	Exclude []string
	// Embedder makes the vectors. The default is [embed.Builtin].
	Embedder embed.Embedder
	// Remote is the server for [Index.Sync]. Setting it sends nothing.
	Remote *Remote
	// Logger hears of repairs and of files that cannot be read. Nil discards.
	Logger *slog.Logger
}

func (o Options) withDefaults() (Options, error) {
	switch {
	case o.Workers < 0:
		return o, fmt.Errorf("the number of workers is negative: %d", o.Workers)
	case o.MaxDiskBytes < 0:
		return o, fmt.Errorf("the disk limit is negative: %d", o.MaxDiskBytes)
	case o.MaxFileSize < 0 || o.MaxFileSize > largestFileSize:
		return o, fmt.Errorf("the file size limit must be from 0 to %d bytes, but is %d", largestFileSize, o.MaxFileSize)
	}
	o.Workers = cmp.Or(o.Workers, runtime.GOMAXPROCS(0))
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	return o, nil
}

func (o Options) scanning(maxFileSize int64) merkle.Options {
	return merkle.Options{Workers: o.Workers, MaxFileSize: maxFileSize, Exclude: o.Exclude, Logger: o.Logger}
}

// An Index searches one workspace. It is safe for concurrent use, and any number
// of processes may have the same workspace open.
type Index struct {
	core   *indexer.Indexer
	judge  *merkle.Scanner // has the size limit of searches, where the core's has that of grep
	events broker

	link    link
	digests digestCache

	// Calls hold open for reading, so that Close unmaps nothing under them.
	open     sync.RWMutex
	lifetime context.Context
	end      context.CancelFunc
	closing  sync.Once
}

// Open returns the index of the folder dir. It reads none of the folder's files
// and writes nothing.
func Open(dir string, o Options) (*Index, error) {
	o, err := o.withDefaults()
	if err != nil {
		return nil, err
	}
	root, err := resolveFolder(dir)
	if err != nil {
		return nil, err
	}
	state, err := store.Open(o.Home, o.MaxDiskBytes)
	if err != nil {
		return nil, err
	}
	if inside, ok := relativeTo(root, resolveLinks(state.Home())); ok {
		if inside == "." {
			return nil, fmt.Errorf("%s is the state folder, and cannot be indexed", root)
		}
		o.Exclude = append(slices.Clone(o.Exclude), "/"+ignore.Quote(inside)+"/")
	}
	return newIndex(indexer.Config{Store: state, Root: root}, o, func(o merkle.Options) (*merkle.Scanner, error) {
		return merkle.NewScanner(root, o)
	})
}

// OpenFS returns an index of fsys that lives in memory and touches no disk.
func OpenFS(fsys fs.FS, o Options) (*Index, error) {
	o, err := o.withDefaults()
	if err != nil {
		return nil, err
	}
	if fsys == nil {
		return nil, errors.New("the file system is nil")
	}
	return newIndex(indexer.Config{}, o, func(o merkle.Options) (*merkle.Scanner, error) {
		return merkle.NewFSScanner(fsys, o), nil
	})
}

func newIndex(c indexer.Config, o Options, newScanner func(merkle.Options) (*merkle.Scanner, error)) (ix *Index, err error) {
	ix = &Index{}
	c.Embedder, c.MaxFileSize, c.Workers, c.Logger = o.Embedder, o.MaxFileSize, o.Workers, o.Logger
	c.Progress, c.Changed = ix.events.progress, ix.events.changed
	ix.link.Remote, ix.link.root, c.Remote = o.Remote, c.Root, ix.link.forBuild
	if c.Scanner, err = newScanner(o.scanning(indexer.MaxFilteredSize)); err != nil {
		return nil, err
	}
	if ix.judge, err = newScanner(o.scanning(o.MaxFileSize)); err != nil {
		return nil, err
	}
	if ix.core, err = indexer.New(c); err != nil {
		return nil, err
	}
	ix.lifetime, ix.end = context.WithCancel(context.Background())
	ix.link.workspace = ix.core.Workspace()
	ix.core.Notify(nil) // the files may have changed since the index was stored
	return ix, nil
}

// Root returns the indexed folder, absolute and free of links. It is empty after [OpenFS].
func (ix *Index) Root() string { return ix.core.Root }

// Close stops running calls, saves what they took in and releases the index. Only
// the first call does anything.
func (ix *Index) Close() (err error) {
	ix.closing.Do(func() {
		ix.end()
		ix.open.Lock()
		defer ix.open.Unlock()
		err = ix.core.Close()
		ix.events.close()
		ix.link.close()
	})
	return err
}

// run calls work while the index is open, with a context that Close cancels.
func (ix *Index) run(ctx context.Context, work func(context.Context) error) error {
	if ix.lifetime.Err() != nil {
		return ErrClosed
	}
	ix.open.RLock()
	defer ix.open.RUnlock()
	if ix.lifetime.Err() != nil {
		return ErrClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(ix.lifetime, cancel)()
	err := work(ctx)
	if errors.Is(err, context.Canceled) && ix.lifetime.Err() != nil {
		return ErrClosed
	}
	return err
}

// read calls query with the freshest snapshot, and again if that proved stale or damaged.
func (ix *Index) read(ctx context.Context, query func(context.Context, *indexer.Snapshot) error) error {
	return ix.run(ctx, func(ctx context.Context) error {
		return ix.core.Read(ctx, func(s *indexer.Snapshot) error { return query(ctx, s) })
	})
}

// localPath turns a path that is absolute, or relative to the root, into the index's form.
func (ix *Index) localPath(path string) (string, error) {
	local, ok := filepath.ToSlash(filepath.Clean(path)), filepath.IsLocal(path)
	if filepath.IsAbs(path) && ix.Root() != "" {
		if local, ok = relativeTo(ix.Root(), path); !ok {
			local, ok = relativeTo(ix.Root(), resolveLinks(path))
		}
	}
	if !ok {
		return "", fmt.Errorf("%q is not a path in the indexed folder %s", path, ix.Root())
	}
	return local, nil
}

func relativeTo(root, path string) (string, bool) {
	relative, err := filepath.Rel(root, path)
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

// resolveFolder gives one name to all the ways of writing a folder.
func resolveFolder(dir string) (string, error) {
	dir = cmp.Or(dir, ".")
	info, err := os.Stat(dir)
	if cause := (*fs.PathError)(nil); errors.As(err, &cause) {
		return "", fmt.Errorf("%s: %w", dir, cause.Err)
	} else if err != nil {
		return "", err
	}
	if !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", dir)
	}
	// Links come first, since "link/.." is not the folder that holds the link.
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return "", err
	}
	if filepath.IsAbs(dir) {
		return dir, nil
	}
	here, err := os.Getwd()
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(dir, "..") {
		return filepath.Join(resolveLinks(here), dir), nil
	}
	dir, err = filepath.Abs(dir)
	return resolveLinks(dir), err
}

// resolveLinks resolves as much of an absolute path as exists.
func resolveLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolveLinks(parent), filepath.Base(path))
	}
	return path
}

package merkle

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"github.com/zeebo/xxh3"

	"github.com/merkledex/merkledex/internal/ignore"
	"github.com/merkledex/merkledex/internal/secret"
)

// DefaultMaxFileSize is the limit when [Options.MaxFileSize] is 0.
const DefaultMaxFileSize = 4 << 20

// foldsCase is whether this system usually opens a file under any spelling.
const foldsCase = runtime.GOOS == "darwin" || runtime.GOOS == "windows"

// Options configure a [Scanner]. The zero value works.
type Options struct {
	// Workers is how many goroutines list and read. 0 means GOMAXPROCS.
	Workers int
	// MaxFileSize is the size in bytes above which a file is skipped.
	// 0 means [DefaultMaxFileSize].
	MaxFileSize int64
	// Exclude holds more gitignore patterns, relative to the root. They apply
	// to tracked files too, and take precedence over .merkledexignore.
	Exclude []string
	// Logger hears of files that cannot be read. Nil discards.
	Logger *slog.Logger
}

// A Scanner lists, reads and hashes the files under one root. It holds nothing
// open between calls, and is safe for concurrent use.
type Scanner struct {
	dir          string // absolute, with links resolved; "." for an fs.FS
	fsys         fs.FS  // nil on disk
	workers      int
	maxFileSize  int64
	excludeRules []ignore.Rule
	optionsSum   stamp // of all here that affects a listing
	log          *slog.Logger
	repos        sync.Map // folder to *repo
}

// NewScanner returns a scanner for a folder on disk. Links in dir itself are
// resolved now; links below it are never followed.
func NewScanner(dir string, o Options) (*Scanner, error) {
	fi, err := os.Stat(dir)
	if err != nil {
		return nil, folderError(dir, err)
	}
	if !fi.IsDir() {
		return nil, folderError(dir, syscall.ENOTDIR)
	}
	resolved, err := filepath.Abs(dir)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return nil, folderError(dir, err)
	}
	return newScanner(resolved, nil, o), nil
}

// NewFSScanner returns a scanner for a file system. It honours the ignore files
// and any git repository within fsys, and reads nothing outside it. Files with
// no modification time are read by every scan.
func NewFSScanner(fsys fs.FS, o Options) *Scanner { return newScanner(".", fsys, o) }

func newScanner(dir string, fsys fs.FS, o Options) *Scanner {
	patterns := strings.Join(o.Exclude, "\n")
	s := &Scanner{
		dir:          dir,
		fsys:         fsys,
		workers:      cmp.Or(max(o.Workers, 0), runtime.GOMAXPROCS(0)),
		maxFileSize:  min(cmp.Or(max(o.MaxFileSize, 0), DefaultMaxFileSize), math.MaxInt-1),
		excludeRules: ignore.Parse("the exclude option", []byte(patterns)),
		log:          cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
	}
	s.optionsSum = stamp(secret.Version).mix(uint64(s.maxFileSize)).mix(xxh3.HashString(patterns))
	return s
}

func folderError(dir string, err error) error {
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // only the outermost repeats the path
		err = pathErr.Err
	}
	return &fs.PathError{Op: "open folder", Path: dir, Err: err}
}

func (s *Scanner) openRoot() (folder, error) {
	if s.fsys != nil {
		return fsFolder{s.fsys, "."}, nil
	}
	root, err := openRoot(s.dir)
	if err != nil {
		return nil, folderError(s.dir, err)
	}
	return root, nil
}

// A Request describes one scan. The zero value reads everything.
type Request struct {
	// Previous is the stat cache: a file that has not changed since that scan
	// is not read. Nil means a cold scan.
	Previous *Tree
	// Paths, if not nil, limits the scan to these files and folders, whether
	// present or gone; the rest is taken from Previous. A named file is always
	// read. A folder on the way to a path is scanned whole if Previous lacks it
	// or its ignore rules have changed, and so is one whose .git, or anything in
	// that, is named.
	Paths []string
	// Reread names files to read and visit even if they have not changed.
	Reread []string
	// Plan, if set, is called once, after listing and before any Visit, with
	// how much will be read. Some of it may turn out not to be text. An error
	// ends the scan.
	Plan func(files int, bytes int64) error
	// Visit, if set, is called for each included file that was read, whether or
	// not its hash has changed. Calls are concurrent, but never for one worker,
	// which is in [0, Options.Workers). Content holds the bytes that were hashed
	// and is valid only during the call. The largest few files come first, and
	// the rest roughly in path order. An error ends the scan.
	Visit func(worker int, f File, content []byte) error
}

// Scan returns the tree of the files as they are now. If nothing has changed,
// not even in the stat cache, it returns r.Previous itself.
//
// Only the root being unreadable, a path in r that is not below it, ctx or a
// callback can fail a scan. Any other trouble makes a file [Unreadable].
func (s *Scanner) Scan(ctx context.Context, r Request) (*Tree, error) {
	return (&scan{Request: r}).run(ctx, s)
}

// ReadFile returns the content of a regular file below the root, whether or not
// a scan would list it. It refuses a file over the size limit, and a path with
// a symbolic link in any part.
func (s *Scanner) ReadFile(path string) ([]byte, error) {
	r, in, err := s.open(path)
	if err != nil {
		return nil, err
	}
	content, err := readAll(r, in, s.maxFileSize)
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return content, nil
}

// Open is [Scanner.ReadFile] for a file of any size. Close the result once.
func (s *Scanner) Open(path string) (io.ReadCloser, error) {
	r, _, err := s.open(path)
	if r == nil && err == nil {
		err = &fs.PathError{Op: "read", Path: path, Err: errSpecial}
	}
	return r, err
}

func (s *Scanner) open(path string) (io.ReadCloser, info, error) {
	path, err := cleanFilePath(path)
	if err != nil {
		return nil, info{}, err
	}
	root, err := s.openRoot()
	if err != nil {
		return nil, info{}, err
	}
	defer root.close()
	r, in, err := root.open(path)
	if err != nil {
		return nil, in, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return r, in, nil
}

// cleanPath tidies a caller's path. The root is "".
func cleanPath(name string) (string, error) {
	clean := path.Clean(filepath.ToSlash(name))
	if clean == "." {
		return "", nil
	}
	if !filepath.IsLocal(clean) || strings.IndexByte(clean, 0) >= 0 {
		return "", fmt.Errorf("%q is not a relative path below the root", name)
	}
	return clean, nil
}

func cleanFilePath(name string) (string, error) {
	clean, err := cleanPath(name)
	if err == nil && clean == "" {
		err = fmt.Errorf("%q is the root, not a file below it", name)
	}
	return clean, err
}

package merkle

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"syscall"
)

// A folder is an open directory, on disk or in an [fs.FS]. Its methods follow no
// link, in any part of a path, and are safe for concurrent use.
type folder interface {
	// stat describes the folder. Its times are 0 unless they can be relied on
	// to change with the listing.
	stat() (info, error)
	list() ([]child, error)
	lstat(name string) (info, error)
	// openDir opens a folder at any depth, or this one again for "".
	openDir(path string) (folder, error)
	// open opens a file at any depth. The reader is nil unless it is regular.
	open(path string) (io.ReadCloser, info, error)
	close()
}

// A child is one name in a folder's listing.
type child struct {
	name  string
	isDir bool
}

func childrenOf(entries []fs.DirEntry) []child {
	children := make([]child, len(entries))
	for i, e := range entries {
		children[i] = child{e.Name(), e.IsDir()}
	}
	return children
}

var (
	errLink     = errors.New("is, or is reached through, a symbolic link")
	errSpecial  = errors.New("not a regular file")
	errTooLarge = errors.New("over the size limit")
	errTooDeep  = errors.New("folders are nested too deeply")
)

// vanished reports whether err means that a path no longer leads to anything
// that a scan would reach.
func vanished(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, errLink)
}

// transient reports whether err is about the process and not the file, so that
// trying again makes sense although the file has not changed.
func transient(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) ||
		errors.Is(err, syscall.ENOMEM) || errors.Is(err, syscall.EAGAIN) || isLocked(err)
}

// readUpTo appends to buf until it holds limit bytes or r ends. It expects size
// bytes in all, and saves the call that would only confirm the end.
func readUpTo(r io.Reader, buf []byte, size, limit int64) ([]byte, error) {
	buf = slices.Grow(buf, int(max(min(size+1, limit)-int64(len(buf)), 0)))
	for int64(len(buf)) < limit {
		buf = slices.Grow(buf, 1)
		room := buf[len(buf):min(int64(cap(buf)), limit)]
		n, err := r.Read(room)
		buf = buf[:len(buf)+n]
		switch {
		case errors.Is(err, io.EOF):
			return buf, nil
		case err != nil, n < len(room) && n > 0 && int64(len(buf)) == size:
			return buf, err
		}
	}
	return buf, nil
}

// readAll returns the content of a regular file of at most limit bytes, and
// closes it. It takes the results of [folder.open].
func readAll(r io.ReadCloser, in info, limit int64) ([]byte, error) {
	switch {
	case in.kind == kindLink:
		return nil, errLink
	case r == nil:
		return nil, errSpecial
	}
	defer r.Close()
	if in.size > limit {
		return nil, errTooLarge
	}
	content, err := readUpTo(r, nil, in.size, limit+1)
	if int64(len(content)) > limit {
		return nil, errTooLarge
	}
	return content, err
}

func readFile(f folder, path string, limit int64) ([]byte, error) {
	r, in, err := f.open(path)
	if err != nil {
		return nil, err
	}
	return readAll(r, in, limit)
}

// An fsFolder is a folder of an [fs.FS].
type fsFolder struct {
	fsys fs.FS
	dir  string
}

func (f fsFolder) stat() (info, error) { return info{kind: kindDir}, nil }

func (f fsFolder) list() ([]child, error) {
	entries, err := fs.ReadDir(f.fsys, f.dir)
	// An archive can hold names that no folder could.
	return slices.DeleteFunc(childrenOf(entries), func(c child) bool {
		return checkPath(c.name) != nil || path.Base(c.name) != c.name
	}), err
}

func (f fsFolder) lstat(name string) (info, error) {
	fi, err := fs.Lstat(f.fsys, path.Join(f.dir, name))
	if err != nil {
		return info{}, err
	}
	return infoOf(fi), nil
}

func (f fsFolder) openDir(dir string) (folder, error) {
	for above := dir; above != ""; above, _ = splitPath(above) {
		if _, hasLinks := f.fsys.(fs.ReadLinkFS); !hasLinks {
			break
		}
		switch in, err := f.lstat(above); {
		case err != nil:
			return nil, err
		case in.kind == kindLink:
			return nil, errLink
		case in.kind != kindDir:
			return nil, syscall.ENOTDIR
		}
	}
	return fsFolder{f.fsys, path.Join(f.dir, dir)}, nil
}

func (f fsFolder) open(file string) (io.ReadCloser, info, error) {
	dir, _ := splitPath(file)
	if _, err := f.openDir(dir); err != nil {
		return nil, info{}, err
	}
	in, err := f.lstat(file)
	if err != nil || in.kind != kindFile {
		return nil, in, err
	}
	r, err := f.fsys.Open(path.Join(f.dir, file))
	return r, in, err
}

func (f fsFolder) close() {}

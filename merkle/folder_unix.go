//go:build unix

package merkle

import (
	"cmp"
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// O_NONBLOCK keeps a FIFO from blocking the open.
	fileFlags = unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NOCTTY | unix.O_NONBLOCK
	dirFlags  = unix.O_RDONLY | unix.O_CLOEXEC | unix.O_DIRECTORY
)

// A descriptor is an open folder or file. Working relative to a folder's
// descriptor spares the kernel from resolving the whole path for each file.
type descriptor int

func openRoot(dir string) (folder, error) {
	fd, err := retry(func() (int, error) { return unix.Open(dir, dirFlags, 0) })
	if err != nil {
		return nil, err
	}
	return descriptor(fd), nil
}

// openFollowing opens one of git's own files, which may be a link.
func openFollowing(path string) (*os.File, error) { return os.OpenFile(path, fileFlags, 0) }

func isLocked(error) bool { return false }

func retry(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); err == nil || !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}

func infoOfStat(st *unix.Stat_t) info {
	in := info{kind: kindSpecial, size: st.Size, mtime: st.Mtim.Nano(), ctime: st.Ctim.Nano(), inode: st.Ino}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		in.kind = kindFile
	case unix.S_IFDIR:
		in.kind = kindDir
	case unix.S_IFLNK:
		in.kind = kindLink
	}
	return in
}

func (d descriptor) stat() (info, error) {
	var st unix.Stat_t
	_, err := retry(func() (int, error) { return 0, unix.Fstat(int(d), &st) })
	return infoOfStat(&st), err
}

func (d descriptor) lstat(name string) (info, error) {
	var st unix.Stat_t
	_, err := retry(func() (int, error) { return 0, unix.Fstatat(int(d), name, &st, unix.AT_SYMLINK_NOFOLLOW) })
	return infoOfStat(&st), err
}

func (d descriptor) list() ([]child, error) {
	fd, err := d.openStepwise(".", dirFlags)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), ".")
	defer f.Close()
	entries, err := f.ReadDir(-1)
	return childrenOf(entries), err
}

func (d descriptor) openDir(path string) (folder, error) {
	fd, err := d.openBeneath(cmp.Or(path, "."), dirFlags)
	if err != nil {
		return nil, err
	}
	return fd, nil
}

func (d descriptor) open(path string) (io.ReadCloser, info, error) {
	fd, err := d.openBeneath(path, fileFlags)
	if err != nil {
		return nil, info{}, err
	}
	in, err := fd.stat()
	if err != nil || in.kind != kindFile {
		fd.close()
		return nil, in, err
	}
	return fd, in, nil
}

// openStepwise opens path one name at a time, refusing links.
func (d descriptor) openStepwise(path string, flags int) (descriptor, error) {
	name, rest, more := strings.Cut(path, "/")
	stepFlags := flags
	if more {
		stepFlags = dirFlags
	}
	fd, err := retry(func() (int, error) { return unix.Openat(int(d), name, stepFlags|unix.O_NOFOLLOW, 0) })
	if err != nil {
		// Systems disagree on the error for a link.
		if in, statErr := d.lstat(name); statErr == nil && in.kind == kindLink {
			err = errLink
		}
		return -1, err
	}
	if !more {
		return descriptor(fd), nil
	}
	defer descriptor(fd).close()
	return descriptor(fd).openStepwise(rest, flags)
}

func (d descriptor) Read(b []byte) (int, error) {
	n, err := retry(func() (int, error) { return unix.Read(int(d), b) })
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

func (d descriptor) Close() error { return unix.Close(int(d)) }

func (d descriptor) close() { _ = d.Close() }

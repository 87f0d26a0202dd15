package merkle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const inotifyMask = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MODIFY | unix.IN_ATTRIB |
	unix.IN_MOVED_FROM | unix.IN_MOVED_TO | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF |
	unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK

// inotify uses the kernel directly, because fsnotify has no way to drain its
// queue. Here that is one read, which writes nothing.
type inotify struct {
	root    string
	changed func(path string)
	file    *os.File
	conn    syscall.RawConn
	done    chan struct{}

	mu      sync.Mutex
	dirs    map[int]string // by watch descriptor
	watches map[string]int
	buf     [16 << 10]byte
}

func newSystemNotifier(root string, changed func(path string)) (notifier, error) {
	var st unix.Statfs_t
	if err := unix.Statfs(root, &st); err == nil {
		switch uint32(st.Type) {
		case unix.NFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC,
			unix.V9FS_MAGIC, unix.FUSE_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC:
			return nil, errors.New("this file system does not report changes that are made elsewhere")
		}
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("inotify_init1", err)
	}
	n := &inotify{
		root: root, changed: changed, file: os.NewFile(uintptr(fd), "inotify"),
		done: make(chan struct{}), dirs: map[int]string{}, watches: map[string]int{},
	}
	if n.conn, err = n.file.SyscallConn(); err != nil {
		return nil, errors.Join(err, n.file.Close())
	}
	go func() {
		defer close(n.done)
		// This returns when the file is closed. Any other error recurs in flush.
		_ = n.conn.Read(func(fd uintptr) bool { return n.drain(int(fd)) != nil })
	}()
	return n, nil
}

func (n *inotify) control(f func(fd int) error) error {
	var result error
	err := n.conn.Control(func(fd uintptr) { result = f(int(fd)) })
	return errors.Join(err, result)
}

func (n *inotify) add(dir string) error {
	return n.control(func(fd int) error {
		n.mu.Lock()
		defer n.mu.Unlock()
		wd, err := unix.InotifyAddWatch(fd, path.Join(n.root, dir), inotifyMask)
		if errors.Is(err, unix.ENOSPC) {
			return fmt.Errorf("the limit fs.inotify.max_user_watches has been reached: %w", err)
		} else if err != nil {
			return err
		}
		if n.watches[dir] != wd {
			n.forget(fd, dir) // another folder had this name
		}
		n.dirs[wd], n.watches[dir] = dir, wd
		return nil
	})
}

func (n *inotify) remove(dir string) {
	_ = n.control(func(fd int) error {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.forget(fd, dir)
		return nil
	})
}

// forget drops dir's watch, unless the folder is now watched under a new name.
func (n *inotify) forget(fd int, dir string) {
	if wd, ok := n.watches[dir]; ok && n.dirs[wd] == dir {
		_, _ = unix.InotifyRmWatch(fd, uint32(wd)) // fails if the folder has gone
		delete(n.dirs, wd)
	}
	delete(n.watches, dir)
}

func (n *inotify) flush() error { return n.control(n.drain) }

func (n *inotify) drain(fd int) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	for {
		size, err := retry(func() (int, error) { return unix.Read(fd, n.buf[:]) })
		if errors.Is(err, unix.EAGAIN) {
			return nil
		} else if err != nil {
			return err
		}
		for events := n.buf[:size]; len(events) > 0; {
			wd, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			name := bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")
			events = events[end:]
			switch dir, known := n.dirs[int(wd)]; {
			case mask&unix.IN_Q_OVERFLOW != 0:
				n.changed("")
			case known && (len(name) > 0 || dir == "" || mask&unix.IN_UNMOUNT != 0):
				// Other events on a folder itself also come from its parent.
				n.changed(path.Join(dir, string(name)))
			}
		}
		// Room for the longest event shows that the queue was empty.
		if len(n.buf)-size > unix.SizeofInotifyEvent+unix.NAME_MAX+1 {
			return nil
		}
	}
}

func (n *inotify) close() {
	_ = n.file.Close()
	<-n.done
}

//go:build !unix

package merkle

import (
	"errors"
	"os"
	"syscall"
)

func openRoot(dir string) (folder, error) { return fsFolder{os.DirFS(dir), "."}, nil }

// openFollowing opens one of git's own files, which may be a link.
func openFollowing(path string) (*os.File, error) { return os.Open(path) }

// isLocked reports whether another Windows program holds the file for itself.
func isLocked(err error) bool {
	const sharingViolation, lockViolation = syscall.Errno(32), syscall.Errno(33)
	return errors.Is(err, sharingViolation) || errors.Is(err, lockViolation)
}

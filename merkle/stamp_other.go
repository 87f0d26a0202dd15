//go:build !linux

package merkle

import (
	"io/fs"
	"time"
)

// fileClock returns the earliest time that a write from now on can be given.
// The coarsest clock that stamps files is that of Windows, at 15.6 ms.
func fileClock() int64 { return time.Now().Add(-20 * time.Millisecond).UnixNano() }

func changeTimeAndInode(fs.FileInfo) (ctime int64, inode uint64) { return 0, 0 }

package merkle

import (
	"io/fs"
	"math/bits"
	"time"

	"github.com/merkledex/merkledex/internal/gitdir"
)

// A stamp is a 64-bit digest of what stat says about a file, or of some other
// state that a scan depends on.
type stamp uint64

const (
	// unsettled vouches for nothing: the thing must be looked at again.
	unsettled stamp = 0
	// absent stands for a file that does not exist, or is not needed.
	absent stamp = 1
)

// vouchesFor reports whether what was seen under s is still true under now.
func (s stamp) vouchesFor(now stamp) bool { return s == now && s != unsettled }

// mix folds v into s. The result is never one of the two special stamps.
func (s stamp) mix(v uint64) stamp {
	x := bits.RotateLeft64(uint64(s), 23)*0x9e3779b97f4a7c15 + v
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return max(stamp(x^x>>31), absent+1)
}

// and combines two stamps into one that vouches only if both do.
func (s stamp) and(other stamp) stamp {
	if s == unsettled || other == unsettled {
		return unsettled
	}
	return s.mix(uint64(other))
}

type kind uint8

const (
	kindFile kind = iota
	kindDir
	kindLink
	kindSpecial
)

func kindOf(mode fs.FileMode) kind {
	switch {
	case mode&fs.ModeSymlink != 0:
		return kindLink
	case mode.IsDir():
		return kindDir
	case mode.IsRegular():
		return kindFile
	}
	return kindSpecial
}

// info is the result of a stat. Times are in Unix nanoseconds; 0 is unknown.
type info struct {
	kind         kind
	size         int64
	mtime, ctime int64
	inode        uint64
}

func infoOf(fi fs.FileInfo) info {
	in := info{kind: kindOf(fi.Mode()), size: fi.Size()}
	if t := fi.ModTime(); !t.IsZero() {
		in.mtime = t.UnixNano()
	}
	in.ctime, in.inode = changeTimeAndInode(fi)
	return in
}

func (in *info) stamp() stamp {
	if in.mtime == 0 && in.ctime == 0 {
		return unsettled
	}
	return stamp(in.kind).mix(uint64(in.size)).mix(uint64(in.mtime)).mix(uint64(in.ctime)).mix(in.inode)
}

// settledStamp returns the stamp to store for content that is about to be read.
// If the file changed within the current tick of its file system's clock, a
// second change could leave the same times, so the stamp is unsettled and the
// next scan reads the file again.
func (in *info) settledStamp() stamp { return in.settledAt(fileClock()) }

func (in *info) settledAt(clock int64) stamp {
	// A time in the near future comes from a file server whose clock is ahead.
	// Programs can set mtime to anything, so it gets less of that benefit.
	if recent(in.ctime, clock, time.Hour) || recent(in.mtime, clock, time.Second) {
		return unsettled
	}
	return in.stamp()
}

// recent reports whether a write from now on could be given the time t. The
// zeros at the end of t show how coarse the file system's times may be.
func recent(t, clock int64, ahead time.Duration) bool {
	tick := time.Microsecond
	switch {
	case t%int64(time.Second) == 0:
		tick = 2 * time.Second // FAT; ext3 and HFS+ have 1 s
	case t%int64(time.Millisecond) == 0:
		tick = 10 * time.Millisecond // exFAT
	}
	return t > clock-int64(tick) && t < clock+int64(tick+ahead)
}

type tracking = gitdir.Tracking

// A folderCache holds what lets a scan reuse a folder's listing.
type folderCache struct {
	listed      stamp // the folder's own stat when it was listed
	rules       stamp // all the rules that it was listed under
	index       stamp // the git index, or absent if the listing did not need it
	ignoreStats stamp // the stats of its own ignore files
	ignoreSum   stamp // their contents
	outerIndex  stamp // the git index that tracking came from

	controls uint8    // which control files it holds
	tracking tracking // in the enclosing repository, if it may be a submodule
}

func (c *folderCache) stamps() [6]*stamp {
	return [...]*stamp{&c.listed, &c.rules, &c.index, &c.ignoreStats, &c.ignoreSum, &c.outerIndex}
}

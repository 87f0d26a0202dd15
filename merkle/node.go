package merkle

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"
	"strings"
)

// A node is one folder. Its files are packed as they are stored, so decoding
// copies nothing and the garbage collector has nothing to trace per file.
type node struct {
	name    string
	hash    Hash // zero if count is 0
	count   int  // included files, at any depth
	cache   folderCache
	records []byte  // one per file, sorted by name
	names   string  // the files' names, end to end
	dirs    []*node // sorted by compareDirs
}

// The layout of a record. Numbers are little-endian.
const (
	recordStamp   = 0  // uint64
	recordNameEnd = 8  // uint32, an offset in names
	recordSkip    = 12 // uint8
	recordSize    = 13 // int64
	recordHash    = 21 // Hash
	recordLen     = 53
)

// An entry is an unpacked record.
type entry struct {
	name  string
	hash  Hash
	size  int64
	stamp stamp
	skip  Skip
}

func (e *entry) file(path string) File {
	return File{Path: path, Hash: e.hash, Size: e.size, Skip: e.skip}
}

// appendRecord packs e, whose name ends at the given offset.
func (e *entry) appendRecord(b []byte, nameEnd int) []byte {
	b = binary.LittleEndian.AppendUint64(b, uint64(e.stamp))
	b = binary.LittleEndian.AppendUint32(b, uint32(nameEnd))
	b = append(b, byte(e.skip))
	b = binary.LittleEndian.AppendUint64(b, uint64(e.size))
	return append(b, e.hash[:]...)
}

func (n *node) numFiles() int { return len(n.records) / recordLen }

func (n *node) nameEnd(i int) uint32 {
	if i < 0 {
		return 0
	}
	return binary.LittleEndian.Uint32(n.records[i*recordLen+recordNameEnd:])
}

func (n *node) fileName(i int) string { return n.names[n.nameEnd(i-1):n.nameEnd(i)] }

func (n *node) fileStamp(i int) stamp {
	return stamp(binary.LittleEndian.Uint64(n.records[i*recordLen+recordStamp:]))
}

func (n *node) file(i int) entry {
	r := n.records[i*recordLen:][:recordLen]
	return entry{
		name:  n.fileName(i),
		hash:  Hash(r[recordHash:]),
		size:  int64(binary.LittleEndian.Uint64(r[recordSize:])),
		stamp: n.fileStamp(i),
		skip:  Skip(r[recordSkip]),
	}
}

func (n *node) findFile(name string) (entry, bool) {
	i, ok := sort.Find(n.numFiles(), func(i int) int { return strings.Compare(name, n.fileName(i)) })
	if !ok {
		return entry{}, false
	}
	return n.file(i), true
}

func (n *node) findDir(name string) *node {
	i, ok := slices.BinarySearchFunc(n.dirs, name, func(d *node, name string) int { return compareDirs(d.name, name) })
	if !ok {
		return nil
	}
	return n.dirs[i]
}

// rehash sets hash and count. The hash covers, for each included file and then
// each folder that holds one: its name, a NUL for a file or a slash for a
// folder, and its hash. Names hold neither byte, so the encoding is unambiguous.
func (n *node) rehash() {
	const domain = "merkledex folder 1\x00"
	b := make([]byte, 0, len(domain)+len(n.names)+n.numFiles()*(1+len(Hash{}))+len(n.dirs)*48)
	b = append(b, domain...)
	n.hash, n.count = Hash{}, 0
	for i := range n.numFiles() {
		if r := n.records[i*recordLen:][:recordLen]; r[recordSkip] == 0 {
			b = append(append(append(b, n.fileName(i)...), 0), r[recordHash:]...)
			n.count++
		}
	}
	for _, d := range n.dirs {
		if d.count > 0 {
			b = append(append(append(b, d.name...), '/'), d.hash[:]...)
			n.count += d.count
		}
	}
	if n.count > 0 {
		n.hash = Sum(b)
	}
}

// compareNames orders a folder's children as their whole paths sort: a folder's
// name counts as ending in a slash.
func compareNames(a string, aIsDir bool, b string, bIsDir bool) int {
	n := min(len(a), len(b))
	if c := strings.Compare(a[:n], b[:n]); c != 0 {
		return c
	}
	after := func(name string, isDir bool) int {
		switch {
		case len(name) > n:
			return int(name[n])
		case isDir:
			return '/'
		}
		return -1
	}
	return cmp.Compare(after(a, aIsDir), after(b, bIsDir))
}

func compareDirs(a, b string) int { return compareNames(a, true, b, true) }

// A cursor steps through a node's files and folders together, in path order.
type cursor struct {
	node        *node
	files, dirs int // how many of each are behind it
}

func (c *cursor) done() bool { return c.files == c.node.numFiles() && c.dirs == len(c.node.dirs) }

// dir returns the current child if it is a folder.
func (c *cursor) dir() *node {
	if c.dirs == len(c.node.dirs) {
		return nil
	}
	d := c.node.dirs[c.dirs]
	if c.files < c.node.numFiles() && compareNames(c.node.fileName(c.files), false, d.name, true) < 0 {
		return nil
	}
	return d
}

func (c *cursor) name() (name string, isDir bool) {
	if d := c.dir(); d != nil {
		return d.name, true
	}
	return c.node.fileName(c.files), false
}

func (c *cursor) next() {
	if c.dir() != nil {
		c.dirs++
	} else {
		c.files++
	}
}

// compare orders two cursors' current children. A finished cursor comes last.
func (c *cursor) compare(other *cursor) int {
	switch {
	case c.done():
		return 1
	case other.done():
		return -1
	}
	a, aIsDir := c.name()
	b, bIsDir := other.name()
	return compareNames(a, aIsDir, b, bIsDir)
}

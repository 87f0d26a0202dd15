package merkle

import (
	"encoding/hex"
	"fmt"
	"iter"
	"strings"

	"github.com/zeebo/blake3"
)

// A Hash is a BLAKE3 digest.
type Hash [32]byte

// String returns the hash in hexadecimal.
func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Sum returns the hash of a file with the given content.
func Sum(content []byte) Hash { return blake3.Sum256(content) }

// Skip says why a listed file is not included. It is 0 for one that is.
type Skip uint8

// The reasons to skip a file. Their values are stored, and never change.
const (
	Binary     Skip = iota + 1 // not text
	Secret                     // its name marks it as holding credentials
	TooLarge                   // over [Options.MaxFileSize]
	Symlink                    // links are never followed
	Special                    // a FIFO, socket or device
	Unreadable                 // a file or folder that could not be read
	LFSPointer                 // stands in for content that Git LFS holds
)

// String returns a short name in lower case, such as "too large".
func (s Skip) String() string {
	names := [...]string{"included", "binary", "secret", "too large", "symlink", "special", "unreadable", "lfs pointer"}
	if int(s) < len(names) {
		return names[s]
	}
	return fmt.Sprintf("skip(%d)", s)
}

// A File is one leaf of a [Tree].
type File struct {
	Path string // relative to the root, with "/"
	Hash Hash   // zero if the file is skipped
	Size int64
	Skip Skip
}

// A Tree is a set of files with one hash node per folder. It is immutable and
// safe for concurrent use. A nil *Tree is empty.
type Tree struct {
	root *node
}

func (t *Tree) top() *node {
	if t == nil || t.root == nil {
		return &node{}
	}
	return t.root
}

// Root returns a hash that depends on the included files' paths and contents
// alone. It is zero if there are none.
func (t *Tree) Root() Hash { return t.top().hash }

// Len returns the number of included files.
func (t *Tree) Len() int { return t.top().count }

// Files yields the included files in bytewise order of their paths.
func (t *Tree) Files() iter.Seq[File] {
	return func(yield func(File) bool) { t.top().walk("", false, yield) }
}

// Skipped yields the files that are listed but not included, in bytewise order
// of their paths. A folder that could not be read appears as one such file.
func (t *Tree) Skipped() iter.Seq[File] {
	return func(yield func(File) bool) { t.top().walk("", true, yield) }
}

// Lookup returns the file at path, whether included or skipped.
func (t *Tree) Lookup(path string) (File, bool) {
	n, rest := t.top(), path
	for {
		name, below, isDir := strings.Cut(rest, "/")
		if !isDir {
			e, ok := n.findFile(name)
			if !ok {
				return File{}, false
			}
			return e.file(path), true
		}
		if n, rest = n.findDir(name), below; n == nil {
			return File{}, false
		}
	}
}

func (n *node) walk(prefix string, skipped bool, yield func(File) bool) bool {
	for c := (cursor{node: n}); !c.done(); c.next() {
		if dir := c.dir(); dir != nil {
			if !dir.walk(prefix+dir.name+"/", skipped, yield) {
				return false
			}
		} else if e := n.file(c.files); (e.skip != 0) == skipped && !yield(e.file(prefix+e.name)) {
			return false
		}
	}
	return true
}

// A Change is a file that differs between two trees. A zero hash means that the
// file is absent from that tree, or skipped.
type Change struct {
	Path     string
	Old, New Hash
}

// Diff yields the included files that differ, in bytewise order of their paths.
// It does not enter folders whose hashes are equal.
func Diff(before, after *Tree) iter.Seq[Change] {
	return func(yield func(Change) bool) { diff("", before.top(), after.top(), yield) }
}

func diff(prefix string, before, after *node, yield func(Change) bool) bool {
	if before.hash == after.hash {
		return true
	}
	var empty node
	a, b := cursor{node: before}, cursor{node: after}
	for !a.done() || !b.done() {
		order := a.compare(&b)
		var name string
		var isDir bool
		dirs, hashes := [2]*node{&empty, &empty}, [2]Hash{}
		for side, c := range [2]*cursor{&a, &b} {
			if side == 0 && order > 0 || side == 1 && order < 0 {
				continue
			}
			if name, isDir = c.name(); isDir {
				dirs[side] = c.dir()
			} else {
				hashes[side] = c.node.file(c.files).hash
			}
			c.next()
		}
		if dirs[0].hash != dirs[1].hash && !diff(prefix+name+"/", dirs[0], dirs[1], yield) {
			return false
		}
		if hashes[0] != hashes[1] && !yield(Change{prefix + name, hashes[0], hashes[1]}) {
			return false
		}
	}
	return true
}

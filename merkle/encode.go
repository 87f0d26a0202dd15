package merkle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// The stored form of a tree. Numbers are little-endian.
//
//	tree:   "MKDT", version uint32, folders uint32, root folder, XXH3-64 of all that
//	folder: header, name, file records, file names, its folders
//	header: hash; uint32 each: included files at any depth, length of name,
//	        files, length of file names, folders; then the folderCache
const (
	treeMagic       = "MKDT"
	treeVersion     = 1
	treeHeaderLen   = 12
	folderHeaderLen = 32 + 5*4 + folderCacheLen
	folderCacheLen  = 6*8 + 2
	checksumLen     = 8
)

// ErrFormat is returned, wrapped, for data that [Decode] cannot use. A scan with
// no previous tree replaces what it held.
var ErrFormat = errors.New("not a usable tree")

// AppendBinary appends the tree, with its stat cache, to b. It never fails.
func (t *Tree) AppendBinary(b []byte) ([]byte, error) {
	root, start := t.top(), len(b)
	folders, size := root.measure()
	b = slices.Grow(b, treeHeaderLen+size+checksumLen)
	b = append(b, treeMagic...)
	b = binary.LittleEndian.AppendUint32(b, treeVersion)
	b = binary.LittleEndian.AppendUint32(b, uint32(folders))
	b = root.appendTo(b)
	return binary.LittleEndian.AppendUint64(b, xxh3.Hash(b[start:])), nil
}

func (n *node) measure() (folders, size int) {
	folders, size = 1, folderHeaderLen+len(n.name)+len(n.records)+len(n.names)
	for _, d := range n.dirs {
		f, s := d.measure()
		folders, size = folders+f, size+s
	}
	return folders, size
}

func (n *node) appendTo(b []byte) []byte {
	b = append(b, n.hash[:]...)
	for _, v := range [...]int{n.count, len(n.name), n.numFiles(), len(n.names), len(n.dirs)} {
		b = binary.LittleEndian.AppendUint32(b, uint32(v))
	}
	for _, s := range n.cache.stamps() {
		b = binary.LittleEndian.AppendUint64(b, uint64(*s))
	}
	b = append(b, n.cache.controls, byte(n.cache.tracking))
	b = append(append(append(b, n.name...), n.records...), n.names...)
	for _, d := range n.dirs {
		b = d.appendTo(b)
	}
	return b
}

// Decode returns the tree that [Tree.AppendBinary] stored. It copies nothing:
// data must stay valid and unchanged for as long as the tree, any tree made
// from it, or any path that they yielded is in use.
func Decode(data []byte) (*Tree, error) {
	if len(data) < treeHeaderLen+checksumLen || string(data[:4]) != treeMagic {
		return nil, fmt.Errorf("%w: no header", ErrFormat)
	}
	if v := binary.LittleEndian.Uint32(data[4:]); v != treeVersion {
		return nil, fmt.Errorf("%w: version %d, where %d is supported", ErrFormat, v, treeVersion)
	}
	body, sum := data[:len(data)-checksumLen], data[len(data)-checksumLen:]
	if xxh3.Hash(body) != binary.LittleEndian.Uint64(sum) {
		return nil, fmt.Errorf("%w: wrong checksum", ErrFormat)
	}
	if folders := binary.LittleEndian.Uint32(data[8:]); uint64(folders) <= uint64(len(body)/folderHeaderLen) {
		d := decoder{data: body[treeHeaderLen:], nodes: make([]node, folders), links: make([]*node, folders)}
		if root := d.folder(0); root != nil && root.name == "" && len(d.data)+len(d.nodes) == 0 {
			return &Tree{root: root}, nil
		}
	}
	return nil, fmt.Errorf("%w: malformed folder", ErrFormat)
}

// A decoder hands out nodes and their lists of folders from two allocations.
type decoder struct {
	data  []byte
	nodes []node
	links []*node
}

func (d *decoder) take(n uint64) []byte {
	b := d.data[:n:n]
	d.data = d.data[n:]
	return b
}

func (d *decoder) text(n uint64) string {
	b := d.take(n)
	return unsafe.String(unsafe.SliceData(b), len(b))
}

func (d *decoder) uint32() uint64 { return uint64(binary.LittleEndian.Uint32(d.take(4))) }

// folder returns nil for data that could cause a panic, or lead a scan out of
// its root. Order and hashes are left to the checksum.
func (d *decoder) folder(depth int) *node {
	if len(d.data) < folderHeaderLen || len(d.nodes) == 0 || depth > maxDepth {
		return nil
	}
	n := &d.nodes[0]
	d.nodes = d.nodes[1:]
	n.hash = Hash(d.take(32))
	count, nameLen, files, namesLen, dirs := d.uint32(), d.uint32(), d.uint32(), d.uint32(), d.uint32()
	for _, s := range n.cache.stamps() {
		*s = stamp(binary.LittleEndian.Uint64(d.take(8)))
	}
	n.cache.controls, n.cache.tracking = d.take(1)[0], tracking(d.take(1)[0])
	if nameLen+files*recordLen+namesLen > uint64(len(d.data)) || dirs > uint64(len(d.links)) {
		return nil
	}
	n.name, n.records, n.names = d.text(nameLen), d.take(files*recordLen), d.text(namesLen)
	if strings.Contains(n.name, "/") || strings.Contains(n.names, "/") {
		return nil
	}
	start := uint64(0)
	for i := range n.numFiles() {
		end := uint64(n.nameEnd(i))
		if end < start || end > namesLen || !validName(n.names[start:end]) {
			return nil
		}
		if start = end; n.records[i*recordLen+recordSkip] == 0 {
			n.count++
		}
	}
	n.dirs, d.links = d.links[:dirs:dirs], d.links[dirs:]
	for i := range n.dirs {
		child := d.folder(depth + 1)
		if child == nil || !validName(child.name) {
			return nil
		}
		n.dirs[i] = child
		n.count += child.count
	}
	if uint64(n.count) != count {
		return nil
	}
	return n
}

package gitdir

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sort"
	"strings"
)

// Tracking says how the index knows a path.
type Tracking uint8

// The ways in which a path can appear in the index.
const (
	Untracked Tracking = iota
	File               // a file or a symbolic link
	Submodule
	Folder // holds tracked paths
)

// An Index is the set of tracked paths. It is immutable, and nil is empty.
type Index struct {
	entries []indexEntry // sorted by path
	fold    bool
}

type indexEntry struct {
	path      string
	submodule bool
}

var errIndexDamaged = errors.New("the index is damaged")

// ReadIndex reads an index of version 2, 3 or 4, split or whole. A folder that
// a sparse index has collapsed counts as tracked, but the files in it do not.
func (h Host) ReadIndex(r *Repo, s Settings) (*Index, error) {
	entries, link, err := h.readIndexFile(r.IndexPath(), s.HashSize)
	if err != nil {
		return nil, err
	}
	if len(link) >= s.HashSize && len(bytes.Trim(link[:s.HashSize], "\x00")) > 0 {
		path := filepath.Join(r.GitDir, "sharedindex."+hex.EncodeToString(link[:s.HashSize]))
		shared, _, err := h.readIndexFile(path, s.HashSize)
		if err != nil {
			return nil, err
		}
		if entries, err = joinSplit(shared, entries, link[s.HashSize:]); err != nil {
			return nil, fmt.Errorf("%s: %w", r.IndexPath(), err)
		}
	}
	if s.IgnoreCase {
		for i := range entries {
			entries[i].path = lowerASCII(entries[i].path)
		}
	}
	byPath := func(a, b indexEntry) int { return strings.Compare(a.path, b.path) }
	if !slices.IsSortedFunc(entries, byPath) {
		slices.SortFunc(entries, byPath)
	}
	return &Index{entries: entries, fold: s.IgnoreCase}, nil
}

// Lookup says how a path, relative to the work tree, is tracked.
func (x *Index) Lookup(path string, isDir bool) Tracking {
	if x == nil {
		return Untracked
	}
	if x.fold {
		path = lowerASCII(path)
	}
	switch e := x.ceiling(path); {
	case e.path == path && e.submodule && isDir:
		return Submodule
	case e.path == path && !isDir:
		return File
	case isDir && strings.HasPrefix(x.ceiling(path+"/").path, path+"/"):
		return Folder
	}
	return Untracked
}

// ceiling returns the first entry that is not before path, or the zero entry.
func (x *Index) ceiling(path string) indexEntry {
	i := sort.Search(len(x.entries), func(i int) bool { return x.entries[i].path >= path })
	if i == len(x.entries) {
		return indexEntry{}
	}
	return x.entries[i]
}

// lowerASCII folds as git does, and leaves invalid UTF-8 alone.
func lowerASCII(s string) string {
	b := []byte(s)
	for i, c := range b {
		if 'A' <= c && c <= 'Z' {
			b[i] = c + 'a' - 'A'
		}
	}
	return string(b)
}

func (h Host) readIndexFile(path string, hashSize int) (entries []indexEntry, link []byte, err error) {
	data, err := h.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	if entries, link, err = parseIndex(data, hashSize); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return entries, link, nil
}

// parseIndex returns the entries of an index file and its "link" extension.
// The layout is in git's gitformat-index(5). Like git, it skips the checksum.
func parseIndex(data []byte, hashSize int) (entries []indexEntry, link []byte, err error) {
	const (
		headerSize   = 12
		statSize     = 40
		modeOffset   = 24
		modeGitlink  = 0o16
		flagExtended = 0x4000
		maxExpansion = 64 // of version 4's paths, relative to the file
	)
	if len(data) < headerSize+hashSize || string(data[:4]) != "DIRC" {
		return nil, nil, errIndexDamaged
	}
	version, count := binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:])
	if version < 2 || version > 4 {
		return nil, nil, fmt.Errorf("index version %d is not supported", version)
	}
	data = data[headerSize : len(data)-hashSize]
	fixed := statSize + hashSize + 2
	if uint64(count) > uint64(len(data)/fixed) {
		return nil, nil, errIndexDamaged
	}
	entries = make([]indexEntry, count)
	var paths strings.Builder // one allocation holds many paths
	paths.Grow(len(data) - int(count)*fixed)
	limit, previous := int64(len(data))*maxExpansion, ""
	for i := range entries {
		if len(data) < fixed+2 || int64(paths.Len()) > limit {
			return nil, nil, errIndexDamaged
		}
		at, start := fixed, paths.Len()
		if binary.BigEndian.Uint16(data[fixed-2:])&flagExtended != 0 {
			at += 2
		}
		if version == 4 {
			drop, width := offsetVarint(data[at:])
			if width == 0 || drop > uint64(len(previous)) {
				return nil, nil, errIndexDamaged
			}
			paths.WriteString(previous[:len(previous)-int(drop)])
			at += width
		}
		length := bytes.IndexByte(data[at:], 0)
		end := at + length + 1
		if version < 4 {
			end = (end + 7) &^ 7
		}
		if length < 0 || end > len(data) {
			return nil, nil, errIndexDamaged
		}
		paths.Write(data[at : at+length])
		previous = paths.String()[start:]
		entries[i] = indexEntry{previous, binary.BigEndian.Uint32(data[modeOffset:])>>12 == modeGitlink}
		data = data[end:]
	}
	for len(data) >= 8 {
		size := binary.BigEndian.Uint32(data[4:])
		if uint64(size) > uint64(len(data)-8) {
			return nil, nil, errIndexDamaged
		}
		if string(data[:4]) == "link" {
			link = data[8:][:size]
		}
		data = data[8:][size:]
	}
	return entries, link, nil
}

// offsetVarint decodes git's big-endian varint, in which each continuation
// adds one. The width is 0 if the number is cut short or too long.
func offsetVarint(data []byte) (value uint64, width int) {
	for i, c := range data[:min(len(data), 8)] {
		value |= uint64(c & 0x7f)
		if c < 0x80 {
			return value, i + 1
		}
		value = (value + 1) << 7
	}
	return 0, 0
}

// joinSplit applies a split index to the shared one. Two bitmaps mark the
// shared entries that are deleted and replaced. Replacements come first in own,
// without their paths.
func joinSplit(shared, own []indexEntry, bitmaps []byte) ([]indexEntry, error) {
	if len(bitmaps) == 0 {
		return append(shared, own...), nil
	}
	deleted, bitmaps, ok := parseBitmap(bitmaps, len(shared))
	replaced, _, ok2 := parseBitmap(bitmaps, len(shared))
	if !ok || !ok2 {
		return nil, errIndexDamaged
	}
	joined := shared[:0]
	for i, e := range shared {
		if replaced[i] {
			if len(own) == 0 {
				return nil, errIndexDamaged
			}
			e.submodule, own = own[0].submodule, own[1:]
		}
		if !deleted[i] {
			joined = append(joined, e)
		}
	}
	return append(joined, own...), nil
}

// parseBitmap expands the first n bits of an EWAH bitmap. Each marker word
// holds a bit, how many words are filled with it, and how many literal words
// follow.
func parseBitmap(data []byte, n int) (bits []bool, rest []byte, ok bool) {
	if len(data) < 12 {
		return nil, nil, false
	}
	size := uint64(binary.BigEndian.Uint32(data[4:])) * 8
	if size > uint64(len(data)-12) {
		return nil, nil, false
	}
	bits = make([]bool, 0, n)
	literals := uint64(0)
	for words := data[8:][:size]; len(words) > 0; words = words[8:] {
		word := binary.BigEndian.Uint64(words)
		room := uint64(n - len(bits))
		if literals > 0 {
			literals--
			for i := range min(64, room) {
				bits = append(bits, word>>i&1 == 1)
			}
			continue
		}
		for range min((word>>1&0xffffffff)*64, room) {
			bits = append(bits, word&1 == 1)
		}
		literals = word >> 33
	}
	return bits[:n], data[12:][size:], true
}

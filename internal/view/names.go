package view

import (
	"slices"
	"sort"
	"strings"
	"unsafe"

	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/paths"
	"github.com/merkledex/merkledex/internal/words"
)

// A PathField says which part of a path a term comes from.
type PathField uint8

// The fields of a path. See [paths.Subject] for what its name is.
const (
	NameWord   PathField = iota
	NamePrefix           // the first [PrefixLength] bytes of a word of the name
	WholeName            // the name in lower case
	FolderWord           // a word of the two nearest folders
)

// PrefixLength is the length of a [NamePrefix].
const PrefixLength = 4

// names holds the paths of a view in order, and an index of their words. Views
// that differ only in what their files contain share it.
type names struct {
	text  blockfile.Array[byte]
	ends  blockfile.Array[uint32]
	roles blockfile.Array[paths.Role]
	terms blockfile.Array[uint64] // sorted; a hash of field and term above a file's number
}

// Len returns the number of files.
func (n *names) Len() int { return n.ends.Len() }

// Path returns the path of a file, in memory that the view owns.
func (n *names) Path(file int) string {
	start := 0
	if file > 0 {
		start = int(n.ends.At(file - 1))
	}
	b := n.text.Slice(start, int(n.ends.At(file)))
	return unsafe.String(unsafe.SliceData(b), len(b))
}

// Roles returns the role of each file.
func (n *names) Roles() []paths.Role { return n.roles.All() }

// Find returns the number of the file at path, or where it would stand.
func (n *names) Find(path string) (int, bool) {
	return sort.Find(n.Len(), func(i int) int { return strings.Compare(path, n.Path(i)) })
}

// Named returns the files that have the term in that field of their path, and
// rarely another.
func (n *names) Named(field PathField, term string) PathPostings {
	key := termKey(field, term)
	start := sort.Search(n.terms.Len(), func(i int) bool { return n.terms.At(i) >= key })
	size := sort.Search(n.terms.Len()-start, func(i int) bool { return n.terms.At(start+i)>>32 != key>>32 })
	return n.terms.Slice(start, start+size)
}

// PathPostings lists files in order.
type PathPostings []uint64

// File returns the number of the i-th file.
func (p PathPostings) File(i int) int { return int(uint32(p[i])) }

func termKey(field PathField, term string) uint64 {
	return (words.Hash(term)>>34<<2 | uint64(field)) << 32
}

// with returns the names less the files in removed and plus the paths in added.
// Both are in order. It also returns each old file's new number, or -1.
func (n *names) with(added []string, removed []int) (*names, []int32) {
	size := n.Len() + len(added) - len(removed)
	text := make([]byte, 0, n.text.Len()+32*len(added))
	ends, roles := make([]uint32, 0, size), make([]paths.Role, 0, size)
	push := func(path string, role paths.Role) {
		text = append(text, path...)
		ends, roles = append(ends, uint32(len(text))), append(roles, role)
	}
	var fresh pathTerms
	pushAdded := func() {
		fresh.add(added[0], len(ends))
		push(added[0], paths.RoleOf(added[0]))
		added = added[1:]
	}
	moved := make([]int32, n.Len())
	for file, role := range n.Roles() {
		path := n.Path(file)
		for len(added) > 0 && added[0] < path {
			pushAdded()
		}
		if len(removed) > 0 && removed[0] == file {
			moved[file], removed = -1, removed[1:]
			continue
		}
		moved[file] = int32(len(ends))
		push(path, role)
	}
	for len(added) > 0 {
		pushAdded()
	}
	terms := mergeTerms(n.terms.All(), moved, fresh.sorted())
	return &names{blockfile.Of(text), blockfile.Of(ends), blockfile.Of(roles), blockfile.Of(terms)}, moved
}

func mergeTerms(old []uint64, moved []int32, fresh []uint64) []uint64 {
	merged := make([]uint64, 0, len(old)+len(fresh))
	for _, term := range old {
		file := moved[uint32(term)]
		if file < 0 {
			continue
		}
		term = term>>32<<32 | uint64(file)
		for len(fresh) > 0 && fresh[0] < term {
			merged, fresh = append(merged, fresh[0]), fresh[1:]
		}
		merged = append(merged, term)
	}
	return append(merged, fresh...)
}

// pathTerms gathers the terms of paths that come in order.
type pathTerms struct {
	terms      []uint64
	folder     string
	folderKeys []uint64
}

func (t *pathTerms) add(path string, file int) {
	folder, name := paths.Subject(path)
	if folder != t.folder {
		t.folder, t.folderKeys = folder, t.folderKeys[:0]
		parent := max(strings.LastIndexByte(folder, '/'), 0)
		for _, word := range words.Split(folder[strings.LastIndexByte(folder[:parent], '/')+1:]) {
			t.folderKeys = append(t.folderKeys, termKey(FolderWord, word))
		}
	}
	for _, key := range t.folderKeys {
		t.terms = append(t.terms, key|uint64(file))
	}
	t.terms = append(t.terms, termKey(WholeName, strings.ToLower(name))|uint64(file))
	for _, word := range words.Split(name) {
		t.terms = append(t.terms, termKey(NameWord, word)|uint64(file))
		if len(word) >= PrefixLength {
			t.terms = append(t.terms, termKey(NamePrefix, word[:PrefixLength])|uint64(file))
		}
	}
}

func (t *pathTerms) sorted() []uint64 {
	slices.Sort(t.terms)
	return slices.Compact(t.terms)
}

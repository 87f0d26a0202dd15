package indexer

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/merkledex/merkledex/internal/gram"
	"github.com/merkledex/merkledex/merkle"
)

// MaxFilteredSize is the size of the largest file that a scan should read. Grep
// streams larger ones every time.
const MaxFilteredSize = 32 << 20

// sniffLength covers all that a scanner looks at to tell a binary.
const sniffLength = 8 << 10

// A Source is a text to search. It stays valid after its snapshot.
type Source struct {
	Path       string
	buffer     []byte
	buffered   bool
	unexamined bool // it may not be text
}

// Matching returns, in order, the files whose text may satisfy q.
func (s *Snapshot) Matching(q gram.Query, accept func(path string) bool) (sources []Source) {
	var files []int32
	live := s.View.Live()
	for _, part := range live.Parts {
		for entry := range part.Segment.Matching(q) {
			for file := part.Owners[entry]; file >= 0; file = live.Copies[file] {
				files = append(files, file)
			}
		}
	}
	slices.Sort(files)
	for _, file := range files {
		if path := s.View.Path(int(file)); accept == nil || accept(path) {
			buffer, buffered := s.buffers[path]
			sources = append(sources, Source{Path: strings.Clone(path), buffer: buffer, buffered: buffered})
		}
	}
	for _, path := range s.ix.unfiltered.of(s.State.Tree()) {
		if _, buffered := s.buffers[path]; !buffered && (accept == nil || accept(path)) {
			at, _ := slices.BinarySearchFunc(sources, path, func(s Source, path string) int { return strings.Compare(s.Path, path) })
			sources = slices.Insert(sources, at, Source{Path: path, unexamined: true})
		}
	}
	return sources
}

// Open returns the bytes of a source as they are now, or none if it is not text.
func (ix *Indexer) Open(s Source) (io.ReadCloser, error) {
	if s.buffered {
		return io.NopCloser(bytes.NewReader(s.buffer)), nil
	}
	file, err := ix.Scanner.Open(s.Path)
	if err != nil || !s.unexamined {
		return file, err
	}
	head, err := io.ReadAll(io.LimitReader(file, sniffLength))
	if err == nil {
		var verdict merkle.Verdict
		if verdict, err = ix.Scanner.Admit(s.Path, head); verdict.Included {
			return struct {
				io.Reader
				io.Closer
			}{io.MultiReader(bytes.NewReader(head), file), file}, nil
		}
	}
	file.Close()
	return io.NopCloser(bytes.NewReader(nil)), err
}

// unfiltered remembers which files of the last tree were too large to read.
type unfiltered struct {
	mu    sync.Mutex
	tree  *merkle.Tree
	paths []string
}

func (u *unfiltered) of(tree *merkle.Tree) []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	if tree != u.tree {
		u.tree, u.paths = tree, nil
		for file := range tree.Skipped() {
			if file.Skip == merkle.TooLarge {
				u.paths = append(u.paths, file.Path)
			}
		}
	}
	return u.paths
}

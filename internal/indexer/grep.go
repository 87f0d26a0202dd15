package indexer

import (
	"bytes"
	"context"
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

// Matching returns, in order, the files whose text may satisfy q. Where the snapshot
// is behind, it scans for what has changed, all of which may.
func (s *Snapshot) Matching(ctx context.Context, q gram.Query, accept func(path string) bool) ([]Source, error) {
	tree := s.State.Tree()
	sources := s.filtered(q)
	if s.Pending > 0 {
		now, err := s.ix.Scanner.Scan(ctx, merkle.Request{Previous: tree})
		if err != nil {
			return nil, err
		}
		for change := range merkle.Diff(tree, now) {
			sources = append(sources, Source{Path: change.Path})
		}
		sources, tree = slices.DeleteFunc(sources, func(source Source) bool {
			file, listed := now.Lookup(source.Path)
			return !source.buffered && (!listed || file.Skip != 0)
		}), now
	}
	for _, path := range s.ix.unfiltered.of(tree) {
		sources = append(sources, Source{Path: path, unexamined: true})
	}
	sources = slices.DeleteFunc(sources, func(source Source) bool {
		_, buffered := s.buffers[source.Path]
		return buffered != source.buffered || accept != nil && !accept(source.Path)
	})
	slices.SortFunc(sources, func(a, b Source) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(sources, func(a, b Source) bool { return a.Path == b.Path }), nil
}

func (s *Snapshot) filtered(q gram.Query) (sources []Source) {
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
		path := strings.Clone(s.View.Path(int(file)))
		buffer, buffered := s.buffers[path]
		sources = append(sources, Source{Path: path, buffer: buffer, buffered: buffered})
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

package indexer

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/view"
	"github.com/merkledex/merkledex/merkle"
)

// buffers holds an editor's unsaved text. It is indexed when a query first needs
// it, since most keystrokes are followed by another.
type buffers struct {
	mu       sync.Mutex
	contents map[string][]byte // replaced, never changed
	entries  map[string]segment.Location
	base     *view.View
	view     *view.View // base with entries; nil if out of date
}

// SetBuffer lays content over the file at path.
func (ix *Indexer) SetBuffer(path string, content []byte) {
	ix.buffers.change(path, func(contents map[string][]byte) { contents[path] = content })
}

// DropBuffer uncovers the file at path, which has often just been saved.
func (ix *Indexer) DropBuffer(path string) {
	ix.buffers.change(path, func(contents map[string][]byte) { delete(contents, path) })
	ix.Notify([]string{path})
}

func (s *buffers) change(path string, edit func(map[string][]byte)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	contents := make(map[string][]byte, len(s.contents)+1)
	maps.Copy(contents, s.contents)
	edit(contents)
	delete(s.entries, path)
	s.contents, s.base, s.view = contents, nil, nil
}

func (s *buffers) forgetEntries() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries, s.base, s.view = nil, nil, nil
}

func (s *buffers) over(ctx context.Context, ix *Indexer, base *view.View) (*view.View, map[string][]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.contents) == 0 {
		return base, nil, nil
	}
	if s.base == base {
		return s.view, s.contents, nil
	}
	if s.entries == nil {
		s.entries = map[string]segment.Location{}
	}
	changes := make(map[string]segment.Location, len(s.contents))
	for path, content := range s.contents {
		// The ignore rules may have changed with the base.
		if verdict, err := ix.Scanner.Admit(path, content); err != nil || !verdict.Included {
			changes[path] = segment.Location{}
			continue
		}
		if _, built := s.entries[path]; !built {
			at, err := ix.buildOne(ctx, base, path, content, buildOptions{hurried: true, urgent: true, transient: true})
			if err != nil {
				return nil, nil, err
			}
			s.entries[path] = at
		}
		changes[path] = s.entries[path]
	}
	s.base, s.view = base, base.With(changes)
	return s.view, s.contents, nil
}

func (ix *Indexer) buildOne(ctx context.Context, base *view.View, path string, content []byte, o buildOptions) (segment.Location, error) {
	b := ix.newBuild(ctx, base, o)
	f := merkle.File{Path: path, Hash: merkle.Sum(content), Size: int64(len(content))}
	if err := b.end(errors.Join(b.plan(1, f.Size), b.visit(0, f, content))); err != nil {
		return segment.Location{}, err
	}
	if c := b.files[path]; c != nil {
		return c.Location, nil
	}
	at, _ := base.Lookup(path) // it equals the saved file
	return at, nil
}

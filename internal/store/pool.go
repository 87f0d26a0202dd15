package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/segment"
)

const (
	segmentSuffix = ".seg"
	draftPrefix   = "draft-"
)

// NewName returns a name that no segment has had.
func NewName(recipe segment.Recipe) string {
	name := strings.ToLower(rand.Text()) + segmentSuffix
	if recipe.Draft {
		return draftPrefix + name
	}
	return name
}

// PutSegment stores a segment's file and maps it. Hold a [Store.Pin] until a
// manifest names it, or it counts as cache.
func (s *Store) PutSegment(name string, data []byte) (*segment.Segment, error) {
	if err := s.write(s.path(segmentFolder, name), data, updateRoom); err != nil {
		return nil, fmt.Errorf("write the index: %w", err)
	}
	return s.openSegment(name)
}

// openSegment removes a file that is damaged, so that it is not met again.
func (s *Store) openSegment(name string) (*segment.Segment, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if open := s.segments[name]; open != nil {
		return open, nil
	}
	path := s.path(segmentFolder, name)
	open, err := segment.Open(name, path)
	if errors.Is(err, blockfile.ErrDamaged) {
		os.Remove(path)
	}
	if err != nil {
		return nil, err
	}
	s.segments[name] = open
	return open, nil
}

// Segments returns every segment that can be read, whoever wrote it.
func (s *Store) Segments() []*segment.Segment {
	entries, _ := os.ReadDir(s.path(segmentFolder)) // without a pool, all is built anew
	var all []*segment.Segment
	present := make(map[string]bool, len(entries))
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), segmentSuffix) {
			continue
		}
		if open, err := s.openSegment(entry.Name()); err == nil {
			all, present[entry.Name()] = append(all, open), true
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.segments, func(name string, _ *segment.Segment) bool { return !present[name] })
	return all
}

// RemoveDamaged verifies the whole of every open segment, and removes those that fail.
func (s *Store) RemoveDamaged() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, open := range s.segments {
		if open.File().Verify() != nil {
			delete(s.segments, name)
			os.Remove(s.path(segmentFolder, name))
		}
	}
}

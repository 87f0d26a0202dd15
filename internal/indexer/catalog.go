package indexer

import (
	"cmp"
	"slices"

	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/view"
)

// tableLookups is how many look-ups repay a table of every key.
const tableLookups = 256

// A catalog finds entries that some workspace has already built.
type catalog struct {
	segments []*segment.Segment // the preferred first
	tables   map[segment.Recipe]map[segment.Key]segment.Location
}

func (ix *Indexer) newCatalog(base *view.View, lookups int) *catalog {
	c := &catalog{segments: slices.Clone(base.Segments())}
	if ix.Store != nil {
		pool := ix.Store.Segments()
		if lookups >= tableLookups {
			ix.preferSegmentsInUse(pool)
		}
		c.segments = append(c.segments, pool...)
	}
	c.segments = slices.DeleteFunc(c.segments, func(s *segment.Segment) bool {
		return s.Recipe != ix.final && s.Recipe != ix.draft
	})
	if lookups < tableLookups {
		return c
	}
	c.tables = map[segment.Recipe]map[segment.Key]segment.Location{ix.final: {}, ix.draft: {}}
	for _, s := range slices.Backward(c.segments) {
		table := c.tables[s.Recipe]
		for i, entry := range s.Entries() {
			table[entry.Key] = segment.Location{Segment: s, Entry: i}
		}
	}
	return c
}

// preferSegmentsInUse orders the pool so that a new worktree shares the segments
// of its siblings, and not older ones that they have merged away.
func (ix *Indexer) preferSegmentsInUse(pool []*segment.Segment) {
	users := map[string]int{}
	for _, workspace := range ix.Store.Workspaces() {
		for _, name := range workspace.Segments {
			users[name]++
		}
	}
	slices.SortFunc(pool, func(a, b *segment.Segment) int {
		return cmp.Or(cmp.Compare(users[b.Name], users[a.Name]), cmp.Compare(b.Rows(), a.Rows()))
	})
}

func (c *catalog) find(key segment.Key, recipe segment.Recipe) (segment.Location, bool) {
	if c.tables != nil {
		at, ok := c.tables[recipe][key]
		return at, ok
	}
	for _, s := range c.segments {
		if s.Recipe != recipe {
			continue
		}
		if entry, ok := s.Find(key); ok {
			return segment.Location{Segment: s, Entry: entry}, true
		}
	}
	return segment.Location{}, false
}

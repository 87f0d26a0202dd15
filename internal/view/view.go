// Package view maps a workspace's paths to the entries of segments.
//
// A [View] is immutable, so a search keeps one while an update makes the next.
// Files are numbered in the order of their paths, and equal contents live in one
// place, so whatever is computed from a view is the same however its entries are
// spread over segments. All reading must run under [blockfile.Guard].
package view

import (
	"maps"
	"slices"
	"sync"

	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/paths"
	"github.com/merkledex/merkledex/internal/segment"
)

// A View is a set of files, each with its entry.
type View struct {
	*names
	places   blockfile.Array[place]
	segments []*segment.Segment

	// Live says what is in use. It is worked out on the first call.
	Live func() *Live
}

type place struct{ segment, entry uint16 }

// Empty returns a view with no files.
func Empty() *View { return newView(&names{}, blockfile.Array[place]{}, nil) }

func newView(n *names, places blockfile.Array[place], segments []*segment.Segment) *View {
	v := &View{names: n, places: places, segments: segments}
	v.Live = sync.OnceValue(v.findLive)
	return v
}

// Segments returns the segments that hold at least one of the files.
func (v *View) Segments() []*segment.Segment { return v.segments }

// Location returns the entry of a file.
func (v *View) Location(file int) segment.Location {
	p := v.places.At(file)
	return segment.Location{Segment: v.segments[p.segment], Entry: int(p.entry)}
}

// Oversize reports whether only grep sees a file.
func (v *View) Oversize(file int) bool {
	at := v.Location(file)
	return at.Segment.Entry(at.Entry).Oversize
}

// Searchable returns the number of files that are not oversize.
func (v *View) Searchable() int { return v.Len() - v.Live().Oversize }

// Place returns the number of a file's part, and of its entry there.
func (v *View) Place(file int) (part, entry int) {
	p := v.places.At(file)
	return int(p.segment), int(p.entry)
}

// Lookup returns the entry of the file at path.
func (v *View) Lookup(path string) (segment.Location, bool) {
	file, ok := v.Find(path)
	if !ok {
		return segment.Location{}, false
	}
	return v.Location(file), true
}

// Holding returns the entry with this key and recipe, if some file has it.
func (v *View) Holding(key segment.Key, recipe segment.Recipe) (segment.Location, bool) {
	for i, s := range v.segments {
		if s.Recipe != recipe {
			continue
		}
		if entry, ok := s.Find(key); ok && v.Live().Parts[i].Owners[entry] >= 0 {
			return segment.Location{Segment: s, Entry: entry}, true
		}
	}
	return segment.Location{}, false
}

// With returns v with each path put at its location, or removed where that is zero.
func (v *View) With(changes map[string]segment.Location) *View {
	if len(changes) == 0 {
		return v
	}
	var added []string
	var removed []int
	ordered := slices.Sorted(maps.Keys(changes))
	for _, path := range ordered {
		file, present := v.Find(path)
		if keep := changes[path].Segment != nil; keep && !present {
			added = append(added, path)
		} else if present && !keep {
			removed = append(removed, file)
		}
	}
	e := v.edit()
	if len(added)+len(removed) > 0 {
		var moved []int32
		e.names, moved = v.with(added, removed)
		e.places = make([]place, e.names.Len())
		for file, p := range v.places.All() {
			if moved[file] >= 0 {
				e.places[moved[file]] = p
			}
		}
	}
	type identity struct {
		key    segment.Key
		recipe segment.Recipe
	}
	chosen := map[identity]segment.Location{}
	for _, path := range ordered {
		at := changes[path]
		if at.Segment == nil {
			continue
		}
		id := identity{at.Key(), at.Segment.Recipe}
		if first, ok := chosen[id]; ok {
			at = first
		} else if held, ok := v.Holding(id.key, id.recipe); ok {
			at = held
		}
		chosen[id] = at
		file, _ := e.names.Find(path)
		e.put(file, at)
	}
	return e.view()
}

// Relocate returns v with every file whose key is in moves put at the new location.
func (v *View) Relocate(moves map[segment.Key]segment.Location) *View {
	e := v.edit()
	for file := range e.places {
		if at, ok := moves[v.Location(file).Key()]; ok {
			e.put(file, at)
		}
	}
	return e.view()
}

// An edit is a view in the making.
type edit struct {
	names    *names
	places   []place
	segments []*segment.Segment
	numbers  map[string]int // of the segments, by name
}

func (v *View) edit() *edit {
	e := &edit{v.names, slices.Clone(v.places.All()), slices.Clone(v.segments), map[string]int{}}
	for i, s := range v.segments {
		e.numbers[s.Name] = i
	}
	return e
}

func (e *edit) put(file int, at segment.Location) {
	number, ok := e.numbers[at.Segment.Name]
	if !ok {
		number = len(e.segments)
		e.numbers[at.Segment.Name], e.segments = number, append(e.segments, at.Segment)
	}
	e.places[file] = place{uint16(number), uint16(at.Entry)}
}

// view drops the segments that no file uses any longer.
func (e *edit) view() *View {
	used := make([]bool, len(e.segments))
	for _, p := range e.places {
		used[p.segment] = true
	}
	var kept []*segment.Segment
	numbers := make([]uint16, len(e.segments))
	for i, s := range e.segments {
		if used[i] {
			numbers[i], kept = uint16(len(kept)), append(kept, s)
		}
	}
	for i := range e.places {
		e.places[i].segment = numbers[e.places[i].segment]
	}
	return newView(e.names, blockfile.Of(e.places), kept)
}

// SectionCount is the number of sections that a view is stored in.
const SectionCount = 5

// Sections returns the view, without its list of segments, for storing.
func (v *View) Sections() [][]byte {
	return [][]byte{
		v.text.All(), blockfile.Bytes(v.ends.All()), blockfile.Bytes(v.roles.All()),
		blockfile.Bytes(v.terms.All()), blockfile.Bytes(v.places.All()),
	}
}

// Load returns the view that [View.Sections] stored in f, from section first on.
func Load(f *blockfile.File, first int, segments []*segment.Segment) *View {
	n := &names{
		text:  blockfile.Section[byte](f, first),
		ends:  blockfile.Section[uint32](f, first+1),
		roles: blockfile.Section[paths.Role](f, first+2),
		terms: blockfile.Section[uint64](f, first+3),
	}
	places := blockfile.Section[place](f, first+4)
	if n.roles.Len() != n.Len() || places.Len() != n.Len() {
		blockfile.Fail("its sections disagree")
	}
	return newView(n, places, segments)
}

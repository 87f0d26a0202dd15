package view

import (
	"errors"
	"math"
	"slices"

	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/paths"
	"github.com/merkledex/merkledex/internal/segment"
)

// A Union is one view of the files of several, each under a folder of its own.
// A file keeps its role and its path's terms, whatever that folder is called.
type Union struct {
	*View
	// Members are the views in order, and Firsts the number of each one's first file.
	Members []*View
	Firsts  []int
}

// Unite joins views under folders, which are in order and end in their only "/".
// It reuses what it can of last, an earlier union under the same folders, or nil.
func Unite(folders []string, members []*View, last *Union) (*Union, error) {
	if last != nil && slices.Equal(last.Members, members) {
		return last, nil
	}
	u, files, segments := &Union{Members: members}, 0, 0
	for _, v := range members {
		u.Firsts = append(u.Firsts, files)
		files, segments = files+v.Len(), segments+len(v.segments)
	}
	if segments > math.MaxUint16 {
		return nil, errors.New("the indexes have too many segments to be searched together")
	}
	e := &edit{places: make([]place, files), numbers: map[string]int{}}
	if last != nil && slices.EqualFunc(last.Members, members, func(a, b *View) bool { return a.names == b.names }) {
		e.names = last.names
	} else {
		e.names = u.joinNames(folders)
	}
	chosen := make(map[segment.Key]segment.Location, files)
	for i, v := range members {
		for file := range v.Len() {
			at := v.Location(file)
			key := at.Key()
			if first, ok := chosen[key]; ok && first.Segment.Recipe == at.Segment.Recipe {
				at = first
			} else {
				chosen[key] = at
			}
			e.put(u.Firsts[i]+file, at)
		}
	}
	u.View = e.view()
	return u, nil
}

func (u *Union) joinNames(folders []string) *names {
	var text []byte
	var ends []uint32
	var roles []paths.Role
	var terms []uint64
	for i, v := range u.Members {
		for file := range v.Len() {
			text = append(append(text, folders[i]...), v.Path(file)...)
			ends = append(ends, uint32(len(text)))
		}
		roles = append(roles, v.Roles()...)
		for _, term := range v.terms.All() {
			terms = append(terms, term+uint64(u.Firsts[i]))
		}
	}
	slices.Sort(terms)
	return &names{text: blockfile.Of(text), ends: blockfile.Of(ends), roles: blockfile.Of(roles), terms: blockfile.Of(terms)}
}

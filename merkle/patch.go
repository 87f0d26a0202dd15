package merkle

import (
	"fmt"
	"slices"
	"strings"
)

// maxDepth is the most folders that can lie above a file.
const maxDepth = 256

// A patch describes how one folder differs from an earlier node. Scans and
// [Tree.With] both gather patches, then apply them to share all that is left.
type patch struct {
	name  string
	old   *node // never nil
	cache folderCache
	files []*fileEdit // at most one per name
	dirs  []*patch    // likewise
	gone  bool
}

type fileEdit struct {
	entry
	gone bool
}

// apply returns the patched node, which is the old one if nothing differs.
// With prune, patched folders that end up empty are dropped.
func (p *patch) apply(prune bool) *node {
	records, names, filesDiffer := p.applyFiles()
	dirs, dirsDiffer := p.applyDirs(prune)
	if !filesDiffer && !dirsDiffer && p.cache == p.old.cache && p.name == p.old.name {
		return p.old
	}
	n := &node{name: p.name, hash: p.old.hash, count: p.old.count, cache: p.cache, records: records, names: names, dirs: dirs}
	if filesDiffer || dirsDiffer {
		n.rehash()
	}
	return n
}

func (p *patch) applyFiles() (records []byte, names string, differ bool) {
	old := p.old
	edits := slices.DeleteFunc(p.files, func(e *fileEdit) bool {
		was, ok := old.findFile(e.name)
		return e.gone && !ok || !e.gone && ok && was == e.entry
	})
	if len(edits) == 0 {
		return old.records, old.names, false
	}
	slices.SortFunc(edits, func(a, b *fileEdit) int { return strings.Compare(a.name, b.name) })

	room := len(old.names)
	for _, e := range edits {
		room += len(e.name)
	}
	var text strings.Builder
	text.Grow(room)
	records = make([]byte, 0, len(old.records)+len(edits)*recordLen)
	add := func(e entry) {
		text.WriteString(e.name)
		records = e.appendRecord(records, text.Len())
	}
	i := 0
	for _, e := range edits {
		for ; i < old.numFiles() && old.fileName(i) <= e.name; i++ {
			if old.fileName(i) != e.name {
				add(old.file(i))
			}
		}
		if !e.gone {
			add(e.entry)
		}
	}
	for ; i < old.numFiles(); i++ {
		add(old.file(i))
	}
	return records, text.String(), true
}

func (p *patch) applyDirs(prune bool) (dirs []*node, differ bool) {
	var changed map[string]*node // nil for a folder that has gone
	for _, child := range p.dirs {
		var n *node
		if !child.gone {
			if n = child.apply(prune); prune && len(n.records)+len(n.dirs) == 0 {
				n = nil
			}
		}
		if n != p.old.findDir(child.name) {
			if changed == nil {
				changed = map[string]*node{}
			}
			changed[child.name] = n
		}
	}
	if changed == nil {
		return p.old.dirs, false
	}
	dirs = slices.Clone(p.old.dirs)
	for i, d := range dirs {
		if n, ok := changed[d.name]; ok {
			dirs[i] = n
			delete(changed, d.name)
		}
	}
	for _, n := range changed {
		dirs = append(dirs, n)
	}
	dirs = slices.DeleteFunc(dirs, func(n *node) bool { return n == nil })
	if len(changed) > 0 {
		slices.SortFunc(dirs, func(a, b *node) int { return compareDirs(a.name, b.name) })
	}
	return dirs, true
}

// With returns t without the files in remove and with those in put, which win
// over them. Its cost follows the folders that change; the others are shared.
//
// Paths need not name real files, but must be clean and relative, and no path
// may be both a file and a folder. An included file needs a non-zero hash.
// Removing a path that is not a file of t does nothing. A scan that starts from
// the result looks again at whatever was changed here.
func (t *Tree) With(put []File, remove []string) (*Tree, error) {
	edits := make(map[string]*fileEdit, len(put)+len(remove))
	for _, path := range remove {
		if _, ok := t.Lookup(path); ok {
			edits[path] = &fileEdit{gone: true}
		}
	}
	for _, f := range put {
		if err := checkPath(f.Path); err != nil {
			return nil, err
		}
		if f.Skip != 0 {
			f.Hash = Hash{}
		} else if f.Hash == (Hash{}) {
			return nil, fmt.Errorf("%q is included but has no hash", f.Path)
		}
		edits[f.Path] = &fileEdit{entry: entry{hash: f.Hash, size: f.Size, skip: f.Skip}}
	}
	if len(edits) == 0 && t != nil {
		return t, nil
	}

	patches := patchSet{"": newPatch("", t.top())}
	for path, e := range edits {
		var dir string
		dir, e.name = splitPath(path)
		p := patches.get(dir)
		p.files = append(p.files, e)
	}
	result := &Tree{root: patches[""].apply(true)}
	for _, f := range put {
		n := result.root
		for name := range strings.SplitSeq(f.Path, "/") {
			_, isFile := n.findFile(name)
			if n = n.findDir(name); n != nil && isFile {
				return nil, fmt.Errorf("%q would make %q both a file and a folder", f.Path, name)
			}
		}
	}
	return result, nil
}

// A patchSet holds the patches of [Tree.With], by folder.
type patchSet map[string]*patch

func (s patchSet) get(dir string) *patch {
	p := s[dir]
	if p == nil {
		above, name := splitPath(dir)
		parent := s.get(above)
		p = newPatch(name, parent.old.findDir(name))
		parent.dirs = append(parent.dirs, p)
		s[dir] = p
	}
	return p
}

// newPatch starts a patch whose listing a later scan will not trust.
func newPatch(name string, old *node) *patch {
	if old == nil {
		old = &node{}
	}
	p := &patch{name: name, old: old, cache: old.cache}
	p.cache.listed = unsettled
	return p
}

func splitPath(path string) (dir, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 0)], path[i+1:]
}

// checkPath is like [io/fs.ValidPath], but allows names that are not UTF-8.
func checkPath(path string) error {
	if strings.Count(path, "/") > maxDepth {
		return fmt.Errorf("%.40q... is more than %d folders deep", path, maxDepth)
	}
	for name := range strings.SplitSeq(path, "/") {
		if !validName(name) || strings.IndexByte(name, 0) >= 0 {
			return fmt.Errorf("%q is not a clean path below the root", path)
		}
	}
	return nil
}

func validName(name string) bool { return name != "" && name != "." && name != ".." }

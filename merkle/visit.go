package merkle

import (
	"slices"
	"strings"
	"sync"
)

// batchSize is how many of a folder's files one task looks at, so that a large
// folder is spread over the workers.
const batchSize = 512

// A visit brings one folder's node up to date.
type visit struct {
	scope
	patch
	scan  *scan
	above *visit
	depth int
	want  *want // the named paths below, if any
	whole bool  // look at every child, not only the named ones
	// replaces is the edit that removes a file of the same name, if there was one.
	replaces *fileEdit

	mu sync.Mutex // guards patch
}

func (v *visit) run() {
	if v.scan.ctx.Err() != nil {
		return
	}
	if err := v.look(); err != nil {
		v.abandon(err)
	}
}

// look picks the cheapest way that is sure to notice every change.
func (v *visit) look() error {
	if v.depth > maxDepth {
		return errTooDeep
	}
	dir := strings.TrimSuffix(v.path, "/")
	if v.scan.onFolder != nil {
		v.scan.onFolder(dir)
	}
	f, err := v.root.openDir(dir)
	if err != nil {
		return err
	}
	defer f.close()
	in, err := f.stat()
	if err != nil {
		return err
	}
	was := &v.old.cache
	sameNames := was.listed.vouchesFor(in.stamp())
	listed, candidates := was.listed, was.controls
	if !sameNames {
		listed, candidates = in.settledStamp(), hasAny
	}
	v.enter(f, was, candidates)
	v.cache = v.seen
	v.cache.listed, v.cache.index = was.listed, was.index

	sameRules := was.rules == v.seen.rules
	if !v.whole && sameRules {
		return v.lookAtNamed(f)
	}
	v.whole = true
	if sameNames && sameRules && (was.index == absent || was.index.vouchesFor(v.repo.indexKey())) {
		v.lookAtKnown(f)
		return nil
	}
	v.cache.listed, v.cache.index = listed, absent
	return v.lookAtAll(f)
}

// lookAtKnown handles a folder whose listing still holds. It is all that runs
// when nothing has changed: one stat per file.
func (v *visit) lookAtKnown(f folder) {
	v.dirs = make([]*patch, 0, len(v.old.dirs))
	for _, d := range v.old.dirs {
		v.descend(d.name, d)
	}
	v.inBatches(f, v.old.numFiles(), func(f folder, i int) {
		name := v.old.fileName(i)
		in, err := f.lstat(name)
		if err == nil && v.old.fileStamp(i).vouchesFor(in.stamp()) && v.want.child(name) == nil {
			return
		}
		v.settle(name, in, err)
	})
}

// lookAtAll lists the folder afresh.
func (v *visit) lookAtAll(f folder) error {
	var children []child
	if v.closed == "" {
		var err error
		if children, err = f.list(); err != nil {
			return err
		}
	}
	slices.SortFunc(children, func(a, b child) int { return strings.Compare(a.name, b.name) })
	dropIfGone := func(name string) {
		if _, ok := slices.BinarySearchFunc(children, name, func(c child, name string) int { return strings.Compare(c.name, name) }); !ok {
			v.drop(name)
		}
	}
	for i := range v.old.numFiles() {
		dropIfGone(v.old.fileName(i))
	}
	for _, d := range v.old.dirs {
		dropIfGone(d.name)
	}
	v.inBatches(f, len(children), func(f folder, i int) {
		c := children[i]
		if !v.admits(c.name, c.isDir) {
			v.drop(c.name)
			return
		}
		in, err := f.lstat(c.name)
		if isDir := in.kind == kindDir; err == nil && isDir != c.isDir && !v.admits(c.name, isDir) {
			v.drop(c.name) // replaced since it was listed
			return
		}
		v.settle(c.name, in, err)
	})
	return nil
}

// lookAtNamed handles a folder on the way to the paths of a request.
func (v *visit) lookAtNamed(f folder) error {
	var spelled map[string]bool
	if foldsCase {
		// After a rename that changes only case, the old name still opens.
		children, err := f.list()
		if err != nil {
			return err
		}
		spelled = make(map[string]bool, len(children))
		for _, c := range children {
			spelled[c.name] = true
		}
	}
	for name := range v.want.children {
		in, err := f.lstat(name)
		isDir := err == nil && in.kind == kindDir
		if vanished(err) || foldsCase && !spelled[name] || !v.admits(name, isDir) {
			v.drop(name)
		} else {
			v.settle(name, in, err)
		}
	}
	return nil
}

// admits applies the rules to a child, and records what the answer rested on.
func (v *visit) admits(name string, isDir bool) bool {
	if v.scan.onFolder != nil && !isDir {
		return false
	}
	j := v.judge(name, isDir)
	if j.usedIndex || j.stale {
		v.mu.Lock()
		defer v.mu.Unlock()
		if j.stale || v.cache.index != absent && v.cache.index != v.repo.indexKey() {
			v.cache.index = unsettled // the listing mixes two states
		} else {
			v.cache.index = v.repo.indexKey()
		}
	}
	return j.listed
}

// settle records a listed child, given the result of its lstat.
func (v *visit) settle(name string, in info, err error) {
	if vanished(err) {
		v.drop(name)
		return
	}
	old, wasFile := v.old.findFile(name)
	w := v.want.child(name)
	cached := wasFile && err == nil && old.stamp.vouchesFor(in.stamp()) && w == nil
	if err == nil && in.kind == kindDir {
		if !cached { // else it is known to be unreadable
			v.descend(name, v.old.findDir(name))
		}
		return
	}
	v.dropDir(name)
	e := entry{name: name, size: in.size, stamp: in.stamp(), skip: v.skipByStat(v.path+name, in)}
	switch {
	case err != nil:
		e = entry{name: name, skip: Unreadable}
	case e.skip != 0:
	case cached && old.skip != TooLarge && old.skip != Secret:
		return
	default:
		j := &job{fileEdit: fileEdit{entry: e}, path: v.path + name}
		v.edit(&j.fileEdit)
		v.scan.mu.Lock()
		v.scan.jobs = append(v.scan.jobs, j)
		v.scan.mu.Unlock()
		return
	}
	v.edit(&fileEdit{entry: e})
}

// descend queues a visit to a subfolder. Old is its node, or nil.
func (v *visit) descend(name string, old *node) {
	w := v.want.child(name)
	child := &visit{scan: v.scan, above: v, depth: v.depth + 1, want: w, whole: v.whole || w.whole}
	child.survey, child.parent, child.path = v.survey, &v.scope, v.path+name+"/"
	if child.name, child.old = name, old; old == nil {
		child.old = &node{}
		if _, wasFile := v.old.findFile(name); wasFile {
			child.replaces = &fileEdit{entry: entry{name: name}, gone: true}
			v.edit(child.replaces)
		}
	}
	v.mu.Lock()
	v.dirs = append(v.dirs, &child.patch)
	v.mu.Unlock()
	v.scan.queue.push(child)
}

// abandon records a folder that could not be listed as one unreadable file.
func (v *visit) abandon(err error) {
	if v.above == nil {
		v.scan.fail(folderError(v.dir, err))
		return
	}
	if v.gone = true; vanished(err) {
		// Whatever has taken its place must be found by the next scan.
		v.above.mu.Lock()
		v.above.cache.listed = unsettled
		v.above.mu.Unlock()
		return
	}
	v.log.Warn("cannot read a folder", "path", v.path, "error", err)
	e := fileEdit{entry: entry{name: v.name, skip: Unreadable}}
	if f, openErr := v.root.openDir(strings.TrimSuffix(v.above.path, "/")); openErr == nil {
		defer f.close()
		if in, statErr := f.lstat(v.name); statErr == nil && !transient(err) {
			e.stamp = in.settledStamp()
		}
	}
	if v.replaces != nil {
		*v.replaces = e
	} else {
		v.above.edit(&e)
	}
}

func (v *visit) edit(e *fileEdit) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.files = append(v.files, e)
}

// drop removes a child that has gone or is no longer listed.
func (v *visit) drop(name string) {
	if _, ok := v.old.findFile(name); ok {
		v.edit(&fileEdit{entry: entry{name: name}, gone: true})
	}
	v.dropDir(name)
}

func (v *visit) dropDir(name string) {
	if v.old.findDir(name) != nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.dirs = append(v.dirs, &patch{name: name, gone: true})
	}
}

// inBatches calls each for 0 to n-1. A large folder goes to the queue in parts.
func (v *visit) inBatches(f folder, n int, each func(f folder, i int)) {
	if n <= batchSize {
		for i := range n {
			each(f, i)
		}
		return
	}
	for start := 0; start < n; start += batchSize {
		v.scan.queue.push(&batch{v, start, min(start+batchSize, n), each})
	}
}

// A batch is part of a large folder. It opens the folder for itself, so that
// waiting batches hold no descriptors and running ones share none.
type batch struct {
	visit      *visit
	start, end int
	each       func(f folder, i int)
}

func (b *batch) run() {
	v := b.visit
	if v.scan.ctx.Err() != nil {
		return
	}
	f, err := v.root.openDir(strings.TrimSuffix(v.path, "/"))
	if err != nil {
		f = brokenFolder{err: err}
	} else {
		defer f.close()
	}
	for i := b.start; i < b.end; i++ {
		b.each(f, i)
	}
}

// A brokenFolder stands in for one that could not be opened. Only lstat works.
type brokenFolder struct {
	folder
	err error
}

func (f brokenFolder) lstat(string) (info, error) { return info{}, f.err }

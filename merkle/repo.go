package merkle

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/merkledex/merkledex/internal/gitdir"
	"github.com/merkledex/merkledex/internal/ignore"
)

const (
	maxRuleFileSize = 16 << 20 // ignore and configuration files
	maxIndexSize    = 1 << 30
)

// A repo holds the rules that come from outside the scanned folders: those of
// one git repository, or the user's alone for a root that is in none. It is
// kept between scans until one of its sources changes.
//
// Rules see "full" paths, which start at the top of the repository around the
// root and so may be longer than a [File.Path].
type repo struct {
	location   *gitdir.Repo // nil outside a repository
	settings   gitdir.Settings
	top        string // the full path of the work tree: empty, or ending in "/"
	submodules map[string]bool
	git        *ignore.Stack

	// These are set for the root's repo alone.
	prefix  string        // the full path of the root
	own     *ignore.Stack // the .merkledexignore files above the root
	outcast bool          // the repository ignores the root itself

	sum     stamp            // a digest of all the rules
	sources map[string]stamp // every file that was read or looked for

	mu         sync.Mutex
	index      *gitdir.Index
	indexStamp stamp
}

// statSource returns the stamp of a file outside the tree, following links.
func (s *Scanner) statSource(path string) stamp {
	var fi fs.FileInfo
	var err error
	if s.fsys != nil {
		fi, err = fs.Stat(s.fsys, filepath.ToSlash(path))
	} else {
		fi, err = os.Stat(path)
	}
	switch {
	case err != nil:
		return absent
	case !fi.Mode().IsRegular():
		return absent.mix(0) // the times of a .git folder or /dev/null mean nothing
	}
	in := infoOf(fi)
	return in.settledStamp()
}

func (s *Scanner) readSource(path string, limit int64) ([]byte, error) {
	var f fs.File
	var err error
	if s.fsys != nil {
		f, err = s.fsys.Open(filepath.ToSlash(path))
	} else {
		f, err = openFollowing(path)
	}
	if err != nil {
		return nil, err
	}
	fi, err := f.Stat()
	if err != nil || !fi.Mode().IsRegular() {
		return nil, errors.Join(errSpecial, err, f.Close())
	}
	return readAll(f, infoOf(fi), limit)
}

// unchanged reports whether every file still has the given stamp.
func (s *Scanner) unchanged(sources map[string]stamp) bool {
	for path, was := range sources {
		if !was.vouchesFor(s.statSource(path)) {
			return false
		}
	}
	return true
}

// repoAt returns the rules of the repository that starts at dir, whose full
// path is top. For the root, it is the repository around it.
func (s *Scanner) repoAt(dir, top string) *repo {
	if cached, ok := s.repos.Load(dir); ok {
		if r := cached.(*repo); (dir == "" || r.top == top) && s.unchanged(r.sources) {
			return r
		}
	}
	l := repoLoader{scanner: s, repo: &repo{top: top, sum: absent, sources: map[string]stamp{}}}
	l.host = gitdir.Host{ReadFile: l.read}
	if s.fsys == nil {
		l.host.Getenv = os.Getenv
	}
	if dir == "" {
		l.loadAroundRoot()
	} else if l.location = l.host.Open(filepath.Join(s.dir, dir)); l.location != nil {
		l.loadSettings()
	}
	s.repos.Store(dir, l.repo)
	return l.repo
}

type repoLoader struct {
	*repo
	scanner *Scanner
	host    gitdir.Host
}

func (l *repoLoader) read(path string) ([]byte, error) {
	if _, seen := l.sources[path]; !seen {
		l.sources[path] = l.scanner.statSource(path)
	}
	if l.sources[path] == absent {
		return nil, fs.ErrNotExist
	}
	content, err := l.scanner.readSource(path, maxRuleFileSize)
	if transient(err) {
		l.sources[path] = unsettled
	}
	return content, err
}

func (l *repoLoader) note(text string) { l.sum = l.sum.mix(xxh3.HashString(text)) }

func (l *repoLoader) readRules(path string) []ignore.Rule {
	if path == "" {
		return nil
	}
	content, _ := l.read(path) // like git, go on without a file that cannot be read
	l.note(string(content))
	if relative, err := filepath.Rel(l.scanner.dir, path); err == nil && filepath.IsLocal(relative) {
		path = filepath.ToSlash(relative)
	}
	return ignore.Parse(path, content)
}

// loadSettings returns the user's own ignore rules.
func (l *repoLoader) loadSettings() []ignore.Rule {
	l.settings = l.host.Settings(l.location)
	if l.settings.IgnoreCase {
		l.note("ignore case")
	}
	global := l.readRules(l.settings.ExcludesFile)
	l.git = l.git.Push(l.top, global)
	if l.location != nil {
		l.git = l.git.Push(l.top, l.readRules(l.location.ExcludePath()))
		l.submodules = map[string]bool{}
		for _, path := range l.host.Submodules(l.location) {
			l.submodules[l.top+path+"/"] = true
			l.note(path)
		}
	}
	return global
}

// loadAroundRoot finds the repository that holds the root, and gathers the
// ignore files between the two.
func (l *repoLoader) loadAroundRoot() {
	dir, prefix := l.scanner.dir, ""
	for l.location = l.host.Open(dir); l.location == nil; l.location = l.host.Open(dir) {
		parent := filepath.Dir(dir)
		if parent == dir || filepath.Base(dir) == ".git" {
			l.loadSettings()
			return
		}
		dir, prefix = parent, filepath.Base(dir)+"/"+prefix
	}
	l.prefix = prefix
	l.note(prefix)
	global := l.loadSettings()

	base, excluded := "", false
	for name := range strings.FieldsFuncSeq(prefix, func(r rune) bool { return r == '/' }) {
		l.git = l.git.Push(base, l.readRules(filepath.Join(dir, base, gitIgnoreName)))
		l.own = l.own.Push(base, l.readRules(filepath.Join(dir, base, ownIgnoreName)))
		l.outcast = l.outcast || l.git.Match(base+name, true, l.settings.IgnoreCase).Ignores()
		excluded = excluded || l.own.Match(base+name, true, l.settings.IgnoreCase).Ignores()
		base += name + "/"
	}
	// The user asked for this folder, so rules that shut out all of it lapse.
	if l.outcast {
		l.git = (*ignore.Stack)(nil).Push(prefix, global)
	}
	if excluded {
		l.own = nil
	}
}

// A checkout is a repo as one scan sees it. Its index is read on first use.
type checkout struct {
	*repo
	stamp stamp // of the index, taken before it is read
	index func() *gitdir.Index
}

func (s *Scanner) checkout(r *repo) *checkout {
	c := &checkout{repo: r, stamp: absent}
	if r.location != nil {
		c.stamp = s.statSource(r.location.IndexPath())
	}
	c.index = sync.OnceValue(func() *gitdir.Index { return s.readIndex(r, c.stamp) })
	return c
}

func (s *Scanner) readIndex(r *repo, now stamp) *gitdir.Index {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.location == nil || r.indexStamp.vouchesFor(now) {
		return r.index
	}
	host := gitdir.Host{ReadFile: func(path string) ([]byte, error) { return s.readSource(path, maxIndexSize) }}
	index, err := host.ReadIndex(r.location, r.settings)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.log.Warn("cannot read git's index, so ignore rules also apply to tracked files", "error", err)
	}
	r.index, r.indexStamp = index, now
	return index
}

// lookup says how a full path is tracked.
func (c *checkout) lookup(path string, isDir bool) tracking {
	return c.index().Lookup(path[len(c.top):], isDir)
}

// addSources notes the files outside the tree whose change could alter a listing.
func (c *checkout) addSources(all map[string]stamp) {
	maps.Copy(all, c.sources)
	if c.location != nil {
		all[c.location.IndexPath()] = c.stamp
	}
}

// indexKey is what a listing that used the index records. It is never absent.
func (c *checkout) indexKey() stamp { return c.stamp.and(absent) }

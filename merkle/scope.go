package merkle

import (
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/merkledex/merkledex/internal/gitdir"
	"github.com/merkledex/merkledex/internal/ignore"
)

const (
	gitIgnoreName = ".gitignore"
	ownIgnoreName = ".merkledexignore"
)

// The control files that a folder can hold, as bits of [folderCache.controls].
const (
	hasGitIgnore = 1 << iota
	hasOwnIgnore
	hasGit
	hasAny = hasGitIgnore | hasOwnIgnore | hasGit
)

// A survey is the state that the folders of one scan or question share.
type survey struct {
	*Scanner
	root    folder
	outer   *checkout     // the repository around the root
	exclude *ignore.Stack // Options.Exclude
	// onRepo, if set, hears of each repository that is met.
	onRepo func(*checkout)
}

func (s *Scanner) startSurvey() (*survey, error) {
	root, err := s.openRoot()
	if err != nil {
		return nil, err
	}
	v := &survey{Scanner: s, root: root, outer: s.checkout(s.repoAt("", ""))}
	v.exclude = v.exclude.Push(v.outer.prefix, s.excludeRules)
	return v, nil
}

// A scope decides which of one folder's children are listed. Entering it costs
// a stat per control file. Ignore files are read only if they have changed or
// something must be matched, which an unchanged folder never needs.
type scope struct {
	*survey
	parent *scope
	path   string // relative to the root: empty, or ending in "/"
	seen   folderCache
	repo   *checkout
	closed string // why nothing in the folder is listed, if so

	readOnce           sync.Once
	gitRules, ownRules []ignore.Rule
	readSum            stamp

	stackOnce sync.Once
	git, own  *ignore.Stack
	ignoredBy *ignore.Rule // the git rule that ignores the whole folder
	stale     bool         // an ignore file changed after seen was filled
}

// full returns the path of a child as rules see it.
func (c *scope) full(name string) string { return c.outer.prefix + c.path + name }

// enter works out what governs the folder f, and fills c.seen but for its listed
// and index stamps. It looks for the control files in candidates alone.
func (c *scope) enter(f folder, was *folderCache, candidates uint8) {
	c.seen.ignoreStats, c.seen.ignoreSum = absent, absent
	for i, name := range [...]string{gitIgnoreName, ownIgnoreName, ".git"} {
		bit := uint8(1) << i
		if candidates&bit == 0 {
			continue
		}
		switch in, err := f.lstat(name); {
		case err != nil:
		case bit == hasGit:
			c.seen.controls |= bit
		case in.kind == kindFile:
			c.seen.controls |= bit
			c.seen.ignoreStats = c.seen.ignoreStats.and(in.settledStamp()).and(stamp(bit))
		}
	}
	if was.ignoreStats.vouchesFor(c.seen.ignoreStats) {
		c.seen.ignoreSum = was.ignoreSum
	} else {
		c.readOnce.Do(c.readIgnoreFiles)
		if c.seen.ignoreSum = c.readSum; c.readSum == unsettled {
			c.seen.ignoreStats = unsettled
		}
	}

	if c.parent == nil {
		c.repo, c.seen.rules = c.outer, c.optionsSum.mix(uint64(c.outer.sum))
	} else {
		c.repo, c.seen.rules = c.parent.repo, c.parent.seen.rules
		if c.seen.controls&hasGit != 0 || len(c.repo.submodules) > 0 && c.repo.submodules[c.full("")] {
			c.crossBoundary(was)
		}
	}
	c.seen.rules = c.seen.rules.mix(uint64(c.seen.ignoreSum))
}

// crossBoundary handles a folder that is, or is meant to be, a repository.
func (c *scope) crossBoundary(was *folderCache) {
	outer := c.repo
	c.seen.outerIndex, c.seen.tracking = outer.indexKey(), was.tracking
	if !was.outerIndex.vouchesFor(c.seen.outerIndex) {
		c.seen.tracking = outer.lookup(strings.TrimSuffix(c.full(""), "/"), true)
	}
	if c.seen.tracking == gitdir.Folder {
		return // to git, a folder that holds tracked files is an ordinary one
	}
	inner := c.checkout(c.repoAt(c.path, c.full("")))
	if c.onRepo != nil {
		c.onRepo(inner)
	}
	switch isRepo, isSubmodule := inner.location != nil, c.seen.tracking == gitdir.Submodule; {
	case isRepo && (isSubmodule || outer.location == nil || outer.outcast):
		c.repo, c.seen.rules = inner, c.seen.rules.mix(uint64(inner.sum))
		return
	case isRepo:
		c.closed = "is a separate git repository, not a submodule"
	case isSubmodule:
		c.closed = "is a submodule that is not initialised"
	default:
		return
	}
	c.seen.rules = c.seen.rules.mix(0)
}

func (c *scope) readIgnoreFiles() {
	c.readSum = absent
	read := func(bit uint8, name string) []ignore.Rule {
		if c.seen.controls&bit == 0 {
			return nil
		}
		content, err := readFile(c.root, c.path+name, maxRuleFileSize)
		if err != nil {
			c.log.Warn("cannot read an ignore file", "path", c.path+name, "error", err)
		}
		if transient(err) {
			c.readSum = unsettled
		}
		c.readSum = c.readSum.and(stamp(bit).mix(xxh3.Hash(content)))
		return ignore.Parse(c.path+name, content)
	}
	c.gitRules, c.ownRules = read(hasGitIgnore, gitIgnoreName), read(hasOwnIgnore, ownIgnoreName)
}

// stack readies the rules of this folder and those above it for matching.
func (c *scope) stack() {
	c.stackOnce.Do(func() {
		base := c.full("")
		c.git, c.own = c.repo.git, c.outer.own
		if p := c.parent; p != nil {
			p.stack()
			c.own, c.stale = p.own, p.stale
			if p.repo == c.repo {
				c.git, c.ignoredBy = p.git, p.gitRule(base[:len(base)-1], true)
			}
		}
		c.readOnce.Do(c.readIgnoreFiles)
		c.stale = c.stale || !c.readSum.vouchesFor(c.seen.ignoreSum)
		c.git, c.own = c.git.Push(base, c.gitRules), c.own.Push(base, c.ownRules)
	})
}

// gitRule returns the rule by which git ignores a child's full path, or nil.
func (c *scope) gitRule(path string, isDir bool) *ignore.Rule {
	if c.ignoredBy != nil {
		return c.ignoredBy
	}
	if r := c.git.Match(path, isDir, c.repo.settings.IgnoreCase); r.Ignores() {
		return r
	}
	return nil
}

// A ruling says whether a child is listed, and on what grounds.
type ruling struct {
	listed bool
	// rule leaves the child out or, for a listed one, would if it were untracked.
	rule      *ignore.Rule
	usedIndex bool
	stale     bool
}

func (c *scope) judge(name string, isDir bool) ruling {
	if c.closed != "" || isVersionControl(name, isDir) {
		return ruling{}
	}
	c.stack()
	path, fold := c.full(name), c.repo.settings.IgnoreCase
	r := ruling{stale: c.stale}
	if r.rule = c.exclude.Match(path, isDir, fold); r.rule == nil {
		r.rule = c.own.Match(path, isDir, fold)
	}
	if r.rule.Ignores() {
		return r
	}
	r.rule = c.gitRule(path, isDir)
	r.usedIndex = r.rule != nil
	r.listed = r.rule == nil || c.repo.lookup(path, isDir) != gitdir.Untracked
	return r
}

func isVersionControl(name string, isDir bool) bool {
	return name == ".git" || isDir && (name == ".hg" || name == ".svn" || name == ".jj") ||
		foldsCase && strings.EqualFold(name, ".git")
}

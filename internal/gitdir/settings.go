package gitdir

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/merkledex/merkledex/internal/ignore"
)

const (
	maxIncludeDepth = 10  // git's own limit
	maxConfigFiles  = 200 // stops a file that includes itself many times
)

// Settings are the parts of git's configuration that affect listing.
type Settings struct {
	ExcludesFile string // the user's ignore file; "" if there is none
	IgnoreCase   bool
	HashSize     int // of an object name, in bytes
}

// Settings reads the system's, the user's and the repository's configuration.
// The repository may be nil. Files that cannot be read are passed over.
func (h Host) Settings(r *Repo) Settings {
	l := loader{host: h, repo: r}
	l.loadAll()
	if l.askedForRemotes {
		// A condition on remotes also sees those that are set after it.
		l = loader{host: h, repo: r, remotes: l.remotes}
		l.loadAll()
	}
	return l.Settings
}

type loader struct {
	Settings
	host            Host
	repo            *Repo
	home            string
	files           int
	perWorktree     bool
	remotes         []string
	askedForRemotes bool
}

func (l *loader) loadAll() {
	l.HashSize = 20
	if env := l.host.Getenv; env != nil {
		l.home = cmp.Or(env("HOME"), env("USERPROFILE"))
		xdg := cmp.Or(env("XDG_CONFIG_HOME"), l.expand("~/.config"))
		l.ExcludesFile = under(xdg, "git/ignore")
		if !isTrue(env("GIT_CONFIG_NOSYSTEM")) {
			system := "/etc/gitconfig"
			if runtime.GOOS == "windows" {
				system = filepath.Join(env("ProgramFiles"), "Git", "etc", "gitconfig")
			}
			l.load(cmp.Or(env("GIT_CONFIG_SYSTEM"), system), 0)
		}
		if global := env("GIT_CONFIG_GLOBAL"); global != "" {
			l.load(global, 0)
		} else {
			l.load(under(xdg, "git/config"), 0)
			l.load(l.expand("~/.gitconfig"), 0)
		}
	}
	if l.repo != nil {
		l.load(filepath.Join(l.repo.CommonDir, "config"), 0)
		if l.perWorktree {
			l.load(filepath.Join(l.repo.GitDir, "config.worktree"), 0)
		}
	}
}

func (l *loader) load(path string, depth int) {
	if l.files++; path == "" || depth > maxIncludeDepth || l.files > maxConfigFiles {
		return
	}
	content, err := l.host.ReadFile(path)
	if err != nil {
		return
	}
	dir := filepath.Dir(path)
	for _, s := range parseConfig(content) {
		key := s.section + "." + s.name
		switch {
		case key == "remote.url":
			l.remotes = append(l.remotes, s.value)
		case key == "include.path", key == "includeif.path" && l.holds(s.subsection, dir):
			if target := l.expand(s.value); target != "" {
				l.load(resolve(dir, target), depth+1)
			}
		case s.subsection != "":
		case key == "core.ignorecase":
			l.IgnoreCase = s.bare || isTrue(s.value)
		case key == "core.excludesfile":
			l.ExcludesFile = l.expand(s.value)
			if l.ExcludesFile != "" && l.repo != nil {
				l.ExcludesFile = resolve(l.repo.WorkTree, l.ExcludesFile)
			}
		case key == "extensions.worktreeconfig":
			l.perWorktree = s.bare || isTrue(s.value)
		case key == "extensions.objectformat" && s.value == "sha256":
			l.HashSize = 32
		}
	}
}

// holds evaluates the condition of an includeIf section in a file in dir.
func (l *loader) holds(condition, dir string) bool {
	kind, pattern, _ := strings.Cut(condition, ":")
	if l.repo == nil || pattern == "" {
		return false
	}
	below := ""
	if strings.HasSuffix(pattern, "/") {
		below = "**"
	}
	switch kind {
	case "gitdir", "gitdir/i":
		if rest, ok := strings.CutPrefix(pattern, "./"); ok {
			pattern = dir + "/" + rest
		} else if pattern = l.expand(pattern); !filepath.IsAbs(pattern) && !strings.HasPrefix(pattern, "/") {
			pattern = "**/" + pattern
		}
		return ignore.Glob(filepath.ToSlash(pattern)+below, filepath.ToSlash(l.repo.GitDir), kind == "gitdir/i")
	case "onbranch":
		return l.repo.branch != "" && ignore.Glob(pattern+below, l.repo.branch, false)
	case "hasconfig":
		pattern, ok := strings.CutPrefix(pattern, "remote.*.url:")
		l.askedForRemotes = l.askedForRemotes || ok
		return ok && slices.ContainsFunc(l.remotes, func(url string) bool { return ignore.Glob(pattern, url, false) })
	}
	return false
}

// expand replaces a leading "~/". It returns "" if there is no home folder.
func (l *loader) expand(path string) string {
	rest, ok := strings.CutPrefix(path, "~/")
	if !ok {
		return path
	}
	return under(l.home, rest)
}

// under joins without cleaning, since a trailing slash has meaning in a pattern.
func under(dir, path string) string {
	if dir == "" {
		return ""
	}
	return strings.TrimSuffix(dir, "/") + "/" + path
}

func isTrue(value string) bool {
	switch strings.ToLower(value) {
	case "", "false", "no", "off", "0":
		return false
	}
	return true
}

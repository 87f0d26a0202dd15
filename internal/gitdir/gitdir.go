// Package gitdir reads the few parts of a git repository that decide which
// files belong to it: its location, its settings and the paths in its index.
// It never runs git, and reads no objects.
package gitdir

import (
	"os"
	"path/filepath"
	"strings"
)

// A Host gives access to the files and the environment that git would see.
type Host struct {
	// ReadFile reads a whole file. The package reads in no other way, so a
	// caller can note which files a result depends on.
	ReadFile func(path string) ([]byte, error)
	// Getenv is nil where there is no user, and so no settings but the
	// repository's own.
	Getenv func(name string) string
}

// A Repo locates one work tree's repository.
type Repo struct {
	WorkTree  string
	GitDir    string // holds HEAD and the index
	CommonDir string // holds config and info/exclude; not GitDir in a linked worktree
	branch    string
}

// Open returns the repository whose work tree starts at dir, or nil.
func (h Host) Open(dir string) *Repo {
	r := &Repo{WorkTree: dir, GitDir: filepath.Join(dir, ".git")}
	if link, ok := h.readLine(r.GitDir); ok {
		target, ok := strings.CutPrefix(link, "gitdir: ")
		if !ok {
			return nil
		}
		r.GitDir = resolve(dir, target)
	}
	head, _ := h.readLine(filepath.Join(r.GitDir, "HEAD"))
	if ref, ok := strings.CutPrefix(head, "ref:"); ok {
		r.branch = strings.TrimPrefix(strings.TrimSpace(ref), "refs/heads/")
	} else if len(head) < 40 || strings.Trim(head, "0123456789abcdef") != "" {
		return nil
	}
	r.CommonDir = r.GitDir
	if common, ok := h.readLine(filepath.Join(r.GitDir, "commondir")); ok {
		r.CommonDir = resolve(r.GitDir, common)
	}
	return r
}

// IndexPath returns the location of the index file.
func (r *Repo) IndexPath() string { return filepath.Join(r.GitDir, "index") }

// ExcludePath returns the location of info/exclude.
func (r *Repo) ExcludePath() string { return filepath.Join(r.CommonDir, "info", "exclude") }

// Submodules returns the paths that .gitmodules names.
func (h Host) Submodules(r *Repo) []string {
	content, err := h.ReadFile(filepath.Join(r.WorkTree, ".gitmodules"))
	if err != nil {
		return nil
	}
	var paths []string
	for _, s := range parseConfig(content) {
		if s.section == "submodule" && s.name == "path" {
			paths = append(paths, s.value)
		}
	}
	return paths
}

func (h Host) readLine(path string) (string, bool) {
	content, err := h.ReadFile(path)
	return strings.TrimRight(string(content), "\r\n"), err == nil
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) || path != "" && os.IsPathSeparator(path[0]) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

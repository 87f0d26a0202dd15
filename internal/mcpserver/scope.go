package mcpserver

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/merkledex/merkledex"
)

// scope holds the arguments that narrow a query.
type scope struct {
	Repo      string   `json:"repo,omitempty" jsonschema:"Only the repository with this label"`
	Paths     []string `json:"paths,omitempty" jsonschema:"Only these folders, files or gitignore-style globs, such as src/net or *.go; a leading ! excludes"`
	Languages []string `json:"languages,omitempty" jsonschema:"Only these languages or extensions, such as python or ts"`
}

// locate finds the repository in a path as agents write it: absolute, or after a
// label as results are. It returns the path from that repository's root.
func (s *server) locate(repo, path string) (label, local string, ok bool) {
	for _, m := range s.members {
		if repo != "" && repo != m.Label {
			continue
		}
		if inside, err := filepath.Rel(m.Index.Root(), path); err == nil && filepath.IsLocal(inside) {
			return m.Label, filepath.ToSlash(inside), true
		}
		if first, rest, _ := strings.Cut(path, "/"); repo == "" && m.Label != "" && first == m.Label {
			return m.Label, cmp.Or(rest, "."), true
		}
	}
	return repo, path, false
}

// filter returns the label, if any, and the filter that the arguments ask for.
func (s *server) filter(in scope) (label string, f merkledex.Filter, err error) {
	label, f.Languages = in.Repo, in.Languages
	for _, pattern := range in.Paths {
		path, excludes := strings.CutPrefix(pattern, "!")
		repo, local, located := s.locate(in.Repo, path)
		switch {
		case located && excludes:
			pattern = "!/" + local
		case located && label != "" && label != repo:
			return "", f, fmt.Errorf("the paths are in both %s and %s; ask about one at a time", label, repo)
		case located:
			label, pattern = repo, "./"+local
		}
		f.Paths = append(f.Paths, pattern)
	}
	return label, f, f.Validate()
}

// A query is what the arguments that all tools share come to.
type query struct {
	merkledex.Querier
	label  string // of the one repository that is asked, or empty
	filter merkledex.Filter
	page   merkledex.Page
}

func (s *server) query(in scope, p paging, limit int) (q query, err error) {
	if q.label, q.filter, err = s.filter(in); err != nil {
		return q, err
	}
	if q.page, err = p.page(limit); err != nil {
		return q, err
	}
	if q.label == "" && len(s.members) > 1 {
		q.Querier = s.group
		return q, nil
	}
	m, err := s.member(q.label)
	q.Querier = m.Index
	return q, err
}

// A place names a file in a result.
type place struct {
	Repo string `json:"repo,omitempty"`
	Path string `json:"path"`
}

func (q query) place(repo, path string) place { return place{cmp.Or(repo, q.label), path} }

func (p place) name() string { return joined(p.Repo, "/", p.Path) }

// member returns the index with a label. A lone index has none.
func (s *server) member(label string) (merkledex.Member, error) {
	var labels []string
	for _, m := range s.members {
		if labels = append(labels, m.Label); m.Label == label {
			return m, nil
		}
	}
	return merkledex.Member{}, fmt.Errorf("repo must be one of: %s", strings.Join(labels, ", "))
}

package merkledex

import (
	"fmt"
	"slices"
	"strings"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/ignore"
)

// A Filter narrows a query to some files. The zero value passes all.
type Filter struct {
	// Paths holds patterns in gitignore syntax, such as "src/net", "*.go" or
	// "!*_test.go". A file passes if it, or a folder above it, matches one. A
	// pattern that starts with "!" takes files out again.
	Paths []string
	// Languages holds names from [chunk.Languages], or extensions such as "py".
	Languages []string
}

// Validate returns the error that a query would give for this filter.
func (f Filter) Validate() error {
	_, err := f.compile()
	return err
}

// compile returns nil if all files pass.
func (f Filter) compile() (func(path string) bool, error) {
	if len(f.Paths) == 0 && len(f.Languages) == 0 {
		return nil, nil
	}
	var languages []string
	for _, name := range f.Languages {
		language, err := chunk.LanguageNamed(name)
		if err != nil {
			return nil, err
		}
		languages = append(languages, language)
	}
	var patterns []*ignore.Stack
	passesUnmatched := true
	for _, pattern := range f.Paths {
		if rest, ok := strings.CutPrefix(pattern, "./"); ok || pattern == "." {
			pattern = "/" + strings.TrimSuffix(rest, ".")
		}
		if pattern == "/" {
			pattern = "*"
		}
		rules := ignore.Parse("", []byte(pattern))
		if len(rules) != 1 {
			return nil, fmt.Errorf("%q is not a path pattern", pattern)
		}
		passesUnmatched = passesUnmatched && !rules[0].Ignores()
		patterns = append(patterns, (*ignore.Stack)(nil).Push("", rules))
	}
	return func(path string) bool {
		if len(languages) > 0 && !slices.Contains(languages, chunk.Language(path)) {
			return false
		}
		passes := passesUnmatched
		for _, pattern := range patterns {
			if rule := matchWithFolders(pattern, path); rule != nil {
				if passes = rule.Ignores(); !passes {
					break
				}
			}
		}
		return passes
	}, nil
}

func matchWithFolders(pattern *ignore.Stack, file string) *ignore.Rule {
	rule := pattern.Match(file, false, false)
	for end := strings.LastIndexByte(file, '/'); rule == nil && end > 0; end = strings.LastIndexByte(file[:end], '/') {
		rule = pattern.Match(file[:end], true, false)
	}
	return rule
}

// Package paths tells what a file is for, and what it is about, from its path.
//
// Manifests store what it says, so a change to its rules needs a new version of
// their format.
package paths

import (
	"path"
	"strings"

	"github.com/merkledex/merkledex/chunk"
)

// A Role is a set of the things that a file can be besides a project's own code.
type Role uint8

// The roles.
const (
	Test Role = 1 << iota
	Example
	Vendored
	Prose
	Data   // settings, fixtures and translations
	Stub   // declarations whose definitions are elsewhere
	Legacy // kept for compatibility
	Log    // a changelog or release notes
)

// RoleOf returns the role of the file at p, which is relative and uses slashes.
func RoleOf(p string) Role {
	dir, base := path.Split(p)
	role := roleOfBase(base)
	for folder := range strings.SplitSeq(dir, "/") {
		role |= roleOfFolder(folder)
	}
	return role
}

func roleOfFolder(folder string) Role {
	lower := strings.ToLower(strings.Trim(folder, "_."))
	switch lower {
	case "test", "tests", "spec", "specs", "t", "e2e", "unittest", "unittests", "testsuite", "selftests",
		"mocks", "bench", "benches", "benchmark", "benchmarks", "fuzz":
		return Test
	case "testdata", "fixtures", "snapshots", "test_data", "test-data":
		return Test | Data
	case "example", "examples", "sample", "samples", "demo", "demos", "tutorial", "tutorials", "docs_src", "playground":
		return Example
	case "vendor", "vendored", "third_party", "third-party", "thirdparty", "3rdparty", "node_modules",
		"bower_components", "deps", "extern", "external", "externals", "site-packages", "pods", "dist":
		return Vendored
	case "compat", "legacy", "deprecated", "obsolete":
		return Legacy
	case "changelog", "changelogs", "changes", "changeset", "release-notes", "releasenotes", "whats_new":
		return Log
	case "locale", "locales", "translations":
		return Data
	}
	if namesTest(folder) {
		return Test
	}
	return 0
}

func roleOfBase(base string) (role Role) {
	stem := strings.TrimSuffix(base, path.Ext(base))
	lower := strings.ToLower(stem)
	switch chunk.Language(base) {
	case "markdown", "restructuredtext", "text", "html":
		role = Prose
		switch lower {
		case "changelog", "changes", "history", "news", "releases", "release-notes", "whats-new", "authors":
			role |= Log
		}
	case "json", "yaml", "toml", "xml", "ini", "csv":
		role = Data
	}
	switch {
	case strings.HasPrefix(lower, "example_"):
		role |= Example
	case namesTest(stem), strings.HasPrefix(lower, "test_"), strings.HasPrefix(lower, "test-"),
		lower == "tests", lower == "conftest", strings.HasSuffix(base, ".bats"):
		role |= Test
	case strings.HasSuffix(lower, ".d"), strings.HasSuffix(base, ".pyi"), strings.HasSuffix(base, ".rbs"):
		role |= Stub
	case strings.HasSuffix(lower, ".min"):
		role |= Vendored
	}
	return role
}

// namesTest reports whether a name ends as tests' names do: "io_test", "App.Tests", "ParserSpec".
func namesTest(name string) bool {
	name = strings.TrimSuffix(name, "s")
	for _, ending := range [...]string{"_test", ".test", "-test", "Test", "_spec", ".spec", "Spec", "_unittest"} {
		if len(name) > len(ending) && strings.HasSuffix(name, ending) {
			return true
		}
	}
	return false
}

// Subject returns the name that a file goes by, without extensions, and the
// folder around it. A file that stands for its folder, such as "__init__.py",
// goes by the folder's name.
func Subject(p string) (folder, name string) {
	folder, name = path.Split(p)
	if dot := strings.LastIndexByte(name, '.'); dot > 0 {
		name = name[:dot]
	}
	folder = strings.TrimSuffix(folder, "/")
	if folder != "" && (name == "__init__" || name == "index" || name == "mod" || name == "init") {
		folder, name = path.Split(folder)
		folder = strings.TrimSuffix(folder, "/")
	}
	return folder, name
}

// Holds reports whether a folder of p, or its file without extensions, has this
// name. Case does not matter.
func Holds(p, name string) bool {
	for {
		part, rest, isFolder := strings.Cut(p, "/")
		if !isFolder {
			part, _, _ = strings.Cut(part, ".")
		}
		if equal := len(part) == len(name) && strings.EqualFold(part, name); equal || !isFolder {
			return equal
		}
		p = rest
	}
}

// IsHeader reports whether p is a header of the C family.
func IsHeader(p string) bool {
	switch path.Ext(p) {
	case ".h", ".hh", ".hpp", ".hxx":
		return true
	}
	return false
}

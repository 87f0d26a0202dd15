package rank

import (
	"slices"
	"strings"

	"github.com/merkledex/merkledex/internal/paths"
)

// rolesIn returns the kinds of file that a title speaks of, and those of them
// that it asks for: "tests for the parser" does, and "the test client" may not.
func rolesIn(title string) (spoken, asked paths.Role) {
	all := strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return strings.ContainsRune(" \t,:;?!", r) })
	wordAt := func(i int) string {
		if i < 0 || i >= len(all) {
			return ""
		}
		return strings.TrimSuffix(all[i], ".")
	}
	for i := range all {
		word := wordAt(i)
		role := roleNamed(word)
		if role == 0 {
			continue
		}
		spoken |= role
		next, plain := wordAt(i+1), singular(word) == word
		atEnd := next == "" && (len(all) <= 5 && all[0] != "how" || all[0] == "where" || word == "tested" || word == "documented")
		switch {
		case atEnd, role&paths.Log != 0, word == "readme", i == 0 && (!plain || role == paths.Example || role == paths.Test && len(all) <= 4 && !isTestTool(next)),
			i <= 3 && slices.Contains([]string{"for", "of", "that", "which", "about", "covering", "cover", "covers", "showing", "case", "cases"}, next),
			i <= 4 && slices.Contains([]string{"unit", "integration", "regression", "e2e", "we", "which"}, wordAt(i-1)):
			asked |= role
		}
	}
	return spoken, asked
}

// isTestTool reports whether "test" before a word names something that tests use.
func isTestTool(word string) bool {
	return slices.Contains([]string{"client", "runner", "server", "harness", "helper", "framework", "util", "discovery", "result", "report"}, singular(word))
}

func roleNamed(word string) paths.Role {
	switch word {
	case "test", "tests", "tested", "spec", "specs", "benchmark", "benchmarks", "fixture", "fixtures":
		return paths.Test
	case "example", "examples", "sample", "samples", "demo", "demos", "tutorial", "tutorials":
		return paths.Example
	case "doc", "docs", "documentation", "documented", "readme", "guide", "license", "licence":
		return paths.Prose
	case "changelog":
		return paths.Prose | paths.Log
	case "vendored":
		return paths.Vendored
	}
	return 0
}

// maxPrior is that of a file whose role is asked for.
const maxPrior = 1.3

// prior lowers the files that are seldom wanted, so that they leave room on the shortlist.
func (s *search) prior(file int32) float32 {
	switch role := s.roles[file]; {
	case role&s.Query.asked != 0:
		return maxPrior
	case role&^paths.Legacy != 0 && role&s.Query.spoken == 0:
		return 0.65
	}
	return 1
}

func (s *search) describeRole(c *Candidate) {
	role, f := s.roles[c.File], &c.Features
	f[RoleAsked], f[RoleSpoken] = has(role&s.Query.asked), has(role&s.Query.spoken&^s.Query.asked)
	role &^= s.Query.asked
	f[RoleTest], f[RoleExample], f[RoleVendored] = has(role&paths.Test), has(role&paths.Example), has(role&paths.Vendored)
	f[RoleProse], f[RoleData], f[RoleStub] = has(role&paths.Prose), has(role&paths.Data), has(role&paths.Stub)
	f[RoleLog] = has(role & paths.Log)
	path := s.view.Path(c.File)
	f[RoleHeader], f[RoleDotted] = has(paths.IsHeader(path)), has(path[0] == '.')
	f[RoleInDocs] = has(s.Query.asked&(paths.Prose|paths.Example) == 0 && (paths.Holds(path, "doc") || paths.Holds(path, "docs")))
	if s.Query.asked&paths.Test != 0 {
		f[RoleTestNames] = 0
	}
}

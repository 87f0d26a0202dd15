package paths

import "testing"

func TestRoleOf(t *testing.T) {
	for want, paths := range map[Role][]string{
		0:               {"a.go", "src/testing/run.go", "contest.py", "Latest.java", "test.go", "doc/man.go", "Makefile"},
		Test:            {"a_test.go", "test_a.py", "a.spec.ts", "ATest.java", "App.Tests/A.cs", "__tests__/a.js", "conftest.py", "a.bats"},
		Test | Data:     {"testdata/a.go", "tests/a.json"},
		Example:         {"examples/a.rs", "example_test.go"},
		Vendored:        {"vendor/a/b.go", "web/node_modules/a.js", "a.min.js", "_vendor/a.py"},
		Prose:           {"README.md", "docs/a.rst"},
		Prose | Log:     {"CHANGELOG.md", "changes/12.rst"},
		Data:            {"a.yaml", "locale/de.js"},
		Stub:            {"a.d.ts", "a.pyi"},
		Legacy:          {"compat/a.py"},
		Test | Vendored: {"third_party/a/tests/b.c"},
	} {
		for _, path := range paths {
			if got := RoleOf(path); got != want {
				t.Errorf("%s has the role %08b, want %08b", path, got, want)
			}
		}
	}
}

func TestSubject(t *testing.T) {
	for path, want := range map[string][2]string{
		"a/b/c.go": {"a/b", "c"}, "a/b/__init__.py": {"a", "b"}, "a/mod.rs": {"", "a"}, "index.js": {"", "index"},
		"a/.gitignore": {"a", ".gitignore"}, "a.d.ts": {"", "a.d"}, "": {},
	} {
		if folder, name := Subject(path); [2]string{folder, name} != want {
			t.Errorf("%q is about %q in %q, want %q", path, name, folder, want)
		}
	}
}

func TestHolds(t *testing.T) {
	for name, want := range map[string]bool{"net": true, "HTTP": true, "client": true, "go": false, "cli": false, "": false} {
		if got := Holds("net/http/client.pb.go", name); got != want {
			t.Errorf("Holds(%q) = %v", name, got)
		}
	}
}

func TestIsHeader(t *testing.T) {
	if !IsHeader("a/b.hpp") || IsHeader("a.h/b.c") {
		t.Error("a header is told by its extension")
	}
}

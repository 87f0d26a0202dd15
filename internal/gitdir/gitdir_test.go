package gitdir

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The merkle package compares whole listings, on every kind of index, with git.

func git(t testing.TB, dir string, args ...string) string {
	cmd := exec.Command("git", args...)
	cmd.Dir = dir
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %q: %v", args, err)
	}
	return string(out)
}

const sampleConfig = "\ufeff# note\r\n[Core] a = one  two ; note\r\n\tbare\n[remote \"O\\\"x\"]\nurl=\" #\\t\" b\\\n c\nempty =\n"

func TestConfigIsReadAsGitReadsIt(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "config"), []byte(sampleConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for _, s := range parseConfig([]byte(sampleConfig)) {
		got.WriteString(strings.TrimSuffix(s.section+"."+s.subsection, ".") + "." + s.name)
		if !s.bare {
			got.WriteString("=" + s.value)
		}
		got.WriteString("\n")
	}
	if want := git(t, dir, "config", "--file", "config", "--list"); got.String() != want {
		t.Errorf("got %q, want %q", &got, want)
	}
}

func hostWith(name string, content []byte) Host {
	return Host{ReadFile: func(path string) ([]byte, error) {
		if !strings.Contains(path, name) {
			return nil, fs.ErrNotExist
		}
		return content, nil
	}}
}

func TestConditionalIncludes(t *testing.T) {
	for condition, want := range map[string]bool{
		"gitdir:/work/": true, "gitdir:/WORK/": false, "gitdir/i:/WORK/": true, "onbranch:topic/": true, "onbranch:main": false,
		"hasconfig:remote.*.url:https://a.invalid/**": true, "hasconfig:remote.*.url:https://b.invalid/**": false,
	} {
		files := map[string]string{
			"config": "[includeIf \"" + condition + "\"]\npath = more\n[remote \"o\"]\nurl = https://a.invalid/x/y",
			"more":   "[core]\nignoreCase\n[include]\npath = more\npath = more",
		}
		h := Host{ReadFile: func(path string) ([]byte, error) { return []byte(files[filepath.Base(path)]), nil }}
		if got := h.Settings(&Repo{GitDir: "/work/.git", branch: "topic/x"}).IgnoreCase; got != want {
			t.Errorf("%s: got %v", condition, got)
		}
	}
}

func FuzzSettings(f *testing.F) {
	f.Add([]byte(sampleConfig + "[includeIf \"gitdir:./\"]\npath = config"))
	f.Fuzz(func(t *testing.T, content []byte) {
		if s := hostWith("config", content).Settings(&Repo{}); s.HashSize != 20 && s.HashSize != 32 {
			t.Errorf("hash size %d", s.HashSize)
		}
	})
}

func FuzzIndex(f *testing.F) {
	dir := f.TempDir()
	git(f, dir, "init")
	for _, path := range []string{"a", "p/b", "p/c"} {
		git(f, dir, "update-index", "--add", "--cacheinfo", "100644,"+strings.Repeat("1", 40)+","+path)
	}
	for _, option := range []string{"--index-version=2", "--index-version=4", "--split-index"} {
		git(f, dir, "update-index", option)
		data, err := os.ReadFile(filepath.Join(dir, ".git", "index"))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		index, err := hostWith("index", data).ReadIndex(&Repo{}, Settings{HashSize: 20})
		if err == nil && slices.ContainsFunc(index.entries, func(e indexEntry) bool { return index.Lookup(e.path, false) != File }) {
			t.Error("an entry cannot be looked up")
		}
	})
}

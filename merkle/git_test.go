package merkle

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestListsWhatGitLists(t *testing.T) {
	// Each case starts in a repository with these files, and returns the root.
	files := []string{"a.go", "a.log", "B.LOG", "p/x", "p/app/y", "p/app/z.log", "q/r/s.tmp", "q/r/t", "中文 名.go"}
	trackIgnored := func(w workspace) {
		w.commitAll()
		w.write(".gitignore=*.log\nq/\n", "new.log", "q/new", "q/r/new")
	}
	for name, setUp := range map[string]func(w, home workspace) workspace{
		"negation":     func(w, _ workspace) workspace { w.write(".gitignore=p/*\n!p/app\n"); return w },
		"nested":       func(w, _ workspace) workspace { w.write(".gitignore=*.log", "p/.gitignore=!z.log\n/x"); return w },
		"CRLF and BOM": func(w, _ workspace) workspace { w.write(".gitignore=\ufeff*.log\r\nq/\r\n"); return w },
		"dockerignore": func(w, _ workspace) workspace { w.write(".dockerignore=*"); return w },
		"info/exclude": func(w, _ workspace) workspace { w.write(".git/info/exclude=*.log", ".gitignore=!a.log"); return w },
		"XDG default":  func(w, home workspace) workspace { home.write(".config/git/ignore=*.tmp"); return w },
		"included config": func(w, home workspace) workspace {
			home.write(".gitconfig=[include]\npath = one", "one=[includeIf \"gitdir:work/\"]\npath = ~/two\n[includeIf \"gitdir:else/\"]\npath = three",
				"two=[Core] excludesFile = \"~/my ignore\" ; why", "three=[core]\nexcludesfile =", "my ignore=*.log", ".config/git/ignore=*.tmp")
			return w
		},
		"ignoreCase": func(w, _ workspace) workspace {
			w.git("config", "core.ignoreCase", "true")
			w.write(".gitignore=*.log\nQ/")
			return w
		},
		"tracked": func(w, _ workspace) workspace { trackIgnored(w); return w },
		"index v3": func(w, _ workspace) workspace {
			trackIgnored(w)
			w.git("add", "-fN", "new.log")
			return w
		},
		"index v4": func(w, _ workspace) workspace {
			trackIgnored(w)
			w.git("update-index", "--index-version", "4")
			return w
		},
		"split index": func(w, _ workspace) workspace {
			trackIgnored(w)
			w.git("config", "splitIndex.maxPercentChange", "100")
			w.git("update-index", "--split-index")
			w.write("q/r/t=changed")
			w.git("add", "-f", "new.log", "q/r/t")
			w.git("rm", "--cached", "a.log")
			return w
		},
		"sparse index": func(w, _ workspace) workspace {
			w.commitAll()
			w.git("sparse-checkout", "set", "--sparse-index", "p")
			w.write(".gitignore=*.log", "new.log")
			return w
		},
		"sha256": func(w, _ workspace) workspace {
			w.check(os.RemoveAll(w.path(".git")))
			w.git("init", "--object-format=sha256")
			trackIgnored(w)
			return w
		},
		"worktree": func(w, home workspace) workspace {
			w.commitAll()
			w.write(".git/info/exclude=*.log")
			w.git("worktree", "add", home.path("linked"))
			home.write("linked/new.log", "linked/new.go")
			return home.sub("linked")
		},
		"subfolder": func(w, _ workspace) workspace {
			trackIgnored(w)
			w.write(".git/info/exclude=/p/app/new", "p/app/new", "p/new", "p/new.log")
			return w.sub("p")
		},
		"submodules": func(w, home workspace) workspace {
			lib := home.sub("lib")
			lib.git("init")
			lib.write("lib.log", "lib.go", ".gitignore=*.tmp")
			lib.commitAll()
			w.git("submodule", "add", lib.dir, "one")
			w.git("submodule", "add", lib.dir, "q/two")
			w.git("submodule", "add", lib.dir, "three")
			trackIgnored(w)
			w.git("submodule", "deinit", "three")
			w.git("clone", lib.dir, "separate")
			w.write("one/new.log", "one/new.tmp", "three/stray")
			return w
		},
	} {
		t.Run(name, func(t *testing.T) {
			home := isolate(t)
			w := home.sub("work")
			w.git("init")
			w.write(files...)
			settle()
			s := w.scanner()
			before, _ := w.scan(s, Request{})

			root := setUp(w, home)
			equal(t, "cold", listed(root.fresh()), root.gitFiles())
			if root == w {
				after, _ := w.scan(s, Request{Previous: before})
				w.wantFresh("rescan", after)
			}
		})
	}
}

func TestRootsThatGitWouldNotList(t *testing.T) {
	w := newWorkspace(t, ".gitignore=*.log\nvendor/", "a.log", "a.go", ".hg/store", "clone/b.log", "vendor/x/c.log", "vendor/x/d", "vendor/x/.gitignore=d")
	w.sub("clone").git("init")
	equal(t, "no repository", listed(w.fresh()), []string{".gitignore", "a.go", "clone/b.log"})
	w.git("init")
	equal(t, "ignored root", listed(w.sub("vendor/x").fresh()), []string{".gitignore", "c.log"})
}

func TestOwnRulesApplyToTrackedFiles(t *testing.T) {
	w := newWorkspace(t, "a.go", "a.gen", "p/b.gen", "p/c.gen", "p/d.md", ".merkledexignore=*.gen\n.*", "p/.merkledexignore=!b.gen")
	w.git("init")
	w.commitAll()
	s := must(NewScanner(w.dir, Options{Exclude: []string{"*.md"}}))
	tree, _ := w.scan(s, Request{Previous: w.fresh()})
	equal(t, "files", listed(tree), []string{"a.go", "p/b.gen"})
	equal(t, "from a subfolder", listed(w.sub("p").fresh()), []string{"b.gen", "d.md"})
}

func randomPath(t *rapid.T) string {
	names := rapid.SampledFrom([]string{"a", "b", "ab", "a.b", "a-b", "a b", "[a]"})
	return strings.Join(rapid.SliceOfN(names, 1, 3).Draw(t, "path"), "/")
}

func randomRules(t *rapid.T) string {
	part := rapid.SampledFrom([]string{"a", "b", "ab", "*", "**", "a*", "*b", "?", "a?b", "[ab]", "[!a]*", "[a-b].[[:alpha:]]", `\[a]`, `a\ b`, "[", "a "})
	var rules strings.Builder
	for range rapid.IntRange(0, 4).Draw(t, "rules") {
		rules.WriteString(rapid.SampledFrom([]string{"", "", "!", "/", "!/", "#"}).Draw(t, "start"))
		rules.WriteString(strings.Join(rapid.SliceOfN(part, 1, 3).Draw(t, "parts"), "/"))
		rules.WriteString(rapid.SampledFrom([]string{"\n", "\n", "/\n", "\r\n"}).Draw(t, "end"))
	}
	return rules.String()
}

// randomEdit changes the workspace, and returns the paths to name in a request.
func randomEdit(t *rapid.T, w workspace) []string {
	path := randomPath(t)
	// makeRoom removes what is in the way of a file, and names the topmost.
	makeRoom := func(path string) string {
		for dir, _ := splitPath(path); dir != ""; dir, _ = splitPath(dir) {
			if fi, err := os.Lstat(w.path(dir)); err == nil && !fi.IsDir() {
				path = dir
			}
		}
		w.check(os.RemoveAll(w.path(path)))
		return path
	}
	switch rapid.IntRange(0, 9).Draw(t, "edit") {
	case 0:
		return []string{makeRoom(path)}
	case 1:
		target := randomPath(t)
		if os.Rename(w.path(path), w.path(target)) != nil {
			return []string{}
		}
		return []string{path, target}
	case 2, 3:
		path = filepath.ToSlash(filepath.Join(filepath.Dir(path), ".gitignore"))
		top := makeRoom(path)
		w.write(path + "=" + randomRules(t))
		return []string{top}
	case 4:
		if _, err := os.Lstat(w.path(path)); err == nil {
			w.git("--literal-pathspecs", "add", "-f", "--", path)
		} else {
			w.git("read-tree", "--empty")
		}
		return []string{".git/index"}
	case 5:
		w.write(".git/info/exclude=" + randomRules(t))
		return []string{".git/info/exclude"}
	}
	top := makeRoom(path)
	w.write(path + "=" + rapid.SampledFrom([]string{"x", "y", "\x00"}).Draw(t, "content"))
	return []string{top}
}

// Whatever the edits, a cold scan lists what git lists, and full, partial and
// watched rescans all equal it.
func TestEveryKindOfScanAgreesWithGit(t *testing.T) {
	home := isolate(t)
	home.sub("template").git("init", "--template=")
	rapid.Check(t, func(t *rapid.T) {
		w := workspace{t, must(os.MkdirTemp(home.dir, ""))}
		w.check(os.CopyFS(w.dir, os.DirFS(home.path("template"))))
		s := w.scanner()
		start := newSystemNotifier
		if rapid.Bool().Draw(t, "portable") {
			start = newPortableNotifier
		}
		watcher := must(s.watch(t.Context(), WatchOptions{}, start))
		defer watcher.Close()
		full := w.fresh()
		partial, watched := full, full
		for range 4 {
			paths := []string{}
			for range rapid.IntRange(1, 10).Draw(t, "edits") {
				paths = append(paths, randomEdit(t, w)...)
			}
			if rapid.Bool().Draw(t, "settle") {
				settle()
			}
			want := w.gitFiles()
			equal(t, "cold", listed(w.fresh()), want)
			full, _ = w.scan(w.scanner(), Request{Previous: must(Decode(must(full.AppendBinary(nil))))})
			w.wantFresh("full", full)
			partial, _ = w.scan(s, Request{Previous: partial, Paths: paths})
			w.wantFresh("partial", partial)
			watched = catchUp(w, s, watcher, watched)
			w.wantFresh("watched", watched)

			path := randomPath(t)
			if fi, err := os.Lstat(w.path(path)); err == nil && !fi.IsDir() {
				if v := must(s.Why(path)); (v.Included || v.Skip != 0) != slices.Contains(want, path) {
					t.Fatalf("Why(%q) = %+v, but git lists %q", path, v, want)
				}
			}
		}
		partial, _ = w.scan(s, Request{Previous: partial})
		w.wantFresh("full after partial", partial)
	})
}

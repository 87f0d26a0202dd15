package merkle

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestOddFiles(t *testing.T) {
	home := isolate(t)
	home.write("outside/private")
	w := home.sub("work")
	deep := strings.Repeat("d/", maxDepth+1)
	w.write("caf\xe9/na\xefve\n.go", deep+"x")
	for link, target := range map[string]string{"loop": ".", "dangling": "nowhere", "out": "../outside", "file": "../outside/private", ".gitignore": "../outside/private"} {
		w.check(os.Symlink(target, w.path(link)))
	}
	w.check(syscall.Mkfifo(w.path("fifo"), 0o644))
	w.check(syscall.Mkfifo(w.path(".git"), 0o644))

	s := w.scanner()
	tree, visited := w.scan(s, Request{})
	tree, _ = w.scan(s, Request{Previous: must(Decode(must(tree.AppendBinary(nil)))), Paths: []string{"out/private"}})
	equal(t, "files read", visited, []string{"caf\xe9/na\xefve\n.go"})
	for path, want := range map[string]Skip{"loop": Symlink, "dangling": Symlink, "out": Symlink, "file": Symlink, "fifo": Special, deep[:len(deep)-1]: Unreadable} {
		if f, _ := tree.Lookup(path); f.Skip != want || must(s.Why(path)).Skip != want {
			t.Errorf("%.20s: got %v and %+v, want %v", path, f.Skip, must(s.Why(path)), want)
		}
	}
	for _, s := range []*Scanner{s, NewFSScanner(os.DirFS(w.dir), Options{})} {
		for _, path := range []string{"out/private", "file", "fifo", "../outside/private", home.path("outside/private"), "d"} {
			if content, err := s.ReadFile(path); err == nil {
				t.Errorf("ReadFile(%q) = %q", path, content)
			}
		}
	}
}

func TestEditThatRestoresSizeAndTime(t *testing.T) {
	w := newWorkspace(t, "a=1")
	modified := must(os.Stat(w.path("a"))).ModTime()
	settle()
	tree := w.fresh()
	w.write("a=2")
	w.check(os.Chtimes(w.path("a"), modified, modified))
	tree, _ = w.scan(w.scanner(), Request{Previous: tree})
	w.wantFresh("rescan", tree)
}

package merkle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

func TestSkipsAndTheirReasons(t *testing.T) {
	w := newWorkspace(t, ".gitignore=# built\n*.o\nout/", "x.o", "out/y")
	cases := map[string]struct {
		content string
		skip    Skip
	}{
		"empty":        {"", 0},
		"latin1":       {"caf\xe9\r\n", 0},
		"utf16":        {"\xff\xfea\x00b\x00", 0},
		"at the limit": {strings.Repeat("x", 100_000), 0},
		".env.example": {"A=", 0},
		"secrets.go":   {"package secrets", 0},
		"over":         {strings.Repeat("x", 100_001), TooLarge},
		"binary":       {"\x7fELF\x00" + strings.Repeat("x", 90_000), Binary},
		"utf32":        {"\xff\xfe\x00\x00a\x00\x00\x00", Binary},
		"p/.env":       {"A=1", Secret},
		"id_rsa":       {"key", Secret},
		"model":        {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", LFSPointer},
	}
	for path, c := range cases {
		w.write(path + "=" + c.content)
	}
	s := must(NewScanner(w.dir, Options{MaxFileSize: 100_000}))
	tree, visited := w.scan(s, Request{})
	if len(visited) != tree.Len() {
		t.Errorf("visited %q, for %d included files", visited, tree.Len())
	}
	for path, c := range cases {
		want := File{Path: path, Size: int64(len(c.content)), Skip: c.skip}
		if c.skip == 0 {
			want.Hash = Sum([]byte(c.content))
		}
		if f, _ := tree.Lookup(path); f != want {
			t.Errorf("got %+v, want %+v", f, want)
		}
		for _, v := range []Verdict{must(s.Why(path)), must(s.Admit("unsaved/"+path, []byte(c.content)))} {
			if v.Skip != c.skip || v.Included != (c.skip == 0) {
				t.Errorf("%s: got %+v, want %v", path, v, c.skip)
			}
		}
	}
	for path, want := range map[string]string{"x.o": ".gitignore:2: *.o", "out/y": ".gitignore:3: out/", "over": "100000", ".git/HEAD": "version control"} {
		if v := must(s.Why(path)); v.Included || !strings.Contains(v.Reason, want) {
			t.Errorf("Why(%q) = %+v, want a mention of %q", path, v, want)
		}
	}
	if _, err := s.Why("missing/file"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Why of a missing file: %v", err)
	}
	if _, err := s.ReadFile("over"); !errors.Is(err, errTooLarge) {
		t.Errorf("ReadFile of a large file: %v", err)
	}
	tree, _ = w.scan(w.scanner(), Request{Previous: tree})
	w.wantFresh("with a higher limit", tree)
}

func TestStatCache(t *testing.T) {
	w := newWorkspace(t, "a", "p/b", "p/c", "x.o", ".gitignore=*.o")
	for i := range 2*batchSize + 1 {
		w.write(fmt.Sprint("flat/", i))
	}
	w.git("init")
	future := time.Now().Add(24 * time.Hour)
	w.check(os.Chtimes(w.path("a"), future, future))
	s, tree := w.scanner(), w.fresh()
	settle()
	time.Sleep(10 * time.Millisecond) // a time can look coarse by chance
	tree, _ = w.scan(s, Request{Previous: tree})

	rescan := func(r Request, want ...string) *Tree {
		t.Helper()
		r.Previous = tree
		next, visited := w.scan(s, r)
		equal(t, "files read", visited, want)
		return next
	}
	if rescan(Request{}) != tree || rescan(Request{Reread: []string{"p/b"}}, "p/b") != tree ||
		rescan(Request{Paths: []string{"./a", "gone", "x.o"}}, "a") != tree {
		t.Error("an idle scan made a new tree")
	}
	w.write("p/b=new", "flat/999=new")
	rescan(Request{Paths: []string{"p"}}, "p/b")
	rescan(Request{Paths: []string{}})
	w.wantFresh("rescan", rescan(Request{}, "flat/999", "p/b"))
}

func TestEditsWithinOneTick(t *testing.T) {
	// The same size and time, as on a file system that counts whole seconds.
	file := &fstest.MapFile{Data: []byte("1"), ModTime: time.Now().Truncate(time.Second)}
	timeless := &fstest.MapFile{Data: []byte("1")}
	old := &fstest.MapFile{Data: []byte("1"), ModTime: time.Unix(1e9, 0)}
	s := NewFSScanner(fstest.MapFS{"a": file, "p/b": timeless, "old": old}, Options{})
	w := workspace{t: t}
	tree, _ := w.scan(s, Request{})
	file.Data, timeless.Data = []byte("2"), []byte("2")
	_, visited := w.scan(s, Request{Previous: tree})
	equal(t, "files read", visited, []string{"a", "p/b"})
}

func TestFilesThatVanishDuringAScan(t *testing.T) {
	w := newWorkspace(t, "a", "b", "p/c")
	tree, _ := w.scan(w.scanner(), Request{Plan: func(files int, bytes int64) error {
		equal(t, "plan", []int64{int64(files), bytes}, []int64{3, 5})
		return errors.Join(os.Remove(w.path("a")), os.RemoveAll(w.path("p")))
	}})
	equal(t, "files", listed(tree), []string{"b"})
}

// A lockedFS refuses to open names that start with "locked".
type lockedFS struct {
	files    fstest.MapFS
	attempts *int
}

func (f lockedFS) Open(name string) (fs.File, error) {
	if strings.HasPrefix(name, "locked") {
		*f.attempts++
		return nil, fs.ErrPermission
	}
	return f.files.Open(name)
}

func (f lockedFS) Stat(name string) (fs.FileInfo, error) { return f.files.Stat(name) }

func TestUnreadableIsRetriedOnlyAfterAChange(t *testing.T) {
	then := time.Unix(1e9, 0)
	files := fstest.MapFS{"a": {ModTime: then}, "locked": {ModTime: then}, "locked-dir": {ModTime: then, Mode: fs.ModeDir}, "locked-dir/b": {}}
	attempts := 0
	s, w := NewFSScanner(lockedFS{files, &attempts}, Options{Workers: 1}), workspace{t: t}
	tree, _ := w.scan(s, Request{})
	for _, path := range []string{"locked", "locked-dir"} {
		if f, _ := tree.Lookup(path); f.Skip != Unreadable || tree.Len() != 1 {
			t.Errorf("%s: got %+v among %q", path, f, listed(tree))
		}
	}
	if again, _ := w.scan(s, Request{Previous: tree}); again != tree || attempts != 2 {
		t.Errorf("%d attempts, want 2", attempts)
	}
	files["locked"].ModTime, files["locked-dir"].ModTime = then.Add(time.Hour), then.Add(time.Hour)
	if tree, _ = w.scan(s, Request{Previous: tree}); attempts != 4 {
		t.Errorf("%d attempts, want 4", attempts)
	}
	equal(t, "files", listed(tree), []string{"a", "locked", "locked-dir"})
}

func TestErrors(t *testing.T) {
	w := newWorkspace(t, "a")
	for _, dir := range []string{w.path("missing"), w.path("a")} {
		if _, err := NewScanner(dir, Options{}); err == nil || !strings.Contains(err.Error(), dir) {
			t.Errorf("NewScanner(%q): %v", dir, err)
		}
	}
	s, stop := w.scanner(), errors.New("stop")
	cancelled, cancel := context.WithCancelCause(t.Context())
	cancel(stop)
	_, errCancel := s.Scan(cancelled, Request{})
	_, errPlan := s.Scan(t.Context(), Request{Plan: func(int, int64) error { return stop }})
	_, errVisit := s.Scan(t.Context(), Request{Visit: func(int, File, []byte) error { return stop }})
	equal(t, "errors", []error{errCancel, errPlan, errVisit}, []error{stop, stop, stop})
	if _, err := s.Scan(t.Context(), Request{Paths: []string{"../a"}}); err == nil {
		t.Error("a path outside the root was accepted")
	}
	if tree := w.sub("empty").fresh(); tree.Len() != 0 || tree.Root() != (Hash{}) {
		t.Errorf("an empty folder gave %q", listed(tree))
	}
}

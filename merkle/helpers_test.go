package merkle

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	// Property tests are repeatable, unless -rapid.seed is given.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A workspace is a folder to scan, with a home folder of its own.
type workspace struct {
	t   failer
	dir string
}

// isolate hides the user's git settings, and returns the new home folder.
func isolate(t *testing.T) workspace {
	home := workspace{t, must(filepath.EvalSymlinks(t.TempDir()))}
	t.Setenv("HOME", home.dir)
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home.dir, ".config"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", "")
	os.Unsetenv("GIT_CONFIG_GLOBAL")
	return home
}

func newWorkspace(t *testing.T, files ...string) workspace {
	w := isolate(t).sub("work")
	w.write(files...)
	return w
}

func (w workspace) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

func (w workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w workspace) sub(name string) workspace {
	w.check(os.MkdirAll(w.path(name), 0o755))
	return workspace{w.t, w.path(name)}
}

// write takes "path" or "path=content".
func (w workspace) write(files ...string) {
	w.t.Helper()
	for _, file := range files {
		name, content, ok := strings.Cut(file, "=")
		if !ok {
			content = name
		}
		w.sub(filepath.Dir(name))
		w.check(os.WriteFile(w.path(name), []byte(content), 0o644))
	}
}

func (w workspace) git(args ...string) string {
	w.t.Helper()
	cmd := exec.Command("git", append([]string{
		"-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "protocol.file.allow=always",
	}, args...)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = w.dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		w.t.Fatalf("git %q: %v: %s", args, err, &stderr)
	}
	return string(out)
}

func (w workspace) commitAll() {
	w.git("add", "-A")
	w.git("commit", "-qm", "test", "--allow-empty")
}

// gitFiles returns what git lists and exists, entering initialised submodules.
func (w workspace) gitFiles() []string {
	var files []string
	for name := range strings.SplitSeq(w.git("ls-files", "-z", "--cached", "--others", "--exclude-standard"), "\x00") {
		fi, err := os.Lstat(w.path(name))
		if err != nil || name == "" || strings.HasSuffix(name, "/") {
			continue
		}
		if !fi.IsDir() {
			files = append(files, name)
		} else if _, err := os.Stat(w.path(name + "/.git")); err == nil {
			for _, inner := range w.sub(name).gitFiles() {
				files = append(files, name+"/"+inner)
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

func (w workspace) scanner() *Scanner { return must(NewScanner(w.dir, Options{})) }

// scan returns the tree and the sorted paths that were visited.
func (w workspace) scan(s *Scanner, r Request) (*Tree, []string) {
	w.t.Helper()
	var mu sync.Mutex
	var visited []string
	r.Visit = func(_ int, f File, _ []byte) error {
		mu.Lock()
		defer mu.Unlock()
		visited = append(visited, f.Path)
		return nil
	}
	tree, err := s.Scan(context.Background(), r)
	w.check(err)
	slices.Sort(visited)
	return tree, visited
}

func (w workspace) fresh() *Tree {
	tree, _ := w.scan(w.scanner(), Request{})
	return tree
}

// wantFresh fails unless tree holds just what a cold scan finds.
func (w workspace) wantFresh(what string, tree *Tree) {
	w.t.Helper()
	fresh := w.fresh()
	equal(w.t, what, listed(tree), listed(fresh))
	equal(w.t, what, slices.Collect(tree.Files()), slices.Collect(fresh.Files()))
	if tree.Root() != fresh.Root() {
		w.t.Fatalf("%s: the root differs from a cold scan's", what)
	}
}

// settle waits until all that has been written is older than a clock tick.
func settle() {
	for now := time.Now().Add(time.Microsecond).UnixNano(); fileClock() <= now; {
		time.Sleep(time.Millisecond)
	}
}

// listed returns the included and the skipped paths, sorted.
func listed(tree *Tree) []string {
	var paths []string
	for _, f := range slices.AppendSeq(slices.Collect(tree.Files()), tree.Skipped()) {
		paths = append(paths, f.Path)
	}
	slices.Sort(paths)
	return paths
}

func equal[T comparable](t failer, what string, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

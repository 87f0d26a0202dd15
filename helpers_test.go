package merkledex

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	// The developer's own git settings must not decide which files are listed.
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	os.Setenv("XDG_CONFIG_HOME", filepath.Join(os.TempDir(), "merkledex-absent"))
	goleak.VerifyTestMain(m)
}

// A failer is a *testing.T or a *rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
	Context() context.Context
}

// A fixture is a workspace on disk with a state folder of its own.
type fixture struct {
	failer
	dir, home string
}

// newFixture takes paths and contents in turn.
func newFixture(t failer, files ...string) *fixture {
	base, err := os.MkdirTemp("", "merkledex")
	f := &fixture{t, filepath.Join(base, "work"), filepath.Join(base, "home")}
	f.check(err)
	t.Cleanup(func() { os.RemoveAll(base) })
	f.check(os.Mkdir(f.dir, 0o755))
	f.write(files...)
	return f
}

// at returns a fixture for a sibling folder that shares the state folder.
func (f *fixture) at(name string) *fixture {
	return &fixture{f.failer, filepath.Join(filepath.Dir(f.dir), name), f.home}
}

func (f *fixture) check(err error) {
	if f.Helper(); err != nil {
		f.Fatalf("%v", err)
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.dir, name) }

func (f *fixture) write(files ...string) {
	f.Helper()
	for pair := range slices.Chunk(files, 2) {
		f.check(os.MkdirAll(filepath.Dir(f.path(pair[0])), 0o755))
		f.check(os.WriteFile(f.path(pair[0]), []byte(pair[1]), 0o644))
	}
}

func (f *fixture) git(args ...string) {
	f.Helper()
	settings := []string{"-C", f.dir, "-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "protocol.file.allow=always", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}
	if out, err := exec.Command("git", append(settings, args...)...).CombinedOutput(); err != nil {
		f.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

func (f *fixture) commit() {
	f.Helper()
	f.git("init", "-q", "-b", "main")
	f.git("add", "-A")
	f.git("commit", "-qm", "step")
}

func (f *fixture) open() *Index { return f.openWith(Options{}) }

func (f *fixture) openWith(o Options) *Index {
	f.Helper()
	o.Home = f.home
	ix, err := Open(f.dir, o)
	f.check(err)
	f.Cleanup(func() { ix.Close() })
	return ix
}

func (f *fixture) update(ix *Index) Report {
	f.Helper()
	report, err := ix.Update(f.Context())
	f.check(err)
	return report
}

// index updates the workspace as a short-lived process would.
func (f *fixture) index() Report {
	f.Helper()
	ix := f.open()
	report := f.update(ix)
	f.check(ix.Close())
	return report
}

func (f *fixture) search(ix *Index, query string) []Hit {
	f.Helper()
	results, err := ix.Search(f.Context(), query, SearchOptions{Mode: Lexical})
	f.check(err)
	return results.Hits
}

// wantFirst checks the path of the best hit. An empty path asks for no hits.
func (f *fixture) wantFirst(ix *Index, query, path string) (first Hit) {
	f.Helper()
	if hits := f.search(ix, query); len(hits) > 0 {
		first = hits[0]
	}
	if first.Path != path {
		f.Fatalf("%q found %q first, want %q", query, first.Path, path)
	}
	return first
}

func (f *fixture) files(ix *Index) []string {
	f.Helper()
	paths, _, err := ix.Files(f.Context(), Filter{})
	f.check(err)
	return paths
}

func (f *fixture) wantFiles(ix *Index, want ...string) {
	f.Helper()
	if got := f.files(ix); !slices.Equal(got, want) {
		f.Fatalf("files are %q, want %q", got, want)
	}
}

func (f *fixture) status(ix *Index) Status {
	f.Helper()
	status, err := ix.Status(f.Context())
	f.check(err)
	return status
}

// wantFresh checks that ix answers as a new index of the folder does.
func (f *fixture) wantFresh(ix *Index) {
	f.Helper()
	fresh, err := Open(f.dir, Options{Home: f.home + "-fresh", Workers: 1})
	f.check(err)
	defer os.RemoveAll(f.home + "-fresh")
	defer fresh.Close()
	f.update(fresh)
	f.wantSame(ix, fresh)
}

func (f *fixture) wantSame(ix, fresh *Index) {
	f.Helper()
	f.wantFiles(ix, f.files(fresh)...)
	if got, want := f.grep(ix, `\(n1?\d int`), f.grep(fresh, `\(n1?\d int`); !slices.Equal(got, want) {
		f.Fatalf("grep gives %q, but a fresh index gives %q", got, want)
	}
	for i, query := range []string{"retry the failed request", "parseToken", "cache socket header\nthe queue loses a buffer", "lib/queue.py"} {
		o := SearchOptions{Mode: []Mode{Hybrid, Lexical, Semantic}[i%3], Limit: 30, Explain: true}
		got, err := ix.Search(f.Context(), query, o)
		f.check(err)
		want, err := fresh.Search(f.Context(), query, o)
		f.check(err)
		if !reflect.DeepEqual(got, want) {
			f.Fatalf("%q gives\n%+v\nbut a fresh index gives\n%+v", query, got, want)
		}
	}
}

var vocabulary = strings.Fields("retry request parse token cache socket header queue buffer failed merge sort")

// source returns a Go file with a function, about a chunk long, for each seed.
func source(seeds ...int) string {
	var b strings.Builder
	b.WriteString("package p\n")
	for _, seed := range seeds {
		word := func(n int) string { return vocabulary[(seed/(n+1)+n*seed)%len(vocabulary)] }
		name := word(0) + strings.ToUpper(word(1)[:1]) + word(1)[1:]
		fmt.Fprintf(&b, "\n// %s will %s the %s.\nfunc %s(n%d int) {\n", name, word(2), word(3), name, seed)
		for line := range 24 {
			fmt.Fprintf(&b, "\t%s.%s(%s, \"step %d of this one\")\n", word(line%5), word(line%3), word(line%7), line)
		}
		b.WriteString("}\n")
	}
	return b.String()
}

// writeMany writes n files of about 5 kB.
func (f *fixture) writeMany(n int) {
	f.Helper()
	for i := range n {
		f.write(fmt.Sprintf("d%d/f%d.go", i%7, i), source(4*i, 4*i+1, 4*i+2, 4*i+3))
	}
}

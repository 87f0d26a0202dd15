package merkledex

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
)

func (f *fixture) group(names ...string) *Group {
	f.Helper()
	var dirs []string
	for _, name := range names {
		dirs = append(dirs, f.at(name).dir)
	}
	g, err := OpenGroup(dirs, Options{Home: f.home})
	f.check(err)
	f.Cleanup(func() { g.Close() })
	return g
}

func (f *fixture) wantPlaces(g *Group, query string, o SearchOptions, want ...string) {
	f.Helper()
	o.Mode = Lexical
	results, err := g.Search(f.Context(), query, o)
	f.check(err)
	var got []string
	for _, h := range results.Hits {
		got = append(got, fmt.Sprintf("%s %s:%d", h.Repo, h.Path, h.EndLine))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		f.Fatalf("%q finds %q, want %q", query, got, want)
	}
}

// Scores are comparable because they are those of one index of all the files.
func TestGroupRanksAsOneIndex(t *testing.T) {
	f := newFixture(t)
	var names []string
	for repo := range 20 {
		names = append(names, fmt.Sprintf("work/r%d", repo))
		for file := range 1 + repo%4 {
			f.at(names[repo]).write(fmt.Sprintf("lib/f%d.go", file), source(repo%15+file, 2*file))
		}
	}
	g, whole := f.group(names...), f.open()
	for i, query := range []string{"retry the failed request", "parseToken", "cache socket header"} {
		o := SearchOptions{Mode: []Mode{Hybrid, Lexical, Semantic}[i], Limit: 30}
		got, err := g.Search(t.Context(), query, o)
		f.check(err)
		want, err := whole.Search(t.Context(), query, o)
		f.check(err)
		for i, h := range want.Hits {
			want.Hits[i].Repo, want.Hits[i].Path, _ = strings.Cut(h.Path, "/")
		}
		if len(want.Hits) == 0 || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives\n%+v\nbut one index gives\n%+v", query, got, want)
		}
	}
}

func TestGroupFollowsItsMembers(t *testing.T) {
	f := newFixture(t)
	a, b := f.at("one/api"), f.at("two/api")
	a.write("src/a.go", "package p\nfunc Walrus() {}\n")
	b.write("b.py", "def feed():\n    Walrus()\n")
	f.at("tests").write("c.txt", "otter\n")
	f.check(os.Mkdir(f.at("empty").dir, 0o755))
	g := f.group("two/api", "tests", "empty", "one/api")
	f.wantPlaces(g, "walrus", SearchOptions{}, "one-api src/a.go:2", "two-api b.py:2")
	f.wantPlaces(g, "walrus", SearchOptions{Filter: Filter{Paths: []string{"/src"}}}, "one-api src/a.go:2")
	if got, _ := f.definitions(g, "Walrus", DefinitionOptions{}); !slices.Equal(got, []string{"one-apisrc/a.go:2"}) {
		t.Errorf("the definitions are %q", got)
	}
	if r, err := g.References(t.Context(), "Walrus", ReferenceOptions{}); err != nil || len(r.Lines) != 2 || r.Lines[1].Repo != "two-api" || r.Coverage.Files != 3 {
		t.Errorf("the references are %+v, %v", r, err)
	}
	if e, err := g.Context(t.Context(), "otter", ContextOptions{}); err != nil || !strings.HasPrefix(e.String(), "tests/c.txt:1-1\n") {
		t.Errorf("the evidence is %s, %v", e, err)
	}

	b.write("b.py", "\n\n\ndef feed():\n    Walrus()\n") // unannounced
	f.wantPlaces(g, "walrus", SearchOptions{}, "one-api src/a.go:2", "two-api b.py:5")
	f.check(g.Members()[0].Index.SetBuffer("new.txt", []byte("otter")))
	f.wantPlaces(g, "otter", SearchOptions{}, "empty new.txt:1", "tests c.txt:1")

	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for {
				if _, err := g.Search(t.Context(), "walrus", SearchOptions{}); err != nil {
					if !errors.Is(err, ErrClosed) {
						t.Error(err)
					}
					return
				}
			}
		})
	}
	f.check(g.Members()[2].Index.Close())
	wg.Wait()
}

func TestGroupRepairsAMember(t *testing.T) {
	f := newFixture(t)
	f.at("a").writeMany(30)
	f.at("a").write("w.txt", "walrus")
	f.at("b").write("w.txt", "a walrus")
	f.at("a").index()
	segments, _ := filepath.Glob(filepath.Join(f.home, "segments", "*.seg"))
	for _, path := range segments {
		data, err := os.ReadFile(path)
		f.check(err)
		clear(data[len(data)/3 : len(data)*9/10])
		f.check(os.WriteFile(path, data, 0o600))
	}
	f.wantPlaces(f.group("a", "b"), "walrus", SearchOptions{}, "a w.txt:1", "b w.txt:1")
}

func TestNewGroupRefuses(t *testing.T) {
	f := newFixture(t)
	f.at("other").write("a.txt", "a")
	ix, other := f.open(), f.at("other").open()
	memory, err := OpenFS(os.DirFS(f.dir), Options{})
	f.check(err)
	defer memory.Close()
	for want, members := range map[string][]Member{
		"at least one": nil, "no index": {{}}, "twice": {{Index: ix}, {Index: ix}}, "slash": {{"a/b", ix}},
		"needs a label": {{Index: memory}}, "have the label": {{"a", ix}, {"a", other}},
	} {
		if _, err := NewGroup(members...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := OpenGroup([]string{f.dir, f.path("absent")}, Options{Home: f.home}); err == nil {
		t.Error("a missing folder is accepted")
	}
}

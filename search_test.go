package merkledex

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestHitDescribesItsChunk(t *testing.T) {
	const method = "// Dial opens a connection.\nfunc (p *Pool) Dial() error {\n\treturn nil\n}"
	f := newFixture(t, "net/pool.go", "package net\n\ntype Pool struct{}\n\n"+method+"\n", "other.go", source(1))
	hit := f.wantFirst(f.open(), "Dial", "net/pool.go")
	if hit.Symbol != "Dial" || hit.Scope != "Pool" || hit.Kind != "method" || hit.Language != "go" ||
		hit.StartLine != 1 || hit.EndLine != 8 || !strings.HasSuffix(hit.Text, method) || hit.Score <= 0 || hit.Score > 1 {
		t.Errorf("got %+v", hit)
	}
}

func TestFilters(t *testing.T) {
	all := []string{"a.go", "lib/b.py", "lib/b_test.go", "lib/sub/c.go", "x/lib/d.cpp"}
	f := newFixture(t)
	for _, path := range all {
		f.write(path, "// the walrus of "+path+"\n")
	}
	ix := f.open()
	for _, c := range []struct {
		filter Filter
		want   []string
	}{
		{Filter{Paths: []string{"."}}, all},
		{Filter{Paths: []string{"lib"}}, all[1:]},
		{Filter{Paths: []string{"./lib/"}}, all[1:4]},
		{Filter{Paths: []string{"lib/sub", "a.go"}}, []string{all[0], all[3]}},
		{Filter{Paths: []string{"!*_test.go", "*.go"}}, []string{all[0], all[3]}},
		{Filter{Paths: []string{"!lib"}}, all[:1]},
		{Filter{Paths: []string{"lib/**/*.go"}}, all[2:4]},
		{Filter{Languages: []string{"py", "C++"}}, []string{all[1], all[4]}},
		{Filter{Languages: []string{"Go"}, Paths: []string{"lib"}}, all[2:4]},
	} {
		listed, _, err := ix.Files(t.Context(), c.filter)
		if err != nil || !slices.Equal(listed, c.want) {
			t.Errorf("%+v lists %q, %v; want %q", c.filter, listed, err, c.want)
		}
		for _, mode := range []Mode{Hybrid, Lexical, Semantic} {
			results, err := ix.Search(t.Context(), "walrus", SearchOptions{Filter: c.filter, Mode: mode})
			var found []string
			for _, hit := range results.Hits {
				found = append(found, hit.Path)
			}
			if slices.Sort(found); err != nil || !slices.Equal(found, c.want) {
				t.Errorf("%+v, %s, finds %q, %v; want %q", c.filter, mode, found, err, c.want)
			}
		}
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	f := newFixture(t, "a.go", source(1))
	ix := f.open()
	search := func(query string, o SearchOptions) error {
		_, err := ix.Search(t.Context(), query, o)
		return err
	}
	open := func(dir string, o Options) error {
		_, err := Open(dir, o)
		return err
	}
	similar := func(path string, line int) error {
		_, err := ix.Similar(t.Context(), path, line, SearchOptions{})
		return err
	}
	for want, err := range map[string]error{
		"query is empty":        search(" \n", SearchOptions{}),
		"longer than":           search(strings.Repeat("a ", MaxQueryBytes), SearchOptions{}),
		"but is -1":             search("a", SearchOptions{Limit: -1}),
		`mode "fuzzy"`:          search("a", SearchOptions{Mode: "fuzzy"}),
		`language "cobalt"`:     search("a", SearchOptions{Filter: Filter{Languages: []string{"cobalt"}}}),
		"not a path pattern":    search("a", SearchOptions{Filter: Filter{Paths: []string{""}}}),
		"absent":                open(f.path("absent"), Options{}),
		"a.go is not a folder":  open(f.path("a.go"), Options{}),
		"workers is negative":   open(f.dir, Options{Workers: -1}),
		"file size limit":       open(f.dir, Options{MaxFileSize: 1 << 30}),
		"is the state folder":   open(f.dir, Options{Home: f.dir}),
		"not a path in":         ix.SetBuffer("../outside.go", nil),
		"b.go is not indexed":   similar("b.go", 1),
		"no text at line 99999": similar("a.go", 99999),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestSimilarLeavesOutTheChunkItself(t *testing.T) {
	f := newFixture(t, "a.go", source(5), "b.go", source(5)+"// edited\n", "c.md", "# Recipes\n\nBake the bread for an hour.\n")
	results, err := f.open().Similar(t.Context(), f.path("a.go"), 5, SearchOptions{})
	if f.check(err); len(results.Hits) == 0 || results.Hits[0].Path != "b.go" ||
		slices.ContainsFunc(results.Hits, func(h Hit) bool { return h.Path == "a.go" }) {
		t.Errorf("got %+v", results.Hits)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := source(1, 2, 3) + "\n// the walrus sleeps\nfunc Walrus() {}\n"
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(clean, "\n", "\r\n"))) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	f := newFixture(t, "a.go", clean)
	want := f.wantFirst(f.open(), "Walrus", "a.go")
	for name, content := range map[string]string{
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"BOM": "\uFEFF" + clean, "UTF-16": string(wide),
		"Latin-1": strings.Replace(clean, "package p", "package p // caf\xe9", 1),
	} {
		f.write("a.go", content)
		got := f.wantFirst(f.open(), "Walrus", "a.go")
		if got.StartLine != want.StartLine || got.EndLine != want.EndLine || got.Text != want.Text || got.Symbol != "Walrus" {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestOtherScripts(t *testing.T) {
	f := newFixture(t, "源代码/用户 管理.py", "x = 1\n", "k.go", "package k // 사용자를 인증한다\n", "f.go", "package f // résumé envoyé\n", "o.go", source(1))
	ix := f.open()
	for query, path := range map[string]string{"用户": "源代码/用户 管理.py", "사용자 인증": "k.go", "résumé": "f.go", "resume": "f.go"} {
		f.wantFirst(ix, query, path)
	}
}

func TestStrangeFilesFailNoRun(t *testing.T) {
	f := newFixture(t,
		"min.js", strings.Repeat("function(a){return a+1};", 900_000/24)+"walrus()",
		"deep.py", "narwhal = "+strings.Repeat("[", 20_000)+strings.Repeat("]", 20_000),
		"empty.go", "", "huge.txt", strings.Repeat("manatee\n", 1<<20), "a.bin", "\x00manatee", ".env", "KEY=manatee", "ok.go", source(1))
	outside := f.at("outside")
	outside.write("o.txt", "manatee")
	f.check(errors.Join(os.Symlink(".", f.path("loop")), os.Symlink("gone", f.path("dangling")), os.Symlink(outside.dir, f.path("out"))))
	ix := f.open()
	f.update(ix)
	f.wantFiles(ix, "deep.py", "empty.go", "min.js", "ok.go")
	if hit := f.wantFirst(ix, "walrus", "min.js"); len(hit.Text) > 6000 {
		t.Errorf("a chunk of %d bytes", len(hit.Text))
	}
	f.wantFirst(ix, "narwhal", "deep.py")
	f.wantFirst(ix, "manatee", "")
	for reason, want := range map[string]int{"too large": 1, "binary": 1, "secret": 1, "symlink": 3} {
		if got := f.status(ix).Skipped[reason]; got != want {
			t.Errorf("%d files are skipped as %s, want %d", got, reason, want)
		}
	}
	if verdict, err := ix.Why("out"); err != nil || verdict.Included || !strings.Contains(verdict.Reason, "link") {
		t.Errorf("Why gives %+v, %v", verdict, err)
	}
}

func TestEmptyFolder(t *testing.T) {
	f := newFixture(t)
	if report := f.index(); report != (Report{}) {
		t.Errorf("got %+v", report)
	}
	if _, found, err := Home(f.home).Find(f.dir); !found {
		t.Errorf("no index was stored: %v", err)
	}
	f.wantFirst(f.open(), "anything", "")
}

func TestHitsAreNeverStale(t *testing.T) {
	content := source(1, 2) + "\nfunc Walrus() {}\n"
	f := newFixture(t, "a.go", content, "b.go", "package b\n\nfunc Narwhal() {}\n")
	ix := f.open()
	before := f.wantFirst(ix, "Walrus", "a.go")
	f.write("a.go", strings.Repeat("\n", 45)+content)
	if after := f.wantFirst(ix, "Walrus", "a.go"); after.EndLine != before.EndLine+45 || after.Text != before.Text {
		t.Errorf("got %+v after %+v", after, before)
	}
	f.check(os.Remove(f.path("b.go")))
	f.wantFirst(ix, "Narwhal", "")
}

func TestFirstSearchSeesChangesSinceTheLastProcess(t *testing.T) {
	f := newFixture(t, "a.go", source(1))
	f.index()
	f.write("b.go", "package b\n\nfunc Walrus() {}\n")
	f.wantFirst(f.open(), "Walrus", "b.go")
}

func TestBuffers(t *testing.T) {
	f := newFixture(t, "a.go", "package a // walrus\n", ".gitignore", "*.log\n")
	ix := f.open()
	for path, content := range map[string]string{f.path("a.go"): "package a // narwhal\n", "new/b.go": "// dugong", ".env": "K=manatee", "x.log": "manatee"} {
		f.check(ix.SetBuffer(path, []byte(content)))
	}
	for query, path := range map[string]string{"walrus": "", "narwhal": "a.go", "dugong": "new/b.go", "manatee": ""} {
		f.wantFirst(ix, query, path)
	}
	f.update(ix)
	f.wantFirst(f.open(), "narwhal", "")
	f.check(ix.DropBuffer("a.go"))
	f.wantFirst(ix, "walrus", "a.go")
}

func TestCallsAfterCloseOrCancelFail(t *testing.T) {
	f := newFixture(t, "a.go", source(1))
	ix := f.open()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := ix.Update(cancelled); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled update gives %v", err)
	}
	f.check(errors.Join(ix.Close(), ix.Close()))
	if _, err := ix.Search(t.Context(), "retry", SearchOptions{}); !errors.Is(err, ErrClosed) {
		t.Errorf("a search after Close gives %v", err)
	}
	if _, open := <-ix.Subscribe(t.Context()); open {
		t.Error("an event came after Close")
	}
}

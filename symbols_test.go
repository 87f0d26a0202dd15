package merkledex

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"
)

var symbolFiles = []string{
	"net/http/server.go", `package http

// A Server answers until Close.
type Server struct {
	readTimeout int
}

// Close stops it.
func (s *Server) Close() error {
	return s.listener.Close()
}

func parseToken(text string) {}
`,
	"net/http/client.go", "package http\n\nfunc (c *Client) Close() {\n\tc.CloseIdle()\n\tparseToken(\"x\")\n}\n",
	"a_test.go", "package p\n\nfunc Close() {}\n",
	"app/user.rb", "module Accounts\n  class User\n    def save!\n      write\n    end\n  end\nend\n",
	"app/routes.py", "class Router:\n    def add_route(self, path):\n        pass\n",
	"README.md", "# Close\n\nCall Close.\n",
	".env", "def leaked(): pass\n",
}

func (f *fixture) definitions(q Querier, name string, o DefinitionOptions) (places []string, result Definitions) {
	f.Helper()
	result, err := q.Definitions(f.Context(), name, o)
	f.check(err)
	for _, s := range result.Symbols {
		places = append(places, fmt.Sprintf("%s%s:%d", s.Repo, s.Path, s.Line))
	}
	return places, result
}

func TestOutline(t *testing.T) {
	f := newFixture(t, symbolFiles...)
	f.check(os.Symlink(f.path("app/routes.py"), f.path("link.py")))
	ix := f.open()
	got, err := ix.Outline(t.Context(), f.path("app/routes.py"))
	f.check(err)
	want := Symbol{
		Path: "app/routes.py", Line: 2, Column: 9, StartLine: 2, EndLine: 3,
		Name: "add_route", Kind: "method", Scope: "Router", Depth: 1, Signature: "def add_route(self, path)",
	}
	if len(got) != 2 || got[1] != want {
		t.Errorf("the outline is %+v", got)
	}

	// Nobody tells the index of these.
	f.write("app/routes.py", "\n\ndef moved(): pass\n", "new.py", "def fresh(): pass\n")
	for path, want := range map[string]string{"app/routes.py": "moved 3", "new.py": "fresh 1"} {
		if got, err := ix.Outline(t.Context(), path); err != nil || len(got) != 1 || fmt.Sprint(got[0].Name, " ", got[0].Line) != want {
			t.Errorf("%s gives %+v, %v", path, got, err)
		}
	}
	ix.Pause()
	f.write("later.py", "def later(): pass\n")
	if got, err := ix.Outline(t.Context(), "later.py"); err != nil || len(got) != 1 {
		t.Errorf("a file that is not yet indexed gives %+v, %v", got, err)
	}
	for path, want := range map[string]string{".env": "secret", "link.py": "link", "../x": "not a path in", "app": "regular", "no.go": "not exist"} {
		if _, err := ix.Outline(t.Context(), path); err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, fs.ErrNotExist) != (path == "no.go") {
			t.Errorf("%s gives the error %v", path, err)
		}
	}
}

func TestDefinitions(t *testing.T) {
	f := newFixture(t, symbolFiles...)
	ix := f.open()
	const server, client, token = "net/http/server.go:9", "net/http/client.go:3", "net/http/server.go:13"
	for _, c := range []struct {
		name  string
		o     DefinitionOptions
		want  []string
		fuzzy bool
	}{
		{name: "Close", want: []string{client, server, "a_test.go:3"}},
		{name: "Close", o: DefinitionOptions{Kinds: []string{"function"}}, want: []string{"a_test.go:3"}},
		{name: "Close", o: DefinitionOptions{Filter: Filter{Paths: []string{"client.go"}}}, want: []string{client}},
		{name: "Close", o: DefinitionOptions{Page: Page{Offset: 1, Limit: 1}}, want: []string{server}},
		{name: "Close", o: DefinitionOptions{Page: Page{Offset: 9}}},
		{name: "Server.Close", want: []string{server}},
		{name: "http.(*Client).Close()", want: []string{client}},
		{name: "http.Server", want: []string{"net/http/server.go:4"}},
		{name: "routes.Router.add_route", want: []string{"app/routes.py:2"}},
		{name: "Accounts::User#save!", want: []string{"app/user.rb:3"}},
		{name: "save", want: []string{"app/user.rb:3"}},
		{name: "Router.Close", o: DefinitionOptions{Match: Exact}},
		{name: "parse_token", o: DefinitionOptions{Match: Exact}},
		{name: "parse_token", want: []string{token}, fuzzy: true},
		{name: "parsetokne", want: []string{token}, fuzzy: true},
		{name: "token", want: []string{token}, fuzzy: true},
		{name: "parTok", want: []string{token}, fuzzy: true},
		{name: "tokenParser", want: []string{token}, fuzzy: true},
		{name: "Router", o: DefinitionOptions{Match: Fuzzy}, want: []string{"app/routes.py:1", "app/routes.py:2"}, fuzzy: true},
		{name: "leaked", fuzzy: true},
		{name: "::", fuzzy: true},
	} {
		got, result := f.definitions(ix, c.name, c.o)
		if !slices.Equal(got, c.want) || result.Fuzzy != c.fuzzy || result.More != (c.o.Limit == 1) {
			t.Errorf("%s with %+v gives %q (fuzzy %t, more %t), want %q", c.name, c.o, got, result.Fuzzy, result.More, c.want)
		}
	}
	_, result := f.definitions(ix, "Server.Close", DefinitionOptions{Text: true})
	if s := result.Symbols[0]; s.StartLine != 8 || s.EndLine != 11 || !strings.HasPrefix(s.Text, "// Close stops") || !strings.HasSuffix(s.Text, "}") {
		t.Errorf("the definition is %+v", s)
	}
	f.check(ix.SetBuffer("unsaved.go", []byte("package p\n\nfunc Unsaved() {}\n")))
	if got, _ := f.definitions(ix, "Unsaved", DefinitionOptions{}); !slices.Equal(got, []string{"unsaved.go:3"}) {
		t.Errorf("a buffer gives %q", got)
	}
	for name, o := range map[string]DefinitionOptions{
		" ": {}, strings.Repeat("x", MaxNameBytes+1): {}, "a": {Match: "near"}, "b": {Kinds: []string{"class"}}, "c": {Page: Page{Offset: -1}},
	} {
		if _, err := ix.Definitions(t.Context(), name, o); err == nil {
			t.Errorf("%.9q with %+v is accepted", name, o)
		}
	}
}

func TestReferences(t *testing.T) {
	f := newFixture(t, symbolFiles...)
	ix := f.open()
	find := func(name string, o ReferenceOptions) (lines []string) {
		result, err := ix.References(t.Context(), name, o)
		f.check(err)
		for _, r := range result.Lines {
			lines = append(lines, fmt.Sprint(r.Path, ":", r.Line, ":", r.Column, " ", r.Scope, ".", r.Symbol, " ", r.Definition))
		}
		return lines
	}
	want := []string{
		"net/http/client.go:3:18 Client.Close true", "net/http/server.go:9:18 Server.Close true",
		"net/http/server.go:10:20 Server.Close false", "a_test.go:3:6 .Close true",
	}
	if got := find("Close", ReferenceOptions{}); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got := find("Close", ReferenceOptions{Comments: true}); len(got) != len(want)+4 {
		t.Errorf("with comments, got %q", got)
	}
	if got := find("Server.Close", ReferenceOptions{}); len(got) != len(want) || got[0] != want[1] {
		t.Errorf("with a qualifier, got %q", got)
	}
	f.write("long.js", strings.Repeat("é ", 400)+"needle"+strings.Repeat(" é", 400))
	ix.Notify()
	result, err := ix.References(t.Context(), "needle", ReferenceOptions{})
	if f.check(err); !regexp.MustCompile(`^…[é ]{20,70}needle[é ]{20,130}…$`).MatchString(result.Lines[0].Text) {
		t.Errorf("a long line gives %q", result.Lines[0].Text)
	}
}

// The postings must rule out no file that has the name, whatever words it splits into.
func TestReferencesEqualAScan(t *testing.T) {
	names := []string{"x", "_", "ID", "id", "retries", "retry", "get_x", "getX", "HTTPServer", "__init__", "a1", "404", "7", "é", "résumé", "变量", "имя_файла"}
	rapid.Check(t, func(t *rapid.T) {
		name, files, want := rapid.SampledFrom(names).Draw(t, "name"), fstest.MapFS{}, []string{}
		whole := regexp.MustCompile(`(^|[^\pL\pN_])` + name + `($|[^\pL\pN_])`)
		piece := rapid.SampledFrom(append([]string{name, " ", ".", "(", "“", "\n", "\n", " "}, names...))
		for i := range rapid.IntRange(1, 12).Draw(t, "files") {
			path, text := fmt.Sprintf("f%02d.zzz", i), strings.Join(rapid.SliceOfN(piece, 0, 12).Draw(t, "text"), "")
			files[path] = &fstest.MapFile{Data: []byte(text)}
			for n, line := range strings.Split(text, "\n") {
				if whole.MatchString(line) {
					want = append(want, fmt.Sprint(path, ":", n+1))
				}
			}
		}
		ix, err := OpenFS(files, Options{Workers: 1})
		if err != nil {
			t.Fatal(err)
		}
		defer ix.Close()
		var got []string
		for page, more := (Page{Limit: rapid.IntRange(1, 5).Draw(t, "limit")}), true; more; page.Offset += page.Limit {
			result, err := ix.References(t.Context(), name, ReferenceOptions{Page: page, Comments: true})
			if more = result.More; err != nil {
				t.Fatal(err)
			}
			for _, r := range result.Lines {
				got = append(got, fmt.Sprint(r.Path, ":", r.Line))
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/merkledex/merkledex"
)

func TestMain(m *testing.M) {
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	goleak.VerifyTestMain(m)
}

type args = map[string]any

func check(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// write takes paths and contents in turn.
func write(t testing.TB, dir string, files ...string) string {
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, pair[0])
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, []byte(pair[1]), 0o644))
	}
	return dir
}

func commitAll(t testing.TB, dir, message string) {
	for _, command := range [][]string{{"init", "-q"}, {"add", "-Af"}, {"-c", "user.name=Ann", "-c", "user.email=a@example.com", "commit", "-qm", message}} {
		check(t, exec.Command("git", append([]string{"-C", dir}, command...)...).Run())
	}
}

// A client checks each result against the schema of its tool.
type client struct {
	testing.TB
	*mcp.ClientSession
	schemas map[string]*jsonschema.Resolved
}

func connect(t testing.TB, dirs ...string) *client {
	group, err := merkledex.OpenGroup(dirs, merkledex.Options{Home: t.TempDir()})
	check(t, err)
	ours, theirs := mcp.NewInMemoryTransports()
	served := make(chan error)
	go func() { served <- Serve(context.Background(), group, theirs, "test") }()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), ours, nil)
	check(t, err)
	t.Cleanup(func() {
		check(t, session.Close())
		check(t, <-served)
		check(t, group.Close())
	})
	c := &client{t, session, map[string]*jsonschema.Resolved{}}
	for tool, err := range session.Tools(t.Context(), nil) {
		check(t, err)
		if !tool.Annotations.ReadOnlyHint || tool.Description == "" {
			t.Errorf("%s is not described as read-only", tool.Name)
		}
		var schema jsonschema.Schema
		recode(t, tool.OutputSchema, &schema)
		c.schemas[tool.Name], err = schema.Resolve(nil)
		check(t, err)
	}
	return c
}

func recode(t testing.TB, from, to any) {
	encoded, err := json.Marshal(from)
	check(t, err)
	check(t, json.Unmarshal(encoded, to))
}

// call returns the text of a result, after "error: " if it is one, and its typed content.
func (c *client) call(tool string, in args) (text string, typed args) {
	c.Helper()
	result, err := c.CallTool(c.Context(), &mcp.CallToolParams{Name: tool, Arguments: in})
	check(c, err)
	if text = result.Content[0].(*mcp.TextContent).Text; result.IsError {
		return "error: " + text, nil
	}
	recode(c, result.StructuredContent, &typed)
	check(c, c.schemas[tool].Validate(typed))
	return text, typed
}

func (c *client) want(tool string, in args, want string) {
	c.Helper()
	if text, _ := c.call(tool, in); !strings.Contains(text, want) || strings.HasPrefix(text, "error") != strings.HasPrefix(want, "error") {
		c.Errorf("%s %v gives\n%s\nwant\n%s", tool, in, text, want)
	}
}

const retry = "package net\n\n// Retry sends a failed request again.\nfunc Retry(r *Request) {\n\tr.Send()\n}\n\nfunc Get() {\n\tRetry(nil)\n}\n"

func TestTools(t *testing.T) {
	dir := write(t, t.TempDir(), "net/retry.go", retry, "routes.py", "def add_route(path):\n    pass\n")
	commitAll(t, dir, "Add retries")
	c := connect(t, dir)
	root := c.InitializeResult().Instructions[strings.LastIndex(c.InitializeResult().Instructions, "relative to ")+len("relative to "):]
	c.want("search", args{"query": "where are failed requests sent again?", "limit": 1}, "net/retry.go:1-10 Retry\n")
	c.want("search", args{"query": "Retry", "languages": []string{"py"}}, "Searched all 2 files.")
	c.want("grep", args{"pattern": `retry\(`, "ignore_case": true}, "net/retry.go\n4: func Retry(r *Request) {\n9: \tRetry(nil)\nSearched all 2 files.")
	c.want("grep", args{"pattern": "Send()", "literal": true, "context": 1}, "4- func Retry(r *Request) {\n5: \tr.Send()\n6- }\nSearched")
	c.want("grep", args{"pattern": "Retry", "files_only": true, "paths": []string{filepath.Join(root, "net")}}, "net/retry.go: 3\n")
	c.want("grep", args{"pattern": "Retry", "paths": []string{"!" + filepath.Join(root, "net")}}, "Nothing found.")
	c.want("definitions", args{"name": "Retry"}, "net/retry.go:3-6 function Retry\n3: // Retry sends")
	c.want("definitions", args{"name": "addRoute"}, "Similar names, nearest first:\nroutes.py:1-2 function add_route")
	c.want("references", args{"name": "Retry"}, "net/retry.go\n4 declares Retry: func Retry(r *Request) {\n9 in Get: Retry(nil)\n")
	c.want("outline", args{"path": filepath.Join(root, "net/retry.go")}, "3-6 func Retry(r *Request)\n8-10 func Get()\n")
	c.want("context", args{"query": "add a route", "budget": 100}, "routes.py:1-2 add_route\n```python\n")
	c.want("history", args{"query": "failed request"}, " Ann: Add retries\nchanged: net/retry.go, routes.py\nnet/retry.go\n")

	write(t, dir, "new.go", "package p\n\nfunc Walrus() {}\n")
	c.want("search", args{"query": "walrus"}, "new.go:1-3 Walrus\n")

	c.want("search", args{}, "error: validating")
	c.want("search", args{"query": "x", "repo": "y"}, "error: validating")
	c.want("search", args{"query": " "}, "error: the query is empty")
	c.want("search", args{"query": "x", "limit": 501}, "error: limit must be")
	c.want("search", args{"query": "x", "offset": -1}, "error: offset must be")
	c.want("search", args{"query": "x", "languages": []string{"klingon"}}, "error: unknown language")
	c.want("grep", args{"pattern": "x", "context": 21}, "error: context must be")
	c.want("context", args{"query": "x", "budget": -1}, "error: budget must be")
	if text, typed := c.call("grep", args{"pattern": "("}); typed != nil {
		t.Errorf("a bad pattern gives %s", text)
	}
}

func TestPagesJoinUp(t *testing.T) {
	dir := t.TempDir()
	for i := range 7 {
		write(t, dir, fmt.Sprintf("f%d.py", i), strings.Repeat(fmt.Sprintf("def walrus():\n    return walrus(%d)\n\n\n", i), 3))
		commitAll(t, dir, fmt.Sprint("Feed walrus ", i))
	}
	c := connect(t, dir)
	for _, q := range []struct {
		tool, list string
		in         args
		want       int
	}{
		{"search", "hits", args{"query": "walrus"}, 7},
		{"grep", "files", args{"pattern": "walrus"}, 42},
		{"grep", "files", args{"pattern": "walrus", "context": 2}, 42},
		{"grep", "files", args{"pattern": "walrus", "files_only": true}, 7},
		{"definitions", "definitions", args{"name": "walrus", "source": true}, 21},
		{"references", "references", args{"name": "walrus"}, 42},
		{"outline", "symbols", args{"path": "f0.py"}, 3},
		{"history", "commits", args{"query": "walrus"}, 7},
	} {
		all := func(limit int) (results []string) {
			for q.in["limit"], q.in["offset"] = limit, 0; q.in["offset"] != nil; {
				_, typed := c.call(q.tool, q.in)
				for _, result := range typed[q.list].([]any) {
					lines, _ := result.(args)["lines"].([]any)
					if lines == nil {
						results = append(results, fmt.Sprint(result))
					}
					for _, line := range lines {
						if line.(args)["context"] == nil {
							results = append(results, fmt.Sprint(result.(args)["path"], line))
						}
					}
				}
				q.in["offset"] = typed["next_offset"]
			}
			return results
		}
		if paged, whole := all(2), all(100); len(whole) != q.want || !slices.Equal(paged, whole) {
			t.Errorf("%s %v gives\n%q\nin pages, and otherwise\n%q", q.tool, q.in, paged, whole)
		}
	}

	write(t, dir, "wide.txt", strings.Repeat("otter "+strings.Repeat("x", 5000)+"\n", 400))
	if text, typed := c.call("grep", args{"pattern": "otter", "limit": 500}); len(text) > maxPageBytes+1000 || typed["next_offset"] == nil {
		t.Errorf("a page has %d bytes", len(text))
	}
}

func TestNothingExcludedIsReturned(t *testing.T) {
	const hidden = "def walrus():\n    return 'zq7classified'\n"
	base := write(t, t.TempDir(), "outside.py", hidden)
	dir := write(t, filepath.Join(base, "work"), ".env", hidden, "private.py", hidden, ".merkledexignore", "private.py\n", "a.py", "walrus()\n")
	check(t, os.Symlink(filepath.Join(base, "outside.py"), filepath.Join(dir, "link.py")))
	check(t, os.Symlink(base, filepath.Join(dir, "up")))
	commitAll(t, dir, "Add a walrus")
	write(t, dir, ".gitignore", "built.py\n", "built.py", hidden, ".git/note.py", hidden)
	c := connect(t, dir)
	for _, path := range []string{"*", ".env", "private.py", "built.py", ".git/note.py", "link.py", "up/outside.py", "../outside.py", filepath.Join(base, "outside.py")} {
		c.want("outline", args{"path": path}, "error: ")
		for tool, key := range map[string]string{"search": "query", "context": "query", "history": "query", "grep": "pattern", "definitions": "name", "references": "name"} {
			text, typed := c.call(tool, args{key: "walrus", "paths": []string{path}})
			if all := text + fmt.Sprint(typed); strings.Contains(all, "classified") || strings.Contains(all, "def walrus") {
				t.Errorf("%s in %s gives %s", tool, path, all)
			}
		}
	}
}

func TestSeveralRepositories(t *testing.T) {
	base := t.TempDir()
	api, web := write(t, filepath.Join(base, "api"), "net/retry.go", retry), write(t, filepath.Join(base, "web"), "app.js", "Retry(request)\n")
	commitAll(t, web, "Call the server")
	c := connect(t, api, web)
	c.want("references", args{"name": "Retry"}, "9 in Get: Retry(nil)\nweb/app.js\n1: Retry(request)\nSearched all 2 files.")
	c.want("grep", args{"pattern": "Retry", "files_only": true}, "api/net/retry.go: 3\nweb/app.js: 1\n")
	c.want("grep", args{"pattern": "Retry", "limit": 1}, "offset 1, or narrow the query.\nSearched all 2 files.")
	c.want("search", args{"query": "retry", "repo": "web"}, "web/app.js:1-1")
	c.want("context", args{"query": "retry", "paths": []string{"api/net"}}, "api/net/retry.go:1-10")
	c.want("outline", args{"path": "api/net/retry.go"}, "func Get()")
	c.want("outline", args{"path": "net/retry.go", "repo": "api"}, "func Get()")
	c.want("history", args{"query": "server", "repo": "web"}, "Call the server")
	c.want("history", args{"query": "server"}, "error: repo must be one of: api, web")
	c.want("search", args{"query": "retry", "paths": []string{"api", "web"}}, "error: the paths are in both")
}

func TestAFirstCallWaitsForSomethingToSearch(t *testing.T) {
	calls := 0
	out, err := sighted(t.Context(), func() (out searchOutput, _ error) {
		calls++
		out.Coverage = merkledex.Coverage{Files: calls / 3, Pending: 9}
		return out, nil
	})
	var p page
	if out.text(&p); err != nil || calls != 3 || !strings.Contains(p.String(), "Partial: searched 1 files, and 9 more") {
		t.Errorf("after %d calls, got %q, %v", calls, p.String(), err)
	}
}

//go:build cgo

package syntax

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"testing"

	sitter "github.com/smacker/go-tree-sitter"
	"github.com/smacker/go-tree-sitter/golang"
)

const source = "package a\n\nfunc f() {}\n"

func TestParseListsNodesInPreorder(t *testing.T) {
	var p Parser
	defer p.Close()
	g := Load("go")
	nodes := p.Parse(g, []byte(source))
	var got []string
	for _, n := range nodes {
		got = append(got, g.Fields[n.Field]+":"+g.Types[n.Type])
	}
	want := []string{
		":source_file", ":package_clause", ":package_identifier",
		":function_declaration", "name:identifier", "parameters:parameter_list", "body:block",
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q", got)
	}
	if f := nodes[3]; f.Start != (Point{2, 0}) || f.End != (Point{2, 11}) || f.Next != 7 || f.Depth != 1 || f.Broken {
		t.Errorf("the function is %+v", f)
	}
	if !p.Parse(g, []byte("func {"))[0].Broken {
		t.Error("an error went unmarked")
	}
}

func TestLimits(t *testing.T) {
	var p Parser
	defer p.Close()
	for _, c := range []struct {
		limit, language, unit string
		count                 int
	}{
		{"nesting", "go", "(", 20000},
		{"size", "go", "\n", maxText + 1},
		{"memory", "python", "a+", 400000},
		{"work", "elm", "a+", 20000},
		{"tags", "svelte", "<div>", maxTags + 1},
	} {
		if p.Parse(Load(c.language), bytes.Repeat([]byte(c.unit), c.count)) != nil {
			t.Errorf("the limit on %s was not kept", c.limit)
		}
		if len(p.Parse(Load("go"), []byte(source))) != 7 {
			t.Errorf("the limit on %s spoiled the next parse", c.limit)
		}
	}
}

func TestOtherUsersOfTheBindingKeepTheirTrees(t *testing.T) {
	parse := func() *sitter.Tree {
		parser := sitter.NewParser()
		defer parser.Close()
		parser.SetLanguage(golang.GetLanguage())
		tree, _ := parser.ParseCtx(context.Background(), nil, []byte(source))
		return tree
	}
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			var p Parser
			defer p.Close()
			for range 50 {
				tree := parse()
				want := tree.RootNode().String()
				p.Parse(Load("python"), []byte("def f(): return [1, 2]\n"))
				if got := tree.RootNode().String(); got != want {
					t.Errorf("a tree changed to %s", got)
				}
				tree.Close()
			}
		})
	}
	wg.Wait()
}

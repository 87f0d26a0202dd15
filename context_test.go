package merkledex

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/merkledex/merkledex/internal/tokens"
)

func TestContextKeepsItsPromises(t *testing.T) {
	f := newFixture(t, "copy.go", source(0, 1, 2, 3), "indented.go", strings.ReplaceAll(source(4, 5, 6, 7), "\t", "  "))
	f.writeMany(12)
	ix := f.open()
	rapid.Check(t, func(t *rapid.T) {
		o, count := ContextOptions{Budget: rapid.IntRange(1, 12_000).Draw(t, "budget")}, tokens.Estimate
		if rapid.Bool().Draw(t, "own tokenizer") {
			count = func(text string) int { return len(text) / 4 } // the whole is more than its parts
			o.CountTokens = count
		}
		e, err := ix.Context(t.Context(), strings.Join(rapid.SliceOfN(rapid.SampledFrom(vocabulary), 1, 3).Draw(t, "question"), " "), o)
		if err != nil {
			t.Fatal(err)
		}
		if e.Tokens != count(e.String()) || e.Tokens > o.Budget || o.Budget > 300 && o.Budget < 3000 && e.Tokens < o.Budget/2 {
			t.Fatalf("%d tokens are reported and %d used", e.Tokens, count(e.String()))
		}
		for i, p := range e.Pieces {
			content, _ := os.ReadFile(f.path(p.Path))
			lines := strings.Split(string(content), "\n")
			if strings.Join(lines[p.StartLine-1:p.EndLine], "\n") != p.Text {
				t.Fatalf("%+v is not what those lines hold", p)
			}
			if last := e.Pieces[max(i-1, 0)]; i > 0 && last.Path == p.Path {
				if last.EndLine >= p.StartLine || strings.TrimSpace(strings.Join(lines[last.EndLine:p.StartLine-1], "")) == "" {
					t.Fatalf("lines %d and %d of %s touch", last.EndLine, p.StartLine, p.Path)
				}
			}
		}
		for seed := range 8 {
			if n := strings.Count(e.String(), fmt.Sprintf("(n%d int)", seed)); n > 1 {
				t.Fatalf("function %d comes %d times", seed, n)
			}
		}
	})
}

func TestContextWidensAndNarrows(t *testing.T) {
	filler := strings.Repeat("\ttotal = total + step(total)\n\n", 60)
	f := newFixture(t, "a.go", "package p\n\nfunc long() {\n"+filler+"\tfeedWalrus(\"```\")\n"+filler+"}\n")
	ix := f.open()
	e, err := ix.Context(t.Context(), "walrus", ContextOptions{Budget: 8000})
	if f.check(err); len(e.Pieces) != 1 || !strings.Contains(e.Pieces[0].Text, "func long") || !strings.HasSuffix(e.String(), "}\n````\n\n") {
		t.Errorf("a large budget gives %s", e)
	}
	e, err = ix.Context(t.Context(), "walrus", ContextOptions{Budget: 50})
	if f.check(err); len(e.Pieces) != 1 || !strings.Contains(e.Pieces[0].Text, "feedWalrus") {
		t.Errorf("a small budget gives %s", e)
	}
	for question, o := range map[string]ContextOptions{"": {}, "a": {Budget: -1}, "b": {Budget: MaxBudget + 1}, "c": {Mode: "x"}} {
		if _, err := ix.Context(t.Context(), question, o); err == nil {
			t.Errorf("%q with %+v is accepted", question, o)
		}
	}
}

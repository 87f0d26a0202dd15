package chunk

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/merkledex/merkledex/chunk/internal/syntax"
)

type sample struct {
	sourceFile
	want map[bool][]string // by whether tree-sitter is used
}

func samples(tb testing.TB) []sample {
	tb.Helper()
	raw, err := os.ReadFile("testdata/languages.txt")
	if err != nil {
		tb.Fatal(err)
	}
	var all []sample
	for _, part := range strings.Split(string(Decode(raw)), "\n=== ")[1:] {
		path, body, _ := strings.Cut(part+"\n", "\n")
		s := sample{sourceFile{path: path, language: Language(path)}, map[bool][]string{}}
		for line := range strings.Lines(body) {
			mark, symbol, _ := strings.Cut(strings.TrimSpace(line), " ")
			switch mark {
			case ">":
				s.want[false] = append(s.want[false], symbol)
				fallthrough
			case ">t":
				s.want[true] = append(s.want[true], symbol)
			default:
				s.text = append(s.text, line...)
			}
		}
		all = append(all, s)
	}
	return all
}

func describe(symbols []Symbol, text []byte) []string {
	var out []string
	for _, s := range symbols {
		out = append(out, fmt.Sprintf("%v %s|%s", s.Kind, s.Scope.of(text), s.Name.of(text)))
	}
	return out
}

func TestSymbols(t *testing.T) {
	c := New(Options{})
	defer c.Close()
	for _, s := range samples(t) {
		t.Run(s.path, func(t *testing.T) {
			split := c.Split(s.language, s.text)
			if parsed := split.Method == Syntax; parsed != Parses(s.language) {
				t.Errorf("Split used %v", split.Method)
			}
			for _, f := range []*File{c.Outline(s.language, s.text), split} {
				if err := checkFile(f, s.text, defaultMaxBytes); err != nil {
					t.Errorf("%v: %v", f.Method, err)
				}
				if got, want := describe(f.Symbols, s.text), s.want[f.Method == Syntax]; !slices.Equal(got, want) {
					t.Errorf("%v:\n got %q\nwant %q", f.Method, got, want)
				}
			}
		})
	}
}

func TestEveryGrammarHasASample(t *testing.T) {
	all := samples(t)
	for _, lang := range parsedLanguages {
		if Parses(lang.name) != syntax.Linked {
			t.Errorf("Parses(%q) = %t", lang.name, !syntax.Linked)
		}
		if !slices.ContainsFunc(all, func(s sample) bool { return s.language == lang.name }) {
			t.Errorf("%s has no sample", lang.name)
		}
	}
}

// A misspelt word in a table would otherwise go unnoticed.
func TestTablesNameRealThings(t *testing.T) {
	known := map[string][]string{} // languages may share a table
	files := map[string]bool{}
	for _, lang := range slices.Concat(parsedLanguages, outlinedLanguages) {
		if g := syntax.Load(lang.name); g != nil {
			known[lang.nodes] = append(known[lang.nodes], g.Types...)
			for _, field := range g.Fields {
				known[lang.nodes] = append(known[lang.nodes], "."+field)
			}
		}
		for word, k := range compileWords(lang.keywords + ";" + lang.values) {
			if k.role == declares && k.kind == None {
				t.Errorf("%s: %q stands under an unknown label", lang.name, word)
			}
		}
		for file := range strings.FieldsSeq(lang.files) {
			if files[file] {
				t.Errorf("two languages claim %s", file)
			}
			files[file] = true
		}
	}
	for table, names := range known {
		for _, word := range wordGroups(table) {
			if !slices.Contains(names, word) {
				t.Errorf("no grammar has %q, in %.40q", word, table)
			}
		}
	}
}

func TestLanguage(t *testing.T) {
	for path, want := range map[string]string{
		"main.go": "go", "a/b.c/X.PY": "python", `c:\src\x.hpp`: "cpp", "Makefile": "make", "dir/CMakeLists.txt": "cmake",
		"notes.txt": "text", "a.go/README": "text", "": "text", ".": "text", strings.Repeat("long", 30) + ".rs": "rust",
	} {
		if got := Language(path); got != want {
			t.Errorf("Language(%q) = %q, want %q", path, got, want)
		}
		if !slices.Contains(Languages(), want) {
			t.Errorf("Languages lacks %q", want)
		}
	}
	if n := testing.AllocsPerRun(10, func() { Language("a/B.Java") }); n != 0 {
		t.Errorf("Language allocates %v times", n)
	}
}

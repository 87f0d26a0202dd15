package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/words"
)

func TestCommentAndItsCode(t *testing.T) {
	chunker := chunk.New(chunk.Options{})
	defer chunker.Close()
	for _, c := range []struct{ name, text, sentence, code string }{
		{"a.go", "// Open reads the\n// index. It is slow.\nfunc Open() {\n\t// aside\n\tload()\n}", "Open reads the index", "func Open load"},
		{"a.java", "/**\n * Closes the pool\n * @param now whether to wait\n */\nvoid close();", "Closes the pool", "void close"},
		{"a.cs", "/// <summary>\n/// Adds <c>one</c> item.\n/// </summary>\nvoid Add();", "Adds one item", "void Add"},
		{"a.py", "def area(self):\n    \"\"\"Return the size.\"\"\"\n    return width", "Return the size", "def area self return width"},
		{"a.ex", "@doc \"\"\"\nStarts a job\n\nMore.\n\"\"\"\ndef start", "Starts a job", "def start"},
		{"a.hs", "-- | Folds a list\nfold = go", "Folds a list", "fold go"},
		{"a.c", "/* Copyright the authors */\nint main;", "", "int main"},
	} {
		text := []byte(c.text)
		comments := chunker.Split(chunk.Language(c.name), text).Comments
		if len(comments) == 0 {
			t.Errorf("%s: no comments", c.name)
			continue
		}
		if got := string(summary(text[comments[0].Start:comments[0].End])); !slices.Equal(words.Split(got), words.Split(c.sentence)) {
			t.Errorf("%s: sentence %q, want %q", c.name, got, c.sentence)
		}
		if got := string(described(text, comments)); !slices.Equal(words.Split(got), words.Split(c.code)) {
			t.Errorf("%s: code %q, want %q", c.name, got, c.code)
		}
	}
}

func FuzzPairs(f *testing.F) {
	f.Add("/** Does <b>it</b> all now. */\r\nclass A {\n\"\"\"doc\n")
	f.Add(strings.Repeat("# one long comment\ndef name(first, second, third):\n\n", 80))
	f.Fuzz(func(t *testing.T, text string) {
		chunker := chunk.New(chunk.Options{})
		defer chunker.Close()
		c := corpus{lexicon: words.NewLexicon(), projects: make([]project, 1)}
		for _, name := range []string{"a.java", "a.py", "a.md"} {
			c.addFile(chunker, source{name, []byte(text)}, []string{text})
		}
		for k, pairs := range c.projects[0] {
			for _, p := range pairs {
				if len(p.query) == 0 || len(p.answers) == 0 {
					t.Fatalf("a pair of kind %d lacks a side: %v", k, p)
				}
			}
		}
	})
}

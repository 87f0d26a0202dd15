package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/merkledex/merkledex/internal/words"
)

func linesOf(t *testing.T, name, text string) ([]line, syntax) {
	t.Helper()
	s, ok := syntaxOf(name)
	if !ok {
		t.Fatalf("no syntax for %s", name)
	}
	return splitLines([]byte(text), s), s
}

func TestCommentAndItsCode(t *testing.T) {
	for _, c := range []struct{ name, text, sentence, code string }{
		{"a.go", "// Open reads the\n// index. It is slow.\nfunc Open() {\n\t// aside\n\tload()\n}", "Open reads the index", "func Open load"},
		{"a.java", "/**\r\n * Closes the pool\r\n * @param now whether to wait\r\n */\r\nvoid close();", "Closes the pool", "void close"},
		{"a.cs", "/// <summary>\n/// Adds <c>one</c> item.\n/// </summary>\nvoid Add();", "Adds one item", "void Add"},
		{"a.py", "def area(self):\n    \"\"\"Return the size.\"\"\"\n    return width", "Return the size", "def area self return width"},
		{"a.ex", "@doc \"\"\"\nStarts a job\n\nMore.\n\"\"\"\ndef start", "Starts a job", "def start"},
		{"a.hs", "-- | Folds a list\nfold = go", "Folds a list", "fold go"},
		{"a.c", "/* Copyright the authors */\nint main", "", "int main"},
	} {
		lines, syntax := linesOf(t, c.name, c.text)
		i := slices.IndexFunc(lines, func(l line) bool { return l.comment })
		if got := string(summary(lines[i:])); !slices.Equal(words.Split(got), words.Split(c.sentence)) {
			t.Errorf("%s: sentence %q, want %q", c.name, got, c.sentence)
		}
		if got := string(described(lines, i, syntax)); !slices.Equal(words.Split(got), words.Split(c.code)) {
			t.Errorf("%s: code %q, want %q", c.name, got, c.code)
		}
	}
}

func TestDeclaredName(t *testing.T) {
	for text, want := range map[string]string{
		"pub async fn read_all<T>(x: T)": "read_all",
		"  export class Pool {":          "Pool",
		"// class of errors":             "",
		"return type + 1":                "",
	} {
		lines, _ := linesOf(t, "a.rs", text)
		if got := string(declaredName(lines[0])); got != want {
			t.Errorf("%q declares %q, want %q", text, got, want)
		}
	}
}

func FuzzOutline(f *testing.F) {
	f.Add("/** Does <b>it</b>. */\r\nclass A {\n\"\"\"doc\n")
	f.Add(strings.Repeat("# a long comment\ndef name(x):\n\n", 80))
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"a.java", "a.py"} {
			lines, _ := linesOf(t, name, text)
			at := 0
			for _, l := range lines {
				if l.start != at {
					t.Fatalf("a line starts at %d, want %d", l.start, at)
				}
				at = l.end
			}
			if at != len(text) {
				t.Fatalf("lines cover %d of %d bytes", at, len(text))
			}
			c := corpus{lexicon: words.NewLexicon()}
			c.addProject([]source{{name, []byte(text)}})
		}
	})
}

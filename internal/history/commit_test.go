package history

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

var header = "\x00" + strings.Repeat("ab", 20) + " 1700000000 Ann Lee\nSubject\n\nBody\n\x00\n"

const patch = `
:100644 100644 1 2 M	a b.txt
:100644 100644 1 2 R90	secret	"caf\303\251"

diff --git a/a b.txt b/a b.txt
--- a/a b.txt	
+++ b/a b.txt	
@@ -1 +1 @@ func f()
--- a/old
+++ b/new
\ No newline at end of file
diff --git a/secret "b/caf\303\251"
--- a/secret
+++ "b/caf\303\251"
@@ -1 +0,0 @@
-password
`

func parseAll(text string) (all []*Commit, err error) {
	err = parse(strings.NewReader(text), func(path string) bool { return path != "secret" }, func(c *Commit) error {
		all = append(all, c)
		return nil
	})
	return all, err
}

func TestParse(t *testing.T) {
	all, err := parseAll(header + patch + header)
	if err != nil || len(all) != 2 {
		t.Fatalf("got %+v, %v", all, err)
	}
	text, file := all[0].appendDocument(nil)
	if want := "Subject\n\nBody\nAnn Lee\na b.txt\ncafé\n func f()\n--- a/old\n+++ b/new\n"; string(text) != want || len(file.Chunks) != 2 {
		t.Errorf("the document is %q, in %v", text, file.Chunks)
	}
	for _, bad := range []string{header[:20], header + "+cut", "\x00fatal\x00"} {
		if _, err := parseAll(bad); err == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}

func TestParseBoundsACommit(t *testing.T) {
	file := "diff --git\n--- a/a\n+++ b/a\n@@ -0,0 +1 @@\n+" + strings.Repeat("x", 200_000) + "\n" + strings.Repeat("+a line\n", 10_000)
	all, err := parseAll(strings.Replace(header, "Body", strings.Repeat("long ", 50_000), 1) + ":0 0 0 0 M\ta\n" + strings.Repeat(file, 9) + header)
	if err != nil || len(all) != 2 {
		t.Fatal(len(all), err)
	}
	if text, _ := all[0].appendDocument(nil); len(text) > maxMessageBytes+maxDiffBytes+maxLineBytes || len(all[0].Changes) != 4 {
		t.Errorf("%d bytes of %d files are kept", len(text), len(all[0].Changes))
	}
}

func FuzzParse(f *testing.F) {
	f.Add(patch)
	f.Add(":\t\n--- \n+++ b/\n@\n@ @@")
	f.Fuzz(func(t *testing.T, rest string) {
		all, _ := parseAll(header + rest)
		for _, c := range all {
			for _, change := range c.Changes {
				if change.Path == "secret" || !slices.Contains(c.Paths, change.Path) {
					t.Errorf("%q is shown", change.Path)
				}
			}
			text, file := c.appendDocument(nil)
			var joined []byte
			for _, chunk := range file.Chunks {
				joined = append(joined, text[chunk.Start:chunk.End]...)
			}
			if !bytes.Equal(joined, text) {
				t.Errorf("the chunks of %q are %v", text, file.Chunks)
			}
		}
	})
}

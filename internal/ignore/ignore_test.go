package ignore

import (
	"strings"
	"testing"
)

// The merkle package also compares random rules with git itself.
func TestMatch(t *testing.T) {
	for _, c := range []struct {
		rules, path string
		want        bool
	}{
		{"*.o", "p/a.o", true},
		{"/*.o", "p/a.o", false},
		{"*.o\n!a.o", "a.o", false},
		{"a/", "a", false},
		{"**/a", "a", true},
		{"a/**/b", "a/x/y/b", true},
		{"a/**", "a", false},
		{"a/*/b", "a/x/y/b", false},
		{"a  ", "a", true},
		{`a\ `, "a ", true},
		{`\#a`, "#a", true},
		{`a\`, `a\`, false},
		{"[]a]", "]", true},
		{"[a-]", "-", true},
		{"[![:digit:]]", "1", false},
		{"[[:nothing:]a]", "a", false},
		{"\xff\xfea\x00\r\x00\n\x00", "a", true},
		{"caf\xe9", "caf\xe9", true},
		{"\ufeffcaf\xe9", "caf\xe9", true},
		{strings.Repeat("*a", 50) + "b*", strings.Repeat("a", 200), false},
		{strings.Repeat("**/a/", 50) + "b*", strings.Repeat("a/", 200) + "a", false},
	} {
		stack := new(Stack).Push("", Parse("test", []byte(c.rules)))
		if got := stack.Match(c.path, false, false).Ignores(); got != c.want {
			t.Errorf("%q ignores %q: got %v", c.rules, c.path, got)
		}
	}
}

// The quick rejection must never change an answer.
func FuzzMatch(f *testing.F) {
	f.Add([]byte("a/**/[!b-d[:alpha:]]*.o\n!\\#x/ \r\n"), "a/x/1.o")
	f.Fuzz(func(t *testing.T, content []byte, path string) {
		for _, r := range Parse("test", content) {
			Glob(r.glob, path, true)
			if path != "" && Glob(r.glob, path, false) && !r.endsFit(path) {
				t.Errorf("%q matches %q, but was rejected early", r.glob, path)
			}
		}
	})
}

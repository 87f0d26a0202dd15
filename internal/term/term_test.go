package term

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzEscaping(f *testing.F) {
	for _, seed := range []string{"plain\ttext é", "\x1b[2J\r\n\x7f", "\u009b\u202e\xff\ufffd"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if line := Line(text); strings.ContainsFunc(line, steers) || !utf8.ValidString(line) || Line(line) != line {
			t.Errorf("Line gives %q", line)
		}
		encoded, err := JSON(text)
		var decoded string
		if err != nil || json.Unmarshal(encoded, &decoded) != nil || utf8.ValidString(text) && decoded != text ||
			strings.ContainsFunc(strings.TrimSuffix(string(encoded), "\n"), steers) {
			t.Errorf("JSON gives %q, %v", encoded, err)
		}
	})
}

func TestAPathCannotEndItsLink(t *testing.T) {
	got := (&Writer{colour: true}).Link("/a b/\x1b\\\x07.go", "text")
	if want := "\x1b]8;;file:///a%20b/%1B%5C%07.go\x1b\\text\x1b]8;;\x1b\\"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

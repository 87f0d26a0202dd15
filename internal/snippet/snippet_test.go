package snippet

import (
	"strings"
	"testing"
)

func TestWindow(t *testing.T) {
	lines := strings.Split("a\nb\n// Send it\nfunc Send() {\nc\nd\ne\nf\nretryCount++\nfailed()\ng", "\n")
	for query, want := range map[string]int{"Send": 2, "retry failed": 7, "absent": 2} {
		if got := NewMatcher(query).Window(lines, "Send", 3); got != want {
			t.Errorf("%q starts at %d, want %d", query, got, want)
		}
	}
}

func TestShortenKeepsTheMatch(t *testing.T) {
	got := NewMatcher("walrus").Shorten(strings.Repeat("é ", 100)+"walrus"+strings.Repeat(" é", 100), 16)
	if want := "… é walrus é é é …"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

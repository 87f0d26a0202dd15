package tokens

import "testing"

func TestEstimate(t *testing.T) {
	for text, want := range map[string]int{"": 0, "the cat sat": 3, "parseToken": 2, "1234567": 3, "a\n\t\tb": 3, "检索": 3, "\xff": 1} {
		if got := Estimate(text); got != want {
			t.Errorf("%q has %d tokens, want %d", text, got, want)
		}
	}
}

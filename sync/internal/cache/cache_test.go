package cache

import "testing"

func TestKeepsTheMostRecentWithinBudget(t *testing.T) {
	c := New[rune, int](3)
	get := func(keys string) {
		for _, key := range keys {
			c.Get(key, 1, func() int { return 1 })
		}
	}
	want := func(keys string) {
		t.Helper()
		got := ""
		for _, key := range "abcd" {
			if _, ok := c.Peek(key); ok {
				got += string(key)
			}
		}
		if got != keys {
			t.Errorf("holds %q, want %q", got, keys)
		}
	}
	get("abcad")
	want("acd")
	c.Resize('c', 2, 9) // not the value that it holds
	c.Remove('c', 2)
	want("acd")
	c.Resize('c', 1, 9)
	want("c")
	c.Remove('c', 1)
	get("abd")
	c.Delete('b')
	want("ad")
}

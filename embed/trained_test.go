package embed_test

import (
	"slices"
	"testing"

	"github.com/merkledex/merkledex/internal/words"
)

// With untrained weights each query would find its own text one time in ten.
// Two may miss, since the model knows little of words that are rare in code.
func TestBuiltinKnowsRelatedWords(t *testing.T) {
	pairs := [][2]string{
		{"retry after a failure", "backoff attempts"},
		{"user login", "authenticate password credentials"},
		{"mutual exclusion", "mutex lock unlock"},
		{"compress data", "gzip deflate"},
		{"query the database", "sql select where"},
		{"command line options", "argv flags usage"},
		{"secure connection", "tls certificate handshake"},
		{"free the memory", "malloc dealloc"},
		{"paint on the screen", "draw render pixel"},
		{"lexical analysis of source", "tokenizer scanner"},
	}
	misses := 0
	for _, pair := range pairs {
		query, related := pair[0], pair[1]
		for _, word := range words.Split(query) {
			if slices.Contains(words.Split(related), word) {
				t.Fatalf("%q and %q share a word", query, related)
			}
		}
		near := cosine(vectorOf(t, query), vectorOf(t, related))
		for _, other := range pairs {
			if far := cosine(vectorOf(t, query), vectorOf(t, other[1])); other != pair && far >= near {
				t.Logf("%q is nearer to %q (%.2f) than to %q (%.2f)", query, other[1], far, related, near)
				misses++
				break
			}
		}
	}
	if misses > 2 {
		t.Errorf("%d of %d queries miss their related text", misses, len(pairs))
	}
}

package snippet

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/merkledex/merkledex/internal/words"
)

// Passing over identifiers by their first letters must lose no word of the query.
func TestEveryWordOfTheQueryIsFound(t *testing.T) {
	identifier := rapid.StringMatching(`(using|Tries|try|HTTP|URLs|é|Été|ete|名前|404|sha256|x|_){1,4}`)
	rapid.Check(t, func(t *rapid.T) {
		query, ident := identifier.Draw(t, "query"), identifier.Draw(t, "identifier")
		want := slices.ContainsFunc(words.Split(ident), func(word string) bool { return slices.Contains(words.Split(query), word) })
		if want && len(NewMatcher(query).appendWords(nil, ident)) == 0 {
			t.Fatal("no word is found")
		}
	})
}

func TestBest(t *testing.T) {
	if lines, first := NewMatcher("walrus").Best("a\n\nb c\nd\nfeed_walrus\ne", "", 1); first != 4 || !slices.Equal(lines, []string{"feed_walrus"}) {
		t.Errorf("got %q after %d", lines, first)
	}
}

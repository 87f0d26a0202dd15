package words

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string]string{
		"parseHTTPRequest":       "pars http request",
		"MAX_URLs sha256Sum":     "max url sha256 sum",
		"x = y + 404 * 0xffee":   "404",
		"__init__.py":            "init py",
		"résumé re\u0301sume":    "resum resum",
		"caf\xe9 menu":           "caf menu",
		"wait—retry":             "wait retry",
		"重试":                     "重 重试 试",
		"요청을":                    "요청 청을",
		"ПовторитьЗапрос":        "повторить запрос",
		strings.Repeat("a", 200): "",
	} {
		if got := strings.Join(Split(text), " "); got != want {
			t.Errorf("Split(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestFormsOfAWordMeet(t *testing.T) {
	seen := map[string]string{}
	for _, forms := range []string{
		"retry retries retried retrying", "validate validation validator validated",
		"embed embedded embedding", "log logs logger logging", "use uses used using",
		"cookie cookies", "class classes", "string strings", "str", "cancel cancelled",
		"serialize serializer serialization", "connect connection connected", "add added",
	} {
		stems := slices.Compact(Split(forms))
		if len(stems) != 1 || seen[stems[0]] != "" {
			t.Errorf("%q gives %q (also from %q)", forms, stems, seen[stems[0]])
		}
		seen[stems[0]] = forms
	}
}

func TestCompoundMeetsWord(t *testing.T) {
	lex := NewLexicon()
	for _, c := range lex.Count([]byte("WebSocket web_socket websockets")) {
		if lex.Hash(c.ID) == Hash("websocket") {
			if c.N != 3 || c.AsWord != 1 {
				t.Errorf("got %+v, want 3 occurrences, 1 as a word", c)
			}
			return
		}
	}
	t.Error("no term for websocket")
}

// FuzzCount checks the fast paths against plain ones.
func FuzzCount(f *testing.F) {
	f.Add([]byte("func (c *Client) retryFailedRequestsLater(n int) { /* 重试 é */ }\x00@[`{/:"))
	f.Add([]byte(strings.Repeat("a", 63) + " " + strings.Repeat("bB", 32)))
	identifier := regexp.MustCompile(`[\w\x{80}-\x{10FFFF}]+`)
	lex := NewLexicon()
	f.Fuzz(func(t *testing.T, text []byte) {
		var spans [][]int
		for start, end := range Identifiers(text) {
			spans = append(spans, []int{start, end})
		}
		if want := identifier.FindAllIndex(text, -1); !slices.EqualFunc(spans, want, slices.Equal) {
			t.Fatalf("identifiers at %v, want %v", spans, want)
		}
		want, got := map[uint64]uint32{}, map[uint64]uint32{}
		for _, word := range Split(string(text)) {
			want[Hash(word)]++
		}
		for _, c := range lex.Count(text) {
			if c.AsWord > 0 {
				got[lex.Hash(c.ID)] = c.AsWord
			}
		}
		if !maps.Equal(got, want) {
			t.Fatalf("counted %v, want %v", got, want)
		}
	})
}

func BenchmarkCount(b *testing.B) {
	text, err := os.ReadFile("split.go")
	if err != nil {
		b.Fatal(err)
	}
	lex := NewLexicon()
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		for piece := range slices.Chunk(text, 1000) {
			lex.Count(piece)
		}
	}
}

package regex

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/merkledex/merkledex/internal/gram"
)

func matchingLines(m *Matcher, text []byte) (lines []string) {
	m.Reset(text)
	for from := 0; from < len(text); {
		start, end, ok := m.NextLine(from)
		if !ok {
			break
		}
		lines, from = append(lines, string(text[start:end])), end+1
	}
	return lines
}

func passesFilter(re *Regexp, text []byte) bool {
	filter := new(gram.Builder).Append(nil, bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
	data := gram.AppendMatrix(nil, [][]byte{filter})
	m := gram.Matrix{Class: gram.Class(filter), Columns: 1, Read: func(start, end int) []byte { return data[start:end] }}
	return m.Match(re.Query())[0]&1 != 0
}

// FuzzAgainstRegexp compares with Go's own engine, on ASCII text, where the dialects agree.
func FuzzAgainstRegexp(f *testing.F) {
	for _, pattern := range []string{"retry", `(?i)re(try|quest)s?\b`, `^\w+\(`, "a*?b|", `[^x]{2,3}$`, `x\r`, `[\W\d]+`, `\Bq`} {
		f.Add(pattern, "Retry(a, b)\n\nrequests x\r\nno retry")
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		re, err := Compile([]string{pattern}, Options{})
		if err != nil {
			return
		}
		m := re.NewMatcher()
		got := matchingLines(m, []byte(text))
		if len(got) > 0 && !passesFilter(re, []byte(text)) {
			t.Errorf("the filter rules out a file with a match")
		}
		oracle, err := regexp.Compile(pattern)
		if err != nil || strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII || r == '\v' }) ||
			strings.Contains(pattern, `\<`) || strings.Contains(pattern, `\>`) || strings.Contains(pattern, `\Q`) {
			return
		}
		var want []string
		for line := range strings.Lines(text) {
			line = strings.TrimSuffix(line, "\n")
			var places [][]int
			for start, end := range m.Matches([]byte(line)) {
				places = append(places, []int{start, end})
			}
			wantPlaces := oracle.FindAllStringIndex(line, -1)
			if !slices.EqualFunc(places, wantPlaces, slices.Equal) {
				t.Errorf("in %q: got %v, want %v", line, places, wantPlaces)
			}
			if len(wantPlaces) > 0 {
				want = append(want, line)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestFilterRulesOutFiles(t *testing.T) {
	text := []byte("func sendRequest(r *Request) error { return retry(r) }\n")
	for pattern, want := range map[string]bool{
		"sendRequest": true, "(?i)SENDREQUEST": true, `\w+`: true, "walruses|retry": true,
		"sendResponse": false, `func \w+Response\(`: false, "walruses|narwhals": false, "(get|put)Header": false,
	} {
		if re, err := Compile([]string{pattern}, Options{}); err != nil || passesFilter(re, text) != want {
			t.Errorf("%s: want %v; %v", pattern, want, err)
		}
	}
}

func TestAPatternWithTooManyStatesToKeep(t *testing.T) {
	const pattern = `a[ab]{15}$`
	rng, text := rand.New(rand.NewPCG(1, 1)), make([]byte, 60_000)
	for i := range text {
		if text[i] = "ab"[rng.IntN(2)]; i%100 == 99 {
			text[i] = '\n'
		}
	}
	re, err := Compile([]string{pattern}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	m := re.NewMatcher()
	got, want := len(matchingLines(m, text)), len(regexp.MustCompile("(?m)"+pattern).FindAll(text, -1))
	if got != want || m.dfa.size > cacheBytes+1<<16 {
		t.Errorf("%d lines, want %d; %d bytes kept", got, want, m.dfa.size)
	}
}

func TestIndexPairFindsEveryPlace(t *testing.T) {
	for size := range 100 {
		for want := range size + 1 {
			xs, ys := bytes.Repeat([]byte("X"), size+1), bytes.Repeat([]byte("."), size+1)
			ys[want] = 'Y'
			if got := indexPair(xs[:size], ys[:size], 'x', 'y'); got != want {
				t.Fatalf("got %d, want %d of %d", got, want, size)
			}
		}
	}
}

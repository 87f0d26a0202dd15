package quality

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func places(paths ...string) (all []Place) {
	for _, path := range paths {
		all = append(all, Place{Path: path, StartLine: 1, EndLine: 10})
	}
	return all
}

func TestNDCG(t *testing.T) {
	second, third := 1/math.Log2(3), 0.5
	for _, c := range []struct {
		targets, hits []Place
		want          float64
	}{
		{places("a"), places("a", "a"), 1},
		{places("a"), places("b", "b", "a"), third},
		{places("a"), append(slices.Repeat(places("b"), 10), places("a")...), 0},
		{places("a", "b"), places("a", "a", "b"), (1 + third) / (1 + second)},
		{places("src/a"), places("xa", "a"), second},
		{[]Place{{"a", 11, 12}}, []Place{{"a", 1, 10}, {"a", 12, 30}}, second},
		{[]Place{{"a", 11, 0}}, []Place{{"a", 12, 30}, {"a", 1, 11}}, second},
		{places("a"), nil, 0},
	} {
		if got := (Query{Targets: c.targets}).NDCG(c.hits); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%v for %v scores %v, want %v", c.hits, c.targets, got, c.want)
		}
	}
}

func TestScoresCountDistinctFiles(t *testing.T) {
	hits := places("b", "b", "c", "d", "b", "e", "a", "f")
	var sum Scores
	for _, target := range []string{"b", "a", "f", "z"} {
		scores, err := Query{Targets: places(target)}.Score(func(limit int) ([]Place, error) { return hits[:min(limit, len(hits))], nil })
		if err != nil {
			t.Fatal(err)
		}
		sum.Add(scores)
	}
	if got, want := sum.Mean().String(), "4 queries: NDCG@10 0.412, Acc@1 0.250, Acc@5 0.500"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	failure := errors.New("no index")
	if _, err := (Query{Targets: hits}).Score(func(int) ([]Place, error) { return nil, failure }); !errors.Is(err, failure) {
		t.Errorf("a failed search gave %v", err)
	}
}

func TestMissing(t *testing.T) {
	if got := (Query{Targets: places("src/a.go", "b.go")}).Missing([]string{"a.go", "ab.go"}); !slices.Equal(got, places("b.go")) {
		t.Errorf("got %v", got)
	}
}

const goodLine = `{"query": "q", "targets": [{"path": ".\\a\\b.go", "start_line": 3}]}`

func TestReadQueries(t *testing.T) {
	got, err := ReadQueries(strings.NewReader("\uFEFF\r\n" + goodLine + "\r\n"))
	if want := []Query{{Query: "q", Targets: []Place{{"a/b.go", 3, 0}}, Line: 2}}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for text, cause := range map[string]string{
		"\n":                                "no queries",
		goodLine + "\n[1]":                  "line 2 is not one JSON object",
		`{"targets": [{"path": "a"}]}`:      `line 1 has no "query"`,
		`{"query": "q", "targets": [{}]}`:   `line 1 needs "targets"`,
		strings.Repeat("x", maxLineBytes+1): "too long",
	} {
		if _, err := ReadQueries(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.40q gave %v, want %q", text, err, cause)
		}
	}
}

func FuzzReadQueries(f *testing.F) {
	f.Add(goodLine)
	f.Fuzz(func(t *testing.T, text string) {
		queries, err := ReadQueries(strings.NewReader(text))
		if (err == nil) != (len(queries) > 0) {
			t.Fatalf("%d queries and the error %v", len(queries), err)
		}
		for _, q := range queries {
			if score := q.NDCG(q.Targets); !(score >= 0 && score <= 1+1e-9) {
				t.Errorf("%+v scores %v", q, score)
			}
		}
	})
}

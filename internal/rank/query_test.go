package rank

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/merkledex/merkledex/internal/paths"
)

func termsOf(q *Query) (texts []string) {
	for _, t := range q.terms {
		texts = append(texts, t.text)
	}
	return texts
}

func TestTerms(t *testing.T) {
	for query, want := range map[string]string{
		"where is the cache": "cach",
		"to be":              "to be tob",
		"web socket":         "web socket websocket",
		"readFile":           "read fil readfil",
		"crash\nnumpy: 1.17\nzarr: None\n### Steps": "crash",
		"crash\n<!--\nthank you\n-->\nslow":         "crash slow",
		"crash\nsee https://example.com/pull/4123":  "crash see",
		"crash\nat /home/ada/lib/disk.c:12":         "crash disk",
	} {
		if got := strings.Join(termsOf(Parse(query)), " "); got != want {
			t.Errorf("%q has the terms %q, want %q", query, got, want)
		}
	}
}

func TestZones(t *testing.T) {
	q := Parse("alpha\nbravo said so\n```\ndelta bravo\n```\nf(gamma[0]);")
	for text, want := range map[string]zone{"alpha": inTitle, "bravo": inProse | inCode, "delta": inCode, "gamma": inCode} {
		if got := q.terms[q.termIndex[text]]; got.text != text || got.zones != want {
			t.Errorf("%s is %+v, want the zones %b", text, got, want)
		}
	}
	if long := Parse(strings.Repeat("word ", 100) + "omega"); !long.IsReport() || long.terms[long.termIndex["omega"]].inTitle() {
		t.Error("a long line is all title")
	}
}

func TestSymbols(t *testing.T) {
	for query, want := range map[string]string{
		"Parser": "Parser", "io::Error": "Error", "Thing#save!()": "save", "(*File).Close": "Close", "`$this->run`": "run",
		"parse file": "", "a + b": "", "()": "",
	} {
		if q := Parse(query); q.symbol != (want != "") || q.symbol && q.lastName != want {
			t.Errorf("%q: symbol is %v, with the name %q", query, q.symbol, q.lastName)
		}
	}
}

func TestFrames(t *testing.T) {
	for text, want := range map[string]mention{
		`File "/a/b.py", line 12, in f`:            {parts: []string{"a", "b"}, file: "b.py", line: 12, frame: true},
		"at f (/a/index.js:3:9)":                   {parts: []string{"a"}, file: "index.js", line: 3, frame: true},
		`at F() in C:\A\B.cs:line 7`:               {parts: []string{"a", "b"}, file: "B.cs", line: 7, frame: true},
		"#0 /a/b.php(40): f()":                     {parts: []string{"a", "b"}, file: "b.php", line: 40, frame: true},
		"~/a/b.py in f(x)\n  4 y = 1\n----> 5 g()": {parts: []string{"a", "b"}, file: "b.py", line: 5, frame: true},
		"see a/b.go#L9.":                           {parts: []string{"a", "b"}, file: "b.go", line: 9},
		"see b.go.":                                {parts: []string{"b"}, file: "b.go"},
	} {
		if got := Parse("title\n" + text).mentions; len(got) != 1 || !reflect.DeepEqual(got[0], want) {
			t.Errorf("%q gives %+v, want %+v", text, got, want)
		}
	}
}

func TestMentionsPreferLongerAgreement(t *testing.T) {
	m := Parse("/srv/app/net/http/client.go").mentions[0]
	last := float32(100)
	for _, path := range []string{"net/http/client.go", "http/client.go", "client.go", "x/http/client.go", "rpc/client.go", "net/http/client.py"} {
		match := m.match(path)
		if match >= last {
			t.Errorf("%s matches by %v, after %v", path, match, last)
		}
		last = match
	}
	if last != 0 {
		t.Errorf("another file matches by %v", last)
	}
}

func TestRolesAskedFor(t *testing.T) {
	for query, want := range map[string]paths.Role{
		"tests for the parser": paths.Test, "parser tests": paths.Test, "where is the parser tested?": paths.Test,
		"an example of paging": paths.Example, "docs about paging": paths.Prose, "what does the changelog say": paths.Prose | paths.Log,
		"test client": 0, "how the runner discovers tests": 0, "parse a GUID": 0, "documentation generator": 0,
	} {
		if q := Parse(query); q.asked != want || q.asked&^q.spoken != 0 {
			t.Errorf("%q asks for %b and speaks of %b, want %b", query, q.asked, q.spoken, want)
		}
	}
}

func TestQuotes(t *testing.T) {
	if got, want := Parse("error: cannot open file /tmp/x.db since the disk is quite full").quotes, []string{"cannot open file", "since the disk", "disk is quite"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFit(t *testing.T) {
	q := Parse("how Pool.acquire waits for a free connection")
	var last float32 = 100
	for _, name := range []string{"acquire", "freeConnection", "freeList", "shutdown"} {
		fit := q.Fit([]byte(name))
		if fit >= last {
			t.Errorf("%s fits by %v, after %v", name, fit, last)
		}
		last = fit
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"", "a.b", "(*T).m()", "tests for x", "/.go", "..py:3", "用户 管理", "\xff\xfe a", strings.Repeat("é", 200),
		"t\n```\n  File \"a/__init__.py\", line 3, in f\n```\n<!-- x -->\nv: 1.2.3\nhttp://a/b.c#L1",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		q := Parse(text)
		for i, term := range q.terms {
			if term.text == "" || term.count < 1 || term.zones == 0 || term.position != i || !q.HasWord(term.text) {
				t.Errorf("term %d is %+v", i, term)
			}
		}
		if len(q.mentions) > maxMentions || len(q.quotes) > maxQuotes {
			t.Errorf("%d mentions and %d quotes", len(q.mentions), len(q.quotes))
		}
		for _, m := range q.mentions {
			if len(m.parts) == 0 || m.line < 0 || m.frame && m.line == 0 || m.match("a/b.go") < 0 {
				t.Errorf("a mention is %+v", m)
			}
		}
		for _, n := range q.names {
			if n.text == "" || q.Fit([]byte(n.text)) < 0 {
				t.Errorf("a name is %+v", n)
			}
			wholeTerm(n.qualifier)
		}
	})
}

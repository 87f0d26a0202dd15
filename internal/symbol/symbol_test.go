package symbol

import (
	"slices"
	"strings"
	"testing"

	"github.com/merkledex/merkledex/chunk"
)

func TestParseName(t *testing.T) {
	for text, want := range map[string]string{
		"Close": "Close", "io::Error": "io Error", "(*List[T]).Push()": "List Push", `App\User->save`: "App User save",
		"User#valid?": "User valid?", "Vec::operator->": "Vec operator->", "Vec::operator()": "Vec operator()",
		".btn-primary": "btn-primary", "()": "()",
	} {
		if n := ParseName(text); strings.Join(append(slices.Clone(n.qualifiers), n.Last), " ") != want {
			t.Errorf("%q gives %q and %q", text, n.qualifiers, n.Last)
		}
	}
}

func TestLikenessOrder(t *testing.T) {
	n, last := ParseName("parseToken"), 1.0
	for _, name := range []string{"parse_token", "parseTokn", "parseTokenList", "parseNextToken", "tokenForTheParser", "reparsetokenizer"} {
		likeness := n.likeness(name)
		if likeness <= 0 || likeness >= last {
			t.Errorf("%s has %.2f, after %.2f", name, likeness, last)
		}
		last = likeness
	}
	for _, name := range []string{"parse", "token", "printTable"} {
		if n.likeness(name) != 0 {
			t.Errorf("%s is taken to be alike", name)
		}
	}
}

func TestQualifiers(t *testing.T) {
	for _, c := range []struct{ path, text, yes, no string }{
		{"a.cpp", "namespace geo {\nint Shape::area() {\n  return 1;\n}\n}\n", "geo::Shape::area", "geo::area"},
		{"src/io.rs", "impl<T> Reader<T> {\n    fn read() {\n    }\n}\n", "io::Reader::read", "Writer::read"},
		{"lib/r.ex", "defmodule Phoenix.Router do\n  def call(x) do\n  end\nend\n", "Phoenix.Router.call", "Phoenix.call"},
		{"lib/r.ex", "defmodule Phoenix.Router do\nend\n", "Phoenix.Router", "Plug.Router"},
		{"com/acme/Bank.java", "class Bank {\n  void pay() {\n  }\n}\n", "com.acme.Bank.pay", "acme.pay"},
		{"list.go", "package p\n\nfunc (l *List[T]) Push() {\n}\n", "List.Push", "T.Push"},
	} {
		chunker := chunk.New(chunk.Options{})
		f := Source{c.path, []byte(c.text), chunker.Split(chunk.Language(c.path), []byte(c.text))}
		chunker.Close()
		for name, want := range map[string]bool{c.yes: true, c.no: false} {
			if slices.ContainsFunc(f.Symbols, func(s chunk.Symbol) bool { return ParseName(name).Declares(f, &s) }) != want {
				t.Errorf("whether %s declares %s should be %t", c.path, name, want)
			}
		}
	}
}

func FuzzName(f *testing.F) {
	f.Add("a::b", "a::b")
	f.Add("->", ".")
	f.Add("(*T).é()", "T.É")
	f.Add(":", "\xff#")
	f.Fuzz(func(t *testing.T, asked, declared string) {
		if strings.TrimSpace(asked) == "" || declared == "" {
			return
		}
		whole := chunk.Span{End: len(declared)}
		s := chunk.Symbol{Span: whole, Name: whole, Scope: chunk.Span{End: len(declared) / 2}, Kind: chunk.Function, Parent: -1}
		n := ParseName(asked)
		if likeness := n.Likeness(Source{"a.go", []byte(declared), &chunk.File{}}, &s); n.Last == "" || likeness < 0 || likeness > 1 {
			t.Errorf("%q has likeness %v", n.Last, likeness)
		}
		for at := range n.Uses([]byte(declared)) {
			if !strings.HasPrefix(declared[at:], n.Last) {
				t.Errorf("%q is not at %d", n.Last, at)
			}
		}
	})
}

package chunk

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// A language is one row of the table that drives both chunkers. Lists are
// strings of words, which cost nothing until a language is first used.
type language struct {
	name  string
	files string // extensions with their dot, and whole base names, in lower case

	tokens    []token // comments and strings; where one opener starts another, the longer comes first
	directive byte    // starts a preprocessor line
	attach    string  // bytes that start a decorator line, which belongs to the next declaration
	nameBytes string  // punctuation allowed inside a name
	blocks    blockStyle
	headings  bool // cut at Markdown headings
	data      bool // long files are data tables

	// keywords lists groups such as "type/constant: enum;". Before the colon
	// stands the kind that the words declare, and after a slash the kind of a
	// bare name in their body. Words under "modifier" are skipped, with their
	// arguments if they end in "(", and those under "reserved" declare nothing.
	// The labels "alias", "extension" and "constructor" are explained at [role].
	keywords string
	// values lists, in the same form, the words that decide a variable's kind
	// when its value starts with them.
	values string
	forms  form

	// nodes maps the grammar's node types to declarations; see [grammar].
	// Where it is empty, the tree only guides the cuts.
	nodes string
	// superset names a language whose grammar is used instead if a declaration
	// starts with one of the words after the colon.
	superset string
}

// blockStyle says how a body ends.
type blockStyle uint8

const (
	opaque   blockStyle = iota // in no way that can be relied on
	braces                     // with a closing bracket
	endWord                    // with a closing bracket or "end"
	indented                   // with a closing bracket or the indentation
)

// form is a set of shapes of declaration that need no keyword, or that vary
// what follows one.
type form uint16

const (
	typedNames   form = 1 << iota // int f(void), int x = 1
	tags                          // struct s *f(void), typedef int t
	bareMethods                   // f(x) {
	assignments                   // x = 1
	signatures                    // f :: Int, f x = 1
	receivers                     // func (r *T) f()
	groups                        // const ( ... )
	objects                       // a variable's value may hold named functions
	anyCase                       // keywords match in any case
	labels                        // "public:" and the like may stand at any indentation
	parenthesise                  // (defun f ...)
	calls                         // a keyword may put the name in brackets: -define(name, ...)
	selectors                     // - (void)name:(int)x
	colonNames                    // a:b is a qualified name
)

// A token describes one kind of comment or string.
type token struct {
	open, close string // with no close, the token ends with its line
	flags       tokenFlag
}

type tokenFlag uint16

const (
	comment   tokenFlag = 1 << iota
	multiline           // may span lines
	escapes             // a backslash hides the next byte
	doubles             // the closer stands for itself when written twice
	nests               // holds tokens of its own kind
	spaced              // opens only after white space
	docstring           // a comment when it starts a line
	character           // holds a single character
	pattern             // opens only where an operand may start
	heredoc             // is followed by the word that ends it
)

// registry indexes the table. It is built on first use and never changes.
var registry = sync.OnceValue(func() (r struct{ byName, byFile map[string]*language }) {
	r.byName = make(map[string]*language, 128)
	r.byFile = make(map[string]*language, 256)
	for _, table := range [...][]language{parsedLanguages, outlinedLanguages} {
		for i := range table {
			lang := &table[i]
			r.byName[lang.name] = lang
			for file := range strings.FieldsSeq(lang.files) {
				r.byFile[file] = lang
			}
		}
	}
	return r
})

const plainText = "text"

func languageNamed(name string) *language {
	if lang := registry().byName[name]; lang != nil {
		return lang
	}
	return registry().byName[plainText]
}

// Language names a file's language from its extension or well-known base name,
// in any case. It returns "text" if it knows neither.
func Language(path string) string {
	var buffer [32]byte
	start := len(path)
	for start > 0 && len(path)-start < len(buffer) && path[start-1] != '/' && path[start-1] != '\\' {
		start--
	}
	base := buffer[:len(path)-start]
	dot := len(base)
	for i := range base {
		if base[i] = lower(path[start+i]); base[i] == '.' {
			dot = i
		}
	}
	byFile := registry().byFile
	if lang := byFile[string(base)]; lang != nil {
		return lang.name
	}
	if lang := byFile[string(base[dot:])]; lang != nil {
		return lang.name
	}
	return plainText
}

// LanguageNamed returns the language that people mean by a name or an extension,
// such as "C++", "py" or ".rs".
func LanguageNamed(name string) (string, error) {
	lower := strings.NewReplacer("++", "pp", "#", "sharp").Replace(strings.ToLower(strings.TrimPrefix(name, ".")))
	if slices.Contains(Languages(), lower) {
		return lower, nil
	}
	if language := Language("a." + lower); language != "text" || lower == "txt" {
		return language, nil
	}
	return "", fmt.Errorf("unknown language %q; the names are %s", name, strings.Join(Languages(), ", "))
}

// Languages returns every name that [Language] can return, sorted.
func Languages() []string {
	var names []string
	for name := range registry().byName {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

package chunk

import (
	"fmt"
	"slices"

	"github.com/merkledex/merkledex/chunk/internal/syntax"
)

const (
	// rulesVersion must rise with any change that alters the output for some
	// input, a new version of the grammars included.
	rulesVersion = 1

	defaultMaxBytes = 1500
	minMaxBytes     = 16
	maxMaxBytes     = 1 << 26

	// bulkFactor is how many times larger the chunks of generated files and
	// data tables may be.
	bulkFactor = 4
)

// Options configure a [Chunker]. The zero value is ready to use.
type Options struct {
	// MaxBytes is the most that a chunk holds, except in generated files and
	// data tables, whose chunks hold four times as much. Zero or less means
	// 1,500. Other values are brought into the range from 16 bytes to 64 MiB.
	MaxBytes int
}

// A Chunker cuts files. Its results depend only on its [Chunker.Recipe], the
// language and the text. It reuses its buffers, so use one per goroutine.
type Chunker struct {
	maxBytes int
	dialects map[*language]*dialect

	doc      document
	outliner outliner
	tree     treeReader
	cutter   cutter
}

// New returns a chunker. It is cheap: tables and parser memory are set up on
// first use.
func New(o Options) *Chunker {
	if o.MaxBytes <= 0 {
		o.MaxBytes = defaultMaxBytes
	}
	return &Chunker{maxBytes: min(max(o.MaxBytes, minMaxBytes), maxMaxBytes)}
}

// Split cuts decoded text in the named language, using tree-sitter where that
// helps and doing as [Chunker.Outline] does elsewhere. An unknown language is
// taken as plain text.
func (c *Chunker) Split(language string, text []byte) *File {
	return c.split(language, text, syntax.Linked)
}

// Outline cuts decoded text without the parser: Markdown at its headings, and
// all else by indentation, blank lines and keywords.
func (c *Chunker) Outline(language string, text []byte) *File {
	return c.split(language, text, false)
}

// Recipe names the version of the rules, their limits and whether grammars are
// linked in. Chunkers with equal recipes give equal results.
func (c *Chunker) Recipe() string {
	return fmt.Sprintf("chunk/%d max=%d grammars=%t", rulesVersion, c.maxBytes, syntax.Linked)
}

// Close frees the chunker's memory. Using the chunker again is allowed, and
// calls for another Close.
func (c *Chunker) Close() {
	c.tree.parser.Close()
	*c = Chunker{maxBytes: c.maxBytes}
}

// Parses reports whether a grammar for the language is linked in.
func Parses(language string) bool { return syntax.Has(language) }

func (c *Chunker) split(language string, text []byte, parse bool) *File {
	doc := &c.doc
	doc.scan(c.dialect(language), text)
	defer func() { doc.text = nil }()

	f := &File{Generated: doc.generated(), Comments: owned(doc.comments)}
	limit := c.maxBytes
	if f.Generated || doc.dataTable() {
		limit, parse = limit*bulkFactor, false
	}
	var decls []decl
	if doc.headings {
		f.Method, decls = Headings, doc.sections()
	} else {
		decls = c.outliner.outline(doc)
	}
	if parse && doc.loadedGrammar() != nil {
		if parsed, ok := c.tree.read(doc, c.grammarFor(doc, decls), decls, limit); ok {
			f.Method, decls = Syntax, parsed
		}
	}
	decls = doc.nest(decls)
	if len(decls) > 0 {
		f.Symbols = make([]Symbol, len(decls))
		for i := range decls {
			f.Symbols[i] = decls[i].Symbol
		}
	}
	f.Chunks = owned(c.cutter.cut(doc, decls, limit))
	labelChunks(f.Chunks, f.Symbols)
	return f
}

// grammarFor returns the grammar of the document's language, or of its
// superset if the outline shows that: a .h file may hold C or C++.
func (c *Chunker) grammarFor(doc *document, outline []decl) *grammar {
	for superset, word := range wordGroups(doc.superset) {
		for i := range outline {
			if s := outline[i].Signature.of(doc.text); hasPrefix(s, word) && len(s) > len(word) && !isWord(s[len(word)]) {
				return c.dialect(superset).loadedGrammar()
			}
		}
	}
	return doc.grammar
}

func (c *Chunker) dialect(name string) *dialect {
	lang := languageNamed(name)
	d := c.dialects[lang]
	if d == nil {
		if c.dialects == nil {
			c.dialects = make(map[*language]*dialect)
		}
		d = compile(lang)
		c.dialects[lang] = d
	}
	return d
}

// owned copies a reused buffer for the caller. An empty one gives nil, so that
// results do not betray what was cut before.
func owned[T any](buffer []T) []T {
	if len(buffer) == 0 {
		return nil
	}
	return slices.Clone(buffer)
}

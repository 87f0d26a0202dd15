package chunk

import (
	"bytes"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/merkledex/merkledex/chunk/internal/syntax"
)

var corpusDir = flag.String("corpus", "", "folder of source files to check and benchmark on (default: part of Go's source)")

type sourceFile struct {
	path, language string
	text           []byte
}

// eachSource calls visit for every text file of the corpus.
func eachSource(tb testing.TB, visit func(sourceFile)) {
	tb.Helper()
	root := *corpusDir
	if root == "" {
		root = filepath.Join(runtime.GOROOT(), "src", "net") //nolint:staticcheck // tests run where they were built
		if _, err := os.Stat(root); err != nil {
			tb.Skip("Go's source is not installed")
		}
	}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		raw, err := os.ReadFile(path)
		if text := Decode(raw); bytes.IndexByte(text, 0) < 0 {
			visit(sourceFile{path, Language(path), text})
		}
		return err
	})
	if err != nil {
		tb.Fatal(err)
	}
}

func TestCorpusKeepsInvariants(t *testing.T) {
	c := New(Options{})
	defer c.Close()
	eachSource(t, func(s sourceFile) {
		for _, f := range []*File{c.Outline(s.language, s.text), c.Split(s.language, s.text)} {
			if err := checkFile(f, s.text, defaultMaxBytes); err != nil {
				t.Errorf("%s (%v): %v", s.path, f.Method, err)
			}
		}
	})
}

func BenchmarkSplit(b *testing.B)   { benchmark(b, (*Chunker).Split) }
func BenchmarkOutline(b *testing.B) { benchmark(b, (*Chunker).Outline) }

func benchmark(b *testing.B, cut func(*Chunker, string, []byte) *File) {
	var files []sourceFile
	size := 0
	eachSource(b, func(s sourceFile) { files, size = append(files, s), size+len(s.text) })
	c := New(Options{})
	defer c.Close()
	b.SetBytes(int64(size))
	chunks := 0
	for b.Loop() {
		chunks = 0
		for _, s := range files {
			chunks += len(cut(c, s.language, s.text).Chunks)
		}
	}
	b.ReportMetric(float64(chunks), "chunks")
}

// Hiding bodies from the parser must not change what it finds.
func TestSkeletonAgreesWithFullParse(t *testing.T) {
	c := New(Options{})
	defer c.Close()
	total, differing := 0, 0
	eachSource(t, func(s sourceFile) {
		if c.Split(s.language, s.text).Method != Syntax {
			return
		}
		doc := &c.doc
		doc.scan(c.dialect(s.language), s.text)
		outline := c.outliner.outline(doc)
		g := c.grammarFor(doc, outline)
		if _, ok := c.tree.read(doc, g, nil, c.maxBytes); !ok || len(c.tree.source) == 0 || c.tree.nodes[0].Broken {
			return
		}
		want := slices.Clone(doc.nest(c.tree.decls))
		c.tree.read(doc, g, outline, c.maxBytes)
		found := map[[2]Span]bool{}
		for _, d := range doc.nest(c.tree.decls) {
			found[[2]Span{d.Span, d.Name}] = true
		}
		for _, d := range want {
			if total++; !found[[2]Span{d.Span, d.Name}] {
				differing++
			}
		}
	})
	t.Logf("%d of %d symbols differ", differing, total)
	if differing > total/100 || total == 0 && syntax.Linked {
		t.Fail()
	}
}

package indexer

import (
	"testing"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/wordvec"
)

// FuzzTeammatesSpans checks that spans which pass as fitting can be indexed, and that
// the chunker's own always pass.
func FuzzTeammatesSpans(f *testing.F) {
	chunker := chunk.New(chunk.Options{MaxBytes: 40})
	defer chunker.Close()
	seed := []byte("package p\n\n// A adds.\nfunc (t T) A() {\n\tb()\n}\n\nvar c, d = 1, 2 // and a comment that is too long for a chunk\n")
	f.Add(segment.AppendStructure(nil, chunker.Split("go", seed)), seed)
	f.Fuzz(func(t *testing.T, spans, text []byte) {
		if own := chunker.Outline("go", text); !fits(own, text) {
			t.Errorf("%+v does not fit", own)
		}
		if file, err := segment.DecodeStructure(spans); err == nil && fits(file, text) {
			segment.NewBuilder(segment.Recipe{Dimensions: wordvec.Dimensions}).Add(segment.Source{Text: text, File: file})
		}
	})
}

// Package embedtest checks that an embedder keeps the promises of [embed.Embedder].
package embedtest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/merkledex/merkledex/embed"
)

// sameCosine allows for the rounding that differs from one batch to another.
const sameCosine = 0.999

// Run tests an embedder. It sends about 6,000 tokens.
func Run(t *testing.T, e embed.Embedder) {
	code := []string{
		"func parseFlags(args []string) (Options, error) // parses the command line flags",
		"// retry a failed network request, with backoff\nfunc retryRequest(attempts int, send func() error) error {\n\treturn send()\n}",
		"def draw_circle(canvas, radius): pass",
	}
	t.Run("Model", func(t *testing.T) {
		if m := e.Model(); m.ID == "" || m.Dimensions < 1 {
			t.Errorf("the model is %+v", m)
		}
	})
	t.Run("NoTexts", func(t *testing.T) { documents(t, e) })
	t.Run("OrderAndCompanyDoNotMatter", func(t *testing.T) {
		texts := slices.Clone(code)
		for i := range 150 {
			texts = slices.Insert(texts, i%len(texts), fmt.Sprintf("step %d%s", i, strings.Repeat(" again", i%9)))
		}
		together := documents(t, e, texts...)
		var wg sync.WaitGroup
		for _, text := range code {
			wg.Go(func() {
				alone, err := e.EmbedDocuments(t.Context(), []string{text})
				if err != nil || len(alone) != 1 || Cosine(alone[0], together[slices.Index(texts, text)]) < sameCosine {
					t.Errorf("%q has another vector alone; error %v", text, err)
				}
			})
		}
		wg.Wait()
	})
	t.Run("AQueryFindsItsDocument", func(t *testing.T) {
		queries, err := e.EmbedQueries(t.Context(), []string{"retry a failed request"})
		if err != nil || len(queries) != 1 {
			t.Fatalf("got %d vectors, %v", len(queries), err)
		}
		var scores []float64
		for _, vector := range documents(t, e, code...) {
			scores = append(scores, Cosine(queries[0], vector))
		}
		if !(scores[1] > max(scores[0], scores[2])) {
			t.Errorf("the scores are %v", scores)
		}
	})
	t.Run("OddTexts", func(t *testing.T) {
		documents(t, e, "", " \n", "\x00", "a\xff\xfeb", "日本語 🙂 é", `"quoted" \ </s> [SEP] <|endoftext|>`, strings.Repeat("x", 3000))
	})
	t.Run("LongText", func(t *testing.T) {
		vectors := documents(t, e, code[0], strings.Repeat(code[1]+"\n", 80), code[1])
		if !(Cosine(vectors[1], vectors[2]) > Cosine(vectors[1], vectors[0])) {
			t.Error("a long text is not like its part")
		}
	})
	t.Run("TheCallerOwnsTheVectors", func(t *testing.T) {
		vectors := documents(t, e, code[0], code[0])
		clear(vectors[0])
		if Cosine(vectors[1], documents(t, e, code[0])[0]) < sameCosine {
			t.Error("changing a vector changed another")
		}
	})
	t.Run("Cancelled", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if vectors, err := e.EmbedDocuments(ctx, code); !errors.Is(err, context.Canceled) || vectors != nil {
			t.Errorf("got %d vectors, %v", len(vectors), err)
		}
	})
}

// RunBackend is [Run] for a backend, under a client with the default options.
func RunBackend(t *testing.T, backend embed.Backend) {
	client, err := embed.New(t.Context(), backend, embed.Options{})
	if err != nil {
		t.Fatal(err)
	}
	Run(t, client)
}

func documents(t *testing.T, e embed.Embedder, texts ...string) [][]float32 {
	t.Helper()
	vectors, err := e.EmbedDocuments(t.Context(), texts)
	if err != nil || len(vectors) != len(texts) {
		t.Fatalf("got %d vectors for %d texts, %v", len(vectors), len(texts), err)
	}
	for i, vector := range vectors {
		if len(vector) != e.Model().Dimensions || math.IsNaN(Cosine(vector, vector)) {
			t.Fatalf("%.40q has the vector %v", texts[i], vector)
		}
	}
	return vectors
}

// Cosine is zero if either vector is, or if their lengths differ.
func Cosine(a, b []float32) float64 {
	if len(a) != len(b) {
		return 0
	}
	var ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return ab / max(math.Sqrt(aa*bb), math.SmallestNonzeroFloat64)
}

package embed_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/internal/words"
	"github.com/merkledex/merkledex/internal/wordvec"
)

func vectorOf(t rapid.TB, text string) []float32 {
	t.Helper()
	vectors, err := embed.Builtin().EmbedQueries(context.Background(), []string{text})
	if err != nil {
		t.Fatal(err)
	}
	return vectors[0]
}

func TestModelNamesWeightsAndSplitting(t *testing.T) {
	model := embed.Builtin().Model()
	if !strings.Contains(model.ID, wordvec.Builtin().Digest()) || !strings.Contains(model.ID, words.Version) {
		t.Errorf("ID %q lacks the digest of the weights or the version of the splitting rules", model.ID)
	}
	if n := len(vectorOf(t, "word")); n != model.Dimensions {
		t.Errorf("a vector has %d numbers, want %d", n, model.Dimensions)
	}
}

func TestVectorIsThePooledOneAtUnitLength(t *testing.T) {
	table := wordvec.Builtin()
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text") + rapid.StringMatching(`( retry| parseJSON| max_size|\xff){1,9} end`).Draw(t, "code")
		var seen []string
		var rows, counts []uint32
		for _, word := range words.Split(text) {
			if !slices.Contains(seen, word) {
				seen, rows, counts = append(seen, word), append(rows, table.Row(words.Hash(word))), append(counts, 0)
			}
			counts[slices.Index(seen, word)]++
		}
		pooled := make([]int8, wordvec.Dimensions)
		table.Pool(rows, counts, pooled)
		var length float64
		for _, x := range pooled {
			length = math.Hypot(length, float64(x))
		}
		for d, got := range vectorOf(t, text) {
			if want := float64(pooled[d]) / length; !(math.Abs(float64(got)-want) < 1e-6) {
				t.Fatalf("number %d is %v, want %v", d, got, want)
			}
		}
	})
}

func TestNoWordsGiveZeros(t *testing.T) {
	for _, text := range []string{"", " \r\n", "{ x = 1; }", "\xff\xfe"} {
		if got := vectorOf(t, text); !slices.Equal(got, make([]float32, wordvec.Dimensions)) {
			t.Errorf("%q gives %v", text, got)
		}
	}
}

func TestEmptyBatch(t *testing.T) {
	if vectors, err := embed.Builtin().EmbedDocuments(t.Context(), nil); len(vectors) != 0 || err != nil {
		t.Errorf("got %v, %v", vectors, err)
	}
}

func TestCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if vectors, err := embed.Builtin().EmbedDocuments(ctx, chunks(3)); vectors != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %d vectors and error %v", len(vectors), err)
	}
}

func TestConcurrentBatchesMatchSingleTexts(t *testing.T) {
	embedder, texts := embed.Builtin(), chunks(300)
	var callers sync.WaitGroup
	var batches [3][][]float32
	var errs [3]error
	for i := range batches {
		callers.Go(func() { batches[i], errs[i] = embedder.EmbedDocuments(t.Context(), texts) })
	}
	callers.Wait()
	if err := errors.Join(errs[:]...); err != nil {
		t.Fatal(err)
	}
	for i, text := range texts {
		want := vectorOf(t, text)
		for _, batch := range batches {
			if !slices.Equal(batch[i], want) {
				t.Fatalf("text %d has another vector in a batch than alone", i)
			}
		}
	}
}

// chunks returns different texts of about 1,200 bytes.
func chunks(n int) []string {
	texts := make([]string, n)
	for i := range texts {
		for line := range 20 {
			texts[i] += fmt.Sprintf("\tif err := client.sendRequest%d(ctx, body%d); err != nil {\n", i%500, line)
		}
	}
	return texts
}

func BenchmarkEmbedDocuments(b *testing.B) {
	embedder, texts := embed.Builtin(), chunks(2000)
	b.SetBytes(int64(len(strings.Join(texts, ""))))
	for b.Loop() {
		if _, err := embedder.EmbedDocuments(b.Context(), texts); err != nil {
			b.Fatal(err)
		}
	}
}

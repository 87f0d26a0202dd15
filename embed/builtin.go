package embed

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/merkledex/merkledex/internal/words"
	"github.com/merkledex/merkledex/internal/wordvec"
)

const (
	// maxText keeps offsets and counts within the 32 bits that package words has.
	maxText = 1 << 30
	// bytesPerWorker is about the least text that repays starting a worker.
	bytesPerWorker = 32 << 10
	// maxTerms bounds what a worker remembers, however large the batch.
	maxTerms = 1 << 18
)

// Builtin returns the model that is compiled in. It has one vector for each word,
// and a text's vector is their weighted sum, in which early words count more.
// Identifiers count as the words that they are made of.
//
// Vectors have unit length, except that a text with no words gives zeros. They are
// the same on every machine, and the same for a document as for a query. Large
// batches use all cores. A text over 1 GiB is refused.
func Builtin() Embedder { return builtin{wordvec.Builtin()} }

type builtin struct{ table *wordvec.Model }

func (b builtin) Model() Model {
	return Model{ID: "builtin:" + words.Version + "-" + b.table.Digest(), Dimensions: wordvec.Dimensions}
}

func (b builtin) EmbedQueries(ctx context.Context, texts []string) ([][]float32, error) {
	return b.EmbedDocuments(ctx, texts)
}

func (b builtin) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	workers, bytes := 1, 0
	for i, text := range texts {
		if len(text) > maxText {
			return nil, fmt.Errorf("embed: text %d has %d bytes, over the limit of %d", i, len(text), maxText)
		}
		if bytes += len(text); bytes >= bytesPerWorker {
			workers, bytes = workers+1, 0
		}
	}

	block := make([][wordvec.Dimensions]float32, len(texts))
	vectors := make([][]float32, len(texts))
	var taken atomic.Int64
	work := func() {
		p := pooler{table: b.table, lexicon: words.NewLexicon()}
		for i := taken.Add(1) - 1; i < int64(len(texts)) && ctx.Err() == nil; i = taken.Add(1) - 1 {
			p.embed(texts[i], &block[i])
			vectors[i] = block[i][:]
		}
	}
	var others sync.WaitGroup
	for range min(workers, len(texts), runtime.GOMAXPROCS(0)) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return vectors, nil
}

// A pooler holds one worker's buffers.
type pooler struct {
	table        *wordvec.Model
	lexicon      *words.Lexicon
	text         []byte
	rows, counts []uint32
}

func (p *pooler) embed(text string, out *[wordvec.Dimensions]float32) {
	if p.lexicon.Len() > maxTerms {
		p.lexicon.Reset()
	}
	p.text, p.rows, p.counts = append(p.text[:0], text...), p.rows[:0], p.counts[:0]
	for _, count := range p.lexicon.Count(p.text) {
		if count.AsWord > 0 {
			p.rows = append(p.rows, p.table.Row(p.lexicon.Hash(count.ID)))
			p.counts = append(p.counts, count.AsWord)
		}
	}
	var pooled [wordvec.Dimensions]int8
	p.table.Pool(p.rows, p.counts, pooled[:])

	squares := 0 // summed as integers, so that no machine rounds differently
	for _, x := range &pooled {
		squares += int(x) * int(x)
	}
	factor := float32(1 / math.Sqrt(float64(max(squares, 1))))
	for d, x := range &pooled {
		out[d] = float32(x) * factor
	}
}

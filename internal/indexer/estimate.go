package indexer

import (
	"context"
	"sync"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/store"
	"github.com/merkledex/merkledex/internal/tokens"
	"github.com/merkledex/merkledex/merkle"
)

// An Estimate counts what an update would leave in the index, and what it would embed.
type Estimate struct{ Files, Chunks, ToEmbed, Tokens int }

// Estimate cuts every file that has no entry, and keeps nothing.
func (ix *Indexer) Estimate(ctx context.Context) (e Estimate, err error) {
	base := ix.State().View
	b := ix.newBuild(ctx, base, buildOptions{transient: true})
	defer func() {
		for i := range b.workers {
			if chunker := b.workers[i].chunker; chunker != nil {
				chunker.Close()
			}
		}
	}()
	var mu sync.Mutex
	files, texts := map[segment.Key]bool{}, map[store.TextKey]bool{}
	visit := func(w *worker, f merkle.File, content []byte) {
		s := source{Source: segment.Source{Key: segment.KeyOf(f.Path, f.Hash)}}
		var chunks int
		var orders []*order
		if at, found := b.find(s.Key, ix.final); found {
			chunks = int(at.Segment.Entry(at.Entry).Rows)
		} else {
			if w.chunker == nil {
				w.chunker = chunk.New(chunk.Options{})
			}
			if s.Text = chunk.Decode(content); b.strikes[s.Key] == store.Suspect || b.strikes[s.Key] == store.Condemned {
				s.File = w.chunker.Outline(chunk.Language(f.Path), s.Text)
			} else {
				s.File = w.chunker.Split(chunk.Language(f.Path), s.Text)
			}
			limitChunks(s.File)
			s.old, _ = base.Lookup(f.Path)
			s.reuseVectors(ix.final)
			s.unembedded(func(_ int, text string) { orders = append(orders, &order{key: store.KeyOfText(text), text: text}) })
			if chunks = len(s.File.Chunks); ix.buyer != nil {
				orders = ix.buyer.lookUp(orders)
			}
		}
		mu.Lock()
		defer mu.Unlock()
		e.Files, e.Chunks = e.Files+1, e.Chunks+chunks
		for _, o := range orders {
			// The built-in model embeds equal files once, but not equal chunks.
			if !files[s.Key] && (ix.buyer == nil || !texts[o.key]) {
				texts[o.key], e.ToEmbed, e.Tokens = true, e.ToEmbed+1, e.Tokens+tokens.Estimate(o.text)
			}
		}
		files[s.Key] = true
	}
	_, err = ix.Scanner.Scan(ctx, merkle.Request{Plan: b.plan, Visit: func(worker int, f merkle.File, content []byte) error {
		return guarded(base, func() error {
			if int64(len(content)) <= ix.MaxFileSize {
				visit(&b.workers[worker], f, content)
			}
			return nil
		})
	}})
	return e, err
}

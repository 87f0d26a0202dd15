package indexer

import (
	"sync"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/store"
)

// A parseGuard notes on disk which files are in the parser, which is C and could
// take the process with it.
//
// A file that a dead process was parsing is a suspect. The next run outlines it as
// a draft and saves a whole index, and only then tries the parser again. So a file
// that was merely there at a kill ends as in a fresh index, and one that kills
// again is outlined for good.
type parseGuard struct {
	split func(c *chunk.Chunker, language string, text []byte) *chunk.File // tests replace it

	mu   sync.Mutex
	idle []*store.Journal // each has one slot
}

func (g *parseGuard) parse(b *build, key segment.Key, strike store.Strike, parse func()) {
	journal := g.take(b.ix)
	if journal == nil {
		parse()
		return
	}
	journal.Record(key, strike+1)
	parse()
	journal.Record(key, store.Clear)
	if strike == store.Suspect {
		b.ix.Store.Acquit(key)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.idle = append(g.idle, journal)
}

func (g *parseGuard) take(ix *Indexer) *store.Journal {
	g.mu.Lock()
	defer g.mu.Unlock()
	if last := len(g.idle) - 1; last >= 0 {
		journal := g.idle[last]
		g.idle = g.idle[:last]
		return journal
	}
	if ix.Store == nil {
		return nil
	}
	journal, err := ix.Store.NewJournal()
	if err != nil {
		ix.Logger.Debug("parsing without a journal", "error", err)
	}
	return journal
}

func (g *parseGuard) close() {
	for _, journal := range g.idle {
		journal.Close()
	}
	g.idle = nil
}

package indexer

import (
	"bytes"
	"cmp"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/store"
)

const (
	// A worker ends a segment when its builder holds this much. That bounds both
	// memory and what a killed process loses.
	builderBytes = 8 << 20
	// A draft's first segment is smaller, so that searches soon see something.
	firstDraftBytes = 3 << 20
	// A smaller segment stays in memory until the view is saved, since a saved
	// file should be searchable without waiting for the disk.
	storedSegmentBytes = 1 << 20
	// embedBatch is how many chunks gather before an embedder is called.
	embedBatch = 128
)

// A source is a file on its way to becoming an entry.
type source struct {
	segment.Source // its text is raw at first, and then decoded
	path           string
	old            segment.Location // the path's last entry, if it had one
	claim          *claim
	missing        int // vectors that are still to be made
}

// A worker turns files into segments on one goroutine.
type worker struct {
	chunker      *chunk.Chunker
	final, draft output
	waiting      []source // for the embedder
	waitingRows  int
	// These are for the server.
	gathering, travelling fetch
}

// An output is a segment in the making.
type output struct {
	builder *segment.Builder
	claims  []*claim // by entry
	buffer  []byte
}

func (w *worker) add(b *build, s source) error {
	if w.chunker == nil {
		w.chunker = chunk.New(chunk.Options{})
	}
	oversize := int64(len(s.Text)) > b.ix.MaxFileSize
	if s.Text = chunk.Decode(s.Text); oversize {
		return w.final.add(b, b.ix.final, s)
	}
	if !b.draft {
		if s.Digest = crypto.Sum(s.Text); len(bytes.TrimSpace(s.Text)) > 0 && b.remote() != nil {
			return w.ask(b, s)
		}
	}
	return w.make(b, s)
}

// make cuts and embeds a file.
func (w *worker) make(b *build, s source) error {
	language, strike := chunk.Language(s.path), b.strikes[s.Key]
	draft := b.draft || strike == store.Suspect && !b.retrying
	if draft || strike == store.Condemned {
		s.File = w.chunker.Outline(language, s.Text)
	} else {
		b.ix.guard.parse(b, s.Key, strike, func() { s.File = b.ix.guard.split(w.chunker, language, s.Text) })
	}
	limitChunks(s.File)
	if draft {
		s.missing = len(s.File.Chunks)
		return w.draft.add(b, b.ix.draft, s)
	}
	s.reuseVectors(b.ix.final)
	if b.ix.Embedder == nil || s.missing == 0 {
		return w.final.add(b, b.ix.final, s)
	}
	s.Text = bytes.Clone(s.Text)
	if w.waiting, w.waitingRows = append(w.waiting, s), w.waitingRows+s.missing; w.waitingRows < embedBatch {
		return nil
	}
	return w.embed(b)
}

// limitChunks joins neighbours in a file with more chunks than a segment holds.
func limitChunks(f *chunk.File) {
	for len(f.Chunks) > segment.MaxRows {
		joined := f.Chunks[:0]
		for i := 0; i < len(f.Chunks); i += 2 {
			c, next := f.Chunks[i], f.Chunks[min(i+1, len(f.Chunks)-1)]
			c.End, c.EndLine = next.End, next.EndLine
			joined = append(joined, c)
		}
		f.Chunks = joined
	}
}

// reuseVectors takes from the path's last entry the vectors of unchanged chunks.
func (s *source) reuseVectors(recipe segment.Recipe) {
	s.Vectors, s.missing = make([][]int8, len(s.File.Chunks)), len(s.File.Chunks)
	old := s.old.Segment
	// A draft is cut differently, and reading it costs more than pooling anew.
	if old == nil || old.Recipe.Model != recipe.Model || old.Recipe.Dimensions != recipe.Dimensions || old.Recipe.Draft {
		return
	}
	entry := old.Entry(s.old.Entry)
	rows := make(map[uint64]int, entry.Rows)
	for i, hash := range old.TextHashes(int(entry.FirstRow), int(entry.Rows)) {
		rows[hash] = int(entry.FirstRow) + i
	}
	for i, hash := range segment.AppendTextHashes(nil, s.Text, s.File) {
		if row, ok := rows[hash]; ok {
			s.Vectors[i], _ = old.Vectors(row, 1)
			s.missing--
		}
	}
}

// embed fetches the missing vectors of the waiting files, and adds those files.
func (w *worker) embed(b *build) error {
	waiting := w.waiting
	if w.waiting, w.waitingRows = nil, 0; len(waiting) == 0 {
		return nil
	}
	if err := b.ix.buyer.fill(b.ctx, waiting); err != nil {
		return err
	}
	for _, s := range waiting {
		if err := w.final.add(b, b.ix.final, s); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) end(b *build, failed bool) (err error) {
	defer w.chunker.Close()
	for !failed && err == nil && len(w.gathering.sources)+len(w.travelling.sources) > 0 {
		err = w.send(b)
	}
	if w.travelling.done != nil {
		<-w.travelling.done
	}
	if !failed && err == nil {
		err = w.embed(b)
	}
	keep := failed || err != nil
	return cmp.Or(err, w.final.flush(b, keep), w.draft.flush(b, keep))
}

func (o *output) add(b *build, recipe segment.Recipe, s source) error {
	if o.builder == nil {
		o.builder = segment.NewBuilder(recipe)
	}
	rows, postings := 0, 0
	if s.File != nil {
		rows, postings = len(s.File.Chunks), len(s.Text)
	}
	if !o.builder.Fits(1, rows, postings) {
		if err := o.flush(b, false); err != nil {
			return err
		}
	}
	o.builder.Add(s.Source)
	o.claims = append(o.claims, s.claim)
	if !recipe.Draft || b.ix.Embedder == nil { // a draft sends another model nothing
		b.mu.Lock()
		b.totals.Embedded += s.missing
		b.totals.Reused += rows - s.missing
		b.mu.Unlock()
	}
	if size := o.builder.Size(); size < builderBytes && (size < firstDraftBytes || !recipe.Draft || o.buffer != nil) {
		return nil
	}
	return o.flush(b, false)
}

// flush ends the segment. With keep, it goes to the store however small it is.
func (o *output) flush(b *build, keep bool) error {
	claims := o.claims
	if o.claims = nil; len(claims) == 0 {
		return nil
	}
	o.buffer = o.builder.Finish(o.buffer)
	stored := !b.transient && (keep || len(o.buffer) >= storedSegmentBytes)
	s, err := b.ix.newSegment(o.builder.Recipe(), o.buffer, stored)
	if err != nil && stored && b.hurried {
		// Whoever is waiting gets an answer from memory. Saving will report the failure.
		s, err = b.ix.newSegment(o.builder.Recipe(), o.buffer, false)
	}
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for entry, c := range claims {
		c.Location = segment.Location{Segment: s, Entry: entry}
		b.settled += c.files
	}
	return nil
}

// newSegment does not keep data.
func (ix *Indexer) newSegment(recipe segment.Recipe, data []byte, stored bool) (*segment.Segment, error) {
	if stored && ix.Store != nil {
		return ix.Store.PutSegment(store.NewName(recipe), data)
	}
	return segment.Parse(store.NewName(recipe), bytes.Clone(data))
}

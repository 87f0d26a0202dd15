package indexer

import (
	"bytes"
	"context"
	"fmt"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/view"
	"github.com/merkledex/merkledex/sync"
)

// A worker asks the server once it has gathered this much.
const (
	fetchBytes = 4 << 20
	fetchFiles = 1024
)

// A Remote is a server with the entries that others have made.
type Remote struct {
	Client *sync.Client
	Key    *crypto.Key
	// Required makes a failure to fetch end the build, which otherwise goes on alone.
	Required bool
}

// SharedRecipe names all but the language and the text that decides a shared entry.
func (ix *Indexer) SharedRecipe() string { return ix.sharedRecipe }

// Secret returns the secret of the file at path.
func (ix *Indexer) Secret(key *crypto.Key, path string, digest crypto.Digest) crypto.Secret {
	return key.Secret(ix.sharedRecipe+chunk.Language(path), digest)
}

// A fetch is a batch of files that a server is asked for.
type fetch struct {
	sources []source
	text    []byte // holds theirs
	done    chan error
}

func (b *build) findRemote(worthwhile bool) *Remote {
	if b.hurried || b.transient || b.ix.Remote == nil {
		return nil
	}
	remote, err := b.ix.Remote(b.ctx, worthwhile)
	if err != nil {
		b.ix.Logger.Warn("indexing without the server", "error", err)
	}
	return remote
}

// ask adds s to the next batch. One batch travels while the last is taken in.
func (w *worker) ask(b *build, s source) error {
	f := &w.gathering
	if f.text == nil {
		f.text = make([]byte, 0, min(b.progress.TotalBytes, fetchBytes))
	}
	if len(f.sources) > 0 && (len(f.text)+len(s.Text) > fetchBytes || len(f.sources) == fetchFiles) {
		if err := w.send(b); err != nil {
			return err
		}
	}
	f.text = append(f.text, s.Text...)
	s.Text = f.text[len(f.text)-len(s.Text):]
	f.sources = append(f.sources, s)
	return nil
}

// send starts the gathered batch on its way, and takes in the one before.
func (w *worker) send(b *build) error {
	last, next := w.travelling, w.gathering
	w.travelling, w.gathering = fetch{}, fetch{sources: last.sources[:0], text: last.text[:0]}
	if len(next.sources) > 0 {
		next.done = make(chan error, 1)
		w.travelling = next
		go func() { next.done <- b.fetch(next.sources) }()
	}
	if last.done == nil {
		return nil
	}
	if err := <-last.done; err != nil {
		return err
	}
	for _, s := range last.sources {
		add := w.make
		if s.File != nil {
			add = func(b *build, s source) error { return w.final.add(b, b.ix.final, s) }
		}
		if err := b.ctx.Err(); err != nil {
			return err
		}
		if err := add(b, s); err != nil {
			return err
		}
	}
	return nil
}

// fetch fills in the sources that the server has.
func (b *build) fetch(sources []source) error {
	if b.remoteFailed.Load() {
		return nil
	}
	secrets := make([]crypto.Secret, len(sources))
	for i, s := range sources {
		secrets[i] = b.ix.Secret(b.remote().Key, s.path, s.Digest)
	}
	fetched, err := b.remote().Client.Fetch(b.ctx, secrets, func(i int, e *sync.Entry) bool { return sources[i].adopt(e, b.ix.final) })
	b.mu.Lock()
	b.totals.Downloaded += fetched.Accepted
	b.mu.Unlock()
	if err == nil || b.remote().Required || b.ctx.Err() != nil {
		return err
	}
	if !b.remoteFailed.Swap(true) {
		b.ix.Logger.Warn("indexing without the server", "error", err)
	}
	return nil
}

// adopt takes an entry that somebody else made, if it fits the text.
func (s *source) adopt(e *sync.Entry, recipe segment.Recipe) bool {
	file, err := segment.DecodeStructure(e.Structure)
	if err != nil || e.Dimensions != recipe.Dimensions || len(e.Chunks) != len(file.Chunks) || !fits(file, s.Text) {
		return false
	}
	s.File, s.Vectors = file, make([][]int8, len(file.Chunks))
	for i := range s.Vectors {
		s.Vectors[i] = e.Vectors[i*e.Dimensions:][:e.Dimensions]
	}
	return true
}

// fits reports whether f is a way to cut text: no result could then show wrong lines.
func fits(f *chunk.File, text []byte) bool {
	at, line := 0, 1
	for _, c := range f.Chunks {
		if c.Start < at || c.End <= c.Start || c.End > len(text) || len(bytes.TrimSpace(text[at:c.Start])) > 0 {
			return false
		}
		line += bytes.Count(text[at:c.Start], []byte{'\n'})
		if at = c.End; c.StartLine != line {
			return false
		}
		if line += bytes.Count(text[c.Start:c.End], []byte{'\n'}); c.EndLine != line {
			return false
		}
	}
	named := 0 // bounds the work of indexing the names
	for _, s := range f.Symbols {
		if named += s.Name.End - s.Name.Start; max(s.End, s.Name.End, s.Signature.End, s.Scope.End) > len(text) || s.Kind > chunk.Section {
			return false
		}
	}
	for _, c := range f.Comments {
		if c.End > len(text) {
			return false
		}
	}
	return named <= 2*len(text) && len(f.Chunks) <= segment.MaxRows && len(bytes.TrimSpace(text[at:])) == 0
}

// SharedView returns the finished files of a state as a server should hold them. The
// state's view must stay reachable while the result is used.
func (ix *Indexer) SharedView(state *State, key *crypto.Key) sync.View {
	v := state.View
	var places []segment.Location
	shared := sync.View{
		Secrets: func() (secrets []crypto.Secret, err error) {
			places = places[:0]
			err = guarded(v, func() error {
				for file := range v.Len() {
					if at := v.Location(file); at.Segment.Recipe == ix.final && at.Segment.Entry(at.Entry).Rows > 0 {
						places, secrets = append(places, at), append(secrets, ix.Secret(key, v.Path(file), at.Segment.Digest(at.Entry)))
					}
				}
				return nil
			})
			return secrets, err
		},
		Entry: func(_ context.Context, i int) (*sync.Entry, error) { return export(v, places[i]) },
	}
	if !ix.hasDrafts(state) {
		shared.Version = fmt.Sprint(ix.sharedRecipe, ix.MaxFileSize, " ", state.Tree().Root())
	}
	return shared
}

// export copies an entry, since a mapping may only be read under a guard.
func export(v *view.View, at segment.Location) (e *sync.Entry, err error) {
	err = guarded(v, func() error {
		entry, file := at.Segment.Entry(at.Entry), at.Segment.Structure(at.Entry)
		vectors, _ := at.Segment.Vectors(int(entry.FirstRow), int(entry.Rows))
		e = &sync.Entry{Dimensions: at.Segment.Recipe.Dimensions, Vectors: append([]int8(nil), vectors...), Structure: segment.AppendStructure(nil, file)}
		for _, c := range file.Chunks {
			e.Chunks = append(e.Chunks, sync.Range{StartLine: c.StartLine, EndLine: c.EndLine, Start: c.Start, End: c.End})
		}
		return nil
	})
	return e, err
}

// MakeEntry returns the shared entry of a file, and keeps nothing.
func (ix *Indexer) MakeEntry(ctx context.Context, path string, content []byte) (*sync.Entry, error) {
	base := view.Empty()
	at, err := ix.buildOne(ctx, base, path, content, buildOptions{urgent: true, transient: true})
	if err != nil {
		return nil, err
	}
	return export(base, at)
}

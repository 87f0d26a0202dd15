package merkledex

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/merkledex/merkledex/embed"
)

// A fakeEmbedder points a text along an axis that depends on whether it has a
// walrus, and on the model. Vectors of two models thus give wrong answers together.
type fakeEmbedder struct {
	id         string
	dimensions int
	before     func(call int) error // for each batch of documents
	queryErr   error

	calls, texts atomic.Int32
}

func (e *fakeEmbedder) Model() embed.Model { return embed.Model{ID: e.id, Dimensions: e.dimensions} }

func (e *fakeEmbedder) EmbedDocuments(_ context.Context, texts []string) ([][]float32, error) {
	if call := e.calls.Add(1); e.before != nil {
		if err := e.before(int(call)); err != nil {
			return nil, err
		}
	}
	e.texts.Add(int32(len(texts)))
	return e.vectors(texts), nil
}

func (e *fakeEmbedder) EmbedQueries(_ context.Context, texts []string) ([][]float32, error) {
	return e.vectors(texts), e.queryErr
}

func (e *fakeEmbedder) vectors(texts []string) (all [][]float32) {
	for _, text := range texts {
		vector, axis := make([]float32, e.dimensions), len(e.id)
		if strings.Contains(text, "walrus") {
			axis++
		}
		vector[axis%2] = 1
		all = append(all, vector)
	}
	return all
}

func (f *fixture) wantWalrusByMeaning(ix *Index) {
	f.Helper()
	results, err := ix.Search(f.Context(), "walrus", SearchOptions{Mode: Semantic, Limit: 1})
	if f.check(err); len(results.Hits) != 1 || results.Hits[0].Path != "w.txt" {
		f.Fatalf("got %+v", results)
	}
}

func TestModelsNeverMix(t *testing.T) {
	f := newFixture(t, "a.go", source(1, 2), "w.txt", "walrus")
	for _, model := range []*fakeEmbedder{{id: "a", dimensions: 8}, {id: "bb", dimensions: 8}, {id: "ccc", dimensions: 256}} {
		ix := f.openWith(Options{Embedder: model})
		if r := f.update(ix); r.Embedded != 3 || model.texts.Load() != 3 {
			t.Errorf("%s: %+v, with %d texts sent", model.id, r, model.texts.Load())
		}
		f.wantWalrusByMeaning(ix)
	}
	ix := f.open()
	f.wantFirst(ix, "walrus", "w.txt")
	f.update(ix)
	f.wantFresh(ix)
}

func TestSecretsNeverReachTheEmbedder(t *testing.T) {
	f := newFixture(t, "a.txt", "text", ".env", "K=1", "keys/id_rsa", "key")
	model := &fakeEmbedder{id: "a", dimensions: 8}
	if f.update(f.openWith(Options{Embedder: model})); model.texts.Load() != 1 {
		t.Errorf("%d texts were sent", model.texts.Load())
	}
}

func TestSearchSurvivesAFailingEmbedder(t *testing.T) {
	f := newFixture(t, "a.go", source(1), "w.txt", "walrus")
	down := errors.New("the provider is down")
	model := &fakeEmbedder{id: "a", dimensions: 8, before: func(int) error { return down }}
	ix := f.openWith(Options{Embedder: model})
	if _, err := ix.Update(t.Context()); !errors.Is(err, down) {
		t.Fatalf("Update gives %v", err)
	}
	f.wantWalrusByMeaning(ix) // from a draft

	model.before, model.queryErr = nil, down
	f.update(ix)
	if r, err := ix.Search(t.Context(), "walrus", SearchOptions{}); err != nil || len(r.Hits) == 0 {
		t.Errorf("a hybrid search gives %+v, %v", r, err)
	}
	if _, err := ix.Search(t.Context(), "walrus", SearchOptions{Mode: Semantic}); !errors.Is(err, down) {
		t.Errorf("a semantic search gives %v", err)
	}
}

func TestReadersDoNotWaitForABuild(t *testing.T) {
	f := newFixture(t, "w.txt", "walrus")
	f.writeMany(60)
	stuck, release := make(chan struct{}), make(chan struct{})
	model := &fakeEmbedder{id: "a", dimensions: 8, before: func(call int) error {
		if call == 1 {
			close(stuck)
			<-release
		}
		return nil
	}}
	builder := f.openWith(Options{Embedder: model, Workers: 1})
	var wg sync.WaitGroup
	wg.Go(func() {
		if _, err := builder.Update(t.Context()); err != nil {
			t.Error(err)
		}
	})
	defer wg.Wait()
	defer close(release)
	<-stuck

	other := f.openWith(Options{Embedder: model})
	if f.wantWalrusByMeaning(other); !f.status(other).Building {
		t.Error("another process does not see the build")
	}
	results, err := builder.Search(t.Context(), "walrus", SearchOptions{})
	if c := results.Coverage; err != nil || c.Files+c.Pending != 61 {
		t.Errorf("the builder's own search covers %+v, %v", c, err)
	}
}

func TestEachModelKeepsItsIndex(t *testing.T) {
	f := newFixture(t, "a.go", source(1, 2))
	paid := Options{Embedder: &fakeEmbedder{id: "a", dimensions: 8}}
	f.update(f.openWith(paid))
	f.index()
	_, err := Home(f.home).Clean()
	if f.check(err); f.update(f.openWith(paid)).Embedded != 0 {
		t.Error("it was embedded again")
	}
	_, err = Home(f.home).Clean(f.dir)
	if all, _, _ := Home(f.home).List(); err != nil || len(all) > 0 {
		t.Errorf("Clean left %+v, %v", all, err)
	}
}

// A billingEmbedder fails a test that sends it a text twice, or a part of a key.
type billingEmbedder struct {
	fakeEmbedder
	t    *testing.T
	paid sync.Map
}

func (e *billingEmbedder) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	vectors, err := e.fakeEmbedder.EmbedDocuments(ctx, texts)
	for _, text := range texts[:len(vectors)] {
		if _, again := e.paid.LoadOrStore(text, true); again || strings.Contains(text, "Zq7x") {
			e.t.Errorf("sent %.60q", text)
		}
	}
	return vectors, err
}

func TestNoChunkIsPaidForTwice(t *testing.T) {
	key := "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat(strings.Repeat("Zq7x", 16)+"\n", 100) + "-----END PRIVATE KEY-----\n"
	f := newFixture(t, "a.go", source(1, 2, 3), "b.go", source(2, 3, 4), "notes.txt", key)
	f.writeMany(60)
	model := &billingEmbedder{t: t, fakeEmbedder: fakeEmbedder{id: "a", dimensions: 8, before: func(call int) error {
		if call == 2 {
			return errors.New("the provider is down")
		}
		return nil
	}}}
	ix := f.openWith(Options{Embedder: model, Workers: 4})
	estimate, err := ix.Estimate(t.Context())
	if f.check(err); model.calls.Load() > 0 {
		t.Fatal("a dry run called the embedder")
	}
	if _, err := ix.Update(t.Context()); err == nil {
		t.Fatal("the failure did not show")
	}
	report := f.update(f.openWith(Options{Embedder: model}))
	if estimate.ToEmbed != int(model.texts.Load()) || estimate.Files != report.Files || estimate.Chunks != report.Chunks {
		t.Errorf("estimated %+v, but sent %d for %+v", estimate, model.texts.Load(), report)
	}

	// Another recipe shares no entries, and a draft hides the entry before it.
	ix = f.openWith(Options{Embedder: model, MaxFileSize: 1 << 20})
	f.write("a.go", source(1, 2, 3, 99999))
	_, err = ix.Draft(t.Context())
	f.check(err)
	if r := f.update(ix); r.Embedded != 1 {
		t.Errorf("%+v", r)
	}
}

func TestSemanticSearchSeesAnEditUnderAnotherModel(t *testing.T) {
	f := newFixture(t, "a.go", source(1, 2, 3), "w.txt", "walrus")
	model := &fakeEmbedder{id: "a", dimensions: 8}
	ix := f.openWith(Options{Embedder: model})
	f.update(ix)
	f.write("w.txt", "walrus, edited")
	ix.Notify()
	f.wantWalrusByMeaning(ix)

	model.before = func(int) error { return errors.New("the provider is down") }
	f.write("w.txt", "walrus, edited again")
	ix.Notify()
	if r, err := ix.Search(t.Context(), "walrus", SearchOptions{Mode: Semantic}); err != nil || r.Coverage.Pending != 1 {
		t.Errorf("with the model down it covers %+v, %v", r.Coverage, err)
	}
}

// A fussyBackend refuses one text, and any request that holds it.
type fussyBackend struct{ fakeEmbedder }

func (*fussyBackend) Spec() embed.Spec { return embed.Spec{Name: "fussy", Dimensions: 8, MaxTexts: 16} }

func (b *fussyBackend) Embed(_ context.Context, _ embed.Role, texts []string) ([][]float32, error) {
	if slices.Contains(texts, "narwhal") {
		return nil, embed.ErrRefused
	}
	return b.vectors(texts), nil
}

func TestARefusedChunkNamesItsFile(t *testing.T) {
	f := newFixture(t, "a.go", source(1, 2, 3), "n.txt", "narwhal", "w.txt", "walrus")
	model, err := embed.New(t.Context(), &fussyBackend{fakeEmbedder{dimensions: 8}}, embed.Options{})
	f.check(err)
	if _, err := f.openWith(Options{Embedder: model}).Update(t.Context()); err == nil || !strings.Contains(err.Error(), "n.txt") {
		t.Errorf("got %v", err)
	}
}

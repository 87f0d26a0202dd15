package embedders

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/internal/settings"
	"github.com/merkledex/merkledex/internal/store"
)

// A Lazy embedder goes by the model that its settings meant last time, and loads or
// contacts that only when a text needs it.
type Lazy struct {
	choice
	lifetime context.Context
	store    *store.Store
	logger   *slog.Logger
	model    embed.Model
	known    bool
	changed  atomic.Bool

	mu      sync.Mutex
	loading *loading // nil before the first, and after a failure
}

type loading struct {
	done   chan struct{}
	client *embed.Client
	err    error
}

// New returns the embedder that s chooses, or nil for the built-in one. It loads and
// sends nothing. A load that a caller stops waiting for goes on until lifetime ends.
func New(lifetime context.Context, s settings.Embedding, server Server, logger *slog.Logger) (*Lazy, error) {
	if s.Embedder == "" || s.Embedder == "builtin" {
		return nil, nil
	}
	c, err := choose(s)
	if err != nil {
		return nil, err
	}
	c.server = server
	l := &Lazy{choice: c, lifetime: lifetime, logger: logger, model: embed.Model{ID: s.Embedder, Dimensions: 1}}
	if l.store, err = store.Open("", 0); err != nil {
		return nil, err
	}
	if model, known := l.store.RecallModel(c.identity()); known {
		l.model, l.known = embed.Model(model), true
	}
	return l, nil
}

// Known reports whether the model is. Otherwise Model is a stand-in, fit only for a dry run.
func (l *Lazy) Known() bool { return l.known }

// Resolve makes the model known, and looks whether a local one has changed. It must
// come before any other use.
func (l *Lazy) Resolve(ctx context.Context) error {
	if l.known && !l.inProcess {
		return nil
	}
	defer time.AfterFunc(10*time.Second, func() { l.logger.Warn("waiting for the model", "model", l.Embedder) }).Stop()
	client, err := l.load(ctx)
	if err == nil {
		l.model, l.known = client.Model(), true
	}
	return err
}

// ResolveAlone is [Lazy.Resolve], but fails at once if another process is at it. A
// silent server or a long download thus gathers no crowd of them.
func (l *Lazy) ResolveAlone(ctx context.Context) error {
	if !l.known {
		release, err := l.store.ClaimModel(l.identity())
		if release == nil {
			return cmp.Or(err, errors.New("another process is waiting for the model"))
		}
		defer release()
	}
	return l.Resolve(ctx)
}

func (l *Lazy) load(ctx context.Context) (*embed.Client, error) {
	l.mu.Lock()
	current := l.loading
	if current == nil {
		current = &loading{done: make(chan struct{})}
		l.loading = current
		go func() {
			defer close(current.done)
			if current.client, current.err = l.connect(); current.err != nil {
				l.mu.Lock()
				defer l.mu.Unlock()
				l.loading = nil
			}
		}()
	}
	l.mu.Unlock()
	select {
	case <-current.done:
		return current.client, current.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *Lazy) connect() (*embed.Client, error) {
	backend, err := l.backend(l.lifetime, l.logger)
	if err != nil {
		return nil, err
	}
	o := embed.Options{MaxTokens: int(l.EmbedderMaxTokens), Concurrency: int(l.EmbedderConcurrency), Logger: l.logger}
	if l.known && !l.inProcess {
		o.Dimensions = l.model.Dimensions
	}
	client, err := embed.New(l.lifetime, backend, o)
	if err != nil {
		return nil, err
	}
	if !l.known || client.Model() != l.model {
		l.remember(client.Model())
	}
	return client, nil
}

func (l *Lazy) remember(model embed.Model) {
	if err := l.store.RememberModel(l.identity(), store.Model(model)); err != nil {
		l.logger.Warn("cannot note the model", "error", err)
	}
}

var errChanged = errors.New("the model has changed; a new run of 'merkledex index' will embed everything with it, and a running watch or mcp must be restarted")

func (l *Lazy) use(ctx context.Context, call func(*embed.Client) error) error {
	if l.changed.Load() {
		return errChanged // asking again would only cost
	}
	client, err := l.load(ctx)
	if err != nil {
		return err
	}
	if client.Model() != l.model {
		return errChanged
	}
	if err = call(client); errors.Is(err, embed.ErrDimensions) && l.EmbedderDimensions == 0 {
		l.changed.Store(true)
		// Another process may have noted the new model already.
		if noted, _ := l.store.RecallModel(l.identity()); embed.Model(noted) == l.model {
			l.remember(embed.Model{})
		}
		return fmt.Errorf("%w: %w", err, errChanged)
	}
	return err
}

// Model implements [embed.Embedder].
func (l *Lazy) Model() embed.Model { return l.model }

// EmbedDocuments implements [embed.Embedder].
func (l *Lazy) EmbedDocuments(ctx context.Context, texts []string) (vectors [][]float32, err error) {
	err = l.use(ctx, func(c *embed.Client) error { vectors, err = c.EmbedDocuments(ctx, texts); return err })
	return vectors, err
}

// EmbedQueries implements [embed.Embedder].
func (l *Lazy) EmbedQueries(ctx context.Context, texts []string) (vectors [][]float32, err error) {
	err = l.use(ctx, func(c *embed.Client) error { vectors, err = c.EmbedQueries(ctx, texts); return err })
	return vectors, err
}

// StreamDocuments implements [embed.Streamer].
func (l *Lazy) StreamDocuments(ctx context.Context, texts []string, deliver func([]int, [][]float32) error) error {
	return l.use(ctx, func(c *embed.Client) error { return c.StreamDocuments(ctx, texts, deliver) })
}

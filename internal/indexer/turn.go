package indexer

import (
	"context"
	"sync"

	"github.com/merkledex/merkledex/internal/store"
)

// A turn is a mutex whose wait can be cancelled. Its capacity is 1.
type turn chan struct{}

func (t turn) take(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) try() bool {
	select {
	case t <- struct{}{}:
		return true
	default:
		return false
	}
}

func (t turn) free() bool { return len(t) == 0 }

func (t turn) release() { <-t }

// A gate holds work back while it is shut.
type gate struct {
	mu     sync.Mutex
	opened chan struct{} // nil while open
	undo   func()        // of what was done on shutting it
}

func (g *gate) set(shut bool, onShut func() (undo func())) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if shut && g.opened == nil {
		g.opened, g.undo = make(chan struct{}), onShut()
	} else if !shut && g.opened != nil {
		g.undo()
		close(g.opened)
		g.opened = nil
	}
}

func (g *gate) closed() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.opened
}

func (g *gate) pass(ctx context.Context) error {
	if opened := g.closed(); opened != nil {
		select {
		case <-opened:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// SetPaused holds back, or lets go on, all work that no search is waiting for.
func (ix *Indexer) SetPaused(paused bool) {
	ix.pause.set(paused, func() func() { return ix.announce(store.Paused) })
}

// Paused reports whether work is held back.
func (ix *Indexer) Paused() bool { return ix.pause.closed() != nil }

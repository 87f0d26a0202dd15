package main

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/embed/gateway"
	"github.com/merkledex/merkledex/internal/embedders"
	"github.com/merkledex/merkledex/internal/settings"
)

// A modelNeed says what a command does about an embedder that has never been used,
// and whose model is therefore unknown.
type modelNeed uint8

const (
	modelIfKnown modelNeed = iota // the built-in one stands in
	modelIfQuick                  // likewise, after a short try
	modelAlways                   // wait for it, and fail without it
	modelAlone                    // likewise, unless another process is waiting
	modelInName                   // nothing will be embedded
)

const quickModel = 2 * time.Second

// models holds the embedders of one run, which a group's members share.
type models struct {
	lifetime context.Context
	need     modelNeed
	chosen   map[settings.Embedding]embed.Embedder // nil for the built-in one
	inUse    bool                                  // some index has another model
	standIn  bool                                  // some index should have, but has not
}

func (a *app) embedder(all settings.Settings) (embed.Embedder, error) {
	m, s := &a.models, all.Embedding
	if strings.HasPrefix(s.Embedder, "gateway:") {
		s.EmbedderURL = all.Server // two servers may mean two models by one name
	}
	server := embedders.Server{URL: all.Server, Options: func() (gateway.Options, error) {
		roots, err := all.RootCAs()
		return gateway.Options{TokenSource: reused(all.Token), RootCAs: roots}, err
	}}
	if embedder, ok := m.chosen[s]; ok {
		return embedder, nil
	}
	lazy, err := embedders.New(m.lifetime, s, server, slog.New(noteHandler{a}))
	if lazy == nil {
		return nil, err
	}
	switch {
	case m.need == modelAlways:
		err = lazy.Resolve(m.lifetime)
	case m.need == modelAlone:
		err = lazy.ResolveAlone(m.lifetime)
	case m.need == modelIfQuick && !lazy.Known():
		ctx, cancel := context.WithTimeout(m.lifetime, quickModel)
		defer cancel()
		_ = lazy.Resolve(ctx) // the note below covers a failure
	}
	if err != nil {
		return nil, err
	}
	if m.chosen[s] = nil; lazy.Known() || m.need == modelInName {
		m.chosen[s], m.inUse = lazy, true
	} else {
		m.standIn = true
		a.note("using the built-in model until %s has answered; 'merkledex index' waits for it", s.Embedder)
	}
	return m.chosen[s], nil
}

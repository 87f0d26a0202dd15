package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/merkledex/merkledex/inference/gateway"
	"github.com/merkledex/merkledex/sync"
)

// serve runs until ctx ends, and then lets requests finish.
func serve(ctx context.Context, c config, stderr io.Writer) error {
	if err := c.check(); err != nil {
		return err
	}
	log := slog.New(slog.NewJSONHandler(stderr, nil))
	auth, err := newAuthenticator(c, log)
	if err != nil {
		return err
	}
	tlsConfig, err := newTLSConfig(c.tlsCert, c.tlsKey, log)
	if err != nil {
		return err
	}
	audit := newAuditor(log)
	if c.auditLog != "" {
		f, err := os.OpenFile(c.auditLog, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return fmt.Errorf("--audit-log: %w", err)
		}
		defer f.Close()
		audit = newAuditor(slog.New(slog.NewJSONHandler(f, nil)))
	}
	opened, closeStore, err := openStore(ctx, c.store)
	if err != nil {
		return fmt.Errorf("--store: %w", err)
	}
	defer closeStore()
	m := newMetrics()
	store := meteredStore{opened, m}

	options := c.handler
	if options.LoanBytes == 0 {
		options.LoanBytes = -1
	}
	options.Logger, options.Observe = log, func(e sync.Event) {
		m.observe(e)
		audit.record(e)
	}
	handler, err := sync.NewHandler(store, auth, options)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle(sync.Path, handler)
	if c.gateway != "" {
		models, err := newGateway(ctx, c, auth, m, audit, log)
		if err != nil {
			return fmt.Errorf("--gateway: %w", err)
		}
		mux.Handle(gateway.Path, models)
	}
	mux.Handle("GET /healthz", &health{store: store, log: log})

	ctx, cancel := context.WithCancel(ctx)
	group, ctx := errgroup.WithContext(ctx)
	defer func() { cancel(); _ = group.Wait() }()
	if c.metricsListen == "" {
		mux.Handle("GET /metrics", m.handler())
	} else {
		private := http.NewServeMux()
		private.Handle("GET /metrics", m.handler())
		l, err := net.Listen("tcp", c.metricsListen)
		if err != nil {
			return fmt.Errorf("--metrics-listen: %w", err)
		}
		log.Info("serving metrics", "address", l.Addr().String())
		group.Go(func() error { return run(ctx, newServer(private, log), l, c.drain) })
	}
	l, err := net.Listen("tcp", c.listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	if tlsConfig == nil && !l.Addr().(*net.TCPAddr).IP.IsLoopback() {
		log.Warn("serving plain HTTP beyond loopback: clients will connect only through a proxy that adds TLS")
	}
	server := newServer(mux, log)
	server.TLSConfig = tlsConfig
	log.Info("serving", "address", l.Addr().String(), "tls", tlsConfig != nil)
	group.Go(func() error { return run(ctx, server, l, c.drain) })
	if c.collectEvery > 0 {
		group.Go(func() error {
			collect(ctx, handler, c.collectEvery, m, log)
			return nil
		})
	}
	return group.Wait()
}

func newServer(h http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler: h, MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 5 * time.Minute, WriteTimeout: 10 * time.Minute,
		IdleTimeout: 2 * time.Minute, // longer than a load balancer's, which should close first
	}
}

func run(ctx context.Context, s *http.Server, l net.Listener, drain time.Duration) error {
	ended := make(chan error, 1)
	go func() {
		if s.TLSConfig != nil {
			ended <- s.ServeTLS(l, "", "")
		} else {
			ended <- s.Serve(l)
		}
	}()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drain)
	defer cancel()
	if err := s.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	s.ErrorLog.Print("cutting off the requests that have not finished, which their clients will repeat")
	return s.Close()
}

// collect starts early, so that a server that restarts often still collects, and
// keeps random hours, so that replicas seldom repeat each other's work.
func collect(ctx context.Context, h *sync.Handler, every time.Duration, m *metrics, log *slog.Logger) {
	for wait := rand.N(every/10 + 1); ; wait = every/2 + rand.N(every) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		done, err := h.Collect(ctx)
		if ctx.Err() != nil {
			return
		}
		if m.collected(done, err); err != nil {
			log.Error("collection failed", "error", err)
		}
		log.Info("collected", "namespaces", done.Namespaces, "views_deleted", done.ViewsDeleted,
			"packs_deleted", done.PacksDeleted, "packs_written", done.PacksWritten, "freed_bytes", done.FreedBytes)
	}
}

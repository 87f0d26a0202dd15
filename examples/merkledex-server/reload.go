package main

import (
	"crypto/tls"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
)

// A reloader keeps what load made of some files, until one of them changes.
type reloader[T any] struct {
	paths []string
	load  func() (T, error)

	loading sync.Mutex
	last    atomic.Pointer[loaded[T]]
}

type loaded[T any] struct {
	files []fs.FileInfo // nil for one that is absent
	value T
	err   error
}

func (r *reloader[T]) get() (T, error) {
	files := make([]fs.FileInfo, len(r.paths))
	for i, path := range r.paths {
		files[i], _ = os.Stat(path) // load will say what is wrong
	}
	current := func(l *loaded[T]) bool { return l != nil && slices.EqualFunc(l.files, files, unchanged) }
	l := r.last.Load()
	if !current(l) {
		r.loading.Lock()
		defer r.loading.Unlock()
		if l = r.last.Load(); !current(l) {
			l = &loaded[T]{files: files}
			l.value, l.err = r.load()
			r.last.Store(l)
		}
	}
	return l.value, l.err
}

func unchanged(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

// newTLSConfig returns nil if there is no certificate. A renewal writes two files,
// so the last good pair serves until they match again.
func newTLSConfig(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	if certFile == "" {
		return nil, nil
	}
	var good *tls.Certificate
	pair := &reloader[*tls.Certificate]{paths: []string{certFile, keyFile}, load: func() (*tls.Certificate, error) {
		cert, err := tls.LoadX509KeyPair(certFile, keyFile)
		switch {
		case err == nil:
			good = &cert
		case good == nil:
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		default:
			log.Warn("keeping the previous certificate", "error", err)
		}
		return good, nil
	}}
	if _, err := pair.get(); err != nil {
		return nil, err
	}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return pair.get() }}, nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	gosync "sync"
	"time"

	"gocloud.dev/blob"
	_ "gocloud.dev/blob/azureblob"
	_ "gocloud.dev/blob/gcsblob"
	_ "gocloud.dev/blob/s3blob"

	"github.com/merkledex/merkledex/sync"
	"github.com/merkledex/merkledex/sync/blobstore"
	"github.com/merkledex/merkledex/sync/folderstore"
)

func openStore(ctx context.Context, location string) (store sync.Store, closeStore func(), err error) {
	if folder, ok := strings.CutPrefix(location, "file://"); ok || !strings.Contains(location, "://") {
		store, err = folderstore.Open(folder)
		return store, func() {}, err
	}
	// The drivers renew credentials under this context, also while requests drain.
	bucket, err := blob.OpenBucket(context.WithoutCancel(ctx), location)
	if err != nil {
		return nil, nil, err
	}
	store = blobstore.New(bucket)
	if err := probe(ctx, store); err != nil {
		return nil, nil, errors.Join(fmt.Errorf("cannot list the bucket: %w", err), bucket.Close())
	}
	return store, func() { bucket.Close() }, nil
}

const (
	probeTimeout = 10 * time.Second
	probeEvery   = 5 * time.Second
)

// probe lists a folder that is always empty.
func probe(ctx context.Context, store sync.Store) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for _, err := range store.List(ctx, "health/") {
		return err
	}
	return nil
}

// health tells whether the store answers. Anybody may ask, so it remembers.
type health struct {
	store sync.Store
	log   *slog.Logger

	mu     gosync.Mutex
	probed time.Time
	err    error
}

func (h *health) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if h.check(context.WithoutCancel(r.Context())) != nil {
		http.Error(w, "the store does not answer", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (h *health) check(ctx context.Context) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.probed) > probeEvery {
		if h.err = probe(ctx, h.store); h.err != nil {
			h.log.Error("the store does not answer", "error", h.err)
		}
		h.probed = time.Now()
	}
	return h.err
}

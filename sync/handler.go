package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sync/semaphore"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/sync/internal/cache"
	"github.com/merkledex/merkledex/sync/internal/wire"
)

// Path is the pattern under which to mount a [Handler].
const Path = "/" + wire.SyncServiceName + "/"

// The values that zero stands for in [HandlerOptions].
const (
	DefaultFreshness  = time.Second
	DefaultCacheBytes = 1 << 30
	DefaultLoanBytes  = 2 << 30
	DefaultLoanTTL    = 30 * time.Minute
	DefaultViewTTL    = 30 * 24 * time.Hour
	DefaultRetention  = 7 * 24 * time.Hour
)

// HandlerOptions configure a [Handler]. The zero value works.
type HandlerOptions struct {
	// Freshness is how long a replica answers an unchanged sync from memory before
	// it looks at the store again, and so how late it may notice a lost object.
	// What other replicas add is seen at once, whatever the value.
	Freshness time.Duration
	// CacheBytes bounds the memory for copies of what the store holds.
	CacheBytes int64
	// LoanBytes bounds the memory for entries opened with lent keys. If it is
	// negative the handler does not search.
	LoanBytes int64
	// LoanTTL is how long lent keys, and what they opened, are kept.
	LoanTTL time.Duration
	// QuotaBytes is how much each tenant may store. 0 means no limit.
	QuotaBytes int64
	// MaxEntryBytes is the largest entry taken. 0 means [MaxEntryBytes].
	MaxEntryBytes int
	// ViewTTL is how long after its last sync [Handler.Collect] leaves a view
	// alone. All replicas need the same value.
	ViewTTL time.Duration
	// Retention is how long after its upload Collect keeps an entry that is in no view.
	Retention time.Duration
	// Observe, if set, is called concurrently, once after each request.
	Observe func(Event)
	// Logger hears of failures of the store. Nil discards.
	Logger *slog.Logger
}

// An Event describes a request, for metrics and audit. It holds no entry, id, key,
// query or token.
type Event struct {
	Principal // zero if authentication failed
	// Method is Fetch, Upload, Sync, DeleteView, Search or Unknown.
	Method    string
	Namespace crypto.Namespace
	Remote    string // the peer's address
	Duration  time.Duration
	// Code is "ok" or a Connect error code, and Err is the cause of the latter.
	Code string
	Err  error

	// Of the ids in a fetch: those that had an entry, those that had none, and
	// those asked for again because a candidate was no good.
	Found, Absent, Retried int
	// Of the entries in an upload or sync: those stored, and those too large.
	Stored, Refused int
	// Bytes is the size of the entries returned or stored.
	Bytes int
	// Changed is set if a view was created, changed or deleted.
	Changed bool
	// Of the ids in a sync: those with no entry, and those that the client left
	// out because it could not commit them.
	Missing, Uncommitted int
	// Lent is how many keys came with a search.
	Lent int
}

// A Handler serves the sync protocol. It holds nothing but caches, so requests may
// go to any replica, and it needs no closing. Call [Handler.Collect] now and then.
type Handler struct {
	options  HandlerOptions
	store    Store
	auth     Authenticator
	rpc      http.Handler
	errors   *connect.ErrorWriter
	inFlight *semaphore.Weighted // bytes of large requests and replies
	lending  *semaphore.Weighted // loans being filled

	catalogs *cache.Cache[spaceName, *catalog]
	packs    *cache.Cache[Object, *packRead]
	views    *cache.Cache[viewName, *view]
	sets     *cache.Cache[viewName, *viewSet]
	loans    *cache.Cache[viewName, *loan]
	usage    *cache.Cache[string, *usage]
	epochs   atomic.Uint64
}

const (
	smallBody     = 64 << 10
	loansInFlight = 2
)

// NewHandler returns a handler that keeps its objects in store, and serves only
// the requests that auth accepts.
func NewHandler(store Store, auth Authenticator, o HandlerOptions) (*Handler, error) {
	if store == nil || auth == nil {
		return nil, errors.New("a sync handler needs a store and an authenticator")
	}
	if min(o.Freshness, o.LoanTTL, o.ViewTTL, o.Retention) < 0 || min(o.CacheBytes, o.QuotaBytes, int64(o.MaxEntryBytes)) < 0 {
		return nil, errors.New("a sync handler's times and sizes cannot be negative")
	}
	if o.MaxEntryBytes > MaxEntryBytes {
		return nil, fmt.Errorf("the limit on an entry cannot be over %d bytes", MaxEntryBytes)
	}
	o.Freshness, o.CacheBytes = cmp.Or(o.Freshness, DefaultFreshness), cmp.Or(o.CacheBytes, DefaultCacheBytes)
	o.LoanTTL, o.LoanBytes = cmp.Or(o.LoanTTL, DefaultLoanTTL), cmp.Or(o.LoanBytes, DefaultLoanBytes)
	o.ViewTTL, o.Retention = cmp.Or(o.ViewTTL, DefaultViewTTL), cmp.Or(o.Retention, DefaultRetention)
	o.MaxEntryBytes, o.Logger = cmp.Or(o.MaxEntryBytes, MaxEntryBytes), cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	h := &Handler{
		options: o, store: store, auth: auth, errors: connect.NewErrorWriter(),
		inFlight: semaphore.NewWeighted(bytesInFlight), lending: semaphore.NewWeighted(loansInFlight),
		packs:    cache.New[Object, *packRead](o.CacheBytes / 2),
		catalogs: cache.New[spaceName, *catalog](o.CacheBytes / 4),
		views:    cache.New[viewName, *view](o.CacheBytes / 8),
		sets:     cache.New[viewName, *viewSet](o.CacheBytes / 8),
		loans:    cache.New[viewName, *loan](o.LoanBytes),
		usage:    cache.New[string, *usage](maxTenantsMetered),
	}
	// Ids and sealed bytes do not compress, and what is never inflated needs no guard.
	_, h.rpc = wire.NewSyncServiceHandler(service{}, connect.WithReadMaxBytes(maxMessageBytes), connect.WithCompression("gzip", nil, nil))
	return h, nil
}

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &call{Handler: h, started: time.Now(), Event: Event{Method: "Unknown", Remote: r.RemoteAddr}}
	switch method := strings.TrimPrefix(r.URL.Path, Path); method {
	case "Fetch", "Upload", "Sync", "DeleteView", "Search":
		c.Method = method
	}
	if h.options.Observe != nil {
		defer func() {
			c.Duration = time.Since(c.started)
			h.options.Observe(c.Event)
		}()
	}
	if err := c.admit(r); err != nil {
		_ = h.errors.Write(w, r, err)
		return
	}
	c.Code, c.Err = connect.CodeInvalidArgument.String(), errUnreadable // until a method runs
	size := r.ContentLength
	switch {
	case size > maxMessageBytes:
		http.Error(w, fmt.Sprintf("a request may have at most %d bytes", maxMessageBytes), http.StatusRequestEntityTooLarge)
		return
	case size < 0:
		size, r.Body = maxMessageBytes, http.MaxBytesReader(w, r.Body, maxMessageBytes)
	case c.Method == "Fetch":
		size = max(size, batchBytes)
	}
	if size > smallBody {
		release, err := c.reserve(r.Context(), size)
		if err != nil {
			_ = h.errors.Write(w, r, c.fail(connect.CodeCanceled, err, err))
			return
		}
		defer release()
	}
	h.rpc.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callKey{}, c)))
}

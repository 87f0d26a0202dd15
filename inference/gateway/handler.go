package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/admission"
	"github.com/merkledex/merkledex/inference/router"
)

// A Caller is who sent a request.
type Caller struct{ Tenant, User string }

// An Authenticator tells who sent a request, from its headers. The caller is told to
// try later if an error wraps [inference.ErrRateLimited] or [inference.ErrUnavailable],
// and otherwise that the token is bad.
type Authenticator func(*http.Request) (Caller, error)

// HandlerOptions adjusts a handler. The zero value works.
type HandlerOptions struct {
	Admission admission.Options
	// Policy is asked at each call, so that a kill switch needs no restart.
	Policy func() *Policy
	// MemoryBytes caps the sealed requests that each feature holds, queued or running.
	// The default is 256 MiB.
	MemoryBytes int64
	// Observe is told of each call, concurrently, once it is over.
	Observe func(Event)
}

// An Event tells of one call. It has nothing of what was asked or answered, not even a
// provider's error message, which may quote that.
type Event struct {
	// Caller, Model and Feature are empty unless they were found to be valid.
	Caller
	Model   string
	Feature inference.Feature
	// Code is [inference.Code] of the outcome.
	Code string
	// Shed says that admission control, or the lack of memory, refused the call.
	Shed bool
	// FirstToken is zero if there was none. Both times are from the request's arrival.
	FirstToken, Duration time.Duration
	Attempts             []Attempt
}

// An Attempt is one call to a backend.
type Attempt struct {
	Route string `json:"route"`
	Code  string `json:"code"`
	// Status is the provider's HTTP status, for a call that it refused.
	Status int             `json:"status,omitempty"`
	Usage  inference.Usage `json:"usage"`
	Cost   float64         `json:"cost,omitempty"`
}

// A Handler is a gateway. Mount it at [Path].
type Handler struct {
	sessions     *sessions
	authenticate Authenticator
	models       map[string]*router.Router
	options      HandlerOptions
	admission    *admission.Controller
	memory       map[inference.Feature]*memory
}

// NewHandler returns a gateway to models, under the names that clients ask for. Replicas
// must share one identity.
func NewHandler(identity *crypto.Identity, auth Authenticator, models map[string]*router.Router, o HandlerOptions) (*Handler, error) {
	if identity == nil || auth == nil || o.MemoryBytes < 0 {
		return nil, errors.New("a gateway needs an identity, an authenticator and some memory")
	}
	controller, err := admission.New(o.Admission)
	if err != nil {
		return nil, err
	}
	if o.Policy == nil {
		o.Policy = func() *Policy { return &Policy{} }
	}
	h := &Handler{&sessions{identity: identity}, auth, maps.Clone(models), o, controller, map[inference.Feature]*memory{}}
	for _, feature := range [...]inference.Feature{inference.Tab, inference.Chat, inference.Index} {
		h.memory[feature] = &memory{free: cmp.Or(o.MemoryBytes, 256<<20), byTenant: map[string]int64{}}
	}
	return h, nil
}

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	c := &call{Handler: h, w: w, control: http.NewResponseController(w), arrived: time.Now()}
	var err error
	switch r.Method + " " + strings.TrimPrefix(r.URL.Path, Path) {
	case "GET key":
		_, _ = io.WriteString(w, h.sessions.identity.Recipient().String()) // public, and the caller's loss if it fails
		return
	case "GET embedder":
		if err = c.identify(r); err == nil {
			if err = c.describe(); err == nil {
				return
			}
		}
	case "POST call":
		if err = c.identify(r); err == nil {
			err = c.serve(r)
		}
	default:
		http.NotFound(w, r)
		return
	}
	if err != nil {
		c.fail(err)
	}
	if h.options.Observe != nil {
		c.event.Code, c.event.Duration = inference.Code(err), time.Since(c.arrived)
		h.options.Observe(c.event)
	}
}

func (c *call) identify(r *http.Request) error {
	who, err := c.authenticate(r)
	switch {
	case errors.Is(err, inference.ErrRateLimited):
		return &inference.Error{Kind: inference.ErrRateLimited, RetryAfter: time.Second}
	case errors.Is(err, inference.ErrUnavailable):
		return inference.Errorf(inference.ErrUnavailable, "the gateway cannot check tokens")
	case err != nil:
		return inference.Errorf(inference.ErrDenied, "the gateway does not accept the token")
	}
	c.event.Caller = who
	name := r.Header.Get(modelHeader)
	if c.model = c.models[name]; c.model == nil {
		return inference.Errorf(inference.ErrUnsupported, "the gateway has no model %.80q, only %s", name, strings.Join(slices.Sorted(maps.Keys(c.models)), ", "))
	}
	c.event.Model = name
	return nil
}

func (c *call) describe() error {
	s := c.model.Spec()
	if s.Name == "" {
		return inference.Errorf(inference.ErrUnsupported, "%s does not embed", c.event.Model)
	}
	c.w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(c.w).Encode(specOf(s))
}

// serve refuses what it can before it pays to open the request.
func (c *call) serve(r *http.Request) error {
	feature := inference.Feature(r.Header.Get(featureHeader))
	memory := c.memory[feature]
	switch {
	case memory == nil:
		return inference.Errorf(inference.ErrInvalid, "%s must be tab, chat or index", featureHeader)
	case r.ContentLength < 0:
		return inference.Errorf(inference.ErrInvalid, "it needs a Content-Length")
	case r.ContentLength > MaxRequestBytes:
		return errTooLarge()
	}
	c.event.Feature = feature
	policy := c.options.Policy()
	terms, err := policy.terms(c.event.Tenant, feature)
	if err != nil {
		return err
	}
	ctx := r.Context()
	if ms, err := strconv.ParseUint(r.Header.Get(timeoutHeader), 10, 32); err == nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(ms)*time.Millisecond)
		defer cancel()
	}

	// The body comes first: a slow sender must hold no slot, and HTTP/1 notices that a
	// caller has gone only once the body is read.
	if !memory.take(c.event.Tenant, r.ContentLength) {
		c.event.Shed = true
		return &inference.Error{Kind: inference.ErrOverloaded, Message: "the queue is full", RetryAfter: time.Second}
	}
	defer memory.release(c.event.Tenant, r.ContentLength)
	sealed := make([]byte, r.ContentLength)
	_ = c.control.SetReadDeadline(time.Now().Add(stallTimeout)) // not every writer has deadlines
	if _, err := io.ReadFull(r.Body, sealed); err != nil {
		return inference.Errorf(inference.ErrInvalid, "it did not arrive whole")
	}
	_ = c.control.SetReadDeadline(time.Time{})

	done, err := c.admission.Admit(ctx, admission.Call{
		Feature: feature, Tenant: c.event.Tenant, User: c.event.User, Limits: terms.Limits, Tokens: inference.EstimateTokens(len(sealed)),
	})
	if err != nil {
		c.event.Shed = !errors.Is(err, context.Canceled)
		return err
	}
	defer func() { done(c.tokens) }()
	return c.answer(ctx, sealed, router.Caller{Allow: func(r *router.Route) bool { return policy.allows(terms, r) }, Report: c.report})
}

func errTooLarge() error {
	return inference.Errorf(inference.ErrTooLong, "a gateway takes at most %d MiB", MaxRequestBytes>>20)
}

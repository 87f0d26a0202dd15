package sync

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/sync/internal/wire"
)

// ClientOptions configure a [Client].
type ClientOptions struct {
	// Token is sent as a bearer token.
	Token string
	// TokenSource, if set, is called for each request instead, for tokens that expire.
	TokenSource func(ctx context.Context) (string, error)
	// State is what [Client.State] last returned for this workspace. State that is
	// absent, damaged or of another key starts a new view, which costs only the
	// sending of its ids. It must not change while the client is in use.
	State []byte
	// ViewName, if set, selects the view instead of the random id in State. It lets
	// a job that keeps no state, as in CI, reuse one view. The server never sees it.
	ViewName string
	// RootCAs replaces the system's certificate authorities.
	RootCAs *x509.CertPool
	// Transport replaces the default, which honours RootCAs and the proxy
	// variables of the environment.
	Transport http.RoundTripper
}

// A Client is one workspace's link to a server. It is safe for concurrent use. To
// download only, call nothing but [Client.Fetch], and keep no state.
type Client struct {
	remote    *remote
	namespace crypto.Namespace
	view      viewID

	pushing turn
	mu      sync.Mutex
	state   state
	// absent holds ids that Fetch found no entry for. Push uploads those unasked.
	absent map[crypto.ID]bool
}

// NewClient returns a client for the server at a URL. It does no I/O. It refuses
// plain HTTP to anything but loopback, which would expose the token.
func NewClient(server string, key *crypto.Key, o ClientOptions) (*Client, error) {
	if key == nil {
		return nil, errors.New("a sync client needs a key")
	}
	remote, err := newRemote(server, key.Namespace(), o)
	if err != nil {
		return nil, err
	}
	s, ok := decodeState(o.State)
	if !ok || s.namespace != key.Namespace() {
		s = newState(key.Namespace())
		rand.Read(s.view[:])
	}
	if o.ViewName != "" {
		if id := viewID(key.Secret("merkledex 1 view", crypto.Sum([]byte(o.ViewName))).ID()); id != s.view {
			s = newState(key.Namespace())
			s.view = id
		}
	}
	return &Client{remote: remote, namespace: s.namespace, view: s.view, pushing: newTurn(), state: s, absent: map[crypto.ID]bool{}}, nil
}

// State returns what the next client for this workspace should start from: 16
// bytes for each id, and little else. Store it after Fetch, Push and DeleteView,
// even if they fail. Equal states give equal bytes. It holds no key, and old or
// lost state makes a sync larger but never wrong.
func (c *Client) State() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state.encode()
}

// DeleteView removes the workspace's view from the server, which in time collects
// the entries that no other view has. A later Push creates it again.
func (c *Client) DeleteView(ctx context.Context) error {
	if err := c.pushing.take(ctx); err != nil {
		return err
	}
	defer c.pushing.end()
	if _, err := send(ctx, c.remote.rpc.DeleteView, &wire.DeleteViewRequest{Namespace: c.namespace[:], View: c.view[:]}); err != nil {
		return fmt.Errorf("delete view: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state = newState(c.namespace)
	c.state.view = c.view
	return nil
}

// Close closes idle connections. It always returns nil.
func (c *Client) Close() error {
	if c.remote.own != nil {
		c.remote.own.CloseIdleConnections()
	}
	return nil
}

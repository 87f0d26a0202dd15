package sync

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/sync/internal/wire"
)

const (
	dialTimeout = 5 * time.Second
	// replyTimeout is how long a server may think, and requestTimeout leaves time
	// for a batch on a slow link.
	replyTimeout   = time.Minute
	requestTimeout = 10 * time.Minute
	// A request is tried again after about 50, 200 and 800 ms, unless it has
	// already taken retryWithin.
	attempts    = 4
	firstWait   = 50 * time.Millisecond
	retryWithin = 8 * time.Second

	maxMessageShown = 300
)

// A remote makes a client's HTTP requests.
type remote struct {
	rpc       wire.SyncServiceClient
	transport http.RoundTripper
	own       *http.Transport // nil if the caller gave one
	namespace string
	token     func(context.Context) (string, error)
}

func newRemote(server string, namespace crypto.Namespace, o ClientOptions) (*remote, error) {
	u, err := url.Parse(server)
	// The URL is not quoted, since one that is refused may hold a password.
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(server, "?#") {
		return nil, errors.New("the server's address must look like https://host[:port][/prefix]")
	}
	if u.Scheme == "http" && !isLoopback(u.Hostname()) {
		return nil, fmt.Errorf("refusing to send a token over plain HTTP to %s: use https", u.Host)
	}
	r := &remote{transport: o.Transport, namespace: namespace.String(), token: o.TokenSource}
	if r.token == nil {
		r.token = func(context.Context) (string, error) { return o.Token, nil }
	}
	if r.transport == nil {
		r.own = &http.Transport{
			DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, TLSHandshakeTimeout: 2 * dialTimeout,
			TLSClientConfig: &tls.Config{RootCAs: o.RootCAs}, ForceAttemptHTTP2: true, DisableCompression: true,
			ResponseHeaderTimeout: replyTimeout, MaxIdleConnsPerHost: 16, IdleConnTimeout: 50 * time.Second,
		}
		if r.transport = r.own; u.Scheme == "https" { // a proxy could read a plain request
			r.own.Proxy = http.ProxyFromEnvironment
		}
	}
	r.rpc = wire.NewSyncServiceClient(r, u.String(), connect.WithReadMaxBytes(maxMessageBytes), connect.WithAcceptCompression("gzip", nil, nil))
	return r, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// A permanent error comes from this side, and trying again would not help.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

var errTooLarge = errors.New("the server, or a proxy before it, refuses a request of this size")

// Do implements [connect.HTTPClient]. It follows no redirect, which could lead the
// token or lent keys elsewhere.
func (r *remote) Do(request *http.Request) (*http.Response, error) {
	token, err := r.token(request.Context())
	if err != nil {
		return nil, permanent{fmt.Errorf("get a token: %w", err)}
	}
	if token = strings.TrimSpace(token); strings.ContainsFunc(token, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return nil, permanent{errors.New("the token holds a space or a character that no token has")}
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	// A load balancer can hash this, so that each replica caches only some namespaces.
	request.Header.Set("Merkledex-Namespace", r.namespace)
	response, err := r.transport.RoundTrip(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, permanent{err}
	} else if err != nil {
		return nil, err
	}
	switch status := response.StatusCode; {
	case status == http.StatusRequestEntityTooLarge:
		err = errTooLarge
	case status == http.StatusNotFound || status/100 == 3:
		err = fmt.Errorf("%s answers with status %d, so it is not the address of a sync server", request.URL.Host, status)
	default:
		return response, nil
	}
	response.Body.Close()
	return nil, permanent{err}
}

// send makes a call, and repeats it after a failure that may pass.
func send[Request, Response any](ctx context.Context, method func(context.Context, Request) (Response, error), request Request) (Response, error) {
	started, wait := time.Now(), firstWait
	for attempt := 1; ; attempt++ {
		limited, cancel := context.WithTimeout(ctx, requestTimeout)
		response, err := method(limited, request)
		cancel()
		if err == nil {
			return response, nil
		}
		if ctx.Err() != nil {
			return response, ctx.Err()
		}
		err = explain(err)
		if passing := errors.Is(err, ErrUnavailable) || errors.Is(err, ErrRateLimited); !passing || attempt == attempts || time.Since(started) > retryWithin {
			return response, err
		}
		select {
		case <-time.After(wait/2 + rand.N(wait)):
			wait *= 4
		case <-ctx.Done():
			return response, ctx.Err()
		}
	}
}

// explain turns a Connect error into one of this package's. Text from the other
// side is cut short and escaped, since it will reach a terminal.
func explain(err error) error {
	if p, ok := errors.AsType[permanent](err); ok {
		return p.error
	}
	message := err.Error()
	if known, ok := errors.AsType[*connect.Error](err); ok {
		message = known.Message()
	}
	message = strconv.Quote(message[:min(len(message), maxMessageShown)])
	message = message[1 : len(message)-1]
	switch code, theirs := connect.CodeOf(err), connect.IsWireError(err); {
	case code == connect.CodeUnauthenticated:
		return ErrUnauthenticated
	case code == connect.CodePermissionDenied && theirs:
		return ErrReadOnly
	case code == connect.CodeFailedPrecondition && theirs:
		return ErrQuota
	case code == connect.CodeResourceExhausted && theirs:
		return ErrRateLimited
	case code == connect.CodePermissionDenied, theirs && (code == connect.CodeInvalidArgument || code == connect.CodeOutOfRange || code == connect.CodeUnimplemented):
		return fmt.Errorf("the server refuses: %s", message)
	}
	return fmt.Errorf("%w: %s", ErrUnavailable, message)
}

func malformed(what string) error { return fmt.Errorf("the server's reply has malformed %s", what) }

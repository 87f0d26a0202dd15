package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/internal/provider"
)

// ClientOptions adjusts a client.
type ClientOptions struct {
	// Token is sent as a bearer token.
	Token string
	// TokenSource, if set, is asked for the token before each request instead.
	TokenSource func(context.Context) (string, error)
	// Recipient pins the gateway's public key. Without it the client asks the server, and
	// so trusts whatever ends TLS not to swap the key.
	Recipient *crypto.Recipient
	// HTTPClient is by default one that keeps many connections and follows no redirect.
	HTTPClient *http.Client
	// RootCAs replaces the system's certificate authorities in that default client.
	RootCAs *x509.CertPool
}

// A Client calls a gateway. It is safe for concurrent use. Like any backend it does not
// retry: a router over it does.
type Client struct {
	base    string
	options ClientOptions
	session atomic.Pointer[session]
}

// NewClient returns a client for the server at a URL. It does no I/O. It refuses plain
// HTTP to anything but loopback, which would expose the token.
func NewClient(server string, o ClientOptions) (*Client, error) {
	base, err := provider.BaseURL(server)
	if err != nil {
		return nil, fmt.Errorf("gateway: %w", err)
	}
	u, _ := url.Parse(base) // it has just been parsed
	if ip, _ := netip.ParseAddr(u.Hostname()); u.Scheme == "http" && u.Hostname() != "localhost" && !ip.IsLoopback() {
		return nil, fmt.Errorf("gateway: %s needs https://, as only loopback may be plain HTTP", u.Host)
	}
	if o.HTTPClient == nil {
		o.HTTPClient = provider.NewClient(o.RootCAs)
	}
	return &Client{base: base + Path[1:], options: o}, nil
}

// Backend returns the gateway's model of a name.
func (c *Client) Backend(model string) inference.Backend {
	return inference.BackendFunc(func(ctx context.Context, r *inference.Request) iter.Seq2[inference.Event, error] {
		return func(yield func(inference.Event, error) bool) {
			err := r.Check()
			if err == nil {
				err = c.call(ctx, r.Priority(), &envelope{Model: model, Generate: r}, func(kind byte, contents []byte) (step, error) {
					e, err := decodeEvent(kind, contents)
					switch {
					case err != nil:
						return leave, err
					case !yield(e, nil) && e.End == nil:
						return leave, nil
					case e.End != nil:
						return finish, nil
					}
					return proceed, nil
				})
			}
			if err != nil {
				yield(inference.Event{}, err)
			}
		}
	})
}

func decodeEvent(kind byte, contents []byte) (e inference.Event, err error) {
	if kind == textFrame {
		return inference.Event{Text: string(contents)}, nil
	}
	if kind != eventFrame || provider.Unmarshal(contents, &e) != nil {
		return e, errBadFrame
	}
	return e, nil
}

// A step is what to do after a frame.
type step int

const (
	proceed step = iota
	finish
	leave
)

// call sends an envelope, and gives each frame of the answer to take.
func (c *Client) call(ctx context.Context, feature inference.Feature, e *envelope, take func(kind byte, contents []byte) (step, error)) error {
	e.ReplyKey = newKey()
	frames, err := newFramer(e.ReplyKey)
	if err != nil {
		return err
	}
	plain, err := json.Marshal(e)
	if err != nil {
		return inference.Errorf(inference.ErrInvalid, "%v", err)
	}
	body, err := c.post(ctx, feature, e.Model, plain)
	if errors.Is(err, errStaleKey) && c.options.Recipient == nil {
		c.session.Store(nil)
		body, err = c.post(ctx, feature, e.Model, plain)
	}
	if err != nil {
		return provider.Failure(ctx, err, false)
	}
	defer body.Close()
	for r, next := bufio.NewReader(body), proceed; next != leave; {
		kind, contents, err := frames.read(r)
		if err == nil && kind == failureFrame {
			provider.Drain(body)
			return cmp.Or(decodeFailure(contents), provider.Failure(ctx, errBadFrame, true))
		} else if err == nil {
			next, err = take(kind, contents)
		}
		if err != nil {
			return provider.Failure(ctx, err, true)
		} else if next == finish {
			provider.Drain(body)
			break
		}
	}
	return nil
}

func (c *Client) currentSession(ctx context.Context) (*session, error) {
	recipient := c.options.Recipient
	if s := c.session.Load(); s != nil && time.Since(s.made) < sessionLife {
		return s, nil
	} else if s != nil {
		recipient = s.recipient
	}
	if recipient == nil {
		text, err := c.get(ctx, "key", "")
		if err != nil {
			return nil, err
		}
		if recipient, err = crypto.ParseRecipient(string(text)); err != nil {
			return nil, fmt.Errorf("the gateway's key: %w", err)
		}
	}
	s, err := newSession(recipient)
	if err == nil {
		c.session.Store(s)
	}
	return s, err
}

func (c *Client) post(ctx context.Context, feature inference.Feature, model string, plain []byte) (io.ReadCloser, error) {
	s, err := c.currentSession(ctx)
	if err != nil {
		return nil, err
	}
	sealed := s.seal(plain)
	if len(sealed) > MaxRequestBytes {
		return nil, errTooLarge()
	}
	return c.do(ctx, http.MethodPost, "call", http.Header{modelHeader: {model}, featureHeader: {string(feature)}}, sealed)
}

func (c *Client) get(ctx context.Context, path, model string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	body, err := c.do(ctx, http.MethodGet, path, http.Header{modelHeader: {model}}, nil)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, 64<<10))
}

func (c *Client) do(ctx context.Context, method, path string, header http.Header, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	token := c.options.Token
	if c.options.TokenSource != nil {
		if token, err = c.options.TokenSource(ctx); err != nil {
			return nil, inference.Errorf(inference.ErrDenied, "the token: %v", err)
		}
	}
	request.Header = header
	header.Set("Authorization", "Bearer "+token)
	if deadline, ok := ctx.Deadline(); ok {
		header.Set(timeoutHeader, strconv.FormatInt(max(time.Until(deadline).Milliseconds()+1, 0), 10))
	}
	response, err := c.options.HTTPClient.Do(request)
	if err != nil {
		return nil, err
	} else if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status says enough without it
	if err := decodeFailure(data); err != nil {
		return nil, err
	} else if response.StatusCode == http.StatusNotFound {
		return nil, inference.Errorf(inference.ErrUnsupported, "%s has no gateway of this version", request.URL.Host)
	}
	refusal := provider.Classify(response.StatusCode, data) // by a proxy on the way
	refusal.RetryAfter = provider.RetryAfter(response.Header)
	return nil, refusal
}

// decodeFailure returns nil if data is not a failure.
func decodeFailure(data []byte) error {
	var f failure
	switch _ = provider.Unmarshal(data, &f); f.Code {
	case "":
		return nil
	case staleKey:
		return errStaleKey
	}
	wait := time.Duration(min(max(f.RetryMs, 0), 1<<32)) * time.Millisecond
	return &inference.Error{Kind: inference.Kind(f.Code), Message: provider.Printable(f.Message), RetryAfter: wait}
}

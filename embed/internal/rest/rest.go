// Package rest posts JSON to a model server, and sorts its failures into those that
// package embed knows.
package rest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/merkledex/merkledex/embed"
)

const (
	maxReply = 256 << 20
	maxError = 16 << 10
)

// An Endpoint is one URL that takes a POST.
type Endpoint struct {
	url    *url.URL
	key    string
	client http.Client
	// KeyHeader, if set, carries the key in place of a bearer token.
	KeyHeader string
}

// New returns the endpoint at path below base. The client may be nil.
func New(model, base, path, key string, client *http.Client) (*Endpoint, error) {
	if strings.TrimSpace(model) == "" {
		return nil, errors.New("the model has no name")
	}
	u, err := url.Parse(base)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, errors.New("the embedder's address must be a URL that starts with http:// or https://")
	}
	if strings.ContainsFunc(key, func(r rune) bool { return r < ' ' }) {
		return nil, errors.New("the embedder's key holds a control character")
	}
	e := &Endpoint{url: u.JoinPath(path), key: key, client: *cmp.Or(client, http.DefaultClient)}
	// Text and keys go only where the user said.
	e.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return e, nil
}

// Post sends request and decodes the answer into reply.
func (e *Endpoint) Post(ctx context.Context, request, reply any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	r.Header.Set("Content-Type", "application/json")
	if e.key != "" && e.KeyHeader != "" {
		r.Header.Set(e.KeyHeader, e.key)
	} else if e.key != "" {
		r.Header.Set("Authorization", "Bearer "+e.key)
	}
	response, err := e.client.Do(r)
	if err != nil {
		err = fmt.Errorf("%s: %w", e.url.Host, cmp.Or(errors.Unwrap(err), err)) // the whole URL may hold a key
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return err
		}
		return &embed.RetryError{Err: err}
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		body, _ = io.ReadAll(io.LimitReader(response.Body, maxError)) // the status says enough
		return e.failure(response.StatusCode, response.Header, string(body))
	}
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxReply)); err != nil {
		return &embed.RetryError{Err: fmt.Errorf("%s: %w", e.url.Host, err)}
	}
	if err := json.Unmarshal(body, reply); err != nil {
		return fmt.Errorf("%s did not answer with embeddings: %w", e.url.Host, err)
	}
	return nil
}

func (e *Endpoint) failure(status int, header http.Header, body string) error {
	if e.key != "" {
		body = strings.ReplaceAll(body, e.key, "***")
	}
	err := fmt.Errorf("%s answered %d %s: %.400s", e.url.Host, status, http.StatusText(status), message(body))
	lower := strings.ToLower(body)
	says := func(phrases ...string) bool {
		for _, phrase := range phrases {
			if strings.Contains(lower, phrase) {
				return true
			}
		}
		return false
	}
	limited := status == http.StatusTooManyRequests
	// No status means "too large" everywhere: llama.cpp uses 500.
	refused := status == http.StatusBadRequest || status == http.StatusUnprocessableEntity || status == http.StatusInternalServerError
	switch {
	case status == http.StatusPaymentRequired, limited && says("insufficient_quota", "credit_balance", "spend_limit", "perday"):
		return fmt.Errorf("%w: %w", embed.ErrQuota, err)
	case status == http.StatusRequestEntityTooLarge, limited && says("request too large"),
		refused && says("too large", "too long", "too many tokens", "too many inputs", "context length", "context size", "context window",
			"batch size", "maximum input length", "max allowed tokens", "tokens per request", "must have less than", "in one batch", "exceeds the max"):
		return fmt.Errorf("%w: %w", embed.ErrTooLarge, err)
	case limited, status == http.StatusRequestTimeout, status == http.StatusConflict, status >= 500 && status != http.StatusNotImplemented:
		return &embed.RetryError{Err: err, RateLimited: limited, After: retryAfter(header, body)}
	case refused:
		return fmt.Errorf("%w: %w", embed.ErrRefused, err)
	}
	return err
}

// message finds the words in the forms of error that servers use.
func message(body string) string {
	var reply struct{ Error, Detail, Message any }
	_ = json.Unmarshal([]byte(body), &reply) // any other form is shown as it is
	if inner, ok := reply.Error.(map[string]any); ok {
		reply.Error = inner["message"]
	}
	for _, field := range [...]any{reply.Error, reply.Detail, reply.Message} {
		if text, ok := field.(string); ok {
			body = text
			break
		}
	}
	return strings.Join(strings.Fields(body), " ")
}

func retryAfter(header http.Header, body string) time.Duration {
	// Google says it in the body, as "retryDelay": "17s".
	_, delay, _ := strings.Cut(body, `"retryDelay"`)
	delay, _, _ = strings.Cut(strings.TrimLeft(delay, `: "`), `s"`)
	for _, hint := range [...]struct {
		number string
		unit   time.Duration
	}{{header.Get("Retry-After-Ms"), time.Millisecond}, {header.Get("Retry-After"), time.Second}, {delay, time.Second}} {
		if n, err := strconv.ParseFloat(hint.number, 64); err == nil && n > 0 {
			return time.Duration(min(n, 1e9) * float64(hint.unit))
		}
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}

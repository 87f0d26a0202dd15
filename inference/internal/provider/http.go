package provider

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/merkledex/merkledex/inference"
)

// Client returns given, or a new client if that is nil.
func Client(given *http.Client) *http.Client {
	if given != nil {
		return given
	}
	return NewClient(nil)
}

// NewClient returns a client that keeps many connections open and follows no redirect,
// which could take a key and a prompt elsewhere. Nil roots are the system's.
func NewClient(roots *x509.CertPool) *http.Client {
	return &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: redialer{&http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
			TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: 50 * time.Second, MaxIdleConnsPerHost: 1024,
			ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
			DisableCompression: true, WriteBufferSize: 16 << 10, TLSClientConfig: &tls.Config{RootCAs: roots},
		}},
	}
}

// A redialer sends a request again if a connection that was kept open turns out to be
// closed, as llama.cpp's often are just after a stream.
type redialer struct{ *http.Transport }

func (t redialer) RoundTrip(r *http.Request) (*http.Response, error) {
	// Package http would do this for a request marked idempotent, but not after a failed write.
	var reused atomic.Bool
	ctx := httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{
		GetConn: func(string) { reused.Store(false) },
		GotConn: func(c httptrace.GotConnInfo) { reused.Store(c.Reused) },
	})
	const mostTries = 32 // each failure discards one kept connection
	for attempt, tries := r.WithContext(ctx), 1; ; tries++ {
		response, err := t.Transport.RoundTrip(attempt)
		if err == nil || !reused.Load() || ctx.Err() != nil || r.GetBody == nil || tries == mostTries {
			return response, err
		}
		attempt = r.WithContext(ctx)
		if attempt.Body, err = r.GetBody(); err != nil {
			return nil, err
		}
	}
}

// BaseURL checks a server's address and returns it with a slash at the end.
func BaseURL(address string) (string, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery != "" {
		return "", fmt.Errorf("the address %q must start with https:// or http://, name a host, and have no query", address)
	}
	return strings.TrimRight(address, "/") + "/", nil
}

// Do sends a request, and turns any status but 200 into an error.
func Do(request *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	response, err := send(request)
	if err == nil && response.StatusCode != http.StatusOK {
		return nil, Refusal(response)
	}
	return response, err
}

// Lines calls f with each line of a body that is not blank.
func Lines(body io.Reader, f func(line []byte) error) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxArguments)
	for lines.Scan() {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			if err := f(line); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}

// PlainPrefix returns a fill's prefix after its other files, for servers that have
// no place for those.
func PlainPrefix(f *inference.Fill) string {
	if len(f.Files) == 0 {
		return f.Prefix
	}
	var b strings.Builder
	for _, file := range f.Files {
		b.WriteString("// File: " + file.Path + "\n" + file.Text + "\n\n")
	}
	return b.String() + "// File: " + cmp.Or(f.Path, "untitled") + "\n" + f.Prefix
}

// Drain reads the little that follows a stream's last event, so that its connection
// can be used again.
func Drain(body io.ReadCloser) {
	defer time.AfterFunc(20*time.Millisecond, func() { body.Close() }).Stop()
	_, _ = io.Copy(io.Discard, body) // a failure costs only the connection
}

// Post sends JSON, with a bearer token if there is one. It is for servers that have no
// SDK to link.
func Post(ctx context.Context, client *http.Client, address, key string, body any) (*http.Response, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	return Do(request, client.Do)
}

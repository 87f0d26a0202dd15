package sync

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/merkledex/merkledex/crypto"
)

func listen(t testing.TB, h http.Handler) *httptest.Server {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s
}

// tunnel is a proxy that connects to one address only.
func tunnel(address string, used *atomic.Bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != address {
			http.Error(w, "", http.StatusForbidden)
			return
		}
		used.Store(true)
		out := must(net.Dial("tcp", address))
		in, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(in, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(in, out); in.Close() }()
		_, _ = io.Copy(out, in)
		out.Close()
	}
}

func TestThroughAProxyAndALoadBalancer(t *testing.T) {
	c := newCluster(t, HandlerOptions{})
	backends := []*url.URL{must(url.Parse(listen(t, c.replicas[0].Load()).URL)), must(url.Parse(listen(t, c.replicas[1].Load()).URL))}
	balancer := httptest.NewUnstartedServer(http.StripPrefix("/prefix", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		equal(t, "protocol", r.In.Proto, "HTTP/1.1")
		equal(t, "routing hint", r.In.Header.Get("Merkledex-Namespace"), c.key.Namespace().String())
		r.SetURL(backends[c.turn.Add(1)%2])
	}}))
	balancer.Config.ErrorLog = log.New(io.Discard, "", 0)
	balancer.StartTLS()
	defer balancer.Close()
	authority := x509.NewCertPool()
	authority.AddCert(balancer.Certificate())
	var proxied atomic.Bool
	proxy := listen(t, tunnel(balancer.Listener.Addr().String(), &proxied))

	ann, bob := c.device("team/ann", files("main", 2000)), c.device("team/bob", append(files("main", 2000), "bob\n"))
	ann.server, bob.server = balancer.URL+"/prefix", balancer.URL+"/prefix/"
	ann.options.Transport = nil
	_, _, err := c.device("team/ann", nil).trySync(t.Context())
	equal(t, "error of an empty workspace", err, nil)
	_, _, err = ann.trySync(t.Context())
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); !ok {
		t.Errorf("an unknown authority gave %v", err)
	}
	ann.options.RootCAs = authority
	ann.sync(t)

	transport := &http.Transport{Proxy: http.ProxyURL(must(url.Parse(proxy.URL))), TLSClientConfig: &tls.Config{RootCAs: authority}}
	defer transport.CloseIdleConnections()
	bob.options = ClientOptions{Transport: transport, TokenSource: func(context.Context) (string, error) { return "team/bob\n", nil }}
	fetched, _ := bob.sync(t)
	equal(t, "fetched", fetched, Fetched{Accepted: 2000, Absent: 1})
	wantFirst(t, bob, "bob\n")
	bob.run(func(client *Client) { equal(t, "error", client.DeleteView(t.Context()), nil) })
	equal(t, "proxied", proxied.Load(), true)
}

func TestAddresses(t *testing.T) {
	for address, ok := range map[string]bool{
		"https://sync.test": true, "http://127.0.0.1:1": true, "http://[::1]:1/x": true, "http://localhost": true,
		"http://sync.test": false, "http://localhost.sync.test": false, "http://127.0.0.1.sync.test": false, "http://192.0.2.1": false,
		"sync.test": false, "": false, "ftp://sync.test": false, "https://ann:hunter2@sync.test": false, "https://sync.test?hunter2": false,
	} {
		// NewClient connects to nothing.
		if _, err := NewClient(address, crypto.NewKey(), ClientOptions{}); (err == nil) != ok || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", address, err)
		}
	}
}

func TestClientDistrustsWhatAnswers(t *testing.T) {
	elsewhere := listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("followed a redirect") }))
	for want, handler := range map[string]http.Handler{
		"status 307": http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect),
		"status 404": http.NotFoundHandler(),
		`refuses: \x1b[2J\nhi`: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusBadRequest)
			_, _ = io.WriteString(w, `{"code":"invalid_argument","message":"\u001b[2J\nhi"}`)
		}),
	} {
		client := must(NewClient(listen(t, handler).URL, crypto.NewKey(), ClientOptions{Token: "token"}))
		if err := client.DeleteView(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %q, want %q", err, want)
		}
		client.Close()
	}
}

func TestHandlerLimitsBodies(t *testing.T) {
	var bomb bytes.Buffer
	z := gzip.NewWriter(&bomb)
	must(z.Write(make([]byte, 1<<20)))
	z.Close()
	h := newCluster(t, HandlerOptions{}).replicas[0].Load()
	for want, change := range map[int]func(*http.Request){
		http.StatusBadRequest:            func(*http.Request) {},
		http.StatusNotImplemented:        func(r *http.Request) { r.Header.Set("Content-Encoding", "gzip") },
		http.StatusRequestEntityTooLarge: func(r *http.Request) { r.ContentLength = maxMessageBytes + 1 },
		http.StatusUnauthorized:          func(r *http.Request) { r.Header.Del("Authorization"); r.Body = nil },
		http.StatusTooManyRequests:       func(r *http.Request) { r.ContentLength, r.Body = -1, io.NopCloser(endless{}) },
	} {
		r := httptest.NewRequest(http.MethodPost, Path+"Upload", bytes.NewReader(bomb.Bytes()))
		r.Header = http.Header{"Authorization": {"Bearer team/ann"}, "Content-Type": {"application/proto"}}
		change(r)
		w := httptest.NewRecorder()
		h.ServeHTTP(w, r)
		equal(t, "status", w.Code, want)
	}
}

func TestOneTenantsStalledUploadsHoldUpNoOther(t *testing.T) {
	inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
		c.replicas[1].Store(c.replicas[0].Load())
		body, stall := io.Pipe()
		defer stall.Close()
		for range 2 * bytesInFlight / maxMessageBytes {
			r := httptest.NewRequest(http.MethodPost, Path+"Upload", body)
			r.Header = http.Header{"Authorization": {"Bearer slow/ann"}, "Content-Type": {"application/proto"}}
			go c.replicas[0].Load().ServeHTTP(httptest.NewRecorder(), r)
		}
		synctest.Wait()
		c.device("team/bob", files("main", 1000)).sync(t)
		_, _, err := c.device("slow/cat", files("main", 1000)).trySync(t.Context())
		wantError(t, err, ErrUnavailable)
	})
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

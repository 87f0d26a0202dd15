package gateway_test

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/admission"
	"github.com/merkledex/merkledex/inference/gateway"
	"github.com/merkledex/merkledex/inference/inferencetest"
	"github.com/merkledex/merkledex/inference/ollama"
	"github.com/merkledex/merkledex/inference/router"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A rig is a gateway to one model in two regions. A token is its tenant's name.
type rig struct {
	t       *testing.T
	url     string
	eu, us  *inferencetest.Server
	handler atomic.Pointer[gateway.Handler]
	policy  atomic.Pointer[gateway.Policy]
	events  chan gateway.Event
}

func start(t *testing.T, o admission.Options) *rig {
	r := &rig{t: t, eu: inferencetest.NewServer(t), us: inferencetest.NewServer(t), events: make(chan gateway.Event, 1000)}
	r.policy.Store(&gateway.Policy{})
	r.restart(o)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { r.handler.Load().ServeHTTP(w, req) }))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

// restart also changes the identity.
func (r *rig) restart(o admission.Options) *crypto.Recipient {
	model := must(router.New([]router.Route{
		{Name: "eu", Provider: "one", Region: "eu", Backend: must(ollama.New("m", ollama.Options{BaseURL: r.eu.URL})), Price: router.Price{Output: 1e6}},
		{Name: "us", Provider: "two", Region: "us", Backend: must(ollama.New("m", ollama.Options{BaseURL: r.us.URL})), Price: router.Price{Output: 1e6}},
	}, router.Options{MaxWait: time.Millisecond}))
	auth := func(req *http.Request) (gateway.Caller, error) {
		if tenant, _ := strings.CutPrefix(req.Header.Get("Authorization"), "Bearer "); tenant != "stranger" {
			return gateway.Caller{Tenant: tenant, User: "ann"}, nil
		}
		return gateway.Caller{}, errors.New("unknown")
	}
	identity := crypto.NewIdentity()
	r.handler.Store(must(gateway.NewHandler(identity, auth, map[string]*router.Router{"m": model}, gateway.HandlerOptions{
		Admission: o, MemoryBytes: 1 << 20, Policy: r.policy.Load, Observe: func(e gateway.Event) { r.events <- e },
	})))
	return identity.Recipient()
}

func (r *rig) backend(o gateway.ClientOptions) inference.Backend {
	return must(gateway.NewClient(r.url, o)).Backend("m")
}

func (r *rig) expect(b inference.Backend, text string, want error) error {
	r.t.Helper()
	got, err := inference.Collect(b.Generate(r.t.Context(), inferencetest.Ask(text)))
	if !errors.Is(err, want) || err == nil && got.Text != "Hello, wörld." {
		r.t.Fatalf("%.20s: got %+v, %v, want %v", text, got, err, want)
	}
	return err
}

func TestConforms(t *testing.T) {
	r := start(t, admission.Options{})
	r.policy.Store(&gateway.Policy{OffBackends: []string{"us"}})
	inferencetest.Run(t, r.backend(gateway.ClientOptions{}), inferencetest.Options{Fill: true, Fake: r.eu, Routed: true})
}

func TestProvidersErrors(t *testing.T) {
	r := start(t, admission.Options{})
	b := r.backend(gateway.ClientOptions{})
	for do, want := range map[string]error{
		"cut": inference.ErrTruncated, "break": inference.ErrTruncated, "limit": inference.ErrRateLimited, "quota": inference.ErrQuota,
		"long": inference.ErrTooLong, "denied": inference.ErrUnavailable, "down": inference.ErrUnavailable,
	} {
		r.restart(admission.Options{})
		err := r.expect(b, "do:"+do, want)
		if strings.Contains(err.Error(), "sk-123") || do == "limit" && inference.RetryAfter(err) <= 0 {
			t.Errorf("%s: got %v", do, err)
		}
	}
}

// A tap sees, and may change, what passes between client and gateway.
type tap struct {
	seen   bytes.Buffer
	change func([]byte) []byte
}

func (p *tap) RoundTrip(r *http.Request) (*http.Response, error) {
	p.seen.Write(must(io.ReadAll(must(r.GetBody()))))
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body := must(io.ReadAll(response.Body))
	if fmt.Fprint(&p.seen, r.Header, response.Header, string(body)); p.change != nil {
		body = p.change(body)
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func TestNothingReadablePassesOrIsObserved(t *testing.T) {
	r, p := start(t, admission.Options{}), &tap{}
	b := r.backend(gateway.ClientOptions{Token: "acme", HTTPClient: &http.Client{Transport: p}})
	_ = r.expect(b, "launchCodes", nil)
	if err := r.expect(b, "launchCodes do:invalid", inference.ErrInvalid); !strings.Contains(err.Error(), "launchCodes") {
		t.Errorf("the caller should hear why: %v", err)
	}
	first := <-r.events
	if seen := fmt.Sprint(p.seen.String(), first, <-r.events); strings.Contains(seen, "launchCodes") || strings.Contains(seen, "Hello") {
		t.Errorf("saw %q", seen)
	}
	if first.Tenant != "acme" || first.Code != "ok" || first.FirstToken <= 0 || len(first.Attempts) != 1 || first.Attempts[0].Cost != 3 {
		t.Errorf("observed %+v", first)
	}
	for _, p.change = range []func([]byte) []byte{
		func(b []byte) []byte { return b[:len(b)-1] },
		func(b []byte) []byte { return b[:4+int(b[0])] },
		func(b []byte) []byte { return b[4+int(b[0]):] },
		func(b []byte) []byte { b[20] ^= 1; return b },
	} {
		_ = r.expect(b, "hi", inference.ErrTruncated)
	}
}

func TestKeys(t *testing.T) {
	r := start(t, admission.Options{})
	pinned, trusting := r.backend(gateway.ClientOptions{Recipient: r.restart(admission.Options{})}), r.backend(gateway.ClientOptions{})
	_, _ = r.expect(pinned, "hi", nil), r.expect(trusting, "hi", nil)
	r.restart(admission.Options{})
	_, _ = r.expect(pinned, "hi", inference.ErrInvalid), r.expect(trusting, "hi", nil)
}

func TestRefusals(t *testing.T) {
	r := start(t, admission.Options{})
	_ = r.expect(r.backend(gateway.ClientOptions{Token: "stranger"}), "hi", inference.ErrDenied)
	_ = r.expect(r.backend(gateway.ClientOptions{}), strings.Repeat("x", gateway.MaxRequestBytes), inference.ErrTooLong)
	_ = r.expect(must(gateway.NewClient(r.url, gateway.ClientOptions{})).Backend("other"), "hi", inference.ErrUnsupported)
	_ = r.expect(must(gateway.NewClient(r.eu.URL, gateway.ClientOptions{})).Backend("m"), "hi", inference.ErrUnsupported)
	if _, err := gateway.NewClient("http://example.invalid", gateway.ClientOptions{}); err == nil {
		t.Error("plain HTTP was allowed")
	}
}

func TestPolicy(t *testing.T) {
	r := start(t, admission.Options{})
	acme, other := r.backend(gateway.ClientOptions{Token: "acme"}), r.backend(gateway.ClientOptions{Token: "other"})
	only := func(t gateway.Terms) *gateway.Policy {
		return &gateway.Policy{Tenants: map[string]gateway.Terms{"acme": t}}
	}
	chat := []inference.Feature{inference.Chat}
	for _, c := range []struct {
		policy      *gateway.Policy
		acme, other error
	}{
		{&gateway.Policy{OffFeatures: chat}, inference.ErrDisabled, inference.ErrDisabled},
		{&gateway.Policy{OffFeatures: []inference.Feature{inference.Tab}}, nil, nil},
		{&gateway.Policy{OffBackends: []string{"eu", "us"}}, inference.ErrDisabled, inference.ErrDisabled},
		{only(gateway.Terms{Off: true}), inference.ErrDisabled, nil},
		{only(gateway.Terms{OffFeatures: chat}), inference.ErrDisabled, nil},
		{only(gateway.Terms{Providers: []string{"one"}, Regions: []string{"us"}}), inference.ErrDisabled, nil},
		{only(gateway.Terms{Limits: admission.Limits{Tokens: admission.Quota{PerDay: 5}}}), nil, nil},
		{only(gateway.Terms{Limits: admission.Limits{Tokens: admission.Quota{PerDay: 5}}}), inference.ErrQuota, nil},
	} {
		r.policy.Store(c.policy)
		_, _ = r.expect(acme, "hi", c.acme), r.expect(other, "hi", c.other)
	}
	r.policy.Store(only(gateway.Terms{Regions: []string{"eu"}}))
	r.us.Take()
	if _ = r.expect(acme, "do:down", inference.ErrUnavailable); len(r.us.Take()) > 0 {
		t.Error("it failed over to another region")
	}
}

func TestAQueuedCallerWhoLeavesCostsNothing(t *testing.T) {
	r := start(t, admission.Options{Slots: 1, Pools: map[inference.Feature]admission.Pool{inference.Chat: {MaxWait: time.Hour}}})
	b := r.backend(gateway.ClientOptions{})
	for range b.Generate(t.Context(), inferencetest.Ask("do:hang")) {
		tab := inferencetest.Ask("hi")
		tab.Feature = inference.Tab
		if _, err := inference.Collect(b.Generate(t.Context(), tab)); !errors.Is(err, inference.ErrOverloaded) || !(<-r.events).Shed {
			t.Errorf("got %v", err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(100*time.Millisecond, cancel)
		if _, err := inference.Collect(b.Generate(ctx, inferencetest.Ask("hi"))); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		break
	}
	if e := <-r.events; e.Code != "canceled" || len(r.eu.Take())+len(r.us.Take()) != 1 {
		t.Errorf("observed %+v", e)
	}
}

func TestOneTenantCannotTakeAllTheMemory(t *testing.T) {
	r := start(t, admission.Options{})
	greedy, large := r.backend(gateway.ClientOptions{Token: "greedy"}), strings.Repeat("x", 100<<10)
	for range greedy.Generate(t.Context(), inferencetest.Ask("do:hang "+strings.Repeat(large, 7))) {
		_, _ = r.expect(greedy, large, inference.ErrOverloaded), r.expect(r.backend(gateway.ClientOptions{Token: "other"}), large, nil)
		break
	}
}

func TestOverTLSWithATokenSource(t *testing.T) {
	r := start(t, admission.Options{})
	server := httptest.NewUnstartedServer(r.handler.Load())
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	o := gateway.ClientOptions{RootCAs: x509.NewCertPool(), TokenSource: func(context.Context) (string, error) { return "acme", nil }}
	o.RootCAs.AddCert(server.Certificate())
	if _ = r.expect(must(gateway.NewClient(server.URL, o)).Backend("m"), "hi", nil); (<-r.events).Tenant != "acme" {
		t.Error("the token was not sent")
	}
}

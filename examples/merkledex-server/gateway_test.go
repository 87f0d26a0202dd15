package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	gosync "sync"
	"testing"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/gateway"
	"github.com/merkledex/merkledex/inference/inferencetest"
	"github.com/merkledex/merkledex/sync"
)

// gatewayFlags writes a gateway's files, and returns their flags and its public key.
func gatewayFlags(t *testing.T, config string) ([]string, *crypto.Recipient) {
	folder := t.TempDir()
	var out output
	for range 2 {
		if err := execute(t.Context(), &out, "identity", filepath.Join(folder, "identity")); err != nil {
			t.Fatal(err)
		}
	}
	printed := strings.Fields(out.String())
	if printed[0] != printed[1] {
		t.Error("the identity was replaced")
	}
	return []string{"--gateway", write(t, filepath.Join(folder, "gateway.json"), config), "--identity", filepath.Join(folder, "identity")},
		must(crypto.ParseRecipient(printed[0]))
}

func TestGateway(t *testing.T) {
	fake := inferencetest.NewServer(t)
	gpu := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "[[3,4]]") }))
	defer gpu.Close()
	t.Setenv("PROVIDER_KEY", "sk-secret")
	config := func(policy string) string {
		return fmt.Sprintf(`{"version": 1, "policy": %s, "models": {
			"chat": [{"name": "claude", "model": "anthropic:m", "url": %q, "key_env": "PROVIDER_KEY", "price": {"output": 1e6}}],
			"code": [{"embedder": "tei:m", "url": %q}]}}`, policy, fake.URL, gpu.URL)
	}
	flags, recipient := gatewayFlags(t, config("{}"))
	s := start(t, append(flags, "--metrics-listen", "127.0.0.1:0")...)
	token := s.token("add", "acme")
	ask := func(token, text string, want error) {
		t.Helper()
		client := must(gateway.NewClient(s.url, gateway.ClientOptions{Token: token, Recipient: recipient}))
		if _, err := inference.Collect(client.Backend("chat").Generate(t.Context(), inferencetest.Ask(text))); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	ask(token, "launchCodes", nil)
	ask(token, "launchCodes do:invalid", inference.ErrInvalid)
	ask("guess", "hi", inference.ErrDenied)
	ask(s.token("add", "--read-only", "acme"), "hi", inference.ErrDenied)
	if got := fake.Take(); len(got) != 2 || got[0].Header.Get("X-Api-Key") != "sk-secret" || got[0].Header.Get("Authorization") != "" {
		t.Errorf("the provider got %v", got)
	}
	embedder := must(must(gateway.NewClient(s.url, gateway.ClientOptions{Token: token})).Embedder(t.Context(), "code"))
	if got, err := embedder.Embed(t.Context(), embed.Document, []string{"launchCodes"}); err != nil || fmt.Sprint(got) != "[[3 4]]" {
		t.Errorf("got %v, %v", got, err)
	}

	write(t, flags[1], config(`{"off_backends": ["claude"]}`))
	ask(token, "hi", inference.ErrDisabled)
	write(t, flags[1], config(`{"off_backends": ["clod"]}`))
	ask(token, "hi", inference.ErrDisabled)
	_, metrics := get("http://" + s.log.await(t, `"serving metrics","address":"(.*?)"`) + "/metrics")
	for _, want := range []string{
		`spend_total{model="chat",tenant="acme"} 3`, `tokens_total{kind="input",model="chat",tenant="acme"} 7`, "stale_policy 1",
		`first_token_seconds_count{feature="chat",tenant="acme"} 1`, `calls_total{code="disabled",feature="chat",tenant="acme"} 2`,
	} {
		if !strings.Contains(metrics, "merkledex_gateway_"+want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
	write(t, flags[1], config("{}"))
	ask(token, "hi", nil)
	s.log.await(t, `"gateway/chat","code":"invalid","tenant":"acme".*"route":"claude"`)
	for _, secret := range []string{"launchCodes", "Hello", "sk-secret", token} {
		if strings.Contains(s.log.String()+metrics, secret) {
			t.Errorf("%q was logged", secret)
		}
	}
}

func TestSyncWorksUnderAFloodedGateway(t *testing.T) {
	flags, _ := gatewayFlags(t, fmt.Sprintf(`{"version": 1, "slots": 2, "ramp": "1ms", "pools": {"chat": {"queue": 4, "max_wait": "1h"}},
		"models": {"chat": [{"model": "ollama:m", "url": %q}]}}`, inferencetest.NewServer(t).URL))
	s := start(t, append(flags, "--rate", "4")...)
	token := s.token("add", "acme")
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}} // spare connections would delay the shutdown
	b := must(gateway.NewClient(s.url, gateway.ClientOptions{Token: token, HTTPClient: client})).Backend("chat")
	ctx, cancel := context.WithCancel(t.Context())
	var flood gosync.WaitGroup
	defer flood.Wait()
	defer cancel()
	const calls, held = 200, 6
	ended := make(chan error, calls)
	for range calls {
		flood.Go(func() {
			_, err := inference.Collect(b.Generate(ctx, inferencetest.Ask("do:hang")))
			ended <- err
		})
	}
	for range calls - held {
		if err := <-ended; !errors.Is(err, inference.ErrRateLimited) && !errors.Is(err, inference.ErrOverloaded) {
			t.Fatal(err)
		}
	}
	s.use(sync.ClientOptions{Token: token}, nil, "a file")
	s.use(sync.ClientOptions{Token: s.token("add", "newcomer")}, nil, "a file")
	if _, metrics := get(s.url + "/metrics"); !strings.Contains(metrics, `shed_total{code="overloaded"`) || strings.Contains(metrics, "acme") {
		t.Errorf("public metrics should count shed calls and name no tenant:\n%s", metrics)
	}
}

func TestABadGatewayFileIsRefused(t *testing.T) {
	const route = `{"model": "ollama:m", "url": "http://provider.invalid"}`
	for want, fields := range map[string]string{
		"no models":        `"slots": 1`,
		`"slot"`:           `"slot": 1`,
		"KIND:NAME":        `"models": {"m": [{"model": "gpt"}]}`,
		"is not openai":    `"models": {"m": [{"model": "other:m"}]}`,
		"NO_KEY is not":    `"models": {"m": [{"model": "openai:m", "url": "http://provider.invalid", "key_env": "NO_KEY"}]}`,
		"name of its own":  `"models": {"m": [` + route + "," + route + `]}`,
		"must not mix":     `"models": {"m": [{"embedder": "tei:a", "url": "http://provider.invalid"}, {"embedder": "tei:b", "url": "http://provider.invalid"}]}`,
		"not tab, chat or": `"models": {"m": [` + route + `]}, "policy": {"off_features": ["tabs"]}`,
		"more slots":       `"models": {"m": [` + route + `]}, "pools": {"tab": {"reserved": 999}}`,
	} {
		flags, _ := gatewayFlags(t, `{"version": 1, `+fields+"}")
		err := execute(t.Context(), &output{}, append(flags, "--listen", "127.0.0.1:0", "--store", t.TempDir(), "--tokens", write(t, flags[1]+".tokens", ""))...)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

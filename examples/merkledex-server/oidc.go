package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	gosync "sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/time/rate"

	"github.com/merkledex/merkledex/sync"
)

// A rule admits to a tenant the OIDC tokens that have all its claims.
type rule struct {
	Issuer   string `json:"issuer"`
	Audience string `json:"audience"`
	// A claim matches if it equals the value, or is a list that holds it.
	Claims   map[string]any `json:"claims"`
	Tenant   string         `json:"tenant"`
	ReadOnly bool           `json:"read_only"`
}

func (r rule) check() error {
	u, err := url.Parse(r.Issuer)
	if err != nil {
		return fmt.Errorf("issuer: %w", err)
	}
	if address, _ := netip.ParseAddr(u.Hostname()); u.Scheme != "https" && (u.Scheme != "http" || !address.IsLoopback()) {
		return errors.New("the issuer must be an https URL")
	}
	// A public issuer signs a token for any audience to anybody who has an account.
	if r.Audience == "" || len(r.Claims) == 0 {
		return errors.New("an audience and at least one claim are required")
	}
	for name, value := range r.Claims {
		switch value.(type) {
		case string, bool, float64:
		default:
			return fmt.Errorf("claim %q must be a string, boolean or number", name)
		}
	}
	return sync.CheckTenant(r.Tenant)
}

func (r rule) matches(audience []string, claims map[string]any) bool {
	for name, want := range r.Claims {
		if list, _ := claims[name].([]any); claims[name] != want && !slices.Contains(list, want) {
			return false
		}
	}
	// Some issuers let users give any address.
	if verified, stated := claims["email_verified"]; r.Claims["email"] != nil && stated && verified != true && verified != "true" {
		return false
	}
	return slices.Contains(audience, r.Audience)
}

// issuers holds the configured issuers by URL. The server contacts no others.
type issuers map[string]*issuer

type issuer struct {
	url    string
	rules  []rule
	client *http.Client

	mu       gosync.Mutex
	verifier *oidc.IDTokenVerifier // nil until discovery has worked
}

func readIssuers(path string) (issuers, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--oidc: %w", err)
	}
	all, err := parseIssuers(data)
	if err != nil {
		return nil, fmt.Errorf("--oidc: %s: %w", path, err)
	}
	return all, nil
}

func parseIssuers(data []byte) (issuers, error) {
	var file struct {
		Version int    `json:"version"`
		Rules   []rule `json:"rules"`
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&file); err != nil {
		return nil, err
	}
	if file.Version != 1 || len(file.Rules) == 0 {
		return nil, errors.New(`want "version": 1, and at least one rule`)
	}
	all := issuers{}
	for i, r := range file.Rules {
		if err := r.check(); err != nil {
			return nil, fmt.Errorf("rule %d: %w", i+1, err)
		}
		if all[r.Issuer] == nil {
			all[r.Issuer] = &issuer{url: r.Issuer, client: &http.Client{Timeout: 10 * time.Second, Transport: sparing{rate.NewLimiter(1, 10)}}}
		}
		all[r.Issuer].rules = append(all[r.Issuer].rules, r)
	}
	return all, nil
}

// sparing keeps forged tokens, each of which prompts a look for new keys, from
// flooding the issuer.
type sparing struct{ *rate.Limiter }

func (s sparing) RoundTrip(r *http.Request) (*http.Response, error) {
	if !s.Allow() {
		return nil, errors.New("the issuer has been asked too often")
	}
	return http.DefaultTransport.RoundTrip(r)
}

// claimedIssuer serves only to choose whose keys to verify a token with.
func claimedIssuer(token string) string {
	_, rest, _ := strings.Cut(token, ".")
	payload, _, _ := strings.Cut(rest, ".")
	data, _ := base64.RawURLEncoding.DecodeString(payload)
	var claims struct {
		Issuer string `json:"iss"`
	}
	_ = json.Unmarshal(data, &claims)
	return claims.Issuer
}

func (all issuers) identify(ctx context.Context, raw string) (sync.Principal, error) {
	from := all[claimedIssuer(raw)]
	if from == nil {
		return sync.Principal{}, errors.New("unknown token or issuer")
	}
	verifier, err := from.discover(ctx)
	if err != nil {
		return sync.Principal{}, fmt.Errorf("%w: discover %s: %w", sync.ErrUnavailable, from.url, err)
	}
	verified, err := verifier.Verify(ctx, raw)
	if err != nil {
		return sync.Principal{}, fmt.Errorf("token of %s: %.200s", from.url, err.Error())
	}
	var claims map[string]any
	if err := verified.Claims(&claims); err != nil || verified.Subject == "" {
		return sync.Principal{}, fmt.Errorf("token of %s: no subject", from.url)
	}
	subject := "oidc:" + from.url + "#" + verified.Subject
	for _, r := range from.rules {
		if r.matches(verified.Audience, claims) {
			return sync.Principal{Tenant: r.Tenant, Subject: subject, ReadOnly: r.ReadOnly}, nil
		}
	}
	return sync.Principal{}, fmt.Errorf("no rule admits %s", subject)
}

// discover waits for the first token, so that an issuer that is down stops nobody else.
func (i *issuer) discover(ctx context.Context) (*oidc.IDTokenVerifier, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.verifier == nil {
		provider, err := oidc.NewProvider(oidc.ClientContext(ctx, i.client), i.url)
		if err != nil {
			return nil, err
		}
		i.verifier = provider.Verifier(&oidc.Config{SkipClientIDCheck: true}) // each rule has its own audience
	}
	return i.verifier, nil
}

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/merkledex/merkledex/sync"
)

func TestOIDC(t *testing.T) {
	key, forger := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	provider := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "1", Algorithm: oidc.ES256}}, Algorithms: []string{oidc.ES256}}
	var down atomic.Bool
	var asked atomic.Int64
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1); down.Load() {
			http.Error(w, "", http.StatusServiceUnavailable)
			return
		}
		provider.ServeHTTP(w, r)
	}))
	defer issuer.Close()
	provider.SetIssuer(issuer.URL)
	stranger := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("asked an issuer that a token named") }))
	defer stranger.Close()

	s := start(t, "--oidc", write(t, filepath.Join(t.TempDir(), "rules"), fmt.Sprintf(`{"version": 1, "rules": [
		{"issuer": %[1]q, "audience": "merkledex", "tenant": "team", "claims": {"repository": "acme/app", "ref": "refs/heads/main"}},
		{"issuer": %[1]q, "audience": "merkledex", "tenant": "team", "claims": {"repository": "acme/app"}, "read_only": true},
		{"issuer": %[1]q, "audience": "merkledex", "tenant": "team", "claims": {"groups": "engineers"}},
		{"issuer": %[1]q, "audience": "merkledex", "tenant": "team", "claims": {"email": "ann@acme.test"}}]}`, issuer.URL)))
	type claims = map[string]any
	payload := func(changes claims) []byte {
		all := claims{"iss": issuer.URL, "aud": "merkledex", "sub": "job", "exp": time.Now().Add(time.Hour).Unix(), "repository": "acme/app", "ref": "refs/heads/main"}
		maps.Copy(all, changes)
		return must(json.Marshal(all))
	}
	signed := func(key *ecdsa.PrivateKey, changes claims) sync.ClientOptions {
		return sync.ClientOptions{Token: oidctest.SignIDToken(key, "1", oidc.ES256, string(payload(changes)))}
	}

	down.Store(true)
	s.use(signed(key, nil), sync.ErrUnavailable)
	s.use(sync.ClientOptions{Token: s.token("add", "team")}, nil)
	down.Store(false)
	for _, test := range []struct {
		changes claims
		want    error
	}{
		{nil, nil},
		{claims{"ref": "refs/pull/1/merge"}, sync.ErrReadOnly},
		{claims{"repository": nil, "groups": []any{claims{}, "engineers"}}, nil},
		{claims{"repository": nil, "email": "ann@acme.test", "email_verified": true}, nil},
		{claims{"repository": nil, "email": "ann@acme.test", "email_verified": false}, sync.ErrUnauthenticated},
		{claims{"repository": "acme/other"}, sync.ErrUnauthenticated},
		{claims{"aud": "other"}, sync.ErrUnauthenticated},
		{claims{"sub": ""}, sync.ErrUnauthenticated},
		{claims{"exp": time.Now().Add(-time.Hour).Unix()}, sync.ErrUnauthenticated},
		{claims{"iss": stranger.URL}, sync.ErrUnauthenticated},
	} {
		s.use(signed(key, test.changes), test.want)
	}
	encode := base64.RawURLEncoding.EncodeToString
	s.use(sync.ClientOptions{Token: encode([]byte(`{"alg":"none"}`)) + "." + encode(payload(nil)) + "."}, sync.ErrUnauthenticated)
	for range 100 {
		s.use(signed(forger, nil), sync.ErrUnauthenticated)
	}
	s.use(signed(key, nil), nil)
	if asked.Load() > 50 || strings.Contains(s.log.String(), "eyJ") {
		t.Errorf("the issuer was asked %d times, or the log has part of a token", asked.Load())
	}
}

func TestUnsafeRulesAreRefused(t *testing.T) {
	const good = `{"version":1,"rules":[{"issuer":"https://id.test","audience":"a","claims":{"b":"c"},"tenant":"d"}]}`
	must(parseIssuers([]byte(good)))
	for from, to := range map[string]string{`"b":"c"`: "", `"a"`: `""`, "https": "http", `"c"`: "null", `"d"`: `"D"`, `"tenant"`: `"readonly":true,"tenant"`, ":1": ":2"} {
		if _, err := parseIssuers([]byte(strings.Replace(good, from, to, 1))); err == nil {
			t.Errorf("accepted %s in place of %s", to, from)
		}
	}
}

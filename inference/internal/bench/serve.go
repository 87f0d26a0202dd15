package main

import (
	"net/http"
	"net/http/httputil"
	"net/url"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/inference/admission"
	"github.com/merkledex/merkledex/inference/gateway"
	"github.com/merkledex/merkledex/inference/internal/provider"
	"github.com/merkledex/merkledex/inference/openai"
	"github.com/merkledex/merkledex/inference/router"
)

func serve(kind, address, backend string) error {
	newHandler := newGateway
	if kind == "proxy" {
		newHandler = newProxy
	}
	h, err := newHandler(backend)
	if err != nil {
		return err
	}
	return http.ListenAndServe(address, h)
}

// newProxy has the same pool of connections as the gateway.
func newProxy(backend string) (http.Handler, error) {
	target, err := url.Parse(backend)
	if err != nil {
		return nil, err
	}
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: provider.Client(nil).Transport}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise an instant answer can close the request's body while it is being passed on.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	}), nil
}

func newGateway(backend string) (http.Handler, error) {
	b, err := openai.New("m", openai.Options{BaseURL: backend, APIKey: "sk-dummy"})
	if err != nil {
		return nil, err
	}
	model, err := router.New([]router.Route{{Name: "instant", Backend: b}}, router.Options{})
	if err != nil {
		return nil, err
	}
	anybody := func(*http.Request) (gateway.Caller, error) { return gateway.Caller{Tenant: "acme"}, nil }
	return gateway.NewHandler(crypto.NewIdentity(), anybody, map[string]*router.Router{"m": model}, gateway.HandlerOptions{Admission: admission.Options{Ramp: -1}})
}

package main

import (
	"errors"
	"net/http"
	"net/http/httptest"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/merkledex/merkledex/sync"
	"github.com/merkledex/merkledex/sync/folderstore"
)

// serve TOKEN starts a server that accepts TOKEN, and sets MERKLEDEX_SERVER.
func serve(ts *testscript.TestScript, _ bool, args []string) {
	store, err := folderstore.Open(ts.MkAbs("bucket"))
	ts.Check(err)
	handler, err := sync.NewHandler(store, sync.AuthenticatorFunc(func(r *http.Request) (sync.Principal, error) {
		if sync.BearerToken(r) != args[0] {
			return sync.Principal{}, errors.New("unknown token")
		}
		return sync.Principal{Tenant: "team", Subject: "member"}, nil
	}), sync.HandlerOptions{})
	ts.Check(err)
	server := httptest.NewServer(handler)
	ts.Defer(server.Close)
	ts.Setenv("MERKLEDEX_SERVER", server.URL)
}

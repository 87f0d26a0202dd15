// Command team runs a server and two clients in one process. The first indexes a
// folder and uploads it; the second gets the same index without embedding anything.
//
//	go run ./examples/team DIR
package main

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/sync"
	"github.com/merkledex/merkledex/sync/folderstore"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: team DIR")
	}
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir string) error {
	scratch, err := os.MkdirTemp("", "team")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	// The server has a store and a token, and never the key.
	token, key := rand.Text(), crypto.NewKey()
	store, err := folderstore.Open(filepath.Join(scratch, "bucket"))
	if err != nil {
		return err
	}
	handler, err := sync.NewHandler(store, sync.AuthenticatorFunc(func(r *http.Request) (sync.Principal, error) {
		if subtle.ConstantTimeCompare([]byte(sync.BearerToken(r)), []byte(token)) != 1 {
			return sync.Principal{}, errors.New("unknown token")
		}
		return sync.Principal{Tenant: "team", Subject: "member"}, nil
	}), sync.HandlerOptions{})
	if err != nil {
		return err
	}
	server := httptest.NewServer(handler)
	defer server.Close()

	remote := &merkledex.Remote{
		Server: server.URL,
		Key:    func(context.Context, string) (*crypto.Key, error) { return key, nil },
		Client: sync.ClientOptions{Token: token},
	}
	for _, device := range []string{"first", "second"} {
		index, err := merkledex.Open(dir, merkledex.Options{Home: filepath.Join(scratch, device), Remote: remote})
		if err != nil {
			return err
		}
		r, err := index.Sync(ctx, merkledex.SyncOptions{})
		if err := errors.Join(err, index.Close()); err != nil {
			return err
		}
		fmt.Printf("%s: %d chunks embedded, %d files downloaded, %d uploaded\n", device, r.Embedded, r.Downloaded, r.Uploaded)
	}
	return nil
}

package sync

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/merkle"
	"github.com/merkledex/merkledex/sync/internal/wire"
)

// leaks returns the names of the secrets that appear in data, raw or encoded.
func leaks(data []byte, secrets map[string][]byte) (found []string) {
	for name, s := range secrets {
		s = s[:12]
		for _, form := range []string{string(s), hex.EncodeToString(s), base64.StdEncoding.EncodeToString(s), base64.URLEncoding.EncodeToString(s), strings.Trim(fmt.Sprintf("%d", s), "[]")} {
			if bytes.Contains(data, []byte(form)) {
				found = append(found, name)
			}
		}
	}
	return found
}

func TestNothingReadableReachesTheServer(t *testing.T) {
	var log bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&log, nil))
	o := HandlerOptions{Logger: logger, Observe: func(e Event) { logger.Info("request", "event", fmt.Sprintf("%+v", e)) }}
	inCluster(t, o, func(t *testing.T, c *cluster) {
		ann := c.device("team/ann-with-her-token", files("func launchCodes", 40))
		ann.options.ViewName = "feature/secret-project"
		never := map[string][]byte{
			"identifier": []byte("func launchCodes"), "view name": []byte(ann.options.ViewName),
			"root key": must(base64.RawURLEncoding.DecodeString(strings.TrimPrefix(c.key.Reveal(), "mdx-key-1-"))),
		}
		lent := map[string][]byte{}
		for i, content := range ann.files {
			digest, hash, key := crypto.Sum([]byte(content)), merkle.Sum([]byte(content)), ann.secrets(ann.files)[i].Reveal()
			vectors := reinterpret[byte](embed(content).Vectors)
			never[fmt.Sprint("digest ", i)], never[fmt.Sprint("hash ", i)], never[fmt.Sprint("vector ", i)] = digest[:], hash[:], vectors[testDimensions:]
			lent[fmt.Sprint("key ", i)], lent[fmt.Sprint("query ", i)] = key[len(crypto.ID{}):], vectors
		}
		never["version"] = []byte(ann.view().Version)
		wire := func() (all []byte) {
			for _, e := range c.exchanges {
				all = append(append(all, e.request...), e.reply...)
			}
			return all
		}
		wantNone := func(where string, data []byte, secrets map[string][]byte) {
			t.Helper()
			if found := leaks(data, secrets); len(found) > 0 || len(data) == 0 {
				t.Errorf("%s has %d bytes, with %v", where, len(data), found)
			}
		}

		ann.sync(t)
		c.device("team/bob", append(files("func launchCodes", 40), "more\n")).sync(t)
		wantNone("the wire before a search", wire(), lent)
		wantFirst(t, ann, ann.files[0])
		c.collect()
		c.store.hook = func(string, string) error { return errInjected }
		c.restart(0, 1)
		_, err := ann.search(t.Context(), ann.files[0], 1)
		wantError(t, err, ErrUnavailable)
		if strings.Contains(err.Error(), errInjected.Error()) || !strings.Contains(log.String(), errInjected.Error()) {
			t.Errorf("the store's error belongs in the log and not in %q", err)
		}

		wantNone("the wire", wire(), never)
		equal(t, "keys and queries that a search puts on the wire", len(leaks(wire(), lent)), len(ann.files)+1)
		maps.Copy(never, lent)
		var bucket []byte
		for name, data := range c.store.snapshot() {
			bucket = append(append(bucket, name...), data...)
		}
		wantNone("the log", log.Bytes(), never)
		wantNone("the client's state", ann.options.State, never)
		never["subject"] = []byte("ann-with-her-token")
		wantNone("the bucket", bucket, never)
	})
}

func TestOutsidersGetNothing(t *testing.T) {
	inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
		ann := c.device("team/ann", files("main", 5))
		ann.sync(t)
		wantFirst(t, ann, ann.files[0])
		c.turn.Add(1)
		wantFirst(t, ann, ann.files[0])

		wrongKey := c.device("team/bob", ann.files)
		wrongKey.key = crypto.NewKey()
		equal(t, "a wrong key", wrongKey.download(t), Fetched{Absent: 5})
		equal(t, "another tenant with the key", c.device("others/ann", ann.files).download(t), Fetched{Absent: 5})

		// A teammate who is told an id gets sealed bytes, which the root key does not open.
		bob := must(NewClient(ann.server, c.key, c.device("team/bob", nil).options))
		id := ann.secrets(ann.files)[0].ID()
		sealed := must(bob.remote.rpc.Fetch(t.Context(), &wire.FetchRequest{Namespace: bob.namespace[:], Ids: id[:]})).Data
		guess := ann.secrets([]string{ann.files[0] + " "})[0].Reveal()
		copy(guess[:], id[:])
		if _, err := crypto.RestoreSecret(bob.namespace, guess).Open(sealed); len(sealed) == 0 || err == nil {
			t.Errorf("opened %d bytes without the file", len(sealed))
		}

		// Even with Ann's state, nobody else can search, read, change or delete her view.
		before := c.store.snapshot()
		for _, token := range []string{"team/bob", "others/ann"} {
			other := must(NewClient(ann.server, c.key, ClientOptions{Token: token, Transport: c, State: ann.options.State}))
			namespace, view, root := other.namespace[:], other.view[:], other.state.root[:]
			for range c.replicas {
				found := must(other.remote.rpc.Search(t.Context(), &wire.SearchRequest{Namespace: namespace, View: view, Root: root, Query: bytes.Repeat([]byte{1}, testDimensions), Limit: 5}))
				equal(t, "hits", len(found.Hits), 0)
			}
			branches := must(other.remote.rpc.Sync(t.Context(), &wire.SyncRequest{Namespace: namespace, View: view, Base: root, Root: root})).Branches
			equal(t, "the view looks empty", bytes.Equal(branches, make([]byte, 8192)), true)
			equal(t, "error", other.DeleteView(t.Context()), nil)
		}
		equal(t, "the bucket is unchanged", reflect.DeepEqual(c.store.snapshot(), before), true)
	})
}

package sync

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"testing"

	"github.com/merkledex/merkledex/crypto"
)

func FuzzDecodeEntry(f *testing.F) {
	f.Add(must(embed("one\ntwo\n").AppendBinary(nil)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if e, err := DecodeEntry(data); err == nil && !sameEntry(e, must(DecodeEntry(must(e.AppendBinary(nil))))) {
			t.Error("an entry changed on its way")
		}
	})
}

func FuzzDecodeState(f *testing.F) {
	s := newState(crypto.Namespace{1})
	s.ids, s.rejected[crypto.ID{2}], s.trials[crypto.ID{3}] = []crypto.ID{{4}}, true, trial{5, 6}
	f.Add(s.encode()[:len(s.encode())-crc32.Size])
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, ok := decodeState(binary.LittleEndian.AppendUint32(slices.Clip(data), crc32.ChecksumIEEE(data))); ok {
			if again, ok := decodeState(s.encode()); !ok || !reflect.DeepEqual(s, again) {
				t.Error("a state changed on its way")
			}
		}
	})
}

// session makes every kind of request, the same each time but for nonces and times.
func session(t testing.TB, c *cluster) *device {
	c.key = must(crypto.ParseKey("mdx-key-1-AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAARjNxz"))
	ann := c.device("team/ann", files("main", 2))
	ann.options.ViewName = "view"
	_, _, _ = ann.trySync(t.Context())
	ann.files, ann.index["new\n"] = append(ann.files, "new\n"), embed("new\n")
	_, _ = ann.search(t.Context(), "new\n", 2)
	return ann
}

// FuzzHandler checks that no request crashes the server or harms another's view.
func FuzzHandler(f *testing.F) {
	methods := []string{"Fetch", "Upload", "Sync", "Search", "DeleteView"}
	seed := newCluster(f, HandlerOptions{})
	session(f, seed).run(func(c *Client) { _ = c.DeleteView(f.Context()) })
	for _, e := range seed.exchanges {
		f.Add(uint8(slices.Index(methods, e.method)), e.requestBody)
	}
	f.Add(uint8(len(methods)), []byte(`{"namespace":"AAAAAAAAAAAAAAAAAAAAAA=="}`))
	f.Fuzz(func(t *testing.T, kind uint8, body []byte) {
		inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
			ann := session(t, c)
			other := c.device("team/bob", files("other", 2))
			other.sync(t)
			r := httptest.NewRequest(http.MethodPost, Path+methods[int(kind)%len(methods)], bytes.NewReader(body))
			r.Header = http.Header{"Authorization": {"Bearer team/ann"}, "Content-Type": {[]string{"application/proto", "application/json"}[int(kind)/len(methods)%2]}}
			w := httptest.NewRecorder()
			if c.replicas[0].Load().ServeHTTP(w, r); w.Code >= http.StatusInternalServerError {
				t.Errorf("status %d: %s", w.Code, w.Body)
			}
			c.collect()
			ann.sync(t)
			wantOnlyOwn(t, other, "new\n")
		})
	})
}

// FuzzClient replaces one reply, or all from one on, and checks that the client
// takes in nothing false and recovers.
func FuzzClient(f *testing.F) {
	seed := newCluster(f, HandlerOptions{})
	session(f, seed)
	for i, e := range seed.exchanges {
		f.Add(uint8(i), i%2 == 0, e.replyBody)
		f.Add(uint8(0), true, e.replyBody)
	}
	f.Fuzz(func(t *testing.T, at uint8, onwards bool, body []byte) {
		inCluster(t, HandlerOptions{}, func(t *testing.T, c *cluster) {
			c.intercept = func(_ *http.Request, serve func() *http.Response) (*http.Response, error) {
				reply := serve()
				if n := len(c.exchanges) - 1; n == int(at%8) || onwards && n > int(at%8) {
					reply.Body = io.NopCloser(bytes.NewReader(body))
				}
				return reply, nil
			}
			ann := session(t, c)
			if len(c.exchanges) > 40 {
				t.Errorf("made %d requests", len(c.exchanges))
			}
			c.intercept = nil
			ann.download(t)
			ann.sync(t)
		})
	})
}

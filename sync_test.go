package merkledex

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	gosync "sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/sync"
	"github.com/merkledex/merkledex/sync/folderstore"
)

// A team has two replicas on one store, behind a balancer that records the traffic.
type team struct {
	t        *testing.T
	key      *crypto.Key
	bucket   string
	server   *httptest.Server
	replicas [2]*sync.Handler

	requests atomic.Int32
	down     atomic.Bool
	dropping atomic.Int32 // one reply in so many is lost
	mu       gosync.Mutex
	traffic  []byte
}

func newTeam(t *testing.T) *team {
	m := &team{t: t, key: crypto.NewKey(), bucket: t.TempDir()}
	auth := sync.AuthenticatorFunc(func(r *http.Request) (sync.Principal, error) {
		if token := sync.BearerToken(r); token != "bad" {
			return sync.Principal{Tenant: "team", Subject: token, ReadOnly: token == "reader"}, nil
		}
		return sync.Principal{}, errors.New("unknown token")
	})
	for i := range m.replicas {
		store, err := folderstore.Open(m.bucket)
		if err == nil {
			m.replicas[i], err = sync.NewHandler(store, auth, sync.HandlerOptions{Freshness: time.Nanosecond, Retention: time.Nanosecond})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	m.server = httptest.NewServer(m)
	t.Cleanup(m.server.Close)
	return m
}

func (m *team) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n := m.requests.Add(1)
	if m.down.Load() {
		http.Error(w, "down", http.StatusBadGateway)
		return
	}
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	reply := httptest.NewRecorder()
	m.replicas[n%2].ServeHTTP(reply, r)
	if every := m.dropping.Load(); every > 0 && n%every == 0 {
		panic(http.ErrAbortHandler)
	}
	m.mu.Lock()
	m.traffic = append(append(m.traffic, body...), reply.Body.Bytes()...)
	m.mu.Unlock()
	for name, values := range reply.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes())
}

// cost returns the requests, and their bytes, since the last call.
func (m *team) cost() (requests int, traffic []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	traffic, m.traffic = m.traffic, nil
	return int(m.requests.Swap(0)), traffic
}

func (m *team) remote(token string) *Remote {
	key := m.key
	return &Remote{Server: m.server.URL, Client: sync.ClientOptions{Token: token}, Key: func(context.Context, string) (*crypto.Key, error) { return key, nil }}
}

func (m *team) open(f *fixture, token string) *Index {
	return f.openWith(Options{Remote: m.remote(token)})
}

// sync runs as a short-lived process would.
func (m *team) sync(f *fixture, token string) SyncReport {
	f.Helper()
	ix := m.open(f, token)
	report, err := ix.Sync(f.Context(), SyncOptions{})
	f.check(errors.Join(err, ix.Close()))
	return report
}

// member returns a workspace with the files that all the team has.
func (m *team) member(files int) *fixture {
	f := newFixture(m.t, "secret_plans/walrus.go", "package p\n\nfunc LaunchTheWalrus() {}\n", "empty.txt", "")
	f.writeMany(files)
	return f
}

func (m *team) objects() (paths []string) {
	_ = filepath.WalkDir(m.bucket, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	})
	return paths
}

func TestATeammateEmbedsNothing(t *testing.T) {
	m := newTeam(t)
	ann, bob := m.member(40), m.member(40)
	bob.write("d0/f0.go", strings.ReplaceAll(source(0, 1, 2, 3), "\n", "\r\n"))
	if r := m.sync(ann, "ann"); r.Uploaded != 41 || r.Embedded != r.Chunks {
		t.Errorf("the first sync gives %+v", r)
	}
	if r := m.sync(bob, "bob"); r.Embedded != 0 || r.Downloaded != 41 || r.Uploaded != 0 {
		t.Errorf("the teammate's gives %+v", r)
	}
	bob.wantFresh(bob.open())

	_, seen := m.cost()
	for _, path := range m.objects() {
		data, err := os.ReadFile(path)
		ann.check(err)
		seen = append(append(seen, path...), data...)
	}
	v := ann.open().core.State().View
	vector, _ := v.Segments()[0].Vectors(0, 1)
	plain := make([]byte, 16)
	for i := range plain {
		plain[i] = byte(vector[i])
	}
	for _, secret := range []string{"secret_plans", "alrus", "step 1 of", string(plain), m.key.Reveal()} {
		if bytes.Contains(seen, []byte(secret)) {
			t.Errorf("%q left the device", secret)
		}
	}

	m.key = crypto.NewKey()
	if r := m.sync(m.member(40), "eve"); r.Downloaded != 0 {
		t.Errorf("another key gives %+v", r)
	}
	m.key = crypto.NewKey()
	if r := m.sync(ann, "ann"); r.Embedded != 0 || r.Uploaded != 41 {
		t.Errorf("a rotated key gives %+v", r)
	}
}

func TestSyncCostsFollowTheChange(t *testing.T) {
	m := newTeam(t)
	f := m.member(200)
	m.sync(f, "ann")
	m.cost()
	m.sync(f, "ann")
	if requests, traffic := m.cost(); requests != 1 || len(traffic) > 500 {
		t.Errorf("nothing changed: %d requests of %d bytes", requests, len(traffic))
	}
	f.write("d0/f0.go", source(0, 1, 2, 999))
	r := m.sync(f, "ann")
	if requests, traffic := m.cost(); requests > 2 || r.Uploaded != 1 || r.Embedded != 1 || len(traffic) > r.UploadedBytes+1000 {
		t.Errorf("one edit: %d requests of %d bytes, %+v", requests, len(traffic), r)
	}
}

func TestNothingIsSentUntilASyncBinds(t *testing.T) {
	m := newTeam(t)
	f := m.member(250)
	wantSilence := func(why string) {
		t.Helper()
		m.cost()
		ix := m.open(f, "ann")
		f.update(ix)
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		f.check(ix.Watch(ctx, WatchOptions{SyncDelay: time.Millisecond}))
		if requests, _ := m.cost(); requests > 0 {
			t.Errorf("%s: %d requests", why, requests)
		}
	}
	wantSilence("never synced")
	if _, err := m.open(f, "bad").Sync(t.Context(), SyncOptions{}); !errors.Is(err, sync.ErrUnauthenticated) {
		t.Errorf("a bad token gives %v", err)
	}
	wantSilence("after a failed sync")
	m.sync(f, "ann")
	if server := f.status(f.open()).Server; server != m.server.URL {
		t.Errorf("it is bound to %q", server)
	}
	first := m.key
	m.key = crypto.NewKey()
	wantSilence("with another key")
	m.key = first
	f.check(m.open(f, "ann").Unbind(t.Context()))
	wantSilence("unbound")
	if _, err := f.open().Sync(t.Context(), SyncOptions{}); !errors.Is(err, ErrNoRemote) {
		t.Errorf("no server gives %v", err)
	}
}

func TestDownloadOnly(t *testing.T) {
	m := newTeam(t)
	m.sync(m.member(5), "ann")
	stored := len(m.objects())
	for token, o := range map[string]SyncOptions{"reader": {}, "bob": {DownloadOnly: true}} {
		f := m.member(6)
		if r, err := m.open(f, token).Sync(t.Context(), o); err != nil || !r.DownloadOnly || r.Downloaded != 6 || len(m.objects()) != stored {
			t.Errorf("%s: %+v, %v", token, r, err)
		}
	}
}

func TestDownloadOnlyStillTriesTheServer(t *testing.T) {
	m := newTeam(t)
	f := m.member(1)
	f.index()
	if _, err := m.open(f, "bad").Sync(t.Context(), SyncOptions{DownloadOnly: true}); !errors.Is(err, sync.ErrUnauthenticated) {
		t.Errorf("got %v", err)
	}
}

func TestSyncRepairsDamageAndUploadsEverything(t *testing.T) {
	m := newTeam(t)
	f := m.member(250)
	f.update(f.openWith(Options{Workers: 1}))
	segments, _ := filepath.Glob(filepath.Join(f.home, "segments", "*"))
	data, err := os.ReadFile(segments[0])
	f.check(err)
	data[len(data)/2] ^= 1
	f.check(os.WriteFile(segments[0], data, 0o600))
	if r := m.sync(f, "ann"); r.Uploaded != 251 || r.Drafted != 0 {
		t.Errorf("got %+v", r)
	}
}

func TestAnEntryThatDoesNotFitIsReplaced(t *testing.T) {
	m := newTeam(t)
	f := newFixture(t, "a.go", source(1, 2))
	ix := m.open(f, "ann")
	other, err := ix.core.MakeEntry(t.Context(), "a.go", []byte(source(1)))
	f.check(err)
	vandal, err := sync.NewClient(m.server.URL, m.key, sync.ClientOptions{Token: "vandal"})
	f.check(err)
	defer vandal.Close()
	_, err = vandal.Push(t.Context(), sync.View{
		Secrets: func() ([]crypto.Secret, error) {
			return []crypto.Secret{ix.core.Secret(m.key, "a.go", crypto.Sum([]byte(source(1, 2))))}, nil
		},
		Entry: func(context.Context, int) (*sync.Entry, error) { return other, nil },
	})
	f.check(err)
	if r := m.sync(f, "ann"); r.Downloaded != 0 || r.Uploaded != 1 {
		t.Errorf("got %+v", r)
	}
	next := newFixture(t, "a.go", source(1, 2))
	if r := m.sync(next, "bob"); r.Embedded != 0 {
		t.Errorf("the next teammate gets %+v", r)
	}
	next.wantFresh(next.open())
}

func TestWatchSyncsAndCatchesUpAfterAnOutage(t *testing.T) {
	m := newTeam(t)
	f := m.member(2)
	m.sync(f, "ann")
	ix := m.open(f, "ann")
	events := ix.Subscribe(t.Context())
	f.watchWith(ix, WatchOptions{Debounce: time.Millisecond, SyncDelay: 5 * time.Millisecond})

	m.down.Store(true)
	f.write("new.go", "package p\n\nfunc Narwhal() {}\n")
	for event := range events {
		if errors.Is(event.Err, sync.ErrUnavailable) {
			break
		}
	}
	f.wantFirst(ix, "Narwhal", "new.go")
	m.down.Store(false)
	f.await("the upload", func() bool {
		reader := newFixture(t, "new.go", "package p\n\nfunc Narwhal() {}\n")
		return m.sync(reader, "reader").Downloaded == 1
	})

	before := ix.link.binding().State
	f.write(".merkledexignore", "d0/\nd1/\nnew.go\n")
	f.await("a smaller view", func() bool { return len(ix.link.binding().State) < len(before) })
}

func TestSearchOnServerSeesOnlyItsOwnBranch(t *testing.T) {
	m := newTeam(t)
	ann, bob := m.member(5), m.member(5)
	ann.write("bread.md", "# Bread\n\nBake the bread in the oven.\n")
	bob.write("cake.md", "# Cake\n\nBake the cake in the oven.\n")
	m.sync(ann, "ann")
	for f, want := range map[*fixture]string{ann: "bread.md", bob: "cake.md"} {
		results, err := m.open(f, "member").SearchOnServer(t.Context(), "bake bread in the oven", 0)
		if f.check(err); len(results.Hits) == 0 || results.Hits[0].Path != want || results.Hits[0].EndLine != 3 || results.Coverage.Pending != 0 {
			t.Errorf("got %+v, want %s", results, want)
		}
	}
	if s := bob.status(bob.open()); s.Bytes != 0 || s.Server != "" {
		t.Errorf("the thin client has %+v", s)
	}
}

// Whatever befalls the server, every client ends equal to a fresh index.
func TestTeamSurvivesFaults(t *testing.T) {
	m, rng := newTeam(t), rand.New(rand.NewPCG(1, 1))
	members := []*fixture{m.member(8), m.member(8), m.member(8)}
	m.dropping.Store(11)
	for range 40 {
		f := members[rng.IntN(len(members))]
		f.write(fmt.Sprintf("e%d.go", rng.IntN(4)), source(rng.IntN(6), rng.IntN(2)))
		var collecting gosync.WaitGroup
		switch objects := m.objects(); rng.IntN(5) {
		case 0:
			if len(objects) > 0 {
				f.check(os.Remove(objects[rng.IntN(len(objects))]))
			}
		case 1:
			collecting.Go(func() { _, _ = m.replicas[0].Collect(t.Context()) })
		case 2:
			f.check(os.RemoveAll(f.home))
		}
		ctx, kill := context.WithTimeout(t.Context(), time.Duration(rng.IntN(40))*time.Millisecond)
		ix := m.open(f, "member")
		_, _ = ix.Sync(ctx, SyncOptions{}) // it may fail; the end is what counts
		kill()
		ix.Close()
		collecting.Wait()
	}
	m.dropping.Store(0)
	for _, f := range members {
		m.sync(f, "member")
		f.wantFresh(f.open())
		f.check(os.RemoveAll(f.home))
		if r := m.sync(f, "member"); r.Embedded != 0 {
			t.Errorf("the server was not repaired: %+v", r)
		}
		f.wantFresh(f.open())
	}
}

package sync

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/sync/internal/pack"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.loop"), goleak.IgnoreAnyFunction("os/signal.NotifyContext.func1"))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var errInjected = errors.New("injected failure")

// A memStore is a bucket whose hook can delay or fail each operation. A write
// asks it twice, so that one can take effect and still fail.
type memStore struct {
	mu      sync.Mutex
	objects map[string][]byte
	hook    func(op, name string) error
}

// NewMemStore lets the conformance suite check the tests' own store.
func NewMemStore() Store { return &memStore{objects: map[string][]byte{}} }

func (s *memStore) ask(ctx context.Context, op, name string) error {
	if s.hook != nil {
		return errors.Join(s.hook(op, name), ctx.Err())
	}
	return ctx.Err()
}

func (s *memStore) set(name string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.objects[name] = data; data == nil {
		delete(s.objects, name)
	}
}

func (s *memStore) snapshot() map[string][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.objects)
}

func (s *memStore) names(containing string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.snapshot())), func(name string) bool { return !strings.Contains(name, containing) })
}

func (s *memStore) write(ctx context.Context, op, name string, data []byte) error {
	if err := s.ask(ctx, op, name); err != nil {
		return err
	}
	s.set(name, data)
	return s.ask(ctx, "written", name)
}

func (s *memStore) Put(ctx context.Context, name string, data []byte) error {
	return s.write(ctx, "put", name, append([]byte{}, data...))
}

func (s *memStore) Delete(ctx context.Context, name string) error {
	return s.write(ctx, "delete", name, nil)
}

func (s *memStore) Get(ctx context.Context, name string, offset, limit int64) ([]byte, error) {
	if err := s.ask(ctx, "get", name); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	data, ok := s.objects[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return bytes.Clone(data[min(offset, int64(len(data))):min(offset+limit, int64(len(data)))]), nil
}

func (s *memStore) List(ctx context.Context, folder string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		objects := s.snapshot() // which is out of date by the time that the hook returns
		if err := s.ask(ctx, "list", folder); err != nil {
			yield(Object{}, err)
			return
		}
		for _, name := range slices.Sorted(maps.Keys(objects)) {
			if strings.HasPrefix(name, folder) && !yield(Object{name, int64(len(objects[name]))}, nil) {
				return
			}
		}
	}
}

// editEntries lets edit change the entries of every pack in place.
func (s *memStore) editEntries(edit func(entries [][]byte)) {
	for _, name := range s.names(packsFolder) {
		data := bytes.Clone(s.snapshot()[name])
		var entries [][]byte
		for _, r := range must(pack.DecodeIndex(data, int64(len(data)))) {
			entries = append(entries, data[r.Offset:][:r.Size])
		}
		edit(entries)
		s.set(name, data)
	}
}

// testAuth takes tokens of the form tenant/subject, and a subject "reader" is read-only.
var testAuth = AuthenticatorFunc(func(r *http.Request) (Principal, error) {
	tenant, subject, ok := strings.Cut(BearerToken(r), "/")
	if !ok {
		return Principal{}, errors.New("unknown token")
	}
	return Principal{tenant, subject, subject == "reader"}, nil
})

// A cluster is two replicas on one bucket, which take requests in turn, with no
// sockets so that it can run on a fake clock.
type cluster struct {
	t        testing.TB
	key      *crypto.Key
	store    *memStore
	options  HandlerOptions
	replicas [2]atomic.Pointer[Handler]
	turn     atomic.Int64
	// intercept, if set, stands between clients and replicas.
	intercept func(r *http.Request, serve func() *http.Response) (*http.Response, error)

	mu        sync.Mutex
	exchanges []exchange
}

type exchange struct {
	method                 string
	request, reply         []byte // with their headers
	requestBody, replyBody []byte
}

func newCluster(t testing.TB, o HandlerOptions) *cluster {
	c := &cluster{t: t, key: crypto.NewKey(), store: NewMemStore().(*memStore), options: o}
	c.restart(0, 1)
	return c
}

func (c *cluster) restart(replicas ...int) {
	for _, i := range replicas {
		c.replicas[i].Store(must(NewHandler(c.store, testAuth, c.options)))
	}
}

func (c *cluster) collect() Collected {
	return must(c.replicas[0].Load().Collect(c.t.Context()))
}

func (c *cluster) RoundTrip(r *http.Request) (*http.Response, error) {
	body := must(io.ReadAll(r.Body))
	r.Body.Close()
	serve := func() *http.Response {
		w := httptest.NewRecorder()
		in := httptest.NewRequestWithContext(r.Context(), r.Method, r.URL.String(), bytes.NewReader(body))
		in.Header = r.Header
		c.replicas[c.turn.Add(1)%2].Load().ServeHTTP(w, in)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.exchanges = append(c.exchanges, exchange{path.Base(r.URL.Path), append(fmt.Append(nil, r.URL, r.Header), body...), append(fmt.Append(nil, w.Header()), w.Body.Bytes()...), body, w.Body.Bytes()})
		return w.Result()
	}
	if c.intercept != nil {
		return c.intercept(r, serve)
	}
	return serve(), nil
}

// traffic returns and forgets the methods called, and the bytes both ways.
func (c *cluster) traffic() (methods string, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.exchanges {
		methods, size = methods+" "+e.method, size+len(e.request)+len(e.reply)
	}
	c.exchanges = nil
	return strings.TrimSpace(methods), size
}

const testDimensions = 64

// embed is the tests' index: a pure function of a file, with a chunk for each line.
func embed(content string) *Entry {
	e := &Entry{Dimensions: testDimensions, Chunks: []Range{}, Vectors: []int8{}, Structure: []byte("spans of " + content[:min(len(content), 40)])}
	at := 0
	for line := range strings.Lines(content) {
		vector := make([]byte, testDimensions)
		_, _ = rand.NewChaCha8(crypto.Sum([]byte(line))).Read(vector)
		e.Vectors = append(e.Vectors, reinterpret[int8](vector)...)
		e.Chunks = append(e.Chunks, Range{len(e.Chunks) + 1, len(e.Chunks) + 1, at, at + len(line)})
		at += len(line)
	}
	return e
}

func files(prefix string, n int) []string {
	contents := make([]string, n)
	for i := range contents {
		contents[i] = fmt.Sprintf("%s %d first\n%[1]s %[2]d second\n", prefix, i)
	}
	return contents
}

// A device is a workspace and its local index. Each use of it is a new process.
type device struct {
	server  string
	key     *crypto.Key
	options ClientOptions
	files   []string

	mu       sync.Mutex
	index    map[string]*Entry
	embedded int // files
	listed   int // calls of View.Secrets
	produced int // calls of View.Entry
}

func (c *cluster) device(token string, files []string) *device {
	return &device{server: "https://sync.test", key: c.key, options: ClientOptions{Token: token, Transport: c}, files: files, index: map[string]*Entry{}}
}

func (d *device) secrets(files []string) (secrets []crypto.Secret) {
	for _, content := range files {
		secrets = append(secrets, d.key.Secret("test", crypto.Sum([]byte(content))))
	}
	return secrets
}

func (d *device) view() View {
	return View{
		Version: fmt.Sprintf("%x", crypto.Sum([]byte(strings.Join(d.files, "\x00")))),
		Secrets: func() ([]crypto.Secret, error) {
			d.listed++
			return d.secrets(d.files), nil
		},
		Entry: func(_ context.Context, i int) (*Entry, error) {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.produced++
			if e := d.index[d.files[i]]; e != nil {
				return e, nil
			}
			return nil, ErrNoEntry
		},
	}
}

func (d *device) run(use func(*Client)) {
	c := must(NewClient(d.server, d.key, d.options))
	defer c.Close()
	use(c)
	d.options.State = c.State()
}

// update fetches what it can of the files that are not indexed, and embeds the rest.
func (d *device) update(ctx context.Context, c *Client) (Fetched, error) {
	lacking := slices.DeleteFunc(slices.Clone(d.files), func(content string) bool { return d.index[content] != nil })
	fetched, err := c.Fetch(ctx, d.secrets(lacking), func(i int, e *Entry) bool {
		d.mu.Lock()
		defer d.mu.Unlock()
		if len(e.Chunks) != strings.Count(lacking[i], "\n") {
			return false
		}
		d.index[lacking[i]] = e
		return true
	})
	for _, content := range lacking {
		if d.index[content] == nil {
			d.index[content] = embed(content)
			d.embedded++
		}
	}
	return fetched, err
}

func (d *device) trySync(ctx context.Context) (fetched Fetched, pushed Pushed, err error) {
	d.run(func(c *Client) {
		if fetched, err = d.update(ctx, c); err == nil {
			pushed, err = c.Push(ctx, d.view())
		}
	})
	return fetched, pushed, err
}

func (d *device) sync(t testing.TB) (Fetched, Pushed) {
	t.Helper()
	fetched, pushed, err := d.trySync(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return fetched, pushed
}

// download indexes without pushing, and checks the result against a fresh index.
func (d *device) download(t testing.TB) (fetched Fetched) {
	t.Helper()
	d.run(func(c *Client) { fetched = must(d.update(t.Context(), c)) })
	for _, content := range d.files {
		if !reflect.DeepEqual(d.index[content], embed(content)) {
			t.Fatalf("the entry of %.40q is not what a fresh index has", content)
		}
	}
	return fetched
}

// search looks for the first line of a file.
func (d *device) search(ctx context.Context, content string, k int) (found Found, err error) {
	d.run(func(c *Client) { found, err = c.Search(ctx, d.view(), embed(content).Vectors[:testDimensions], k) })
	return found, err
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func wantError(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got error %v, want %v", got, want)
	}
}

package sync_test

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/internal/vec"
	"github.com/merkledex/merkledex/sync"
	"github.com/merkledex/merkledex/sync/folderstore"
)

// The benchmarks have the shape of Go's src, and run client and server in one
// process, over loopback HTTP and a folder store under TMPDIR.
const (
	benchFiles      = 11_000
	benchChunks     = 11 // in a file
	benchDimensions = 256
)

type bench struct {
	store   sync.Store
	key     *crypto.Key
	secrets []crypto.Secret
	entry   func(i int) *sync.Entry
}

func newBench(b *testing.B, files int) *bench {
	vectors := make([]int8, benchChunks*benchDimensions)
	w := &bench{store: must(folderstore.Open(b.TempDir())), key: crypto.NewKey(), entry: func(int) *sync.Entry { return benchEntry(vectors) }}
	w.edit(files, "")
	return w
}

func benchEntry(vectors []int8) *sync.Entry {
	return &sync.Entry{Dimensions: benchDimensions, Chunks: make([]sync.Range, benchChunks), Vectors: vectors, Structure: make([]byte, 400)}
}

func (w *bench) edit(files int, version string) {
	w.secrets = w.secrets[:0]
	for i := range files {
		w.secrets = append(w.secrets, w.key.Secret(version, crypto.Sum(fmt.Append(nil, i))))
	}
}

func (w *bench) view(version string) sync.View {
	return sync.View{
		Version: version,
		Secrets: func() ([]crypto.Secret, error) { return w.secrets, nil },
		Entry:   func(_ context.Context, i int) (*sync.Entry, error) { return w.entry(i), nil },
	}
}

func (w *bench) serve() *httptest.Server {
	anyone := sync.AuthenticatorFunc(func(*http.Request) (sync.Principal, error) { return sync.Principal{Tenant: "team"}, nil })
	return httptest.NewServer(must(sync.NewHandler(w.store, anyone, sync.HandlerOptions{})))
}

func (w *bench) client(server *httptest.Server, o sync.ClientOptions) *sync.Client {
	o.Transport = cmp.Or(o.Transport, server.Client().Transport)
	return must(sync.NewClient(server.URL, w.key, o))
}

// A recorder keeps the last request as it went on the wire, and counts.
type recorder struct {
	http.RoundTripper
	last            []byte
	requests, bytes int
}

func (r *recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	r.last = must(httputil.DumpRequestOut(request, true))
	response, err := r.RoundTripper.RoundTrip(request)
	if err == nil {
		r.requests, r.bytes = r.requests+1, r.bytes+len(r.last)+len(must(httputil.DumpResponse(response, true)))
	}
	return response, err
}

// BenchmarkUnchangedServed replays one sync at the handler and at an empty one, by
// turns, from a load generator that does as little as it can.
func BenchmarkUnchangedServed(b *testing.B) {
	w := newBench(b, 50_000)
	ours, empty := w.serve(), httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer ours.Close()
	defer empty.Close()
	must(w.client(ours, sync.ClientOptions{ViewName: "view"}).Push(b.Context(), w.view("1")))
	r := &recorder{RoundTripper: ours.Client().Transport}
	client := w.client(ours, sync.ClientOptions{ViewName: "view", Transport: r})
	must(client.Push(b.Context(), w.view("1")))
	r.bytes = 0
	must(client.Push(b.Context(), w.view("1")))

	const perConnection = 500
	connections := 8 * runtime.GOMAXPROCS(0)
	var spent [2]time.Duration
	for b.Loop() {
		for i, server := range []*httptest.Server{ours, empty} {
			start := time.Now()
			var group errgroup.Group
			for range connections {
				group.Go(func() error { return replay(server, r.last, perConnection) })
			}
			if err := group.Wait(); err != nil {
				b.Fatal(err)
			}
			spent[i] += time.Since(start)
		}
	}
	b.ReportMetric(float64(b.N*connections*perConnection)/spent[0].Seconds(), "syncs/s")
	b.ReportMetric(spent[1].Seconds()/spent[0].Seconds(), "of-empty-handler")
	b.ReportMetric(float64(r.bytes), "wire-bytes")
}

// replay repeats a request whose reply has no body.
func replay(server *httptest.Server, request []byte, times int) error {
	conn := must(net.Dial("tcp", server.Listener.Addr().String()))
	defer conn.Close()
	replies := bufio.NewReader(conn)
	for range times {
		must(conn.Write(request))
		line := must(replies.ReadSlice('\n'))
		if !bytes.HasPrefix(line, []byte("HTTP/1.1 200")) {
			return fmt.Errorf("got %q: %w", line, io.ErrUnexpectedEOF)
		}
		for len(line) > len("\r\n") {
			line = must(replies.ReadSlice('\n'))
		}
	}
	return nil
}

// BenchmarkUnchangedClient includes loading and saving the state.
func BenchmarkUnchangedClient(b *testing.B) {
	w := newBench(b, 50_000)
	server := w.serve()
	defer server.Close()
	var state []byte
	push := func() {
		client := w.client(server, sync.ClientOptions{State: state})
		must(client.Push(b.Context(), w.view("1")))
		state = client.State()
	}
	push()
	for b.Loop() {
		push()
	}
}

func BenchmarkOneEdit(b *testing.B) {
	w := newBench(b, 50_000)
	server := w.serve()
	defer server.Close()
	first := w.client(server, sync.ClientOptions{})
	must(first.Push(b.Context(), w.view("")))
	r := &recorder{RoundTripper: server.Client().Transport}
	client := w.client(server, sync.ClientOptions{State: first.State(), Transport: r})
	for i := 0; b.Loop(); i++ {
		w.secrets[0] = w.key.Secret(fmt.Sprint(i), crypto.Digest{})
		must(client.Fetch(b.Context(), w.secrets[:1], nil))
		r.bytes -= must(client.Push(b.Context(), w.view(""))).Bytes
	}
	b.ReportMetric(float64(r.requests)/float64(b.N), "requests")
	b.ReportMetric(float64(r.bytes)/float64(b.N), "wire-bytes-beyond-entry")
}

// BenchmarkIngest includes the client's sealing, and the flushes to disk.
func BenchmarkIngest(b *testing.B) {
	w := newBench(b, benchFiles)
	server := w.serve()
	defer server.Close()
	var size int
	for i := 0; b.Loop(); i++ {
		b.StopTimer()
		w.edit(benchFiles, fmt.Sprint(i))
		b.StartTimer()
		pushed := must(w.client(server, sync.ClientOptions{}).Push(b.Context(), w.view("")))
		if size = pushed.Bytes; pushed.Uploaded != benchFiles {
			b.Fatalf("pushed %+v", pushed)
		}
	}
	b.ReportMetric(float64(b.N*benchFiles)/b.Elapsed().Seconds(), "entries/s")
	b.ReportMetric(float64(size)/benchFiles, "bytes/entry")
}

// BenchmarkFetch is a teammate's download of a whole workspace.
func BenchmarkFetch(b *testing.B) {
	w := newBench(b, benchFiles)
	warm := w.serve()
	defer warm.Close()
	must(w.client(warm, sync.ClientOptions{}).Push(b.Context(), w.view("")))
	fetch := func(b *testing.B, server *httptest.Server) {
		fetched := must(w.client(server, sync.ClientOptions{}).Fetch(b.Context(), w.secrets, func(int, *sync.Entry) bool { return true }))
		if fetched.Accepted != benchFiles {
			b.Fatalf("fetched %+v", fetched)
		}
	}
	b.Run("replica=warm", func(b *testing.B) {
		for b.Loop() {
			fetch(b, warm)
		}
	})
	b.Run("replica=empty", func(b *testing.B) {
		for b.Loop() {
			server := w.serve()
			fetch(b, server)
			server.Close()
		}
	})
}

// BenchmarkSearch has a million synthetic vectors, in clusters of about a hundred.
func BenchmarkSearch(b *testing.B) {
	const files, k = 1_000_000/benchChunks + 1, 10
	rng := rand.New(rand.NewPCG(1, 1))
	centres, floats := make([]float32, 10_000*benchDimensions), make([]float32, benchDimensions)
	for i := range centres {
		centres[i] = float32(rng.NormFloat64())
	}
	draw := func(rows int) []int8 {
		vectors := make([]int8, rows*benchDimensions)
		for v := range slices.Chunk(vectors, benchDimensions) {
			centre := centres[rng.IntN(10_000)*benchDimensions:]
			for i := range floats {
				floats[i] = centre[i] + float32(rng.NormFloat64())
			}
			vec.Quantize(v, floats)
		}
		return vectors
	}
	vectors, queries := draw(files*benchChunks), slices.Collect(slices.Chunk(draw(50), benchDimensions))
	w := newBench(b, files)
	w.entry = func(i int) *sync.Entry {
		return benchEntry(vectors[i*benchChunks*benchDimensions:][:benchChunks*benchDimensions])
	}
	server := w.serve()
	defer server.Close()
	client := w.client(server, sync.ClientOptions{})
	must(client.Push(b.Context(), w.view("1")))
	search := func(query []int8) []sync.Hit { return must(client.Search(b.Context(), w.view("1"), query, k)).Hits }
	start := time.Now()
	search(queries[0])
	lending := time.Since(start)

	positions := map[crypto.ID]int{}
	for i, s := range w.secrets {
		positions[s.ID()] = i
	}
	right := 0
	for _, query := range queries {
		var scores []float32
		for v := range slices.Chunk(vectors, benchDimensions) {
			scores = append(scores, float32(vec.Dot(query, v))*vec.InverseNorm(v))
		}
		for _, hit := range search(query) {
			better, own := 0, scores[positions[hit.ID]*benchChunks+hit.Chunk]
			for _, score := range scores {
				if score > own {
					better++
				}
			}
			if better < k {
				right++
			}
		}
	}
	for i := 0; b.Loop(); i++ {
		search(queries[i%len(queries)])
	}
	b.ReportMetric(float64(right)/float64(k*len(queries)), "recall@10")
	b.ReportMetric(lending.Seconds(), "s-to-lend")
}

package embedtest_test

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"go/build"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/embed/embedtest"
	"github.com/merkledex/merkledex/embed/model2vec"
	"github.com/merkledex/merkledex/embed/onnx"
	"github.com/merkledex/merkledex/embed/openai"
)

func check(tb testing.TB, err error) {
	if tb.Helper(); err != nil {
		tb.Fatal(err)
	}
}

// model returns a path in the folder that reference.py has prepared.
func model(tb testing.TB, name string) string {
	folder := os.Getenv("MERKLEDEX_TEST_MODELS")
	if folder == "" {
		tb.Skip("MERKLEDEX_TEST_MODELS is not set; see docs/embedders.md")
	}
	return filepath.Join(folder, name)
}

func matchesPython(t *testing.T, backend embed.Backend, name string) {
	data, err := os.ReadFile(model(t, "reference.json"))
	var cases map[string]struct {
		Texts   []string
		Vectors [][]float32
	}
	check(t, cmp.Or(err, json.Unmarshal(data, &cases)))
	client, err := embed.New(t.Context(), backend, embed.Options{})
	check(t, err)
	vectors, err := client.EmbedDocuments(t.Context(), cases[name].Texts)
	check(t, err)
	var cosines []float64
	for i, want := range cases[name].Vectors {
		if cosines = append(cosines, embedtest.Cosine(vectors[i], want)); !(cosines[i] >= 0.999) {
			t.Errorf("%.80q: the cosine is %f", cases[name].Texts[i], cosines[i])
		}
	}
	t.Logf("the least cosine of %d is %.6f", len(cosines), slices.Min(cosines))
}

func TestModel2Vec(t *testing.T) {
	for _, name := range []string{"float32", "float16", "int8", "mapped"} {
		t.Run(name, func(t *testing.T) {
			backend, err := model2vec.Open(t.Context(), model(t, name), model2vec.Options{})
			check(t, err)
			matchesPython(t, backend, name)
			embedtest.RunBackend(t, backend)
		})
	}
}

func openONNX(tb testing.TB) *onnx.Backend {
	backend, err := onnx.Open(tb.Context(), model(tb, "minilm"), onnx.Options{Library: model(tb, "runtime")})
	check(tb, err)
	tb.Cleanup(func() { check(tb, backend.Close()) })
	return backend
}

func TestONNX(t *testing.T) {
	backend := openONNX(t)
	t.Log("on", backend.Device())
	matchesPython(t, backend, "minilm")
	embedtest.RunBackend(t, backend)
}

func TestLlamaCpp(t *testing.T) {
	program, err := exec.LookPath("llama-server")
	if err != nil {
		t.Skip("llama-server is not on the PATH")
	}
	server := exec.Command(program, "--model", model(t, "minilm.gguf"), "--embeddings", "--host", "127.0.0.1", "--port", "0")
	log, err := server.StderrPipe()
	server.Stdout = server.Stderr
	check(t, cmp.Or(err, server.Start()))
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	listening, url := regexp.MustCompile(`listening on (http://\S+)`), ""
	for lines := bufio.NewScanner(log); url == ""; {
		if !lines.Scan() {
			t.Fatal("the server ended")
		}
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			url = match[1]
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	for status := 0; status != http.StatusOK; time.Sleep(10 * time.Millisecond) {
		response, err := http.Get(url + "/health")
		check(t, err)
		status = response.StatusCode
		response.Body.Close()
	}
	backend, err := openai.New("all-minilm", openai.Options{BaseURL: url + "/v1"})
	check(t, err)
	matchesPython(t, backend, "gguf")
	embedtest.RunBackend(t, backend)
}

// BenchmarkONNX embeds chunks of Go's source in the batches that an index would, and
// then has Python's onnxruntime do so.
func BenchmarkONNX(b *testing.B) {
	client, err := embed.New(b.Context(), openONNX(b), embed.Options{})
	check(b, err)
	files, _ := filepath.Glob(filepath.Join(build.Default.GOROOT, "src", "net", "http", "*.go"))
	chunker := chunk.New(chunk.Options{})
	defer chunker.Close()
	var texts []string
	for _, file := range files {
		text, err := os.ReadFile(file)
		check(b, err)
		for _, c := range chunker.Split("go", text).Chunks {
			texts = append(texts, string(text[c.Start:c.End]))
		}
	}
	texts = texts[:256]
	for b.Loop() {
		for batch := range slices.Chunk(texts, 128) {
			_, err := client.EmbedDocuments(b.Context(), batch)
			check(b, err)
		}
	}
	b.ReportMetric(float64(b.N*len(texts))/b.Elapsed().Seconds(), "chunks/s")
	if python := os.Getenv("MERKLEDEX_BENCH_PYTHON"); python != "" {
		input, _ := json.Marshal(texts)
		peer := exec.Command(python, "testdata/reference.py", "time", model(b, ""))
		peer.Stdin, peer.Stderr = bytes.NewReader(input), os.Stderr
		output, err := peer.Output()
		rate, parseErr := strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
		check(b, cmp.Or(err, parseErr))
		b.ReportMetric(rate, "python-chunks/s")
	}
}

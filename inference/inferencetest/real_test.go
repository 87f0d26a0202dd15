package inferencetest_test

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/gateway"
	"github.com/merkledex/merkledex/inference/inferencetest"
	"github.com/merkledex/merkledex/inference/llamacpp"
	"github.com/merkledex/merkledex/inference/openai"
	"github.com/merkledex/merkledex/inference/router"
)

// startLlama serves the chat model in MERKLEDEX_TEST_GGUF, and returns its URL.
func startLlama(t *testing.T, args ...string) string {
	model := os.Getenv("MERKLEDEX_TEST_GGUF")
	if _, err := exec.LookPath("llama-server"); err != nil || model == "" || testing.Short() {
		t.Skip("needs llama-server on PATH, the file of SmolLM2-135M-Instruct in MERKLEDEX_TEST_GGUF, and no -short")
	}
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	_, port, _ := net.SplitHostPort(l.Addr().String())
	l.Close()
	cmd := exec.CommandContext(t.Context(), "llama-server", append(args, "-m", model, "--host", "127.0.0.1", "--port", port, "-c", "1024", "-np", "2", "-t", "1")...)
	var log strings.Builder
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() { _ = cmd.Wait(); close(ended) }()
	t.Cleanup(func() { <-ended })
	url := "http://127.0.0.1:" + port
	for {
		select {
		case <-ended:
			t.Fatalf("llama-server ended:\n%s", &log)
		case <-time.After(50 * time.Millisecond):
		}
		if r, err := http.Get(url + "/health"); err == nil {
			if r.Body.Close(); r.StatusCode == http.StatusOK {
				return url
			}
		}
	}
}

func TestLlamaCpp(t *testing.T) {
	url := startLlama(t)
	plain := must(llamacpp.New("m", llamacpp.Options{BaseURL: url}))
	t.Run("direct", func(t *testing.T) { inferencetest.Run(t, plain, inferencetest.Options{}) })
	t.Run("too long", func(t *testing.T) {
		if _, err := inference.Collect(plain.Generate(t.Context(), inferencetest.Ask(strings.Repeat("word ", 2000)))); !errors.Is(err, inference.ErrTooLong) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("through the gateway", func(t *testing.T) {
		backend := must(llamacpp.New("m", llamacpp.Options{BaseURL: url, Fill: openai.Continue}))
		models := map[string]*router.Router{"m": must(router.New([]router.Route{{Name: "llama", Backend: backend}}, router.Options{}))}
		anybody := func(*http.Request) (gateway.Caller, error) { return gateway.Caller{}, nil }
		server := httptest.NewServer(must(gateway.NewHandler(crypto.NewIdentity(), anybody, models, gateway.HandlerOptions{})))
		defer server.Close()
		b := must(gateway.NewClient(server.URL, gateway.ClientOptions{})).Backend("m")
		inferencetest.Run(t, b, inferencetest.Options{Fill: true})
		r := inferencetest.Ask("What is the capital of France?")
		r.MaxTokens, r.Temperature = 16, new(0.0)
		if got, err := inference.Collect(b.Generate(t.Context(), r)); err != nil || !strings.Contains(got.Text, "Paris") {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}

// The model was not trained to fill. Lending three of its tokens that role makes the
// server run /infill, which tests the protocol though not the quality.
func TestLlamaCppInfill(t *testing.T) {
	url := startLlama(t, "--override-kv", "tokenizer.ggml.fim_pre_token_id=int:3,tokenizer.ggml.fim_suf_token_id=int:4,tokenizer.ggml.fim_mid_token_id=int:5")
	inferencetest.Run(t, must(llamacpp.New("m", llamacpp.Options{BaseURL: url})), inferencetest.Options{Fill: true})
}

func TestAnthropicsProtocolOnLlamaCpp(t *testing.T) {
	inferencetest.Run(t, backends(t, startLlama(t))["anthropic"], inferencetest.Options{})
}

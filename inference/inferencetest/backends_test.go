package inferencetest_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	neturl "net/url"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/anthropic"
	"github.com/merkledex/merkledex/inference/anthropic/bedrock"
	"github.com/merkledex/merkledex/inference/anthropic/vertex"
	"github.com/merkledex/merkledex/inference/inferencetest"
	"github.com/merkledex/merkledex/inference/llamacpp"
	"github.com/merkledex/merkledex/inference/ollama"
	"github.com/merkledex/merkledex/inference/openai"
)

// All the backends are tested in one binary, because linking the SDKs takes seconds.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func backends(t *testing.T, url string) map[string]inference.Backend {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_BEARER_TOKEN_BEDROCK", "")
	t.Setenv("OPENAI_API_KEY", "from-the-environment")
	t.Setenv("ANTHROPIC_API_KEY", "from-the-environment")
	token := &google.Credentials{TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "key"})}
	return map[string]inference.Backend{
		"openai":    must(openai.New("gpt-4.1", openai.Options{BaseURL: url + "/v1", APIKey: "key"})),
		"mistral":   must(openai.New("m", openai.Options{BaseURL: url + "/v1/", Fill: openai.Mistral})),
		"qwen":      must(openai.New("m", openai.Options{BaseURL: url + "/v1", Fill: openai.Qwen})),
		"llamacpp":  must(llamacpp.New("m", llamacpp.Options{BaseURL: url})),
		"ollama":    must(ollama.New("m", ollama.Options{BaseURL: url, ContextTokens: 8192})),
		"anthropic": must(anthropic.New("m", anthropic.Options{BaseURL: url, APIKey: "key"})),
		"bedrock": must(bedrock.New(t.Context(), "m", bedrock.Options{
			BaseURL: url, Region: "eu-west-1", Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", ""),
		})),
		"vertex": must(vertex.New(t.Context(), "m", vertex.Options{BaseURL: url, Region: "europe-west1", Project: "p", Credentials: token})),
	}
}

func TestBackendsConform(t *testing.T) {
	fake := inferencetest.NewServer(t)
	for name, b := range backends(t, fake.URL) {
		t.Run(name, func(t *testing.T) {
			inferencetest.Run(t, b, inferencetest.Options{Fake: fake, Fill: name != "anthropic" && name != "bedrock" && name != "vertex"})
		})
	}
}

func TestWhatIsSent(t *testing.T) {
	fake := inferencetest.NewServer(t)
	all := backends(t, fake.URL)
	chat := inferencetest.Ask("hi")
	chat.Prediction, chat.Affinity = "old text", "conversation"
	fill := &inference.Request{Fill: &inference.Fill{Path: "a.go", Prefix: "P<|fim_middle|>", Files: []inference.File{{Path: "b.go", Text: "B"}}}}
	for _, c := range []struct {
		backend string
		request *inference.Request
		want    []string // or, after a minus, must not be there
	}{
		{"openai", chat, []string{"/v1/chat/completions", "Bearer key", `"prediction":{"content":"old text"`, `"include_usage":true`}},
		{"openai", fill, []string{"/v1/completions", `"suffix":""`, `"max_tokens":128`, "b.go"}},
		{"mistral", fill, []string{"/v1/fim/completions", "-stream_options", "-Bearer"}},
		{"qwen", chat, []string{"-old text"}},
		{"qwen", fill, []string{`<|file_sep|>b.go\nB\n<|file_sep|>a.go\n<|fim_prefix|>P< |fim_middle|><|fim_suffix|><|fim_middle|>"`, `"<|endoftext|>"`, `-"suffix"`}},
		{"llamacpp", fill, []string{"/infill", `"input_extra":[{"filename":"b.go","text":"B"}]`, `"n_predict":128`}},
		{"ollama", fill, []string{"/api/generate", `"suffix":"\n"`, `"num_ctx":8192`, `"truncate":false`}},
		{"anthropic", chat, []string{"X-Api-Key: key", "Anthropic-Version: 2023-06-01", `"cache_control"`, "-old text"}},
		{"anthropic", inferencetest.Ask("hi"), []string{"-cache_control"}},
		{"bedrock", chat, []string{"/model/m/invoke-with-response-stream", "/eu-west-1/bedrock/aws4_request", "bedrock-2023-05-31", `-"model"`}},
		{"vertex", chat, []string{"/v1/projects/p/locations/europe-west1/publishers/anthropic/models/m:streamRawPredict", "Bearer key", "vertex-2023-10-16"}},
	} {
		must(inference.Collect(all[c.backend].Generate(t.Context(), c.request)))
		got := fake.Take()[0]
		var header strings.Builder
		_ = got.Header.Write(&header)
		sent := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(got.Path + "\n" + header.String() + got.Body)
		for _, want := range append(c.want, "-from-the-environment") {
			if text, absent := strings.CutPrefix(want, "-"); strings.Contains(sent, text) == absent {
				t.Errorf("%s: want %s in\n%s", c.backend, want, sent)
			}
		}
	}
}

func TestAConnectionThatWasClosedIsReplaced(t *testing.T) {
	proxy := httputil.NewSingleHostReverseProxy(must(neturl.Parse(inferencetest.NewServer(t).URL)))
	var used sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = io.NopCloser(bytes.NewReader(must(io.ReadAll(r.Body))))
		if _, again := used.LoadOrStore(r.RemoteAddr, true); again {
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, r)
	}))
	defer server.Close()
	for name, b := range backends(t, server.URL) {
		for range 3 {
			if _, err := inference.Collect(b.Generate(t.Context(), inferencetest.Ask("hi"))); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	if _, err := openai.New("m", openai.Options{BaseURL: "example.invalid", Fill: "guess"}); err == nil ||
		!strings.Contains(err.Error(), "https://") || !strings.Contains(err.Error(), "qwen") {
		t.Errorf("got %v", err)
	}
	if _, err := vertex.New(t.Context(), "m", vertex.Options{}); err == nil || !strings.Contains(err.Error(), "region") {
		t.Errorf("got %v", err)
	}
}

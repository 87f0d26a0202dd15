package embed_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/embed/embedtest"
	"github.com/merkledex/merkledex/embed/gemini"
	"github.com/merkledex/merkledex/embed/ollama"
	"github.com/merkledex/merkledex/embed/openai"
	"github.com/merkledex/merkledex/embed/tei"
	"github.com/merkledex/merkledex/embed/voyage"
	"github.com/merkledex/merkledex/internal/fakeprovider"
)

const testKey = "test-key"

func serve(t *testing.T, intercept func(http.ResponseWriter, fakeprovider.Call) bool) string {
	server := httptest.NewServer(&fakeprovider.Provider{Intercept: intercept})
	t.Cleanup(server.Close)
	return server.URL
}

func TestRemoteBackends(t *testing.T) {
	for _, c := range []struct {
		name        string
		open        func(url string) (embed.Backend, error)
		call, query string // how a query is sent
		status      int    // and refusal, of a long text
		refusal     string
	}{
		{"openai", func(url string) (embed.Backend, error) {
			return openai.New("m", openai.Options{BaseURL: url + "/v1/", APIKey: testKey})
		}, "/v1/embeddings Bearer test-key", `{"encoding_format":"base64","input":["q"],"model":"m"}`,
			400, `{"error":{"message":"Invalid 'input[0]': maximum input length is 8192 tokens"}}`},
		{"voyage", func(url string) (embed.Backend, error) {
			return voyage.New("m", voyage.Options{BaseURL: url + "/v1", APIKey: testKey, Dimensions: 256})
		}, "/v1/embeddings Bearer test-key", `{"encoding_format":"base64","input":["q"],"input_type":"query","model":"m","output_dimension":256,"truncation":false}`,
			400, `{"detail":"The example at index 0 in your batch has too many tokens"}`},
		{"ollama", func(url string) (embed.Backend, error) {
			return ollama.New("nomic-embed-text", ollama.Options{BaseURL: strings.TrimPrefix(url, "http://")})
		}, "/api/embed ", `{"input":["search_query: q"],"model":"nomic-embed-text","truncate":false}`,
			400, `{"error":"the input length exceeds the context length"}`},
		{"tei", func(url string) (embed.Backend, error) { return tei.New("m", tei.Options{BaseURL: url}) },
			"/embed ", `{"inputs":["q"],"truncate":false}`, 422, `{"error":"Input validation error: inputs must have less than 512 tokens"}`},
		{"gemini", func(url string) (embed.Backend, error) {
			return gemini.New("gemini-embedding-001", gemini.Options{BaseURL: url, APIKey: testKey})
		}, "/v1beta/models/gemini-embedding-001:batchEmbedContents test-key",
			`{"requests":[{"content":{"parts":[{"text":"q"}]},"model":"models/gemini-embedding-001","taskType":"CODE_RETRIEVAL_QUERY"}]}`, 413, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			queries := make(chan string, 1)
			backend, err := c.open(serve(t, func(w http.ResponseWriter, call fakeprovider.Call) bool {
				if strings.HasSuffix(call.Texts[0], "q") {
					queries <- fmt.Sprint(call.URL.Path, " ", call.Header.Get("Authorization"), call.Header.Get("X-Goog-Api-Key"), call.JSON)
				}
				for _, text := range call.Texts {
					if len(text) > 2000 {
						http.Error(w, c.refusal, c.status)
						return true
					}
				}
				return false
			}))
			if err != nil {
				t.Fatal(err)
			}
			embedtest.RunBackend(t, backend)
			if _, err := backend.Embed(t.Context(), embed.Query, []string{backend.Spec().Prefixes.Query + "q"}); err != nil {
				t.Fatal(err)
			}
			if got := <-queries; got != c.call+c.query {
				t.Errorf("sent %s", got)
			}
		})
	}
}

func TestFailuresAreSorted(t *testing.T) {
	for _, c := range []struct {
		status            int
		header, value     string
		body, want, names string
	}{
		{429, "Retry-After", "1.5", `{"error":{"message":"Rate limit reached"}}`, "limited 1.5s", "Rate limit reached"},
		{429, "Retry-After-Ms", "20", "Too Many Requests", "limited 20ms", "429"},
		{429, "X", "", `{"error":{"details":[{"retryDelay": "17s"}]}}`, "limited 17s", "429"},
		{429, "X", "", `{"error":{"type":"insufficient_quota","message":"check your plan"}}`, "quota", "check your plan"},
		{503, "X", "", "loading", "fault 0s", "loading"},
		{500, "X", "", `{"error":{"message":"input is too large to process. increase the physical batch size"}}`, "large", "physical"},
		{401, "X", "", `{"error":"bad key ` + testKey + `"}`, "final", "bad key ***"},
		{307, "Location", "/elsewhere", "", "final", "307"},
		{200, "X", "", "<html>", "final", "did not answer with embeddings"},
		{200, "X", "", `{"data":[{"index":7,"embedding":[1]}]}`, "final", "index 7"},
	} {
		backend, _ := openai.New("m", openai.Options{APIKey: testKey, BaseURL: serve(t, func(w http.ResponseWriter, _ fakeprovider.Call) bool {
			w.Header().Set(c.header, c.value)
			http.Error(w, c.body, c.status)
			return true
		})})
		_, err := backend.Embed(t.Context(), embed.Document, []string{"a"})
		got := "final"
		switch retry, passing := errors.AsType[*embed.RetryError](err); {
		case passing:
			got = map[bool]string{true: "limited ", false: "fault "}[retry.RateLimited] + retry.After.Round(time.Millisecond).String()
		case errors.Is(err, embed.ErrQuota):
			got = "quota"
		case errors.Is(err, embed.ErrTooLarge):
			got = "large"
		}
		if got != c.want || !strings.Contains(fmt.Sprint(err), c.names) {
			t.Errorf("%d %s: %s, %v", c.status, c.body, got, err)
		}
	}
}

package inferencetest_test

import (
	"bytes"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/anthropic"
	"github.com/merkledex/merkledex/inference/inferencetest"
	"github.com/merkledex/merkledex/inference/llamacpp"
	"github.com/merkledex/merkledex/inference/ollama"
	"github.com/merkledex/merkledex/inference/openai"
)

// canned answers every request from memory.
type canned struct {
	status int
	header http.Header
	body   []byte
}

func (c canned) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: c.status, Header: c.header, Body: io.NopCloser(bytes.NewReader(c.body)), Request: r}, nil
}

const nowhere = "http://provider.invalid"

func FuzzReplies(f *testing.F) {
	f.Add(true, "", []byte(`data: {"choices":[{"delta":{"tool_calls":[{"index":9,"function":{"arguments":"{}"}}]},"finish_reason":"stop"}]}`+"\n\n"))
	f.Add(true, "", []byte(`data: {"type":"content_block_start","content_block":{"type":"tool_use"}}`+"\n\n"+`data: {"type":"message_stop","stop":true}`+"\n\n"))
	f.Add(true, "", []byte(`{"response":"a","done":true,"done_reason":"stop"}`))
	f.Add(false, "1e300", []byte(`{"error":{"code":1}}`))
	f.Fuzz(func(t *testing.T, ok bool, wait string, body []byte) {
		client := &http.Client{Transport: canned{map[bool]int{true: 200, false: 429}[ok], http.Header{"Retry-After": {wait}}, body}}
		chat, fill := inferencetest.Ask("hi"), &inference.Request{Fill: &inference.Fill{}}
		for b, r := range map[inference.Backend]*inference.Request{
			must(openai.New("m", openai.Options{BaseURL: nowhere, HTTPClient: client})):       chat,
			must(anthropic.New("m", anthropic.Options{BaseURL: nowhere, HTTPClient: client})): chat,
			must(ollama.New("m", ollama.Options{BaseURL: nowhere, HTTPClient: client})):       chat,
			must(llamacpp.New("m", llamacpp.Options{BaseURL: nowhere, HTTPClient: client})):   fill,
		} {
			got, err := inference.Collect(b.Generate(t.Context(), r))
			if wait := inference.RetryAfter(err); err == nil && (got.Reason == "" || !ok) || wait < 0 || wait > 24*time.Hour {
				t.Errorf("got %+v, %v", got, err)
			}
		}
	})
}

func TestHowLongToWait(t *testing.T) {
	for want, header := range map[time.Duration]http.Header{
		20 * time.Millisecond:   {"Retry-After-Ms": {"20"}, "Retry-After": {"1"}},
		1500 * time.Millisecond: {"Retry-After": {"1.5"}},
		6 * time.Minute:         {"X-Ratelimit-Reset-Tokens": {"6m0s"}, "X-Ratelimit-Remaining-Tokens": {"0"}, "X-Ratelimit-Reset-Requests": {"1h"}},
		24 * time.Hour:          {"Retry-After": {"Fri, 01 Jan 2100 00:00:00 GMT"}},
		0:                       {"Retry-After": {"NaN"}},
	} {
		b := must(openai.New("m", openai.Options{BaseURL: nowhere, HTTPClient: &http.Client{Transport: canned{429, header, nil}}}))
		if _, err := inference.Collect(b.Generate(t.Context(), inferencetest.Ask("hi"))); err == nil || inference.RetryAfter(err) != want {
			t.Errorf("%v: got %v", header, err)
		}
	}
}

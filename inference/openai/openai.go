// Package openai is the backend for OpenAI's API and the servers that speak it, such
// as vLLM, Azure OpenAI and Mistral.
package openai

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/segmentio/encoding/json"

	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/internal/provider"
)

// Options configure the backend. Nothing is taken from the environment.
type Options struct {
	// BaseURL is https://api.openai.com/v1 by default.
	BaseURL string
	// APIKey is sent if it is set.
	APIKey string
	// Fill is how the server is asked for the middle of a file.
	Fill Format
	// Predict sends a request's Prediction, which a model without that feature may
	// refuse. It is sent to the gpt-4o and gpt-4.1 families in any case.
	Predict bool
	// HTTPClient is by default one that keeps many connections and follows no redirect.
	HTTPClient *http.Client
}

type backend struct {
	client   sdk.Client
	model    string
	fill     Format
	predict  bool
	official bool // OpenAI or Azure, whose newer models refuse max_tokens
}

// New returns the backend for a model. It sends nothing, and never retries.
func New(model string, o Options) (inference.Backend, error) {
	base, err := provider.BaseURL(cmp.Or(o.BaseURL, "https://api.openai.com/v1"))
	if err = errors.Join(err, o.Fill.check()); err != nil {
		return nil, fmt.Errorf("openai: %w", err)
	}
	b := &backend{
		model: model, fill: o.Fill, predict: o.Predict || strings.HasPrefix(model, "gpt-4o") || strings.HasPrefix(model, "gpt-4.1"),
		official: strings.Contains(base, "api.openai.com/") || strings.Contains(base, ".azure.com/"),
	}
	// The SDK's NewClient would send the key in the environment to any server.
	b.client.Options = []option.RequestOption{
		option.WithBaseURL(base), option.WithAPIKey(o.APIKey), option.WithMaxRetries(0),
		option.WithHTTPClient(provider.Client(o.HTTPClient)), option.WithMiddleware(provider.Do),
	}
	return b, nil
}

func (b *backend) Generate(ctx context.Context, r *inference.Request) iter.Seq2[inference.Event, error] {
	return provider.Stream(ctx, r, func(ctx context.Context, a *provider.Answer) error {
		path, body := b.request(r)
		data, err := json.Marshal(body)
		if err != nil {
			return err
		}
		var response *http.Response
		if err := b.client.Post(ctx, path, data, &response); err != nil {
			return err
		}
		defer response.Body.Close()
		events := ssestream.NewDecoder(response)
		for events.Next() {
			data := events.Event().Data
			if bytes.HasPrefix(data, []byte("[DONE]")) {
				provider.Drain(response.Body)
				return nil
			}
			if err := read(data, a); err != nil {
				return err
			}
		}
		return events.Err()
	})
}

// A chunk has the few fields that are needed. The SDK's own type records every field
// that it meets, which a gateway cannot afford for each token.
type chunk struct {
	Choices []choice `json:"choices"`
	Usage   *struct {
		Input   int `json:"prompt_tokens"`
		Output  int `json:"completion_tokens"`
		Details struct {
			Cached int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	} `json:"usage"`
	Error any `json:"error"`
}

type choice struct {
	Text  string `json:"text"`
	Delta struct {
		Content   string     `json:"content"`
		Refusal   string     `json:"refusal"`
		ToolCalls []toolCall `json:"tool_calls"`
	} `json:"delta"`
	Reason string `json:"finish_reason"`
}

func read(data []byte, a *provider.Answer) error {
	c := chunk{Choices: make([]choice, 0, 1)} // or the decoder makes room for ten
	if err := provider.Unmarshal(data, &c); err != nil {
		return fmt.Errorf("a chunk of the answer is malformed: %w", err)
	}
	if c.Error != nil {
		return provider.Classify(0, data)
	}
	if u := c.Usage; u != nil {
		a.End.Usage = inference.Usage{Input: u.Input, Cached: u.Details.Cached, Output: u.Output}
	}
	for _, choice := range c.Choices {
		a.Text(choice.Text + choice.Delta.Content + choice.Delta.Refusal)
		a.Refused = a.Refused || choice.Delta.Refusal != ""
		for _, call := range choice.Delta.ToolCalls {
			if err := a.Call(call.Index, call.ID, call.Function.Name, call.Function.Arguments); err != nil {
				return err
			}
		}
		switch choice.Reason {
		case "":
		case "length", "model_length":
			a.End.Reason = inference.Length
		case "content_filter":
			a.End.Reason = inference.Refused
		case "error", "abort", "insufficient_system_resource":
			return inference.Errorf(inference.ErrTruncated, "the server gave up (%s)", choice.Reason)
		default:
			a.End.Reason = inference.Finished
		}
	}
	return nil
}

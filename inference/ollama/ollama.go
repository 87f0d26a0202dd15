// Package ollama is the backend for an Ollama server.
//
// It does without Ollama's Go client, which comes only in the module of the whole server.
package ollama

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"

	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/internal/provider"
)

// Options configure the backend.
type Options struct {
	// BaseURL is http://127.0.0.1:11434 by default.
	BaseURL string
	// APIKey is sent if it is set.
	APIKey string
	// ContextTokens, if set, replaces the server's size of context, which may be only 4,096.
	ContextTokens int
	// HTTPClient is by default one that keeps many connections and follows no redirect.
	HTTPClient *http.Client
}

type backend struct {
	Options
	model string
}

// New returns the backend for a model. It sends nothing.
func New(model string, o Options) (inference.Backend, error) {
	var err error
	if o.BaseURL, err = provider.BaseURL(cmp.Or(o.BaseURL, "http://127.0.0.1:11434")); err != nil {
		return nil, fmt.Errorf("ollama: %w", err)
	}
	o.HTTPClient = provider.Client(o.HTTPClient)
	return &backend{o, model}, nil
}

func (b *backend) Generate(ctx context.Context, r *inference.Request) iter.Seq2[inference.Event, error] {
	return provider.Stream(ctx, r, func(ctx context.Context, a *provider.Answer) error {
		path, body := b.request(r)
		response, err := provider.Post(ctx, b.HTTPClient, b.BaseURL+path, b.APIKey, body)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		calls := 0
		return provider.Lines(response.Body, func(line []byte) error { return read(line, a, &calls) })
	})
}

type object = map[string]any

func (b *backend) request(r *inference.Request) (path string, body object) {
	options := object{"num_predict": r.Limit()}
	if r.Temperature != nil {
		options["temperature"] = *r.Temperature
	}
	if len(r.Stop) > 0 {
		options["stop"] = r.Stop
	}
	if b.ContextTokens > 0 {
		options["num_ctx"] = b.ContextTokens
	}
	// Unless told, the server drops what does not fit, and says nothing.
	body = object{"model": b.model, "options": options, "truncate": false, "shift": false}
	if r.Fill != nil {
		// An empty suffix would make it a chat, and an empty prompt would only load the model.
		body["prompt"], body["suffix"] = cmp.Or(provider.PlainPrefix(r.Fill), "\n"), cmp.Or(r.Fill.Suffix, "\n")
		return "api/generate", body
	}

	var messages, tools []object
	if r.System != "" {
		messages = append(messages, object{"role": "system", "content": r.System})
	}
	names := map[string]string{}
	for _, m := range r.Messages {
		for _, result := range m.ToolResults {
			messages = append(messages, object{"role": "tool", "content": result.Text, "tool_call_id": result.ID, "tool_name": names[result.ID]})
		}
		var calls []object
		for _, c := range m.ToolCalls {
			names[c.ID] = c.Name
			calls = append(calls, object{"id": c.ID, "function": object{"name": c.Name, "arguments": c.Arguments}})
		}
		if m.Text != "" || len(m.ToolResults) == 0 {
			messages = append(messages, object{"role": m.Role, "content": m.Text, "tool_calls": calls})
		}
	}
	for _, t := range r.Tools {
		tools = append(tools, object{"type": "function", "function": object{"name": t.Name, "description": t.Description, "parameters": t.Schema}})
	}
	body["messages"], body["tools"] = messages, tools
	return "api/chat", body
}

func read(line []byte, a *provider.Answer, calls *int) error {
	var c struct {
		Response string
		Message  struct {
			Content   string
			ToolCalls []struct {
				ID       string
				Function struct {
					Name      string
					Arguments json.RawMessage
				}
			} `json:"tool_calls"`
		}
		Done   bool
		Reason string `json:"done_reason"`
		Input  int    `json:"prompt_eval_count"`
		Output int    `json:"eval_count"`
		Error  any
	}
	if err := json.Unmarshal(line, &c); err != nil {
		return fmt.Errorf("a line of the answer is malformed: %w", err)
	}
	if c.Error != nil {
		return provider.Classify(0, line)
	}
	a.Text(c.Response + c.Message.Content)
	for _, call := range c.Message.ToolCalls {
		*calls++
		if err := a.Call(*calls, call.ID, call.Function.Name, string(call.Function.Arguments)); err != nil {
			return err
		}
	}
	if c.Done { // with any other reason, it lost its runner
		a.End.Usage = inference.Usage{Input: c.Input, Output: c.Output}
		switch c.Reason {
		case "stop":
			a.End.Reason = inference.Finished
		case "length":
			a.End.Reason = inference.Length
		}
	}
	return nil
}

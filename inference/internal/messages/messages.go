// Package messages speaks Anthropic's Messages API, wherever that is hosted.
package messages

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"slices"

	sdk "github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"
	"github.com/anthropics/anthropic-sdk-go/packages/ssestream"
	"github.com/segmentio/encoding/json"

	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/internal/provider"
)

type backend struct {
	client sdk.Client
	model  string
}

// New returns a backend on the host that an option leads to, or at baseURL if that is set.
func New(model, baseURL string, client *http.Client, host option.RequestOption) (inference.Backend, error) {
	b := &backend{model: model}
	// The SDK's NewClient would send the key in the environment to any server.
	b.client.Options = []option.RequestOption{
		option.WithMaxRetries(0), option.WithHTTPClient(provider.Client(client)), option.WithMiddleware(provider.Do), host,
	}
	if baseURL != "" {
		base, err := provider.BaseURL(baseURL)
		if err != nil {
			return nil, err
		}
		b.client.Options = append(b.client.Options, option.WithBaseURL(base))
	}
	return b, nil
}

func (b *backend) Generate(ctx context.Context, r *inference.Request) iter.Seq2[inference.Event, error] {
	return provider.Stream(ctx, r, func(ctx context.Context, a *provider.Answer) error {
		if r.Fill != nil {
			return inference.Errorf(inference.ErrUnsupported, "Anthropic's models do not fill in the middle")
		}
		data, err := json.Marshal(b.request(r))
		if err != nil {
			return err
		}
		var response *http.Response
		if err := b.client.Post(ctx, "v1/messages", data, &response); err != nil {
			return err
		}
		defer response.Body.Close()
		events, s := ssestream.NewDecoder(response), &state{Answer: a}
		for a.End.Reason == "" {
			if !events.Next() {
				return events.Err()
			}
			if err := s.read(events.Event().Data); err != nil {
				return err
			}
		}
		provider.Drain(response.Body)
		return nil
	})
}

type object = map[string]any

func (b *backend) request(r *inference.Request) object {
	var messages, tools, last []object
	for _, m := range r.Messages {
		var blocks []object
		for _, result := range m.ToolResults {
			blocks = append(blocks, object{"type": "tool_result", "tool_use_id": result.ID, "content": result.Text})
		}
		if m.Text != "" {
			blocks = append(blocks, object{"type": "text", "text": m.Text})
		}
		for _, c := range m.ToolCalls {
			blocks = append(blocks, object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": c.Arguments})
		}
		if blocks != nil { // an empty message is refused
			messages, last = append(messages, object{"role": m.Role, "content": blocks}), blocks
		}
	}
	// Writing to the cache costs extra, so it is only for calls that others will follow.
	if r.Affinity != "" && last != nil {
		last[len(last)-1]["cache_control"] = object{"type": "ephemeral"}
	}
	body := object{"model": b.model, "stream": true, "max_tokens": r.Limit(), "messages": messages}
	for _, t := range r.Tools {
		tools = append(tools, object{"name": t.Name, "description": t.Description, "input_schema": t.Schema})
	}
	if tools != nil {
		body["tools"] = tools
	}
	if r.System != "" {
		body["system"] = r.System
	}
	if r.Temperature != nil {
		body["temperature"] = min(*r.Temperature, 1)
	}
	if len(r.Stop) > 0 {
		body["stop_sequences"] = r.Stop
	}
	return body
}

type usage struct {
	Input   int `json:"input_tokens"`
	Written int `json:"cache_creation_input_tokens"`
	Read    int `json:"cache_read_input_tokens"`
	Output  int `json:"output_tokens"`
}

type state struct {
	*provider.Answer
	reason string
	calls  []int // the blocks that are the caller's to run
}

func (s *state) read(data []byte) error {
	var e struct {
		Type    string
		Index   int
		Message struct{ Usage usage }
		Usage   usage
		Block   struct{ Type, ID, Name, Text string } `json:"content_block"`
		Delta   struct {
			Text   string
			JSON   string `json:"partial_json"`
			Reason string `json:"stop_reason"`
		}
	}
	if err := provider.Unmarshal(data, &e); err != nil {
		return fmt.Errorf("an event of the answer is malformed: %w", err)
	}
	switch e.Type {
	case "error":
		return provider.Classify(0, data)
	case "message_start":
		s.count(e.Message.Usage)
	case "content_block_start":
		if s.Text(e.Block.Text); e.Block.Type == "tool_use" {
			s.calls = append(s.calls, e.Index)
			return s.Call(e.Index, e.Block.ID, e.Block.Name, "")
		}
	case "content_block_delta":
		if s.Text(e.Delta.Text); slices.Contains(s.calls, e.Index) {
			return s.Call(e.Index, "", "", e.Delta.JSON)
		}
	case "message_delta":
		s.reason = e.Delta.Reason
		s.count(e.Usage)
	case "message_stop":
		switch s.reason {
		case "max_tokens", "model_context_window_exceeded", "pause_turn":
			s.End.Reason = inference.Length
		case "refusal":
			s.End.Reason = inference.Refused
		default:
			s.End.Reason = inference.Finished
		}
	}
	return nil
}

// count takes in totals so far, of which an event may have only some.
func (s *state) count(u usage) {
	all := &s.End.Usage
	*all = inference.Usage{Input: max(all.Input, u.Input+u.Written+u.Read), Cached: max(all.Cached, u.Read), Output: max(all.Output, u.Output)}
}

package openai

import (
	"encoding/json"

	"github.com/merkledex/merkledex/inference"
)

type object = map[string]any

type message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	Index    int    `json:"index,omitempty"`
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

func (b *backend) request(r *inference.Request) (path string, body object) {
	body = object{"model": b.model, "stream": true, "max_tokens": r.Limit()}
	if b.fill != Mistral { // which always gives usage
		body["stream_options"] = json.RawMessage(`{"include_usage":true}`)
	}
	if r.Temperature != nil {
		body["temperature"] = *r.Temperature
	}
	if len(r.Stop) > 0 {
		body["stop"] = r.Stop
	}
	if r.Fill != nil {
		return b.fill.request(r, body), body
	}

	body["messages"] = messages(r)
	var tools []object
	for _, t := range r.Tools {
		tools = append(tools, object{"type": "function", "function": object{"name": t.Name, "description": t.Description, "parameters": t.Schema}})
	}
	predict := b.predict && r.Prediction != "" && tools == nil
	if tools != nil {
		body["tools"] = tools
	} else if predict {
		body["prediction"] = object{"type": "content", "content": r.Prediction}
	}
	if b.official && !predict { // a prediction excludes the newer field
		delete(body, "max_tokens")
		body["max_completion_tokens"] = r.Limit()
	}
	return "chat/completions", body
}

func messages(r *inference.Request) (all []message) {
	if r.System != "" {
		all = append(all, message{Role: "system", Content: r.System})
	}
	for _, m := range r.Messages {
		for _, result := range m.ToolResults {
			all = append(all, message{Role: "tool", Content: result.Text, ToolCallID: result.ID})
		}
		next := message{Role: string(m.Role), Content: m.Text}
		for _, c := range m.ToolCalls {
			call := toolCall{ID: c.ID, Type: "function"}
			call.Function.Name, call.Function.Arguments = c.Name, string(c.Arguments)
			next.ToolCalls = append(next.ToolCalls, call)
		}
		if m.Text != "" || len(m.ToolResults) == 0 {
			all = append(all, next)
		}
	}
	return all
}

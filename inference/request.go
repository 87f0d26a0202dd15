package inference

import (
	"encoding/json"
	"math"
)

// A Request asks for the next message of a chat, or, if Fill is set, for the middle
// of a file.
type Request struct {
	System   string    `json:"system,omitempty"`
	Messages []Message `json:"messages,omitempty"`
	Tools    []Tool    `json:"tools,omitempty"`
	// Prediction is text that much of the answer should repeat, such as a file that
	// is being edited. It makes some providers faster. The others ignore it.
	Prediction string `json:"prediction,omitempty"`

	Fill *Fill `json:"fill,omitempty"`

	// MaxTokens limits the answer. Zero means 128 for a fill and 4,096 for a chat.
	MaxTokens int `json:"max_tokens,omitempty"`
	// Temperature is left to the provider if nil.
	Temperature *float64 `json:"temperature,omitempty"`
	// Stop ends the answer before the first of these strings.
	Stop []string `json:"stop,omitempty"`

	// Feature sets the call's priority. Empty means Tab for a fill, and otherwise Chat.
	Feature Feature `json:"-"`
	// Affinity names a run of calls whose prompts start alike, such as a conversation.
	// A router keeps them on one backend, whose prompt cache they warm.
	Affinity string `json:"affinity,omitempty"`
}

// A Feature is what a call is for.
type Feature string

// The features, most urgent first.
const (
	Tab   Feature = "tab"
	Chat  Feature = "chat"
	Index Feature = "index"
)

// A Role is who wrote a message.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// A Message is one turn of a chat. The assistant's may have ToolCalls, and the
// user's turn after it then has their ToolResults.
type Message struct {
	Role        Role         `json:"role"`
	Text        string       `json:"text,omitempty"`
	ToolCalls   []ToolCall   `json:"tool_calls,omitempty"`
	ToolResults []ToolResult `json:"tool_results,omitempty"`
}

// A Tool is a function that the model may ask for.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Schema is the JSON Schema of its arguments, an object.
	Schema json.RawMessage `json:"schema"`
}

// A ToolCall is the model's request to run a [Tool].
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is valid JSON, which may not fit the schema.
	Arguments json.RawMessage `json:"arguments"`
}

// A ToolResult answers the [ToolCall] with the same ID.
type ToolResult struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

// A Fill is the text on both sides of a cursor.
type Fill struct {
	Path   string `json:"path,omitempty"`
	Prefix string `json:"prefix"`
	Suffix string `json:"suffix"`
	// Files go before the prefix, in order. Put those that change least first.
	Files []File `json:"files,omitempty"`
}

// A File is context from elsewhere in the repository.
type File struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// Limit returns MaxTokens or its default.
func (r *Request) Limit() int {
	switch {
	case r.MaxTokens > 0:
		return r.MaxTokens
	case r.Fill != nil:
		return 128
	}
	return 4096
}

// Priority returns Feature or its default.
func (r *Request) Priority() Feature {
	switch {
	case r.Feature != "":
		return r.Feature
	case r.Fill != nil:
		return Tab
	}
	return Chat
}

// InputTokens estimates the size of the prompt.
func (r *Request) InputTokens() int {
	n := len(r.System)
	for _, m := range r.Messages {
		n += len(m.Text)
		for _, c := range m.ToolCalls {
			n += len(c.Name) + len(c.Arguments)
		}
		for _, result := range m.ToolResults {
			n += len(result.Text)
		}
	}
	for _, t := range r.Tools {
		n += len(t.Name) + len(t.Description) + len(t.Schema)
	}
	if f := r.Fill; f != nil {
		n += len(f.Prefix) + len(f.Suffix)
		for _, file := range f.Files {
			n += len(file.Path) + len(file.Text)
		}
	}
	return EstimateTokens(n)
}

// Check returns an error that wraps [ErrInvalid] if no backend could take the request.
func (r *Request) Check() error {
	switch feature := r.Priority(); {
	case r.Fill == nil && len(r.Messages) == 0:
		return Errorf(ErrInvalid, "it has neither messages nor a fill")
	case r.Fill != nil && len(r.System)+len(r.Messages)+len(r.Tools)+len(r.Prediction) > 0:
		return Errorf(ErrInvalid, "a fill cannot have a system prompt, messages, tools or a prediction")
	case r.MaxTokens < 0 || r.MaxTokens > 1<<24:
		return Errorf(ErrInvalid, "MaxTokens is %d", r.MaxTokens)
	case r.Temperature != nil && (*r.Temperature < 0 || *r.Temperature > 100 || math.IsNaN(*r.Temperature)):
		return Errorf(ErrInvalid, "Temperature is %v", *r.Temperature)
	case feature != Tab && feature != Chat && feature != Index:
		return Errorf(ErrInvalid, "there is no feature %q", feature)
	}
	for i, m := range r.Messages {
		if (m.Role != User || len(m.ToolCalls) > 0) && (m.Role != Assistant || len(m.ToolResults) > 0) {
			return Errorf(ErrInvalid, "message %d must be the user's, with no tool calls, or the assistant's, with no results", i)
		}
		for _, c := range m.ToolCalls {
			if !json.Valid(c.Arguments) {
				return Errorf(ErrInvalid, "the arguments of call %q are not JSON", c.ID)
			}
		}
	}
	for _, t := range r.Tools {
		if t.Name == "" || !json.Valid(t.Schema) {
			return Errorf(ErrInvalid, "tool %q needs a name and a schema in JSON", t.Name)
		}
	}
	return nil
}

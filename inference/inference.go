// Package inference is one small streaming interface to language models, for chat
// and for filling in the middle of a file.
//
// Get a [Backend] from a subpackage (openai, anthropic, ollama, llamacpp, or the
// client in gateway) and range over its Generate, or call [Collect]. Package router
// spreads a model over several backends, and package gateway serves them to a team.
package inference

import (
	"context"
	"iter"
	"strings"
)

// A Backend is one model at one provider. It is safe for concurrent use.
type Backend interface {
	// Generate makes a call when the stream is ranged over. The stream's last item
	// is either an event with End set or an error, so a broken connection never
	// looks like a short answer. Leaving the loop, or ending ctx, cancels the call.
	// The request must not be changed afterwards, as a cancelled call may yet read it.
	Generate(ctx context.Context, r *Request) iter.Seq2[Event, error]
}

// A BackendFunc is a function that serves as a [Backend].
type BackendFunc func(ctx context.Context, r *Request) iter.Seq2[Event, error]

// Generate calls f.
func (f BackendFunc) Generate(ctx context.Context, r *Request) iter.Seq2[Event, error] {
	return f(ctx, r)
}

// An Event is a part of an answer. Exactly one field is set.
type Event struct {
	// Text continues the answer.
	Text string `json:"text,omitempty"`
	// ToolCall is a whole call that the model wants made.
	ToolCall *ToolCall `json:"tool_call,omitempty"`
	// End closes the answer.
	End *End `json:"end,omitempty"`
}

// An End tells why an answer ended and what it took.
type End struct {
	Reason Reason `json:"reason"`
	Usage  Usage  `json:"usage"`
}

// A Reason is why a model stopped. After Length or Refused, the answer is not whole.
type Reason string

// The reasons.
const (
	Finished Reason = "finished" // the model was done, or met one of the request's stops
	Length   Reason = "length"   // it reached MaxTokens or the end of its context
	ToolUse  Reason = "tool_use" // it waits for the results of its calls
	Refused  Reason = "refused"  // it declined, or a filter cut it off
)

// Usage counts tokens. Where a provider gives no counts, they are estimates.
type Usage struct {
	// Input is the whole prompt, and Cached the part of it that came from a cache.
	Input  int `json:"input"`
	Cached int `json:"cached,omitempty"`
	Output int `json:"output"`
}

// EstimateTokens guesses how many tokens are in so many bytes of code.
func EstimateTokens(bytes int) int { return (bytes + 3) / 4 }

// A Reply is a whole answer.
type Reply struct {
	Text      string
	ToolCalls []ToolCall
	End
}

// Message returns the reply as the next message of its conversation.
func (r Reply) Message() Message {
	return Message{Role: Assistant, Text: r.Text, ToolCalls: r.ToolCalls}
}

// Collect reads a stream to its end. It returns no part of an answer that failed.
func Collect(stream iter.Seq2[Event, error]) (Reply, error) {
	var text strings.Builder
	var calls []ToolCall
	for e, err := range stream {
		switch {
		case err != nil:
			return Reply{}, err
		case e.End != nil:
			return Reply{text.String(), calls, *e.End}, nil
		case e.ToolCall != nil:
			calls = append(calls, *e.ToolCall)
		}
		text.WriteString(e.Text)
	}
	return Reply{}, &Error{Kind: ErrTruncated}
}

// Package provider holds what the backends have in common.
package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"github.com/merkledex/merkledex/inference"
)

// maxArguments bounds the tool calls of one answer, which are held until its end.
const maxArguments = 16 << 20

// An Answer is where a backend puts what it reads.
type Answer struct {
	// End has a reason once the provider has said that the answer is over.
	End inference.End
	// Refused overrides that reason.
	Refused bool

	yield           func(inference.Event, error) bool
	cancel          context.CancelFunc
	left            bool // the caller has left the loop
	calls           []*call
	bytes, argBytes int
}

type call struct {
	index int
	inference.ToolCall
}

// Text passes text on.
func (a *Answer) Text(text string) {
	if text != "" {
		a.bytes += len(text)
		a.emit(inference.Event{Text: text}, nil)
	}
}

// Call adds a fragment to the tool call with an index. A new id starts a new call,
// since some servers give all calls one index.
func (a *Answer) Call(index int, id, name, arguments string) error {
	if a.argBytes += len(id) + len(name) + len(arguments); a.argBytes > maxArguments || len(a.calls) > 1024 {
		return errors.New("the tool calls are too long or too many")
	}
	var c *call
	for _, other := range a.calls {
		if other.index == index && (id == "" || id == other.ID) {
			c = other
		}
	}
	if c == nil {
		c = &call{index, inference.ToolCall{ID: id}}
		a.calls = append(a.calls, c)
	}
	c.Name, c.Arguments = cmp.Or(c.Name, name), append(c.Arguments, arguments...)
	return nil
}

func (a *Answer) emit(e inference.Event, err error) {
	if !a.left && !a.yield(e, err) {
		a.left = true
		a.cancel()
	}
}

// Stream makes a stream that keeps the promises of [inference.Backend] from a
// function that makes one call.
func Stream(ctx context.Context, r *inference.Request, read func(context.Context, *Answer) error) iter.Seq2[inference.Event, error] {
	return func(yield func(inference.Event, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		a := &Answer{yield: yield, cancel: cancel}
		err := r.Check()
		if err == nil {
			err = read(ctx, a)
		}
		if err == nil {
			err = a.finish(r)
		}
		if err != nil {
			a.emit(inference.Event{}, Failure(ctx, err, a.bytes+a.argBytes > 0))
		}
	}
}

func (a *Answer) finish(r *inference.Request) error {
	if a.Refused && a.End.Reason != "" {
		a.End.Reason = inference.Refused
	}
	switch a.End.Reason {
	case "":
		return &inference.Error{Kind: inference.ErrTruncated}
	case inference.Length, inference.Refused:
		a.calls = nil // they may be incomplete
	}
	for i, c := range a.calls {
		if len(c.Arguments) == 0 {
			c.Arguments = []byte("{}")
		}
		if !json.Valid(c.Arguments) {
			return inference.Errorf(inference.ErrTruncated, "the arguments for tool %q are not JSON", c.Name)
		}
		c.ID = cmp.Or(c.ID, fmt.Sprintf("call_%d_%d", len(r.Messages), i))
		a.End.Reason = inference.ToolUse
	}
	for _, c := range a.calls {
		a.emit(inference.Event{ToolCall: &c.ToolCall}, nil)
	}
	if a.End.Usage == (inference.Usage{}) {
		a.End.Usage = inference.Usage{Input: r.InputTokens(), Output: inference.EstimateTokens(a.bytes + a.argBytes)}
	}
	a.emit(inference.Event{End: &a.End}, nil)
	return nil
}

// Failure gives a kind to an error that has none, by whether the answer had begun.
func Failure(ctx context.Context, err error, begun bool) error {
	switch _, known := errors.AsType[*inference.Error](err); {
	case ctx.Err() != nil:
		return ctx.Err()
	case known:
		return err
	case begun:
		return inference.Errorf(inference.ErrTruncated, "%v", err)
	}
	return inference.Errorf(inference.ErrUnavailable, "%v", err)
}

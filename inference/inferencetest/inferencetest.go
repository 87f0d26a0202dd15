// Package inferencetest checks that an [inference.Backend] keeps that interface's
// promises, against a real model or against the fake provider that it also has.
package inferencetest

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/merkledex/merkledex/inference"
)

// Options say what a backend can be asked.
type Options struct {
	// Fill says that it fills in the middle. If not, it must say so.
	Fill bool
	// Fake is the server that it talks to, if it is that. Then answers are checked exactly,
	// and so are faults.
	Fake *Server
	// Routed says that a router is in between, which retries faults, so they are left out.
	Routed bool
}

// Ask returns a chat of one message.
func Ask(text string) *inference.Request {
	return &inference.Request{Messages: []inference.Message{{Role: inference.User, Text: text}}}
}

// Run tests a backend. With a real model it generates about fifty tokens.
func Run(t *testing.T, b inference.Backend, o Options) {
	kinds := map[string]func(text string) *inference.Request{"chat": Ask}
	fill := func(text string) *inference.Request {
		return &inference.Request{Fill: &inference.Fill{
			Path: "a.py", Prefix: "# " + text + "\nnumbers = [1, 2, 3, 4,", Suffix: "]\n", Files: []inference.File{{Path: "b.py", Text: "import neighbour\n"}},
		}}
	}
	if o.Fill {
		kinds["fill"] = fill
	} else if _, err := collect(t, b, fill("")); !errors.Is(err, inference.ErrUnsupported) {
		t.Errorf("a fill gave %v, want ErrUnsupported", err)
	}
	if _, err := collect(t, b, &inference.Request{}); !errors.Is(err, inference.ErrInvalid) {
		t.Errorf("an empty request gave %v, want ErrInvalid", err)
	}
	for name, ask := range kinds {
		t.Run(name, func(t *testing.T) {
			testAnswers(t, b, ask, o.Fake)
			testCancelling(t, b, ask, o.Fake)
			if o.Fake != nil && !o.Routed {
				testFaults(t, b, ask, o.Fake)
			}
		})
	}
	if o.Fake != nil {
		t.Run("tools", func(t *testing.T) { testTools(t, b, o.Fake) })
	}
}

// collect also checks the shape of the stream, and returns the text before an error.
func collect(t *testing.T, b inference.Backend, r *inference.Request) (reply inference.Reply, failure error) {
	t.Helper()
	over := false
	for e, err := range b.Generate(t.Context(), r) {
		set := 0
		for _, is := range []bool{e.Text != "", e.ToolCall != nil, e.End != nil, err != nil} {
			if is {
				set++
			}
		}
		if over || set != 1 {
			t.Errorf("got %+v, %v, which is past the end or not one thing", e, err)
		}
		reply.Text += e.Text
		if e.ToolCall != nil {
			reply.ToolCalls = append(reply.ToolCalls, *e.ToolCall)
		} else if e.End != nil {
			reply.End = *e.End
		}
		over, failure = e.End != nil || err != nil, err
	}
	if !over {
		t.Error("the stream stopped with neither an end nor an error")
	}
	return reply, failure
}

const prompt = "Count from one to fifty."

func testAnswers(t *testing.T, b inference.Backend, ask func(string) *inference.Request, fake *Server) {
	var all sync.WaitGroup
	for _, limit := range []int{2, 6, 6} {
		all.Go(func() {
			r := ask(prompt)
			r.MaxTokens, r.Temperature = limit, new(0.0)
			got, err := collect(t, b, r)
			switch u := got.Usage; {
			case err != nil || got.Text == "" || u.Input <= 0 || u.Output <= 0 || u.Cached > u.Input:
				t.Errorf("got %+v, %v", got, err)
			case limit == 2 && got.Reason != inference.Length:
				t.Errorf("an answer of two tokens ended as %q", got.Reason)
			case fake != nil && (got.Text != "Hello, wörld." || u.Input != 7 || u.Output != 3 || limit > 2 && got.Reason != inference.Finished):
				t.Errorf("got %+v", got)
			}
		})
	}
	all.Wait()
	if fake != nil {
		return
	}
	r := ask(prompt)
	r.MaxTokens, r.Temperature, r.Stop = 32, new(0.0), []string{" ", "\n", ","}
	if got, err := collect(t, b, r); err != nil || got.Reason != inference.Finished || strings.ContainsAny(got.Text, " \n,") {
		t.Errorf("with stops, got %+v, %v", got, err)
	}
}

func testCancelling(t *testing.T, b inference.Backend, ask func(string) *inference.Request, fake *Server) {
	for _, leave := range []bool{true, false} {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var last error
		for _, last = range b.Generate(ctx, ask(prompt+" do:hang")) {
			if leave {
				break
			}
			cancel()
		}
		if leave && last != nil || !leave && !errors.Is(last, context.Canceled) && (fake != nil || last != nil) {
			t.Errorf("leaving %v: the stream ended with %v", leave, last)
		}
		if fake != nil {
			select {
			case <-fake.Left:
			case <-time.After(30 * time.Second):
				t.Errorf("leaving %v: the provider's call went on", leave)
			}
		}
	}
}

func testFaults(t *testing.T, b inference.Backend, ask func(string) *inference.Request, fake *Server) {
	for do, want := range map[string]error{
		"cut": inference.ErrTruncated, "break": inference.ErrTruncated, "garbage": inference.ErrTruncated, "error": inference.ErrUnavailable,
		"limit": inference.ErrRateLimited, "quota": inference.ErrQuota, "long": inference.ErrTooLong, "invalid": inference.ErrInvalid,
		"denied": inference.ErrDenied, "down": inference.ErrUnavailable,
	} {
		fake.Take()
		_, err := collect(t, b, ask("do:"+do))
		switch n := len(fake.Take()); {
		case !errors.Is(err, want) || strings.Contains(err.Error(), "\x1b"):
			t.Errorf("%s: got %q, want %v", do, err, want)
		case n != 1:
			t.Errorf("%s: %d requests were made", do, n)
		case do == "limit" && inference.RetryAfter(err) != 7*time.Second:
			t.Errorf("told to wait 7s, got %v", err)
		}
	}
}

func testTools(t *testing.T, b inference.Backend, fake *Server) {
	r := Ask("do:tools")
	r.System, r.Tools = "Be brief.", []inference.Tool{{Name: "read", Description: "Reads a file.", Schema: []byte(`{"type":"object"}`)}}
	got, err := collect(t, b, r)
	calls := got.ToolCalls
	if err != nil || got.Reason != inference.ToolUse || len(calls) != 2 || calls[0].Name != "read" || calls[0].ID == calls[1].ID ||
		string(calls[0].Arguments) != `{"path":"a.go"}` || string(calls[1].Arguments) != "{}" {
		t.Fatalf("got %+v, %v", got, err)
	}
	next := Ask("Go on.")
	next.System, next.Tools = r.System, r.Tools
	next.Messages = append(next.Messages, got.Message(), inference.Message{
		Role: inference.User, ToolResults: []inference.ToolResult{{ID: calls[0].ID, Text: "package first"}, {ID: calls[1].ID, Text: "no such file"}},
	})
	fake.Take()
	if _, err := collect(t, b, next); err != nil {
		t.Fatal(err)
	}
	sent := fake.Take()[0].Body
	for _, want := range []string{"Be brief.", "Reads a file.", `{"type":"object"}`, "Go on.", "Hello", "a.go", "package first", "no such file"} {
		if !strings.Contains(sent, want) {
			t.Errorf("%q is not in %s", want, sent)
		}
	}
	if n := strings.Count(sent, `"`+calls[0].ID+`"`); n != 2 {
		t.Errorf("the id should be in the call and in its result: %s", sent)
	}
}

// Package mcpserver offers indexes to agents as read-only tools of the Model
// Context Protocol. docs/agents.md describes the tools.
//
// Every result comes twice: as typed content under the tool's output schema, and
// as the same facts in few tokens of text.
package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/merkledex/merkledex"
	"github.com/merkledex/merkledex/internal/term"
)

type server struct {
	*mcp.Server
	group   *merkledex.Group
	members []merkledex.Member // a lone one has no label
	ready   []<-chan struct{}

	// lifetime and background cover the work that outlives a call.
	lifetime   context.Context
	background sync.WaitGroup
	mu         sync.Mutex
	reading    map[string]*historyUpdate // by label
}

// Serve watches the group's indexes and answers one client, until that leaves or ctx ends.
func Serve(ctx context.Context, group *merkledex.Group, transport mcp.Transport, version string) error {
	s := &server{group: group, members: group.Members(), reading: map[string]*historyUpdate{}}
	if len(s.members) == 1 {
		s.members[0].Label = ""
	}
	defer s.background.Wait()
	var stop context.CancelFunc
	s.lifetime, stop = context.WithCancel(ctx)
	defer stop()
	for _, m := range s.members {
		s.ready = append(s.ready, m.Index.Follow(s.lifetime, merkledex.WatchOptions{}))
	}
	s.Server = mcp.NewServer(&mcp.Implementation{Name: "merkledex", Version: version}, &mcp.ServerOptions{
		Instructions: s.instructions(), Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	if err := s.addTools(); err != nil {
		return err
	}
	if err := s.Run(ctx, transport); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s *server) instructions() string {
	const advice = "These tools query an index that follows every change to the files. Use grep for exact text or a pattern, " +
		"definitions and references for a name, search when you do not know what the code is called, and context to read " +
		"about a question in one call. Ignored and secret-bearing files are never returned.\n"
	if len(s.members) == 1 {
		return advice + "Paths are relative to " + term.Line(s.members[0].Index.Root())
	}
	var b strings.Builder
	b.WriteString(advice + "Paths start with the label of a repository:")
	for _, m := range s.members {
		b.WriteString("\n" + term.Line(m.Label+" = "+m.Index.Root()))
	}
	return b.String()
}

func (s *server) addTools() error {
	return errors.Join(
		addTool(s, "search", "Find code by meaning and keywords. Takes a question, a description, a name, an error message, "+
			"a stack trace or a whole bug report. Returns the best chunks first, each with its most relevant lines.", s.search),
		addTool(s, "grep", "Find every line that matches a regular expression, in ripgrep's syntax, or a literal. "+
			"Use it in place of running grep or rg.", s.grep),
		addTool(s, "definitions", "Find where a function, type, constant or field is declared, with its signature and lines; a lone "+
			"result comes with its source. Falls back on similar names. Syntactic: imports and types are not resolved.", s.definitions),
		addTool(s, "references", "Find the lines that use a name, each with the declaration around it. Leaves out comments. "+
			"Syntactic: other things of the same name are found too.", s.references),
		addTool(s, "outline", "List the declarations or headings of one file, with signatures and lines. Far cheaper than reading it.", s.outline),
		addTool(s, "context", "Read the code that best answers a question, in one call: whole passages from several files, "+
			"without repeats, within a budget of tokens.", s.context),
		addTool(s, "history", "Find git commits by what their messages, changed paths and diffs say: when or why something "+
			"changed, or where removed code was.", s.history),
	)
}

// A result is a tool's typed output, which can also write itself as text.
type result interface {
	text(*page)
	// blind reports that a first build has yet to make anything searchable.
	blind() bool
}

// sighted repeats a call for a while, rather than spend an agent's turn on no answer.
func sighted[Out result](ctx context.Context, call func() (Out, error)) (Out, error) {
	const longestWait, pause = 15 * time.Second, 50 * time.Millisecond
	for began := time.Now(); ; time.Sleep(pause) {
		if out, err := call(); err != nil || !out.blind() || time.Since(began) > longestWait || ctx.Err() != nil {
			return out, err
		}
	}
}

func addTool[In any, Out result](s *server, name, description string, call func(context.Context, In) (Out, error)) error {
	in, inErr := jsonschema.For[In](nil)
	out, outErr := jsonschema.For[Out](nil)
	if err := errors.Join(inErr, outErr); err != nil {
		return fmt.Errorf("describe the tool %s: %w", name, err)
	}
	if len(s.members) == 1 {
		delete(in.Properties, "repo")
		in.PropertyOrder = slices.DeleteFunc(in.PropertyOrder, func(name string) bool { return name == "repo" })
	}
	for _, property := range in.Properties {
		// Some hosts refuse the list of types, null or array, that a slice is given.
		if slices.Contains(property.Types, "array") {
			property.Type, property.Types = "array", nil
		}
	}
	tool := &mcp.Tool{
		Name: name, Description: description, InputSchema: in, OutputSchema: out,
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)},
	}
	// Returned as the handler's output, a result would be encoded, decoded and checked
	// against the schema of its own type, which takes longer than the search.
	mcp.AddTool(s.Server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		for _, ready := range s.ready {
			<-ready // for two seconds at most, and only at the start
		}
		out, err := sighted(ctx, func() (Out, error) { return call(ctx, in) })
		if err != nil {
			return nil, nil, err
		}
		var p page
		out.text(&p)
		return &mcp.CallToolResult{StructuredContent: out, Content: []mcp.Content{&mcp.TextContent{Text: p.String()}}}, nil, nil
	})
	return nil
}

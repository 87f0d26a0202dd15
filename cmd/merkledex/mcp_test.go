package main

import (
	"bufio"
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/merkledex/merkledex"
)

var mcpCorpus = flag.String("mcp-corpus", "", "a folder for BenchmarkMCP to search")

// TestMCPWithThePythonClient needs "pip install mcp", in MERKLEDEX_TEST_PYTHON or else python3.
func TestMCPWithThePythonClient(t *testing.T) {
	python := os.Getenv("MERKLEDEX_TEST_PYTHON")
	if python == "" && exec.Command("python3", "-c", "import mcp").Run() != nil {
		t.Skip("the official Python client is not installed")
	}
	dir := t.TempDir()
	t.Setenv("MERKLEDEX_HOME", t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	client, _ := filepath.Abs("testdata/mcp/client.py")
	if err := os.WriteFile(filepath.Join(dir, "retry.go"), []byte("package net\n\n// Retry sends a failed request again.\nfunc Retry() {}\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{
		{"git", "init", "-q"}, {"git", "add", "-A"}, {"git", "-c", "user.name=Ann", "-c", "user.email=ann@example.com", "commit", "-qm", "Start"},
		{cmp.Or(python, "python3"), client, "merkledex"},
	} {
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%q: %v\n%s", args, err, out)
		}
	}
}

// BenchmarkMCP times a search over the pipes of a real server, and the same in a
// watching library, in turn. The client only writes a line and reads one.
func BenchmarkMCP(b *testing.B) {
	if *mcpCorpus == "" {
		b.Skip("name a folder with -mcp-corpus")
	}
	must := func(err error) {
		if b.Helper(); err != nil {
			b.Fatal(err)
		}
	}
	ix, err := merkledex.Open(*mcpCorpus, merkledex.Options{})
	must(err)
	defer ix.Close()
	_, err = ix.Update(b.Context())
	must(err)
	<-ix.Follow(b.Context(), merkledex.WatchOptions{})

	server := exec.Command("merkledex", "mcp", "-C", *mcpCorpus)
	in, err := server.StdinPipe()
	must(err)
	pipe, err := server.StdoutPipe()
	must(cmp.Or(err, server.Start()))
	defer func() { must(cmp.Or(in.Close(), server.Wait())) }()
	out, id := bufio.NewReaderSize(pipe, 1<<20), 0
	call := func(method, params string) {
		id++
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params)
		if reply, err := out.ReadString('\n'); err != nil || !strings.Contains(reply, `"result":`) || strings.Contains(reply, `"isError":true`) {
			b.Fatal(reply, err)
		}
	}
	call("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"benchmark","version":"1"}}`)
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)

	queries := []string{"where do we retry failed requests", "parse a header", "ReadFull", "close idle connections", "how is memory allocated"}
	var library, served []time.Duration
	for b.Loop() {
		query, start := queries[id%len(queries)], time.Now()
		_, err := ix.Search(b.Context(), query, merkledex.SearchOptions{})
		must(err)
		library, start = append(library, time.Since(start)), time.Now()
		call("tools/call", fmt.Sprintf(`{"name":"search","arguments":{"query":%q}}`, query))
		served = append(served, time.Since(start))
	}
	for unit, times := range map[string][]time.Duration{"library-µs": library, "mcp-µs": served} {
		slices.Sort(times)
		b.ReportMetric(float64(times[len(times)/2].Microseconds()), unit)
	}
}

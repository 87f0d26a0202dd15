// Command bench measures the gateway beside httputil.ReverseProxy and LiteLLM. Each runs in
// a process of its own, between this one's callers and its backend, which answers at once.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/gateway"
	"github.com/merkledex/merkledex/inference/openai"
)

var (
	litellm = flag.String("litellm", "", "the litellm `program`, to measure it too")
	length  = flag.Duration("time", 3*time.Second, "the length of each measurement")
	rounds  = flag.Int("rounds", 3, "how often to measure all but LiteLLM")
	tokens  = flag.Int("tokens", 32, "chunks in each answer")
	callers = flag.Int("callers", 32, "calls at once, for the rate")
	serveAs = flag.String("serve", "", "be the proxy or the gateway, on the first argument and before the second")
)

func main() {
	flag.Parse()
	if *serveAs != "" {
		log.Fatal(serve(*serveAs, flag.Arg(0), flag.Arg(1)))
	}
	backend := httptest.NewServer(http.HandlerFunc(answer))
	fmt.Println("through\tmedian µs\tcalls/s\tits CPU µs/call")
	kinds := slices.Repeat([]string{"nothing", "proxy", "gateway"}, *rounds)
	if *litellm != "" {
		kinds = append(kinds, "litellm")
	}
	for _, kind := range kinds {
		if err := measure(kind, backend.URL); err != nil {
			log.Fatalf("%s: %v", kind, err)
		}
	}
}

// answer writes each chunk by itself, as a model's server does.
func answer(w http.ResponseWriter, r *http.Request) {
	const head = `data: {"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":"m","choices":[`
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	for i := range *tokens {
		fmt.Fprintf(w, head+`{"index":0,"delta":{"content":" w%02d"},"finish_reason":null}]}`+"\n\n", i%100)
		w.(http.Flusher).Flush()
	}
	fmt.Fprint(w, head+`{"index":0,"delta":{},"finish_reason":"stop"}]}`+"\n\n"+
		head+`],"usage":{"prompt_tokens":1000,"completion_tokens":32,"total_tokens":1032}}`+"\n\ndata: [DONE]\n\n")
}

func measure(kind, url string) (err error) {
	var cmd *exec.Cmd
	if kind != "nothing" {
		if cmd, url, err = start(kind, url); err != nil {
			return err
		}
		defer func() { _ = cmd.Process.Kill() }() // it may have been stopped below
	}
	b, err := connect(kind, url)
	if err != nil {
		return err
	}
	request := &inference.Request{Messages: []inference.Message{{Role: inference.User, Text: strings.Repeat("\tif err := f(x); err != nil { return }\n", 105)}}}
	var calls atomic.Int64
	call := func() error {
		calls.Add(1)
		reply, err := inference.Collect(b.Generate(context.Background(), request))
		if err == nil && len(reply.Text) != 4**tokens {
			err = errors.New("a wrong answer came back")
		}
		return err
	}
	for end := time.Now().Add(90 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		if err := call(); err == nil {
			break
		} else if time.Now().After(end) {
			return err
		}
	}

	var times []time.Duration
	for end := time.Now().Add(*length / 3); time.Now().Before(end); {
		began := time.Now()
		if err := call(); err != nil {
			return err
		}
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	var all errgroup.Group
	began, before := time.Now(), calls.Load()
	for range *callers {
		all.Go(func() (err error) {
			for err == nil && time.Since(began) < *length {
				err = call()
			}
			return err
		})
	}
	if err := all.Wait(); err != nil {
		return err
	}
	fmt.Printf("%s\t%d\t%.0f", kind, times[len(times)/2].Microseconds(), float64(calls.Load()-before)/time.Since(began).Seconds())
	if kind == "proxy" || kind == "gateway" { // LiteLLM's would be mostly its start
		_, _ = cmd.Process.Kill(), cmd.Wait()
		fmt.Printf("\t%d", (cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()).Microseconds()/calls.Load())
	}
	fmt.Println()
	return nil
}

func connect(kind, url string) (inference.Backend, error) {
	if kind != "gateway" {
		return openai.New("m", openai.Options{BaseURL: url, APIKey: "sk-dummy"})
	}
	client, err := gateway.NewClient(url, gateway.ClientOptions{})
	if err != nil {
		return nil, err
	}
	return client.Backend("m"), nil
}

func start(kind, backend string) (cmd *exec.Cmd, url string, err error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, "", err
	}
	address := l.Addr().String()
	l.Close()
	cmd = exec.Command(os.Args[0], "-serve", kind, address, backend)
	if kind == "litellm" {
		_, port, _ := net.SplitHostPort(address)
		cmd = exec.Command(*litellm, "--host", "127.0.0.1", "--port", port, "--telemetry", "False", "--model", "openai/m", "--alias", "m", "--api_base", backend)
		cmd.Env = append(os.Environ(), "LITELLM_LOCAL_MODEL_COST_MAP=True", "LITELLM_LOG=ERROR", "OPENAI_API_KEY=sk-dummy",
			"LITELLM_MASTER_KEY=sk-dummy", "AWS_EC2_METADATA_DISABLED=true")
	}
	cmd.Stderr = os.Stderr
	return cmd, "http://" + address, cmd.Start()
}

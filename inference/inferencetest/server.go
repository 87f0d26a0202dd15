package inferencetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
)

// A Server is a fake provider. It speaks the protocols of all this module's backends,
// which it tells apart by path, and has no model.
//
// It answers "Hello, wörld." with 7 tokens in and 3 out, unless the request holds one
// of these, each written as do:NAME:
//
//	tools    two calls of the tool "read", in fragments
//	cut      a word, and then a clean end of the body
//	break    a word, and then a broken connection
//	error    a word, and then an error in the stream
//	garbage  a word, and then something that is not JSON
//	hang     a word, and then nothing until the caller leaves
//	limit    status 429, with Retry-After of 7 seconds
//	quota    status 429 for a spent quota
//	long     status 400 for too long a prompt
//	invalid  status 400 with a message that quotes the request
//	denied   status 401
//	down     status 500
type Server struct {
	URL string
	// Left receives when a caller leaves a call that hangs.
	Left chan struct{}

	mu       sync.Mutex
	requests []Received
}

// Received is a request that a [Server] got.
type Received struct {
	Path   string
	Header http.Header
	Body   string
}

// NewServer starts a server that lasts as long as the test.
func NewServer(t testing.TB) *Server {
	s := &Server{Left: make(chan struct{}, 1024)}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Take returns the requests since the last call.
func (s *Server) Take() []Received {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.requests
	s.requests = nil
	return taken
}

var (
	order   = regexp.MustCompile(`do:(\w+)`)
	limited = regexp.MustCompile(`"(max_tokens|max_completion_tokens|num_predict|n_predict)":2[,}]`)
)

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a part is not valid JSON
	s.mu.Lock()
	s.requests = append(s.requests, Received{r.URL.Path, r.Header, string(body)})
	s.mu.Unlock()
	d, ok := dialectOf(r.URL.Path)
	if !ok || !json.Valid(body) {
		http.NotFound(w, r)
		return
	}
	do := ""
	if match := order.FindSubmatch(body); match != nil {
		do = string(match[1])
	}
	if refuse(w, do, d, body) {
		return
	}
	w.Header().Set("Content-Type", d.contentType)
	send := func(payloads ...string) {
		for _, p := range payloads {
			d.frame(w, p)
			w.(http.Flusher).Flush()
		}
	}
	send(d.start...)
	send(fmt.Sprintf(d.text, "Hello"))
	switch do {
	case "cut":
	case "break":
		panic(http.ErrAbortHandler)
	case "error":
		send(d.failure)
		send(d.end(false)...)
	case "garbage":
		send(`{"choices":[`)
		send(d.end(false)...)
	case "hang":
		<-r.Context().Done()
		s.Left <- struct{}{}
	case "tools":
		send(d.tools...)
		send(d.end(false)...)
	default:
		send(fmt.Sprintf(d.text, ", wörld"), fmt.Sprintf(d.text, "."))
		send(d.end(limited.Match(body))...)
	}
}

func refuse(w http.ResponseWriter, do string, d dialect, request []byte) bool {
	status, body := 0, ""
	switch do {
	case "limit":
		w.Header().Set("Retry-After", "7")
		status, body = 429, `{"error":{"type":"rate_limit_error","message":"slow down"}}`
	case "quota":
		status, body = 429, d.quota
	case "long":
		status, body = 400, `{"error":{"type":"invalid_request_error","message":"prompt is too long: 9 tokens > 8 maximum"}}`
	case "invalid":
		quoted, _ := json.Marshal("cannot take " + string(request)) // a string always marshals
		status, body = 400, `{"error":{"type":"invalid_request_error","message":`+string(quoted)+`}}`
	case "denied":
		status, body = 401, `{"error":{"message":"bad key sk-123"}}`
	case "down":
		status, body = 500, "<html>\x1b[31mdown</html>"
	default:
		return false
	}
	w.WriteHeader(status)
	fmt.Fprint(w, body)
	return true
}

// A dialect is how one protocol says each thing.
type dialect struct {
	contentType          string
	frame                func(w io.Writer, payload string)
	start, tools         []string
	text, failure, quota string
	end                  func(length bool) []string
}

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

func dialectOf(path string) (dialect, bool) {
	d := dialect{
		contentType: "text/event-stream", frame: func(w io.Writer, p string) { fmt.Fprintf(w, "data: %s\n\n", p) },
		failure: `{"error":{"message":"the runner died"}}`, quota: `{"error":{"type":"insufficient_quota","code":"credit_balance_exhausted","message":"pay"}}`,
	}
	switch {
	case strings.HasSuffix(path, "/completions"):
		d.text = either(strings.Contains(path, "/chat/") || strings.Contains(path, "/fim/"),
			`{"choices":[{"index":0,"delta":{"content":%q},"finish_reason":null}],"usage":null}`, `{"choices":[{"text":%q,"finish_reason":null}]}`)
		for _, fragment := range []string{
			`"index":0,"id":"a","function":{"name":"read","arguments":""}`, `"index":0,"function":{"arguments":"{\"path\":"}`,
			`"index":1,"id":"b","function":{"name":"read"}`, `"index":0,"function":{"arguments":"\"a.go\"}"}`,
		} {
			d.tools = append(d.tools, `{"choices":[{"delta":{"content":null,"tool_calls":[{`+fragment+`}]}}]}`)
		}
		d.end = func(length bool) []string {
			return []string{
				`{"choices":[{"delta":{},"finish_reason":"` + either(length, "length", "stop") + `"}]}`,
				`{"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":3}}`, "[DONE]",
			}
		}
	case path == "/infill":
		d.text = `{"content":%q,"stop":false}`
		d.end = func(length bool) []string {
			return []string{`{"content":"","stop":true,"stop_type":"` + either(length, "limit", "eos") + `","tokens_evaluated":7,"tokens_predicted":3}`}
		}
	case path == "/api/chat", path == "/api/generate":
		d.contentType, d.frame = "application/x-ndjson", func(w io.Writer, p string) { fmt.Fprintln(w, p) }
		d.text, d.failure = either(path == "/api/chat", `{"message":{"content":%q},"done":false}`, `{"response":%q}`), `{"error":"the runner died"}`
		d.tools = []string{`{"message":{"tool_calls":[{"function":{"name":"read","arguments":{"path":"a.go"}}},{"function":{"name":"read","arguments":{}}}]}}`}
		d.end = func(length bool) []string {
			return []string{`{"done":true,"done_reason":"` + either(length, "length", "stop") + `","prompt_eval_count":7,"eval_count":3}`}
		}
	case path == "/v1/messages", strings.HasSuffix(path, ":streamRawPredict"):
		d.anthropic()
	case strings.HasSuffix(path, "/invoke-with-response-stream"):
		d.anthropic()
		d.contentType, d.frame = "application/vnd.amazon.eventstream", amazonFrame
	default:
		return d, false
	}
	return d, true
}

func (d *dialect) anthropic() {
	d.frame = func(w io.Writer, p string) {
		var e struct{ Type string }
		_ = json.Unmarshal([]byte(p), &e) // garbage has no type
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", e.Type, p)
	}
	d.start = []string{
		`{"type":"message_start","message":{"usage":{"input_tokens":2,"cache_read_input_tokens":5,"output_tokens":1}}}`, `{"type":"ping"}`,
		`{"type":"something_new"}`, `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
	}
	d.text = `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%q}}`
	d.tools = []string{
		`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"a","name":"read","input":{}}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"path\":"}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"\"a.go\"}"}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"b","name":"read","input":{}}}`,
	}
	d.failure = `{"type":"error","error":{"type":"api_error","message":"the runner died"}}`
	d.quota = `{"type":"error","error":{"type":"rate_limit_error","message":"pay","details":{"error_code":"enforced_spend_limit_reached"}}}`
	d.end = func(length bool) []string {
		return []string{
			`{"type":"message_delta","delta":{"stop_reason":"` + either(length, "max_tokens", "end_turn") + `"},"usage":{"output_tokens":3}}`,
			`{"type":"message_stop"}`,
		}
	}
}

func amazonFrame(w io.Writer, payload string) {
	var m eventstream.Message
	if strings.HasPrefix(payload, `{"type":"error"`) {
		m.Headers.Set(":message-type", eventstream.StringValue("exception"))
		m.Headers.Set(":exception-type", eventstream.StringValue("modelStreamErrorException"))
		m.Payload = []byte(`{"message":"the runner died"}`)
	} else {
		m.Headers.Set(":message-type", eventstream.StringValue("event"))
		m.Headers.Set(":event-type", eventstream.StringValue("chunk"))
		m.Payload, _ = json.Marshal(map[string][]byte{"bytes": []byte(payload)}) // bytes always marshal
	}
	var b bytes.Buffer
	_ = eventstream.NewEncoder().Encode(&b, m) // to memory
	_, _ = b.WriteTo(w)
}

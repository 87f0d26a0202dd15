package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/merkledex/merkledex/internal/fakeprovider"
)

// A scriptProvider is one script's fake.
type scriptProvider struct {
	fakeprovider.Provider
	hangFrom, limitFrom, hung, limited, dimensions atomic.Int64
}

var providers sync.Map // by script

// provider VERB [N] runs a fake of OpenAI's API:
//
//	start      starts it, and sets the variables that choose it
//	hang N     leaves calls unanswered from the Nth to come; 0 ends that
//	limit N    answers 429 to every other call from the Nth to come
//	shorten N  gives vectors of N numbers from now on
//	hung N     waits until N calls have been left unanswered
//	bill       prints counts, and then every text that was paid for
func provider(ts *testscript.TestScript, _ bool, args []string) {
	stored, _ := providers.LoadOrStore(ts, &scriptProvider{})
	p := stored.(*scriptProvider)
	n, _ := strconv.ParseInt(args[len(args)-1], 10, 64)
	calls, paid := p.Bill()
	switch args[0] {
	case "start":
		p.Intercept = p.intercept
		server := httptest.NewServer(p)
		ts.Defer(func() { server.CloseClientConnections(); server.Close() })
		ts.Setenv("OPENAI_BASE_URL", server.URL+"/v1")
		ts.Setenv("OPENAI_API_KEY", "test-key")
		ts.Setenv("MERKLEDEX_EMBEDDER", "openai:fake")
	case "hang":
		p.hangFrom.Store(min(n, 1) * (int64(calls) + n))
	case "limit":
		p.limitFrom.Store(int64(calls) + n)
	case "shorten":
		p.dimensions.Store(n)
	case "hung":
		for deadline := time.Now().Add(time.Minute); p.hung.Load() < n; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				ts.Fatalf("they never came")
			}
		}
	case "bill":
		distinct := len(slices.Compact(slices.Sorted(slices.Values(paid))))
		fmt.Fprintf(ts.Stdout(), "calls=%d limited=%d paid=%d twice=%d\n", calls, p.limited.Load(), len(paid), len(paid)-distinct)
		if len(paid) < 20 {
			fmt.Fprintln(ts.Stdout(), strings.Join(paid, "\n"))
		}
	default:
		ts.Fatalf("unknown verb")
	}
}

func (p *scriptProvider) intercept(w http.ResponseWriter, c fakeprovider.Call) bool {
	reached := func(from *atomic.Int64) bool { return from.Load() > 0 && int64(c.Number) >= from.Load() }
	switch {
	case c.Header.Get("Authorization") != "Bearer test-key":
		http.Error(w, `{"error": {"message": "Incorrect API key"}}`, http.StatusUnauthorized)
	case reached(&p.hangFrom):
		p.hung.Add(1)
		<-c.Context().Done()
	case reached(&p.limitFrom) && c.Number%2 == 1:
		p.limited.Add(1)
		w.Header().Set("Retry-After", "0.01")
		w.WriteHeader(http.StatusTooManyRequests)
	case p.dimensions.Load() > 0:
		items := make([]string, len(c.Texts))
		for i := range items {
			items[i] = fmt.Sprintf(`{"index": %d, "embedding": [1%s]}`, i, strings.Repeat(",0", int(p.dimensions.Load())-1))
		}
		fmt.Fprintf(w, `{"data": [%s]}`, strings.Join(items, ","))
	default:
		return false
	}
	return true
}

package provider

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

func TestAKeptConnectionThatBreaksInAWriteIsReplaced(t *testing.T) {
	var seen sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if _, again := seen.LoadOrStore(r.RemoteAddr, true); again {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.Copy(io.Discard, r.Body)
	}))
	defer server.Close()
	client := NewClient(nil)
	for range 3 {
		response, err := Post(t.Context(), client, server.URL, "", strings.Repeat("a", 8<<20))
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
	}
}

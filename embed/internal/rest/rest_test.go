package rest

import (
	"encoding/json"
	"net/http"
	"testing"
)

func FuzzReplies(f *testing.F) {
	f.Add(`{"data":[{"index":1,"embedding":"AACAPw=="},{"index":0,"embedding":[1]}]}`, "1.5")
	f.Add(`{"error":{"message":"m","retryDelay":"1e99s"}}`, "Mon, 02 Jan 2006 15:04:05 GMT")
	f.Fuzz(func(t *testing.T, body, header string) {
		var list List
		if json.Unmarshal([]byte(body), &list) == nil {
			if vectors, err := list.Vectors(); err == nil && len(vectors) != len(list.Data) {
				t.Errorf("%d vectors", len(vectors))
			}
		}
		if wait := retryAfter(http.Header{"Retry-After": {header}}, body); wait < 0 {
			t.Errorf("%q waits %s", message(body), wait)
		}
	})
}

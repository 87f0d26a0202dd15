// Package fakeprovider stands in, for tests, for the embedding APIs of OpenAI, Voyage,
// Ollama, TEI and Gemini. Its vectors are the built-in model's.
package fakeprovider

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/merkledex/merkledex/embed"
)

// A Call is one request.
type Call struct {
	*http.Request
	Number int // from 1
	JSON   string
	Texts  []string
}

// A Provider is an [http.Handler]. Set its fields before it serves.
type Provider struct {
	// Intercept, if set, sees each call first, and reports whether it has dealt with it.
	Intercept func(http.ResponseWriter, Call) bool

	mu    sync.Mutex
	calls int
	paid  []string
}

// Bill returns how many calls have come, and the texts of those that were served.
func (p *Provider) Bill() (calls int, paid []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.calls, slices.Clone(p.paid)
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Input, Inputs []string
		Requests      []struct {
			Content struct{ Parts []struct{ Text string } }
		}
		Format string `json:"encoding_format"`
	}
	body, err := io.ReadAll(r.Body)
	err = cmp.Or(err, json.Unmarshal(body, &request))
	texts := slices.Concat(request.Input, request.Inputs)
	for _, item := range request.Requests {
		for _, part := range item.Content.Parts {
			texts = append(texts, part.Text)
		}
	}
	if err != nil || len(texts) == 0 || slices.Contains(texts, "") {
		http.Error(w, fmt.Sprint("empty or bad input: ", err), http.StatusBadRequest)
		return
	}
	p.mu.Lock()
	p.calls++
	call := Call{r, p.calls, string(body), texts}
	p.mu.Unlock()
	if p.Intercept != nil && p.Intercept(w, call) {
		return
	}
	vectors, err := embed.Builtin().EmbedDocuments(r.Context(), texts)
	if err != nil {
		return // the caller has gone
	}
	p.mu.Lock()
	p.paid = append(p.paid, texts...)
	p.mu.Unlock()
	items := make([]map[string]any, len(vectors))
	for i := range vectors {
		if items[i] = map[string]any{"index": i, "embedding": vectors[i]}; request.Format == "base64" {
			items[i]["embedding"], _ = binary.Append(nil, binary.LittleEndian, vectors[i])
		} else if request.Requests != nil {
			items[i] = map[string]any{"values": vectors[i]}
		}
	}
	var reply any
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/embeddings"):
		slices.Reverse(items) // only the indexes give the order
		reply = map[string]any{"data": items}
	case path == "/api/embed":
		reply = map[string]any{"embeddings": vectors}
	case path == "/embed":
		reply = vectors
	case strings.HasSuffix(path, ":batchEmbedContents"):
		reply = map[string]any{"embeddings": items}
	default:
		w.WriteHeader(http.StatusNotFound)
	}
	_ = json.NewEncoder(w).Encode(reply) // the caller may have gone
}

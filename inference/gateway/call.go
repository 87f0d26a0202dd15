package gateway

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/inference"
	"github.com/merkledex/merkledex/inference/internal/provider"
	"github.com/merkledex/merkledex/inference/router"
)

// stallTimeout is how long a caller may take to send its request, or to take a frame.
const stallTimeout = 30 * time.Second

var errStaleKey = &inference.Error{Kind: inference.ErrInvalid, Message: "it is not sealed to the gateway's key"}

// A call is one request to a handler.
type call struct {
	*Handler
	w       http.ResponseWriter
	control *http.ResponseController
	arrived time.Time
	model   *router.Router
	frames  *framer // once the request is open
	tokens  int
	event   Event
}

func (c *call) answer(ctx context.Context, sealed []byte, caller router.Caller) error {
	plain, err := c.sessions.open(sealed)
	if err != nil {
		return errStaleKey
	}
	var e envelope
	if err = provider.Unmarshal(plain, &e); err == nil {
		c.frames, err = newFramer(e.ReplyKey)
	}
	if err != nil || e.Model != c.event.Model || (e.Generate == nil) == (len(e.Texts) == 0) {
		return inference.Errorf(inference.ErrInvalid, "its sealed part is malformed")
	}
	header := c.w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("X-Accel-Buffering", "no")
	if e.Generate == nil {
		return c.embed(ctx, &e, c.model.For(caller))
	}

	e.Generate.Feature = c.event.Feature
	for event, err := range c.model.For(caller).Generate(ctx, e.Generate) {
		if err != nil {
			return blameless(err)
		}
		if event.Text != "" {
			err = c.send(textFrame, []byte(event.Text))
		} else {
			err = c.sendJSON(eventFrame, event)
		}
		if c.event.FirstToken == 0 {
			c.event.FirstToken = time.Since(c.arrived)
		}
		if err == nil && event.End == nil { // the last goes out with the end of the response
			err = c.control.Flush()
			_ = c.control.SetWriteDeadline(time.Time{}) // HTTP/2 would end the stream while the model thinks
		}
		if err != nil && !errors.Is(err, http.ErrNotSupported) {
			return context.Canceled
		}
	}
	return nil
}

func (c *call) embed(ctx context.Context, e *envelope, model *router.Router) error {
	if name := model.Spec().Name; e.Embedder != name {
		return inference.Errorf(inference.ErrUnsupported, "%s now embeds with %q, not %.80q, so open it anew", e.Model, name, e.Embedder)
	}
	role := embed.Document
	if e.Query {
		role = embed.Query
	}
	vectors, err := model.Embed(ctx, role, e.Texts)
	switch {
	case errors.Is(err, inference.ErrUnsupported): // which may be about the provider's key
		return inference.Errorf(inference.ErrUnsupported, "the gateway's provider refused to embed")
	case errors.Is(err, inference.ErrTooLong): // whose message names the provider's address
		return inference.Errorf(inference.ErrTooLong, "at the gateway's provider")
	case err != nil:
		return blameless(err)
	}
	if c.send(vectorsFrame, encodeVectors(vectors)) != nil {
		return context.Canceled
	}
	return nil
}

// blameless keeps a provider's words only if they are about the request. The rest may
// hold addresses and parts of keys, and is nothing that the caller can mend.
func blameless(err error) error {
	switch inference.Code(err) {
	case "invalid", "too_long", "unsupported", "disabled", "canceled", "deadline":
		return err
	case "denied":
		return inference.Errorf(inference.ErrUnavailable, "the provider does not accept the gateway's key")
	}
	return &inference.Error{Kind: inference.Kind(inference.Code(err)), Message: "at the gateway's provider", RetryAfter: inference.RetryAfter(err)}
}

func (c *call) report(a router.Attempt) {
	attempt := Attempt{Route: a.Route.Name, Code: inference.Code(a.Err), Usage: a.Usage, Cost: a.Cost}
	if e, ok := errors.AsType[*inference.Error](a.Err); ok {
		attempt.Status = e.Status
	}
	c.event.Attempts = append(c.event.Attempts, attempt)
	c.tokens = max(c.tokens, a.Usage.Input+a.Usage.Output) // a hedge is not the caller's doing
}

func (c *call) send(kind byte, contents []byte) error {
	_ = c.control.SetWriteDeadline(time.Now().Add(stallTimeout)) // not every writer has deadlines
	_, err := c.w.Write(c.frames.seal(kind, contents))
	return err
}

func (c *call) sendJSON(kind byte, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.send(kind, data)
}

// fail tells the caller, who may have gone. Once the request is open, an error may quote
// it, and so is sealed.
func (c *call) fail(err error) {
	f := failure{Code: inference.Code(err)}
	if e, ok := errors.AsType[*inference.Error](err); ok {
		f.Message, f.RetryMs = e.Message, int64((e.RetryAfter+time.Millisecond-1)/time.Millisecond)
	}
	if c.frames != nil {
		_ = c.sendJSON(failureFrame, f)
		return
	}
	status := http.StatusServiceUnavailable
	switch f.Code {
	case "invalid":
		status = http.StatusBadRequest
	case "denied":
		status = http.StatusUnauthorized
	case "disabled":
		status = http.StatusForbidden
	case "unsupported":
		status = http.StatusNotFound
	case "too_long":
		status = http.StatusRequestEntityTooLarge
	case "rate_limited", "quota":
		status = http.StatusTooManyRequests
	}
	if errors.Is(err, errStaleKey) {
		f.Code = staleKey
	}
	if f.RetryMs > 0 {
		c.w.Header().Set("Retry-After", strconv.FormatInt((f.RetryMs+999)/1000, 10))
	}
	c.w.Header().Set("Content-Type", "application/json")
	c.w.WriteHeader(status)
	_ = json.NewEncoder(c.w).Encode(f)
}

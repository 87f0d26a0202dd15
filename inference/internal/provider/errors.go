package provider

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/merkledex/merkledex/inference"
)

// Refusal reads and closes a response that is not a success, and says what it means.
func Refusal(r *http.Response) *inference.Error {
	defer r.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(r.Body, 64<<10)) // the status says enough without it
	e := Classify(r.StatusCode, body)
	e.RetryAfter = RetryAfter(r.Header)
	if e.RetryAfter == 0 && r.StatusCode == http.StatusTooManyRequests {
		e.RetryAfter = reset(r.Header)
	}
	return e
}

// Classify says what a provider's error means. The status is zero for an error
// that came within a stream.
func Classify(status int, body []byte) *inference.Error {
	var outer struct {
		Message string
		Error   json.RawMessage
	}
	var inner struct {
		Message, Type string
		Code          any
		Details       struct {
			Code string `json:"error_code"`
		}
	}
	// Providers differ, so take whichever fields have the expected types.
	_ = json.Unmarshal(body, &outer)
	_ = json.Unmarshal(outer.Error, &inner)
	_ = json.Unmarshal(outer.Error, &inner.Message)
	code, _ := inner.Code.(string)
	message := Printable(cmp.Or(inner.Message, outer.Message, string(body)))
	named := func(names ...string) bool {
		return slices.ContainsFunc(names, func(n string) bool { return n == code || n == inner.Type || n == inner.Details.Code })
	}
	lower := strings.ToLower(message)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(lower, p) })
	}

	e := &inference.Error{Kind: inference.ErrUnavailable, Message: message, Status: status}
	bad := status == http.StatusBadRequest || status == http.StatusUnprocessableEntity || status == 0 && named("invalid_request_error", "validationException")
	switch {
	case status == http.StatusPaymentRequired, named("insufficient_quota", "enforced_spend_limit_reached", "billing_error"),
		bad && says("credit balance is too low", "api usage limits"):
		e.Kind = inference.ErrQuota
	case status == http.StatusTooManyRequests, named("rate_limit_error", "rate_limit_exceeded"), named("throttlingException"):
		e.Kind = inference.ErrRateLimited
	case status == 529, named("overloaded_error"):
		e.Kind = inference.ErrOverloaded
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		e.Kind = inference.ErrDenied
	case status == http.StatusRequestEntityTooLarge, named("context_length_exceeded", "exceed_context_size_error"),
		bad && says("is too long", "context length", "context size", "context window"):
		e.Kind = inference.ErrTooLong
	case status == http.StatusNotFound, status == http.StatusNotImplemented, bad && says("does not support", "is not supported"):
		e.Kind = inference.ErrUnsupported
	case bad:
		e.Kind = inference.ErrInvalid
	}
	return e
}

// Printable shortens a server's words and makes them safe for a terminal.
func Printable(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text[:min(len(text), 500)]))
}

const maxWait = 24 * time.Hour

// RetryAfter returns how long a response asks the client to wait, or zero.
func RetryAfter(h http.Header) time.Duration {
	for _, form := range [...]struct {
		header string
		unit   time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"Retry-After", time.Second}} {
		if n, err := strconv.ParseFloat(h.Get(form.header), 64); err == nil && n > 0 {
			return time.Duration(min(n*float64(form.unit), float64(maxWait)))
		}
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return min(max(0, time.Until(at)), maxWait)
	}
	return 0
}

// reset returns when those of OpenAI's limits that are used up start anew.
func reset(h http.Header) (wait time.Duration) {
	for _, limit := range [...]string{"Requests", "Tokens"} {
		if d, err := time.ParseDuration(h.Get("X-Ratelimit-Reset-" + limit)); err == nil && h.Get("X-Ratelimit-Remaining-"+limit) == "0" {
			wait = max(wait, d)
		}
	}
	return min(wait, maxWait)
}

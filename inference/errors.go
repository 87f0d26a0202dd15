package inference

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A failed call's error wraps one of these, or else the error of its context.
var (
	// ErrInvalid means that the request is at fault, and would fail anywhere.
	ErrInvalid = errors.New("the request is invalid")
	// ErrTooLong means that the prompt does not fit. Send less.
	ErrTooLong = errors.New("the prompt is too long")
	// ErrUnsupported means that there is no such model, or that it cannot do this.
	ErrUnsupported = errors.New("the model cannot do that")
	// ErrDenied means that the key or token is not accepted.
	ErrDenied = errors.New("access is denied")
	// ErrDisabled means that an operator has switched this off.
	ErrDisabled = errors.New("switched off by the operator")
	// ErrRateLimited means a limit that will soon pass.
	ErrRateLimited = errors.New("too many requests")
	// ErrQuota means that an allowance is spent, and trying again soon will not help.
	ErrQuota = errors.New("the quota is spent")
	// ErrOverloaded means that the server shed the call to protect itself.
	ErrOverloaded = errors.New("the server is overloaded")
	// ErrUnavailable means that the server could not be reached, or failed.
	ErrUnavailable = errors.New("the model is unavailable")
	// ErrTruncated means that the stream stopped before the model did.
	ErrTruncated = errors.New("the answer was cut off")
)

// An Error is a failed call.
type Error struct {
	// Kind is one of this package's errors.
	Kind error
	// Message says more. A provider's may quote the prompt, so a server must not log it.
	Message string
	// Status is the HTTP status, if there was one.
	Status int
	// RetryAfter is how long the server asked to be left alone, or zero.
	RetryAfter time.Duration
}

// Errorf returns an error of a kind, with a formatted message.
func Errorf(kind error, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	text := e.Kind.Error()
	if e.Status != 0 {
		text += fmt.Sprintf(" (HTTP %d)", e.Status)
	}
	if e.Message != "" {
		text += ": " + e.Message
	}
	if e.RetryAfter > 0 {
		text += fmt.Sprintf("; try again in %v", e.RetryAfter.Round(time.Millisecond))
	}
	return text
}

// Unwrap returns the kind.
func (e *Error) Unwrap() error { return e.Kind }

// RetryAfter returns how long an error asks the caller to wait, or zero.
func RetryAfter(err error) time.Duration {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.RetryAfter
	}
	return 0
}

var codes = [...]struct {
	name string
	kind error
}{
	{"invalid", ErrInvalid}, {"too_long", ErrTooLong}, {"unsupported", ErrUnsupported}, {"denied", ErrDenied},
	{"disabled", ErrDisabled}, {"rate_limited", ErrRateLimited}, {"quota", ErrQuota}, {"overloaded", ErrOverloaded},
	{"truncated", ErrTruncated}, {"canceled", context.Canceled}, {"deadline", context.DeadlineExceeded},
}

// Code names an error's kind for logs, metrics and the wire. It is "ok" for nil, and
// "unavailable" for an error of no known kind.
func Code(err error) string {
	if err == nil {
		return "ok"
	}
	for _, c := range codes {
		if errors.Is(err, c.kind) {
			return c.name
		}
	}
	return "unavailable"
}

// Kind returns the error that [Code] gives a name to, or else [ErrUnavailable].
func Kind(code string) error {
	for _, c := range codes {
		if c.name == code {
			return c.kind
		}
	}
	return ErrUnavailable
}

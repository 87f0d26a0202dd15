package embed

import (
	"context"
	"errors"
	"time"
)

// A Role says what a text is for.
type Role uint8

// The roles.
const (
	Document Role = iota // it is to be found
	Query                // it is searched with
)

// A Backend makes one request of a model. A [Client] adds all else.
type Backend interface {
	// Spec describes the model, without contacting it.
	Spec() Spec
	// Embed returns one vector for each text, in order, of any magnitude. No text is
	// blank. It does not retry: see [ErrTooLarge] and [RetryError]. Calls are concurrent.
	Embed(ctx context.Context, role Role, texts []string) ([][]float32, error)
}

// A Spec tells a [Client] how to use a backend. Only Name is required.
type Spec struct {
	// Name is KIND:MODEL. Backends of one name must give the same vectors.
	Name string
	// Dimensions is zero if only a reply can tell.
	Dimensions int
	// InProcess says that text stays in this process, and so need not be masked.
	InProcess bool
	// Prefixes are those that the model was trained with.
	Prefixes Prefixes
	// MaxTexts caps the texts in a request. The default is 64.
	MaxTexts int
	// MaxTokens caps one text, and MaxRequestTokens a request, in which each text
	// counts as much as the longest. With zero, only a refusal tells.
	MaxTokens, MaxRequestTokens int
	// Concurrency caps the requests for documents in flight. The default is 4.
	Concurrency int
	// Tokens counts those of a text. The default is an estimate.
	Tokens func(text string) int
}

var (
	// ErrTooLarge is a backend's refusal of a request, or of a text in it, for its size.
	ErrTooLarge = errors.New("the input is too large")
	// ErrQuota means that the account's credit is spent, so that waiting will not help.
	ErrQuota = errors.New("the quota is spent")
	// ErrDimensions means that a reply does not have the length of the model's vectors.
	ErrDimensions = errors.New("the model's vectors have another length")
)

// A RetryError is a failure that may pass.
type RetryError struct {
	Err error
	// RateLimited says that the provider is well, and asks for fewer requests.
	RateLimited bool
	// After is how long it asks to be left alone, or zero.
	After time.Duration
}

func (e *RetryError) Error() string { return e.Err.Error() }
func (e *RetryError) Unwrap() error { return e.Err }

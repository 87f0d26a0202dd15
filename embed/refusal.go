package embed

import "errors"

// ErrRefused is for a [Backend] to wrap if a request is rejected for a reason that it
// cannot tell. A [Client] then halves the batch, until it passes or one text is left.
var ErrRefused = errors.New("the request is refused")

// A TextError says which of a call's texts was refused.
type TextError struct {
	Index int
	Err   error
}

func (e *TextError) Error() string { return e.Err.Error() }
func (e *TextError) Unwrap() error { return e.Err }

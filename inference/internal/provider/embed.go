package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/inference"
)

// FromEmbed gives a kind to the error of an [embed.Backend].
func FromEmbed(err error) error {
	if err == nil {
		return nil
	}
	// What will not pass by itself may be the text's fault or the route's. So another
	// route gets a try, and this one is not blamed.
	e := &inference.Error{Kind: inference.ErrUnsupported, Message: err.Error()}
	switch retry, passing := errors.AsType[*embed.RetryError](err); {
	case errors.Is(err, embed.ErrTooLarge):
		e.Kind = inference.ErrTooLong
	case errors.Is(err, embed.ErrQuota):
		e.Kind = inference.ErrQuota
	case passing && retry.RateLimited:
		e.Kind, e.RetryAfter = inference.ErrRateLimited, retry.After
	case passing:
		e.Kind, e.RetryAfter = inference.ErrUnavailable, retry.After
	}
	return e
}

// ToEmbed makes an error one that an [embed.Client] can act on, and keeps its kind.
func ToEmbed(err error) error {
	switch kind := inference.Kind(inference.Code(err)); {
	case err == nil, errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(kind, inference.ErrTooLong):
		return fmt.Errorf("%w: %w", embed.ErrTooLarge, err)
	case errors.Is(kind, inference.ErrQuota):
		return fmt.Errorf("%w%.0w", err, embed.ErrQuota)
	case errors.Is(kind, inference.ErrRateLimited), errors.Is(kind, inference.ErrOverloaded):
		return &embed.RetryError{Err: err, RateLimited: true, After: inference.RetryAfter(err)}
	case errors.Is(kind, inference.ErrUnavailable), errors.Is(kind, inference.ErrTruncated):
		return &embed.RetryError{Err: err, After: inference.RetryAfter(err)}
	}
	return err
}

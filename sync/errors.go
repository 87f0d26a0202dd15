package sync

import "errors"

// A [Client]'s errors wrap these where they apply. An [Authenticator] may return
// ErrUnavailable and ErrRateLimited.
var (
	// ErrUnavailable means that the server could not be reached or could not
	// answer, even after a few tries. Nothing is lost: try again later.
	ErrUnavailable = errors.New("the server is unavailable")
	// ErrRateLimited means that the caller has made too many requests of late.
	ErrRateLimited = errors.New("too many requests")
	// ErrUnauthenticated means that the token is unknown, revoked or expired.
	ErrUnauthenticated = errors.New("the server does not accept the token")
	// ErrReadOnly means that the token can fetch and do nothing else.
	ErrReadOnly = errors.New("the token is read-only")
	// ErrQuota means that the tenant's storage is full.
	ErrQuota = errors.New("the tenant is over its storage quota")
)

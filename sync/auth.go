package sync

import (
	"fmt"
	"net/http"
	"strings"
)

// An Authenticator tells who sent a request. It is called concurrently, and
// before the body is read, which it must leave alone.
//
// An error refuses the request. Its text goes to [Event.Err] and not to the
// caller, who is told to try later if it wraps [ErrRateLimited] or
// [ErrUnavailable], and otherwise that the token is bad.
type Authenticator interface {
	Authenticate(r *http.Request) (Principal, error)
}

// An AuthenticatorFunc is a function that serves as an [Authenticator].
type AuthenticatorFunc func(r *http.Request) (Principal, error)

// Authenticate calls f.
func (f AuthenticatorFunc) Authenticate(r *http.Request) (Principal, error) { return f(r) }

// A Principal is an authenticated caller.
type Principal struct {
	// Tenant is whose objects and quota the caller uses. Tenants share nothing.
	// It must pass [CheckTenant].
	Tenant string
	// Subject is the person or job within the tenant. It owns the views that it writes.
	Subject string
	// ReadOnly allows only fetching.
	ReadOnly bool
}

// BearerToken returns the token that a [Client] sent, or "".
func BearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return token
}

// CheckTenant returns an error unless name can be a tenant's. Those names become
// folders, on file systems that may ignore case.
func CheckTenant(name string) error {
	ok := len(name) > 0 && len(name) <= 64
	for i, c := range []byte(name) {
		inner := i > 0 && i < len(name)-1
		ok = ok && ('a' <= c && c <= 'z' || '0' <= c && c <= '9' || inner && (c == '.' || c == '_' || c == '-'))
	}
	if !ok {
		return fmt.Errorf("tenant %q must be 1 to 64 lower-case letters and digits, with only . _ or - between them", name)
	}
	return nil
}

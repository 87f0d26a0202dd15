package sync

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"time"

	"connectrpc.com/connect"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/merkle"
	"github.com/merkledex/merkledex/sync/internal/wire"
)

// The layout of a store.
const (
	rootFolder  = "v1/"
	packsFolder = "packs/"
	viewsFolder = "views/"
)

// A spaceName names the objects of one root key within one tenant.
type spaceName struct {
	tenant    string
	namespace crypto.Namespace
}

func (n spaceName) folder() string { return rootFolder + n.tenant + "/" + n.namespace.String() + "/" }

// A viewName's owner is a hash of the subject and the id that the client chose.
// So no other subject can name the view, and the store does not reveal the id.
type viewName struct {
	spaceName
	owner [16]byte
}

func (n viewName) object() string { return n.folder() + viewsFolder + hex.EncodeToString(n.owner[:]) }

// A viewID is what a client calls its view.
type viewID [16]byte

// A call is one request to a handler.
type call struct {
	*Handler
	Event
	started time.Time
	name    viewName // with no owner in a fetch
}

type callKey struct{}

var errUnreadable = errors.New("the request is too large, or is no message of the protocol")

func (c *call) admit(r *http.Request) error {
	who, err := c.auth.Authenticate(r)
	switch {
	case errors.Is(err, ErrRateLimited):
		c.Principal = who
		return c.fail(connect.CodeResourceExhausted, err, ErrRateLimited)
	case errors.Is(err, ErrUnavailable):
		return c.fail(connect.CodeUnavailable, err, errors.New("the token cannot be checked now"))
	case err != nil:
		return c.fail(connect.CodeUnauthenticated, err, ErrUnauthenticated)
	}
	if err := CheckTenant(who.Tenant); err != nil {
		c.options.Logger.Error("the authenticator returned an unusable principal", "error", err)
		return c.fail(connect.CodeUnauthenticated, err, ErrUnauthenticated)
	}
	if c.Principal = who; who.ReadOnly && c.Method != "Fetch" {
		return c.fail(connect.CodePermissionDenied, ErrReadOnly, ErrReadOnly)
	}
	return nil
}

// fail records cause, and returns the error that the caller may see.
func (c *call) fail(code connect.Code, cause, public error) error {
	c.Code, c.Err = code.String(), cause
	return connect.NewError(code, public)
}

func invalid(format string, args ...any) error {
	return connect.NewError(connect.CodeInvalidArgument, fmt.Errorf(format, args...))
}

// address works out which objects a request is about.
func (c *call) address(namespace, view []byte) error {
	if len(namespace) != len(c.Namespace) {
		return invalid("a namespace has %d bytes, not %d", len(c.Namespace), len(namespace))
	}
	c.Namespace = crypto.Namespace(namespace)
	if c.name.spaceName = (spaceName{c.Tenant, c.Namespace}); c.Method == "Fetch" {
		return nil
	}
	if len(view) != len(viewID{}) {
		return invalid("a view's id has %d bytes, not %d", len(viewID{}), len(view))
	}
	sum := merkle.Sum(append(append(make([]byte, 0, 128), view...), c.Subject...))
	c.name.owner = [16]byte(sum[:])
	return nil
}

// serve runs a method, and keeps the details of the store's failures from the caller.
func serve[Request, Response any](ctx context.Context, namespace, view []byte, r Request,
	method func(*call, context.Context, Request) (*Response, error),
) (response *Response, err error) {
	c := ctx.Value(callKey{}).(*call)
	if err = c.address(namespace, view); err == nil {
		response, err = method(c, ctx, r)
	}
	if err == nil {
		c.Code, c.Err = "ok", nil
		return response, nil
	}
	if known, ok := errors.AsType[*connect.Error](err); ok {
		return nil, c.fail(known.Code(), known.Unwrap(), known.Unwrap())
	}
	if ctx.Err() != nil {
		return nil, c.fail(connect.CodeCanceled, err, ctx.Err())
	}
	c.options.Logger.Error("the store failed", "method", c.Method, "tenant", c.Tenant, "error", err)
	return nil, c.fail(connect.CodeUnavailable, err, errors.New("its store failed, and its log says why"))
}

// service adapts calls to the generated interface.
type service struct{}

func (service) Fetch(ctx context.Context, r *wire.FetchRequest) (*wire.FetchResponse, error) {
	return serve(ctx, r.Namespace, nil, r, (*call).fetch)
}

func (service) Upload(ctx context.Context, r *wire.UploadRequest) (*wire.UploadResponse, error) {
	return serve(ctx, r.Namespace, r.View, r.Entries, (*call).upload)
}

func (service) Sync(ctx context.Context, r *wire.SyncRequest) (*wire.SyncResponse, error) {
	return serve(ctx, r.Namespace, r.View, r, (*call).sync)
}

func (service) DeleteView(ctx context.Context, r *wire.DeleteViewRequest) (*wire.DeleteViewResponse, error) {
	return serve(ctx, r.Namespace, r.View, r, (*call).deleteView)
}

func (service) Search(ctx context.Context, r *wire.SearchRequest) (*wire.SearchResponse, error) {
	return serve(ctx, r.Namespace, r.View, r, (*call).search)
}

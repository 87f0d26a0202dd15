package merkledex

import (
	"context"
	"errors"
	"reflect"
	gosync "sync"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/internal/indexer"
	"github.com/merkledex/merkledex/internal/store"
	"github.com/merkledex/merkledex/sync"
)

// ErrNoRemote is returned by calls that need [Options.Remote].
var ErrNoRemote = errors.New("no server is set")

// A Remote is a server that shares entries, and cannot read them.
type Remote struct {
	// Server is its URL.
	Server string
	// Key returns the root key of the workspace at root. It is called when first
	// needed, and again only after an error.
	Key func(ctx context.Context, root string) (*crypto.Key, error)
	// Client has the token and how to connect. Its State is not used.
	Client sync.ClientOptions
}

// A link is an index's connection to its remote, made on first use.
type link struct {
	*Remote
	root      string
	workspace *store.Workspace // nil without a disk

	mu        gosync.Mutex
	remote    *indexer.Remote
	namespace string
	inMemory  store.Binding
	demands   int // calls of Sync that are running
}

func (l *link) binding() store.Binding {
	if l.workspace == nil {
		return l.inMemory
	}
	return l.workspace.Binding()
}

func (l *link) describes(b store.Binding) bool {
	return b.Server == l.Server && b.Namespace == l.namespace
}

func (l *link) connect(ctx context.Context) (*indexer.Remote, error) {
	if l.Remote == nil || l.Server == "" {
		return nil, ErrNoRemote
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.remote != nil {
		return l.remote, nil
	}
	if l.Key == nil {
		return nil, errors.New("no key is set")
	}
	key, err := l.Key(ctx, l.root)
	if err != nil {
		return nil, err
	} else if key == nil {
		return nil, errors.New("the key is nil")
	}
	options := l.Client
	options.State, l.namespace = nil, key.Namespace().String()
	if b := l.binding(); l.describes(b) {
		options.State = b.State
	}
	client, err := sync.NewClient(l.Server, key, options)
	if err != nil {
		return nil, err
	}
	l.remote = &indexer.Remote{Client: client, Key: key}
	return l.remote, nil
}

// bound returns the remote only if a sync has bound the workspace to this very
// server and key. It asks for no key before the server is known to match.
func (l *link) bound(ctx context.Context) (remote *indexer.Remote, downloadOnly bool, err error) {
	if l.Remote == nil {
		return nil, false, nil
	}
	l.mu.Lock()
	b := l.binding()
	l.mu.Unlock()
	if !b.Automatic || b.Server != l.Server {
		return nil, false, nil
	}
	if remote, err = l.connect(ctx); err != nil || !l.describes(b) {
		return nil, false, err
	}
	return remote, b.DownloadOnly, nil
}

// forBuild is [indexer.Config.Remote].
func (l *link) forBuild(ctx context.Context, worthwhile bool) (*indexer.Remote, error) {
	l.mu.Lock()
	remote, demanded := l.remote, l.demands > 0
	l.mu.Unlock()
	if demanded {
		return &indexer.Remote{Client: remote.Client, Key: remote.Key, Required: true}, nil
	}
	if !worthwhile {
		return nil, nil
	}
	remote, _, err := l.bound(ctx)
	return remote, err
}

// demand makes builds ask the server for everything, until end is called.
func (l *link) demand() (end func()) {
	add := func(n int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.demands += n
	}
	add(1)
	return func() { add(-1) }
}

// save stores the client's state, and what consent changes. Without consent it leaves
// a binding to another server or key alone. It writes only if something differs.
func (l *link) save(ctx context.Context, consent func(*store.Binding)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	old := l.binding()
	b := old
	if !l.describes(old) {
		if old.Automatic && consent == nil {
			return nil
		}
		b = store.Binding{Server: l.Server, Namespace: l.namespace}
	}
	if b.State = l.remote.Client.State(); consent != nil {
		consent(&b)
	}
	if l.workspace == nil {
		l.inMemory = b
	}
	if l.workspace == nil || reflect.DeepEqual(b, old) {
		return nil
	}
	return l.workspace.Bind(context.WithoutCancel(ctx), b)
}

func (l *link) unbind() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inMemory = (store.Binding{}); l.workspace == nil {
		return nil
	}
	return l.workspace.Unbind()
}

// server returns the one that the workspace is bound to, or "".
func (l *link) server() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if b := l.binding(); b.Automatic {
		return b.Server
	}
	return ""
}

func (l *link) close() {
	if l.remote != nil {
		l.remote.Client.Close()
	}
}

package sync

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/merkle"
	"github.com/merkledex/merkledex/sync/internal/idset"
	"github.com/merkledex/merkledex/sync/internal/wire"
)

// A View is a workspace's entries as they are now. Its functions are called only
// when they are needed, and must not call Push, Search or DeleteView.
type View struct {
	// Version, if set, must change whenever the secrets do: a hash of the files
	// and the recipe, say. While it is the same a sync does not call Secrets. The
	// server never sees it.
	Version string
	// Secrets returns one secret for each file, preferably in path order. It may
	// repeat one. A call of Push or Search calls it at most once.
	Secrets func() ([]crypto.Secret, error)
	// Entry returns the entry for position i of those secrets. It is called from
	// several goroutines at once, and the entry is not changed or kept.
	// [ErrNoEntry] skips one entry, and any other error ends the push.
	Entry func(ctx context.Context, i int) (*Entry, error)
}

// ErrNoEntry is for [View.Entry] to return if it cannot produce an entry.
var ErrNoEntry = errors.New("no entry can be produced")

// Pushed describes a [Client.Push].
type Pushed struct {
	// Uploaded is how many entries the server took, and Bytes is their sealed size.
	Uploaded, Bytes int
	// Uncommitted holds the ids that are left out of the view for now: their
	// entries are too large or cannot be produced, or have failed to arrive three
	// times. Each is tried again after an hour, then four hours, and so on.
	Uncommitted []crypto.ID
}

// Push makes the server's copy of the view equal to v, and uploads the entries that
// the server lacks or that [Client.Fetch] rejected. If nothing has changed that is
// one small request. After an error, the next push resumes where this one stopped.
func (c *Client) Push(ctx context.Context, v View) (Pushed, error) {
	pushed, err := c.push(ctx, &workspace{View: v})
	if err != nil {
		return pushed, fmt.Errorf("push view: %w", err)
	}
	return pushed, nil
}

// A workspace is a View that remembers its secrets.
type workspace struct {
	View
	loaded  bool
	secrets []crypto.Secret
	ids     idset.Set
	// doubted is set once a replica has said that the stored view is another.
	doubted bool
}

func (w *workspace) version() merkle.Hash {
	if w.Version == "" {
		return merkle.Hash{}
	}
	return merkle.Sum([]byte(w.Version))
}

func (w *workspace) load() (err error) {
	if w.loaded {
		return nil
	}
	if w.Secrets == nil || w.Entry == nil {
		return errors.New("a view needs its Secrets and Entry functions")
	}
	if w.secrets, err = w.Secrets(); err != nil {
		return err
	}
	ids := make([]crypto.ID, len(w.secrets))
	for i, s := range w.secrets {
		ids[i] = s.ID()
	}
	if w.ids = idset.Of(ids); len(w.ids) > MaxViewEntries {
		return fmt.Errorf("the view has %d distinct files, and the limit is %d", len(w.ids), MaxViewEntries)
	}
	w.loaded = true
	return nil
}

// positions returns the first position of each of the ids that the workspace has.
func (w *workspace) positions(ids idset.Set) (positions []int) {
	seen := make([]bool, len(ids))
	for i, s := range w.secrets {
		if n, ok := ids.Find(s.ID()); ok && !seen[n] {
			positions, seen[n] = append(positions, i), true
		}
	}
	return positions
}

// A pusher is one push.
type pusher struct {
	*Client
	*workspace
	now   time.Time
	tried map[crypto.ID]bool // no id is uploaded twice in a push
	done  Pushed             // guarded by mu
}

const (
	// An upload within these bounds goes in the same request as the view.
	inlineEntries = 32
	inlineBytes   = 512 << 10
	// maxRounds is enough for the largest view to be refilled from nothing.
	maxRounds = MaxViewEntries/maxMissing + 3
)

func (c *Client) push(ctx context.Context, w *workspace) (Pushed, error) {
	if err := c.pushing.take(ctx); err != nil {
		return Pushed{}, err
	}
	defer c.pushing.end()
	p := &pusher{Client: c, workspace: w, now: time.Now(), tried: map[crypto.ID]bool{}}
	err := p.run(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	p.done.Uncommitted = c.state.parked(p.now)
	return p.done, err
}

// acknowledged reports whether the server's view is known to be w, with nothing
// left to upload or to try again. The caller holds mu.
func (c *Client) acknowledged(w *workspace, now time.Time) bool {
	for _, t := range c.state.trials {
		if t.until != 0 && !t.parked(now) {
			return false
		}
	}
	return w.Version != "" && c.state.version == w.version() && len(c.absent)+len(c.state.rejected) == 0
}

func (s *state) parked(now time.Time) idset.Set {
	var ids []crypto.ID
	for id, t := range s.trials {
		if t.parked(now) {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return idset.Of(ids)
}

func (p *pusher) run(ctx context.Context) error {
	p.mu.Lock()
	unchanged := p.acknowledged(p.workspace, p.now)
	p.mu.Unlock()
	var inline *wire.Entries
	if !unchanged {
		err := p.load()
		if err == nil {
			inline, err = p.upload(ctx, p.owed(), true)
		}
		if err != nil {
			return err
		}
	}
	for range maxRounds {
		reply, err := p.commit(ctx, inline)
		if err != nil {
			return err
		}
		missing, err := idset.Parse(reply.Missing)
		if err != nil {
			return malformed("missing ids")
		}
		if reply.Full {
			return ErrQuota
		}
		if !reply.MoreMissing {
			p.settle(missing)
		}
		before := len(p.tried)
		if inline = nil; len(missing) > 0 {
			if err := p.load(); err != nil {
				return err
			}
			if _, err := p.upload(ctx, missing, false); err != nil {
				return err
			}
		}
		// The next sync confirms a small upload, which saves a request now.
		tried := len(p.tried) - before
		if tried <= inlineEntries && !p.parkedInView() {
			return nil
		}
	}
	return nil
}

// owed returns the ids that Fetch found to need an entry, and forgets those that a
// sync would report anyway or that the workspace no longer has.
func (p *pusher) owed() idset.Set {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.state.rejected, func(id crypto.ID, _ bool) bool { return !p.ids.Has(id) })
	maps.DeleteFunc(p.state.trials, func(id crypto.ID, _ trial) bool { return !p.ids.Has(id) })
	owed := sortedIDs(p.absent).Union(sortedIDs(p.state.rejected))
	// Should this push fail, the next must not take the old view for the workspace.
	p.absent, p.state.version = map[crypto.ID]bool{}, merkle.Hash{}
	return owed
}

// settle ends the trials of the view's ids that have an entry.
func (p *pusher) settle(missing idset.Set) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.state.trials, func(id crypto.ID, t trial) bool {
		return !t.parked(p.now) && !p.state.rejected[id] && !missing.Has(id)
	})
}

func (p *pusher) parkedInView() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.state.parked(p.now), p.state.ids.Has)
}

// commit brings the server's view up to date.
func (p *pusher) commit(ctx context.Context, inline *wire.Entries) (*wire.SyncResponse, error) {
	p.mu.Lock()
	ids, root, parked := p.state.ids, p.state.root, p.state.parked(p.now)
	p.mu.Unlock()
	change := idset.Change{Base: root}
	if p.loaded {
		next := p.ids.Minus(parked)
		change, ids, root = next.Since(ids, root), next, next.Root()
	}
	for attempt := 0; ; attempt++ {
		reply, err := send(ctx, p.remote.rpc.Sync, &wire.SyncRequest{
			Namespace: p.namespace[:], View: p.view[:], Base: change.Base[:], Root: root[:], Uncommitted: uint32(len(parked)),
			Clear: change.Clear, Remove: idset.Bytes(change.Remove), Add: idset.Bytes(change.Add), Entries: inline, Recheck: p.doubted,
		})
		if err == nil && inline != nil {
			err = p.acknowledge(inline, reply.Refused)
		}
		if err != nil {
			return nil, err
		}
		switch inline = nil; {
		case len(reply.Branches) == 0:
			p.mu.Lock()
			defer p.mu.Unlock()
			p.state.ids, p.state.root, p.state.version = ids, root, p.version()
			return reply, nil
		case len(reply.Branches) != idset.BranchesLen || change.Base == merkle.Hash{}:
			return nil, malformed("branches")
		case attempt == 0:
			change = ids.SinceBranches(reply.Branches)
		default: // something else is writing this view
			change = idset.Change{Add: ids}
		}
	}
}

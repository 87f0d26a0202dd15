package merkledex

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/indexer"
	"github.com/merkledex/merkledex/internal/parallel"
	"github.com/merkledex/merkledex/internal/view"
)

// A Querier is an [Index] or a [Group], for code that serves both.
type Querier interface {
	Search(ctx context.Context, query string, o SearchOptions) (Results, error)
	Context(ctx context.Context, question string, o ContextOptions) (Evidence, error)
	Definitions(ctx context.Context, name string, o DefinitionOptions) (Definitions, error)
	References(ctx context.Context, name string, o ReferenceOptions) (References, error)
}

// A Member is one index of a [Group].
type Member struct {
	// Label names the index in results, and has no "/". The default is its
	// folder's name or, where two would be equal, "parent-folder".
	Label string
	Index *Index
}

// A Group queries several indexes as if they were one: words are weighed, and
// hits are ranked, over all their files at once. Each result has its member's
// label in Repo, and a path that starts at that member's root. A [Filter] sees
// those paths too. A Group is safe for concurrent use.
type Group struct {
	members []Member // in the order of folders
	folders []string

	mu    sync.Mutex
	union *view.Union // kept until a member changes
}

// OpenGroup opens the index of each folder, as [Open] does, and groups them.
func OpenGroup(dirs []string, o Options) (g *Group, err error) {
	opened := &Group{}
	defer func() {
		if err != nil {
			opened.Close()
		}
	}()
	for _, dir := range dirs {
		ix, err := Open(dir, o)
		if err != nil {
			return nil, err
		}
		opened.members = append(opened.members, Member{Index: ix})
	}
	return NewGroup(opened.members...)
}

// NewGroup groups open indexes, which must use the same model. They stay usable
// alone, and are updated and watched as before.
func NewGroup(members ...Member) (*Group, error) {
	if len(members) == 0 {
		return nil, errors.New("a group needs at least one index")
	}
	roots := map[string]bool{}
	for _, m := range members {
		switch {
		case m.Index == nil:
			return nil, errors.New("a member of the group has no index")
		case m.Label == "" && m.Index.Root() == "":
			return nil, errors.New("an index in memory needs a label")
		case strings.Contains(m.Label, "/"):
			return nil, fmt.Errorf("the label %q has a slash", m.Label)
		case roots[m.Index.Root()]:
			return nil, fmt.Errorf("%s is in the group twice", m.Index.Root())
		case m.Index.core.Model() != members[0].Index.core.Model():
			return nil, fmt.Errorf("the indexes use two models, %s and %s", members[0].Index.core.Model(), m.Index.core.Model())
		}
		roots[m.Index.Root()] = m.Index.Root() != ""
	}
	g := &Group{members: labelled(members)}
	slices.SortFunc(g.members, func(a, b Member) int { return strings.Compare(a.Label+"/", b.Label+"/") })
	for i, m := range g.members {
		if i > 0 && m.Label == g.members[i-1].Label {
			return nil, fmt.Errorf("two indexes have the label %q", m.Label)
		}
		g.folders = append(g.folders, m.Label+"/")
	}
	return g, nil
}

// labelled fills in labels, each with as much of its root as tells it from the others.
func labelled(given []Member) []Member {
	members := slices.Clone(given)
	uses := map[string]int{}
	for depth, grown := 1, true; grown; depth++ {
		grown = false
		for i, m := range members {
			folders := strings.FieldsFunc(filepath.ToSlash(m.Index.Root()), func(r rune) bool { return r == '/' })
			if given[i].Label == "" && (depth == 1 || uses[m.Label] > 1) && depth <= len(folders) {
				members[i].Label, grown = strings.Join(folders[len(folders)-depth:], "-"), true
			} else if m.Label == "" {
				members[i].Label = "root"
			}
		}
		clear(uses)
		for _, m := range members {
			uses[m.Label]++
		}
	}
	return members
}

// Members returns the indexes with their labels, sorted.
func (g *Group) Members() []Member { return slices.Clone(g.members) }

// Close closes every member.
func (g *Group) Close() error {
	errs := make([]error, len(g.members))
	_ = parallel.Each(len(errs), runtime.GOMAXPROCS(0), func(_, i int) error {
		errs[i] = g.members[i].Index.Close()
		return nil // one failure must not leave the others open
	})
	return errors.Join(errs...)
}

func (g *Group) show(ctx context.Context, query func(context.Context, *scene) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for _, m := range g.members {
		// Only Close takes the lock for writing, so there is never a reason to wait.
		if !m.Index.open.TryRLock() {
			return ErrClosed
		}
		defer m.Index.open.RUnlock()
		if m.Index.lifetime.Err() != nil {
			return ErrClosed
		}
		defer context.AfterFunc(m.Index.lifetime, func() { cancel(ErrClosed) })()
	}
	const maxAttempts = 4
	for attempt, damaged := 1, false; ; attempt++ {
		s, err := g.scene(ctx, damaged)
		if err == nil {
			err = blockfile.Guard(func() error { return query(ctx, s) })
			runtime.KeepAlive(s)
		}
		if err != nil && errors.Is(context.Cause(ctx), ErrClosed) {
			return ErrClosed
		}
		damaged = errors.Is(err, blockfile.ErrDamaged)
		if attempt == maxAttempts || !damaged && (err != nil || !s.stale.Load()) {
			return err
		}
	}
}

// scene joins the members' freshest snapshots. With verify, each member first looks
// for damage in its own index, which makes it repair that.
func (g *Group) scene(ctx context.Context, verify bool) (*scene, error) {
	s := &scene{members: g.members, snapshots: make([]*indexer.Snapshot, len(g.members))}
	views := make([]*view.View, len(g.members))
	err := parallel.Each(len(views), s.core().Workers, func(_, i int) error {
		err := g.members[i].Index.core.Read(ctx, func(snapshot *indexer.Snapshot) error {
			if s.snapshots[i], views[i] = snapshot, snapshot.View; verify {
				return verifyView(snapshot.View)
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("%s: %w", g.members[i].Label, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return s, blockfile.Guard(func() error {
		union, err := view.Unite(g.folders, views, g.union)
		if err == nil {
			g.union, s.view, s.firsts = union, union.View, union.Firsts
		}
		return err
	})
}

func verifyView(v *view.View) error {
	v.Sections() // reading them checks them
	for _, segment := range v.Segments() {
		if err := segment.File().Verify(); err != nil {
			return err
		}
	}
	return nil
}

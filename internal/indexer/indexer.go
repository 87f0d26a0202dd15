// Package indexer keeps the view of one workspace equal to its files.
//
// The work comes in steps that each leave a whole, searchable [State]. A sync
// scans for changes and takes them in, as a draft if they are many and somebody
// is waiting. Upkeep then finishes drafts, merges segments and saves. Only a
// sync excludes another: upkeep is addressed by content, so it runs beside them
// and swaps its results in at the end.
package indexer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/embed"
	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/store"
	"github.com/merkledex/merkledex/internal/view"
	"github.com/merkledex/merkledex/internal/words"
	"github.com/merkledex/merkledex/merkle"
)

// Config says what to index, and how. Only Store, Embedder, MaxFileSize and Remote may be unset.
type Config struct {
	Scanner  *merkle.Scanner
	Store    *store.Store // nil keeps everything in memory
	Root     string       // names the workspace in Store
	Embedder embed.Embedder
	// MaxFileSize is the size above which a scanned file is only filtered for grep.
	MaxFileSize int64
	Workers     int
	Logger      *slog.Logger
	// Remote returns the server that a build should ask, or nil. A build is
	// worthwhile if asking is likely to be quicker or cheaper than working.
	Remote func(ctx context.Context, worthwhile bool) (*Remote, error)
	// Progress and Changed are called from any goroutine, and must not block.
	Progress func(Progress)
	Changed  func(paths []string)
}

// Progress says how far a build is.
type Progress struct {
	Draft             bool
	Files, TotalFiles int
	Bytes, TotalBytes int64
}

// An Indexer is safe for concurrent use.
type Indexer struct {
	Config
	workspace    *store.Workspace // nil without a store
	final, draft segment.Recipe
	sharedRecipe string
	buyer        *buyer // nil for the built-in model

	state   atomic.Pointer[State]
	partial atomic.Pointer[build] // a long sync that is running or ran out of time

	syncing    turn // held to scan and to replace state
	upkeep     turn // held to finish, merge and save
	pause      gate
	pending    pending
	buffers    buffers
	guard      parseGuard
	unfiltered unfiltered

	stampMu sync.Mutex
	stamp   store.Stamp // of the manifest that was last read or written

	// background covers the syncs that outlive the search that began them.
	background sync.WaitGroup
	lifetime   context.Context
	end        context.CancelFunc
}

// A State is a view with the tree whose files it holds.
type State struct {
	View *view.View
	// Tree needs a [blockfile.Guard]. It is nil if nothing was ever scanned.
	Tree    func() *merkle.Tree
	Totals  store.Totals
	Scanned time.Time // when the last scan of everything began; zero if none has
	// saved is shared by states that differ only in Scanned.
	saved *atomic.Bool
}

func emptyState() *State {
	return &State{View: view.Empty(), Tree: func() *merkle.Tree { return nil }, saved: alreadySaved()}
}

func alreadySaved() *atomic.Bool {
	saved := new(atomic.Bool)
	saved.Store(true)
	return saved
}

// New returns an indexer with the workspace's stored state, if that can be read.
func New(c Config) (*Indexer, error) {
	c.MaxFileSize = cmp.Or(c.MaxFileSize, merkle.DefaultMaxFileSize)
	ix := &Indexer{Config: c, syncing: make(turn, 1), upkeep: make(turn, 1)}
	ix.lifetime, ix.end = context.WithCancel(context.Background())
	ix.pending.wake = make(chan struct{}, 1)
	ix.guard.split = (*chunk.Chunker).Split
	chunker := chunk.New(chunk.Options{})
	defer chunker.Close()
	builtin := embed.Builtin().Model()
	ix.final = segment.Recipe{Words: words.Version, Chunker: chunker.Recipe(), Model: builtin.ID, Dimensions: builtin.Dimensions, MaxFileSize: c.MaxFileSize}
	ix.draft = ix.final
	ix.draft.Draft = true
	if c.Embedder != nil {
		model := c.Embedder.Model()
		if model.ID == "" || model.Dimensions < 1 || model.Dimensions > maxDimensions {
			return nil, fmt.Errorf("the embedder's model needs an ID and 1 to %d dimensions, but is %+v", maxDimensions, model)
		}
		if ix.final.Model, ix.final.Dimensions = model.ID, model.Dimensions; model == builtin {
			ix.Embedder = nil
		}
	}
	if ix.Embedder != nil {
		ix.buyer = ix.newBuyer()
	}
	ix.sharedRecipe = fmt.Sprintf("%q %q %d ", ix.final.Chunker, ix.final.Model, ix.final.Dimensions)
	ix.state.Store(emptyState())
	if c.Store != nil {
		if ix.workspace = c.Store.Workspace(c.Root); ix.Embedder != nil {
			ix.workspace = ix.workspace.Under(ix.final.Model)
		}
	}
	return ix, ix.reload()
}

const maxDimensions = 16384

// Close stops background work, saves what is unsaved if it can, and unmaps the
// segments. No other call may be running.
func (ix *Indexer) Close() error {
	ix.end()
	ix.background.Wait()
	ix.SetPaused(false)
	err := ix.saveIfFree(context.Background())
	ix.guard.close()
	ix.state.Store(emptyState())
	ix.partial.Store(nil)
	if ix.Store != nil {
		ix.Store.Close()
	}
	return err
}

// Workspace returns the stored state, or nil without a store.
func (ix *Indexer) Workspace() *store.Workspace { return ix.workspace }

// Model returns the ID of the model that finished entries use.
func (ix *Indexer) Model() string { return ix.final.Model }

// State returns the last whole state.
func (ix *Indexer) State() *State { return ix.state.Load() }

// Finished reports whether the last state has been scanned and holds no drafts.
func (ix *Indexer) Finished() bool {
	state := ix.State()
	return !state.Scanned.IsZero() && !ix.hasDrafts(state)
}

// Drafted returns how many files of v are not yet in their finished form.
func (ix *Indexer) Drafted(v *view.View) (files int) {
	for i, s := range v.Segments() {
		if s.Recipe != ix.final {
			files += v.Live().Parts[i].Files
		}
	}
	return files
}

// reload takes up a manifest that another process wrote after our last scan. The
// caller has the syncing turn.
func (ix *Indexer) reload() error {
	if !ix.manifestChanged(true) {
		return nil
	}
	m, err := ix.workspace.Load()
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, blockfile.ErrDamaged) || errors.Is(err, blockfile.ErrVersion) {
		// The next sync or save writes another, from the segments that are intact.
		ix.Logger.Debug("no stored index to use", "reason", err)
		if state := ix.State(); !state.Scanned.IsZero() {
			state.saved.Store(false)
		}
		return nil
	}
	if err != nil {
		return fmt.Errorf("read the index: %w", err)
	}
	for _, s := range m.View.Segments() {
		if s.Recipe.Words != words.Version {
			return nil // no query could match its terms
		}
	}
	if m.Updated.Before(ix.State().Scanned) {
		return nil
	}
	tree := sync.OnceValue(func() *merkle.Tree {
		tree, err := merkle.Decode(m.Tree())
		if err != nil {
			blockfile.Fail("tree: %v", err)
		}
		return tree
	})
	ix.publish(&State{View: m.View, Tree: tree, Totals: m.Totals, Scanned: m.Updated, saved: alreadySaved()})
	ix.pending.add(nil, true) // its maker may have had other files, or other rules
	return nil
}

// manifestChanged reports whether the manifest is not the one last noted.
func (ix *Indexer) manifestChanged(note bool) bool {
	if ix.workspace == nil {
		return false
	}
	ix.stampMu.Lock()
	defer ix.stampMu.Unlock()
	stamp := ix.workspace.Stamp()
	changed := !stamp.Equal(ix.stamp)
	if note {
		ix.stamp = stamp
	}
	return changed
}

func (ix *Indexer) publish(s *State) {
	ix.state.Store(s)
	ix.partial.Store(nil)
}

// guarded runs read under a [blockfile.Guard], and keeps the mappings of v alive meanwhile.
func guarded(v *view.View, read func() error) error {
	defer runtime.KeepAlive(v)
	return blockfile.Guard(read)
}

// pin keeps segments from being collected until release is called.
func (ix *Indexer) pin(ctx context.Context) (release func(), err error) {
	if ix.Store == nil {
		return func() {}, nil
	}
	return ix.Store.Pin(ctx)
}

// lock takes the right to build the workspace. Without wait, release is nil if
// another has it.
func (ix *Indexer) lock(ctx context.Context, wait bool) (release func(), err error) {
	if wait {
		err = ix.upkeep.take(ctx)
	} else if !ix.upkeep.try() {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if ix.workspace == nil {
		return ix.upkeep.release, nil
	}
	if wait {
		defer time.AfterFunc(patience, func() { ix.Logger.Warn("waiting for another process that is building this index") }).Stop()
	}
	unlock, err := ix.workspace.Lock(ctx, wait)
	if unlock == nil {
		ix.upkeep.release()
		return nil, err
	}
	return func() { unlock(); ix.upkeep.release() }, nil
}

// Building reports whether some process is building or saving the workspace.
func (ix *Indexer) Building() bool {
	return !ix.upkeep.free() || ix.workspace != nil && ix.workspace.Locked()
}

package merkledex

import (
	"context"
	"sort"
	"strings"
	"sync/atomic"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/indexer"
	"github.com/merkledex/merkledex/internal/parallel"
	"github.com/merkledex/merkledex/internal/view"
)

// A stage is an [Index] or a [Group]: what a query can be put to.
type stage interface {
	// show calls query with the freshest scene, and again if that proved stale or damaged.
	show(ctx context.Context, query func(context.Context, *scene) error) error
}

// A scene is the files that one query sees, of one index or of several.
type scene struct {
	view    *view.View
	members []Member
	// For each member, its snapshot and the number in view of its first file.
	snapshots []*indexer.Snapshot
	firsts    []int
	stale     atomic.Bool
	leftOut   int // files that have no vectors of the query's model
}

func (ix *Index) show(ctx context.Context, query func(context.Context, *scene) error) error {
	return ix.read(ctx, func(ctx context.Context, s *indexer.Snapshot) error {
		return query(ctx, &scene{view: s.View, members: []Member{{Index: ix}}, snapshots: []*indexer.Snapshot{s}, firsts: []int{0}})
	})
}

// core returns the indexer whose embedder, workers and logger serve the query.
func (s *scene) core() *indexer.Indexer { return s.members[0].Index.core }

func (s *scene) coverage() (total Coverage) {
	for i, m := range s.members {
		c := m.Index.coverage(s.snapshots[i])
		total = Coverage{total.Files + c.Files, total.Drafted + c.Drafted, total.Pending + c.Pending}
	}
	total.Files, total.Pending = max(total.Files-s.leftOut, 0), total.Pending+s.leftOut
	return total
}

// localPath takes the label off a path of the view.
func (s *scene) localPath(path string) string {
	if s.members[0].Label == "" {
		return path
	}
	return path[strings.IndexByte(path, '/')+1:]
}

// accepting makes a compiled filter, which may be nil, take paths of the view.
func (s *scene) accepting(accept func(path string) bool) func(path string) bool {
	if accept == nil || s.members[0].Label == "" {
		return accept
	}
	return func(path string) bool { return accept(s.localPath(path)) }
}

// A document is a file of a scene, with its present text.
type document struct {
	file       int
	repo, path string
	text       []byte
	*chunk.File
}

func (d *document) of(s chunk.Span) string { return string(d.text[s.Start:s.End]) }

// open returns nil if the file is no longer what was indexed.
func (s *scene) open(file int) *document {
	i := sort.SearchInts(s.firsts, file+1) - 1
	m, path := s.members[i], strings.Clone(s.localPath(s.view.Path(file)))
	text, fresh := s.snapshots[i].Text(file - s.firsts[i])
	if !fresh {
		if s.stale.Store(true); m.Label != "" { // an index's own read sees to this
			m.Index.Notify(path)
		}
		return nil
	}
	at := s.view.Location(file)
	return &document{file, m.Label, path, text, at.Segment.Structure(at.Entry)}
}

// each calls use, on several goroutines, with each file that is still what was
// indexed, and its place in files.
func (s *scene) each(ctx context.Context, files []int, use func(i int, d *document)) error {
	const filesPerWorker = 4
	return parallel.Each(len(files), min(s.core().Workers, len(files)/filesPerWorker), func(_, i int) error {
		return blockfile.Guard(func() error {
			if d := s.open(files[i]); d != nil {
				use(i, d)
			}
			return ctx.Err()
		})
	})
}

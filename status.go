package merkledex

import (
	"context"
	"strings"
	"time"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/indexer"
	"github.com/merkledex/merkledex/internal/vec"
	"github.com/merkledex/merkledex/merkle"
)

// Status describes an index as it was last updated.
type Status struct {
	Root string `json:"root"`
	Home string `json:"home"`
	// Updated is when the last scan that is on record began. It is zero if the
	// workspace has never been indexed.
	Updated time.Time `json:"updated,omitzero"`
	Coverage
	Chunks int `json:"chunks"`
	// Languages counts the indexed files, and Skipped the others by reason.
	Languages map[string]int `json:"languages"`
	Skipped   map[string]int `json:"skipped"`
	// Bytes is the index's size, with what it shares with other workspaces.
	Bytes int64  `json:"bytes"`
	Model string `json:"model"`
	// Server is the one that [Index.Sync] has bound the workspace to, if any.
	Server string `json:"server,omitempty"`
	// SIMD names the vector code in use: avx512, avx2, neon or portable.
	SIMD string `json:"simd"`
	// Of all the chunks ever taken in, Embedded went to the embedder and Reused
	// did not need to. CacheHitRate is the share of the latter.
	Embedded     int     `json:"embedded"`
	Reused       int     `json:"reused"`
	CacheHitRate float64 `json:"cache_hit_rate"`
	// Building reports that some process is updating the workspace.
	Building bool `json:"building"`
	// Watching reports that some process is watching it, and Polling that it
	// does so by scanning.
	Watching bool `json:"watching"`
	Polling  bool `json:"polling"`
	Paused   bool `json:"paused"`
}

// Status describes the index without looking for changes.
func (ix *Index) Status(ctx context.Context) (status Status, err error) {
	err = ix.run(ctx, func(ctx context.Context) error {
		return ix.core.Peek(ctx, func(s *indexer.Snapshot) error {
			status = ix.describe(s)
			return nil
		})
	})
	return status, err
}

func (ix *Index) describe(s *indexer.Snapshot) Status {
	totals := s.State.Totals
	status := Status{
		Root: ix.Root(), Updated: s.State.Scanned, Coverage: ix.coverage(s), Chunks: s.View.Live().Chunks,
		Languages: map[string]int{}, Skipped: map[string]int{}, Model: ix.core.Model(), SIMD: vec.Kernel(),
		Embedded: totals.Embedded, Reused: totals.Reused,
		CacheHitRate: rounded(float64(totals.Reused) / float64(max(totals.Embedded+totals.Reused, 1))),
		Building:     ix.core.Building(), Paused: ix.core.Paused(), Server: ix.link.server(),
	}
	status.Watching, status.Polling = ix.core.Watched()
	if store := ix.core.Store; store != nil {
		status.Home, status.Bytes = store.Home(), ix.core.Workspace().Stamp().Size()
	}
	for _, segment := range s.View.Segments() {
		status.Bytes += int64(segment.File().Size())
	}
	for file := range s.View.Len() {
		if s.View.Oversize(file) {
			status.Skipped[merkle.TooLarge.String()]++
		} else {
			status.Languages[chunk.Language(s.View.Path(file))]++
		}
	}
	for file := range s.State.Tree().Skipped() {
		status.Skipped[file.Skip.String()]++
	}
	return status
}

// Files returns the paths that a search would see now, in order.
func (ix *Index) Files(ctx context.Context, f Filter) (paths []string, coverage Coverage, err error) {
	accept, err := f.compile()
	if err != nil {
		return nil, coverage, err
	}
	err = ix.read(ctx, func(_ context.Context, s *indexer.Snapshot) error {
		paths, coverage = paths[:0], ix.coverage(s)
		for file := range s.View.Len() {
			if path := s.View.Path(file); !s.View.Oversize(file) && (accept == nil || accept(path)) {
				paths = append(paths, strings.Clone(path))
			}
		}
		return nil
	})
	return paths, coverage, err
}

// Why says whether a file or folder is indexed, and names the rule or limit that
// decides it. The path is absolute or relative to the root.
func (ix *Index) Why(path string) (merkle.Verdict, error) {
	path, err := ix.localPath(path)
	if err != nil {
		return merkle.Verdict{}, err
	}
	return ix.judge.Why(path)
}

package indexer

import (
	"cmp"
	"context"
	"slices"

	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/store"
	"github.com/merkledex/merkledex/internal/view"
)

const (
	// deadPercent is how much of the segments may be unused, beside what is used.
	deadPercent = 12
	// smallBytes is the size below which segments are merged for being many.
	smallBytes = 1 << 20
	// spareSegments is how many small segments there may be, beside one a worker.
	spareSegments = 3
)

// merge rewrites the segments that are mostly dead, or small and too many.
func (ix *Indexer) merge(ctx context.Context) error {
	v := ix.State().View
	moves := map[segment.Key]segment.Location{}
	err := guarded(v, func() error {
		parts := slices.DeleteFunc(slices.Clone(v.Live().Parts), func(p view.Part) bool { return p.Segment.Recipe != ix.final })
		inputs := chooseInputs(parts, spareSegments+ix.Workers)
		if len(inputs) == 0 {
			return nil
		}
		builder := segment.NewBuilder(ix.final)
		var buffer []byte
		flush := func() error {
			buffer = builder.Finish(buffer)
			s, err := ix.newSegment(ix.final, buffer, true)
			if err != nil {
				return err
			}
			for i, entry := range s.Entries() {
				moves[entry.Key] = segment.Location{Segment: s, Entry: i}
			}
			return ctx.Err()
		}
		for _, p := range inputs {
			full := builder.Size() >= builderBytes/2 || !builder.Fits(p.Entries, p.Rows, p.Segment.PostingCount())
			if full && builder.Len() > 0 {
				if err := flush(); err != nil {
					return err
				}
			}
			builder.Copy(p.Segment, func(entry int) bool { return p.Owners[entry] >= 0 })
		}
		return flush()
	})
	if err != nil || len(moves) == 0 {
		return err
	}
	return ix.relocate(ctx, moves, store.Totals{})
}

// chooseInputs returns the parts to rewrite. Small parts are taken only with
// others of like size, so a row is copied a logarithmic number of times.
func chooseInputs(parts []view.Part, maxSmall int) []view.Part {
	size := func(p view.Part) int { return p.Segment.File().Size() }
	used := func(p view.Part) int { return size(p) * (p.Rows + p.Entries) / (p.Segment.Rows() + p.Segment.Len()) }
	live, dead := 0, 0
	for _, p := range parts {
		live, dead = live+used(p), dead+size(p)-used(p)
	}
	slices.SortFunc(parts, func(a, b view.Part) int { return cmp.Compare(used(a)*size(b), used(b)*size(a)) })
	n, taken := 0, 0
	for ; dead*100 > live*deadPercent; n++ {
		dead, taken = dead-(size(parts[n])-used(parts[n])), taken+used(parts[n])
	}

	rest := parts[n:]
	slices.SortFunc(rest, func(a, b view.Part) int { return cmp.Compare(used(a), used(b)) })
	small, _ := slices.BinarySearchFunc(rest, smallBytes, func(p view.Part, bytes int) int { return cmp.Compare(used(p), bytes) })
	if n == 0 && small <= maxSmall {
		return nil
	}
	for i, p := range rest[:small] {
		if left := small - i; left < maxSmall && used(p) > 2*taken {
			break
		}
		n, taken = n+1, taken+used(p)
	}
	return parts[:n]
}

package vectorindex

import (
	"context"
	"fmt"
	"slices"

	"github.com/merkledex/merkledex/internal/parallel"
)

// An Item is a vector and its id.
type Item struct {
	ID     uint64
	Vector []float32
}

// A finder is the part of an index that differs by [Method]. All but search are
// called by the one writer, without store.mu.
type finder interface {
	// insert makes staged rows findable. After an error they must be removed.
	insert(ctx context.Context, rows []uint32) error
	// remove forgets retired rows and releases them, at once or later.
	remove(rows []uint32)
	// maintain reorganises, if that is due. After an error searches still work.
	maintain(ctx context.Context) error
	// search offers rows to s.best.
	search(s *search) error

	save(to *snapshot)
	load(from *snapshot)
	// thaw copies what load left in the file, so that it can be changed.
	thaw()
}

const (
	// rowsPerPublish bounds how long a write keeps searches waiting.
	rowsPerPublish = 2048
	// rowsPerTask is a share of work that repays handing it to another core.
	rowsPerTask = 128
)

// Add stores a copy of vector under id, replacing any that the id had. After an
// error the index is unchanged.
//
// Now and then a write reorganises a large index, which can take as long as
// building it did. Searches go on meanwhile.
func (ix *Index) Add(id uint64, vector []float32) error {
	return ix.AddAll(context.Background(), []Item{{id, vector}})
}

// AddAll does what [Index.Add] would for each item in turn, on all cores. If any
// vector is refused, none is added. If ctx ends, some may have been.
func (ix *Index) AddAll(ctx context.Context, items []Item) error {
	peaks := make([]float32, len(items))
	for i, item := range items {
		var err error
		if peaks[i], err = ix.space.check(item.Vector); err != nil {
			return fmt.Errorf("vectorindex: add id %d: %w", item.ID, err)
		}
	}
	ix.writing.Lock()
	defer ix.writing.Unlock()
	err := ix.makeWritable()
	for len(items) > 0 && err == nil {
		n := ix.stepLength(items)
		err = ix.addStep(ctx, items[:n], peaks[:n])
		items, peaks = items[n:], peaks[n:]
	}
	if err != nil {
		return fmt.Errorf("vectorindex: add: %w", err)
	}
	return nil
}

// stepLength returns how many items to add together. An old vector stays until
// its replacement can be found, so a step must not replace too many.
func (ix *Index) stepLength(items []Item) int {
	allowed := max(ix.store.distinct()/16, 16)
	for i, item := range items {
		if ix.store.rowOf(item.ID) != noRow {
			if allowed--; allowed < 0 {
				return i
			}
		}
	}
	return len(items)
}

func (ix *Index) addStep(ctx context.Context, items []Item, peaks []float32) error {
	s := &ix.store
	if s.rows+len(items) > maxRows {
		return fmt.Errorf("index is %w: it holds at most %d distinct vectors", ErrTooLarge, maxRows)
	}
	rows, staged, err := ix.stage(ctx, items, peaks)
	if err == nil {
		err = ix.finder.insert(ctx, staged)
	}
	if err != nil {
		ix.retire(staged)
		return err
	}
	var vacated []uint32
	for first := 0; first < len(items); first += rowsPerPublish {
		s.publish(func() {
			for i := first; i < min(first+rowsPerPublish, len(items)); i++ {
				if old := s.rowOf(items[i].ID); old != noRow {
					s.unbind(items[i].ID, old)
					vacated = append(vacated, old)
				}
				s.bind(items[i].ID, rows[i])
			}
		})
	}
	slices.Sort(vacated)
	ix.retire(slices.Compact(vacated))
	return ix.finder.maintain(ctx)
}

// stage returns a row for each item, and which of the rows are new.
func (ix *Index) stage(ctx context.Context, items []Item, peaks []float32) (rows, staged []uint32, err error) {
	s, width := &ix.store, ix.space.width
	s.reserve(len(items))
	points := make([]point, min(len(items), 16*rowsPerTask))
	values := make([]int8, len(points)*width)
	rows = make([]uint32, 0, len(items))
	for first := 0; first < len(items); first += len(points) {
		points = points[:min(len(points), len(items)-first)]
		if err := s.inTasks(ctx, len(points), func(_, start, end int) {
			work := make([]float32, 2*width)
			for i := start; i < end; i++ {
				points[i], _ = ix.space.encode(values[i*width:][:width], items[first+i].Vector, peaks[first+i], work)
			}
		}); err != nil {
			return nil, staged, err
		}
		for _, p := range points {
			row, isNew := s.stage(p)
			if rows = append(rows, row); isNew {
				staged = append(staged, row)
			}
		}
	}
	return rows, staged, nil
}

// retire gives up those of the rows that have no id.
func (ix *Index) retire(rows []uint32) {
	rows = slices.DeleteFunc(rows, func(row uint32) bool { return ix.store.owners[row] != unowned })
	for _, row := range rows {
		ix.store.byPoint.remove(row)
	}
	ix.finder.remove(rows)
}

// Delete removes id and reports whether it did. Later additions reuse its
// memory. An index that is closed, or whose mapped file has since been
// damaged, removes nothing; its other methods say why.
func (ix *Index) Delete(id uint64) bool {
	ix.writing.Lock()
	defer ix.writing.Unlock()
	if ix.makeWritable() != nil {
		return false
	}
	row := ix.store.rowOf(id)
	if row == noRow {
		return false
	}
	ix.store.publish(func() { ix.store.unbind(id, row) })
	ix.retire([]uint32{row})
	_ = ix.finder.maintain(context.Background()) // it fails only when its context ends
	return true
}

// inTasks calls do for runs of the numbers below n, on all workers.
func (s *store) inTasks(ctx context.Context, n int, do func(worker, start, end int)) error {
	return s.each(ctx, (n+rowsPerTask-1)/rowsPerTask, func(worker, task int) {
		do(worker, task*rowsPerTask, min((task+1)*rowsPerTask, n))
	})
}

// each calls do for the numbers below n, on all workers, until ctx ends.
func (s *store) each(ctx context.Context, n int, do func(worker, i int)) error {
	if parallel.Each(n, s.workers, func(worker, i int) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		do(worker, i)
		return nil
	}) != nil {
		return ctx.Err() // once, though several workers may have seen it
	}
	return nil
}

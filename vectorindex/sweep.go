package vectorindex

import (
	"context"
	"slices"
)

// liveRowsPerRetired says when to sweep. A sweep reads every list, so it waits
// until it can free a fair share of the rows.
const liveRowsPerRetired = 10

func (g *graph) remove(rows []uint32) {
	g.prepare()
	for _, row := range rows {
		g.isRetired[row] = true
	}
	g.retired = append(g.retired, rows...)
}

func (g *graph) maintain(ctx context.Context) error {
	if len(g.retired)*liveRowsPerRetired <= g.store.distinct() {
		return nil
	}
	return g.sweep(ctx)
}

// sweep routes all links around the retired rows, and frees them.
func (g *graph) sweep(ctx context.Context) error {
	if len(g.retired) == 0 {
		return nil
	}
	live := g.store.liveRows()
	for batch := range slices.Chunk(live, rowsPerPublish) {
		edits := make([][]edit, len(g.walks))
		if err := g.store.inTasks(ctx, len(batch), func(worker, start, end int) {
			for _, row := range batch[start:end] {
				edits[worker] = g.walks[worker].bypass(edits[worker], row)
			}
		}); err != nil {
			return err
		}
		all := slices.Concat(edits...)
		g.store.publish(func() { g.apply(all) })
		// An outlier is reached mainly by the reverses of its own links.
		if err := g.linkBack(ctx, all); err != nil {
			return err
		}
	}

	entry := g.entry
	if entry != noRow && g.isRetired[entry] {
		entry = noRow
		for _, row := range live {
			if entry == noRow || levelOf(row) > levelOf(entry) {
				entry = row
			}
		}
	}
	g.store.publish(func() { g.entry = entry })
	// Nothing leads to the retired rows now, so no search can be reading them.
	for _, row := range g.retired {
		g.isRetired[row] = false
		g.store.release(row)
	}
	g.retired = nil
	return g.link(ctx, g.stranded(live))
}

// bypass appends an edit for each list of row that has retired rows. It keeps
// the other links, and fills the gaps from the lists of the retired rows.
func (w *walk) bypass(edits []edit, row uint32) []edit {
	g := w.graph
	for level := range levelOf(row) + 1 {
		links, kept, heirs := g.neighbours(level, row), w.kept[:0], w.fresh[:0]
		for _, link := range links {
			if !g.isRetired[link] {
				kept = append(kept, node{row: link})
				continue
			}
			for _, heir := range g.neighbours(level, link) {
				if heir != row && !g.isRetired[heir] && !slices.Contains(links, heir) {
					heirs = append(heirs, heir)
				}
			}
		}
		if w.kept, w.fresh = kept, heirs; len(kept) < len(links) {
			e := newEdit(level, row, w.choose(kept, slices.Compact(w.measured(row, heirs))))
			e.old = len(kept)
			edits = append(edits, e)
		}
	}
	return edits
}

// stranded returns the live rows that no link leads to, or that lead nowhere.
func (g *graph) stranded(live []uint32) []uint32 {
	reached := make([]bool, g.store.capacity())
	for _, row := range live {
		for _, link := range g.neighbours(0, row) {
			reached[link] = true
		}
	}
	return slices.DeleteFunc(live, func(row uint32) bool { return reached[row] && g.slots(0, row)[0] != noRow })
}

package vectorindex

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// buildWidth is how many rows an insertion keeps in view.
	buildWidth = 144
	// rowsPerBatch are linked together. Their walks only read the graph, so they
	// need no locks, and the result does not depend on the number of cores.
	rowsPerBatch = 256
)

// An edit is the new list of one row on one level.
type edit struct {
	level int
	row   uint32
	links [degree]uint32
	old   int // how many of the links, at the start, it already had
}

func newEdit(level int, row uint32, links []node) edit {
	e := edit{level: level, row: row}
	for i := range e.links {
		if e.links[i] = noRow; i < len(links) {
			e.links[i] = links[i].row
		}
	}
	return e
}

// apply is called with store.mu held.
func (g *graph) apply(edits []edit) {
	for i := range edits {
		copy(g.slots(edits[i].level, edits[i].row), edits[i].links[:])
	}
}

// resize moves the links to new arrays, as long as those of the store.
func (g *graph) resize() {
	var links [levels][]uint32
	for level := range links {
		links[level] = resized(g.links[level], levelSize(level, g.store.capacity()))
	}
	g.isRetired = resized(g.isRetired, g.store.capacity())
	g.store.publish(func() { g.links = links })
}

// prepare readies the graph for a write.
func (g *graph) prepare() {
	if len(g.isRetired) < g.store.capacity() {
		g.resize()
	}
	for len(g.walks) < min(g.store.workers, rowsPerBatch) {
		g.walks = append(g.walks, &walk{graph: g})
	}
}

func (g *graph) insert(ctx context.Context, rows []uint32) error {
	g.prepare()
	// Data often comes sorted by topic, which would leave few links between topics.
	rows = slices.Clone(rows)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return g.link(ctx, rows)
}

// link gives rows new lists, and adds them to those of their neighbours.
func (g *graph) link(ctx context.Context, rows []uint32) error {
	for batch := range slices.Chunk(rows, rowsPerBatch) {
		found := make([][]edit, len(batch))
		if err := g.store.each(ctx, len(batch), func(worker, i int) {
			found[i] = g.walks[worker].findLinks(batch[i], batch[:i])
		}); err != nil {
			return err
		}
		edits := slices.Concat(found...)
		g.store.publish(func() {
			g.apply(edits)
			for _, row := range batch {
				if g.entry == noRow || levelOf(row) > levelOf(g.entry) {
					g.entry = row
				}
			}
		})
		if err := g.linkBack(ctx, edits); err != nil {
			return err
		}
	}
	return nil
}

// findLinks returns the lists of a row. Its peers, earlier in the batch, are not
// in the graph yet, so it measures them all.
func (w *walk) findLinks(row uint32, peers []uint32) (edits []edit) {
	g, p := w.graph, w.graph.store.point(row)
	goal := goal{width: buildWidth, accepted: buildWidth / 2, limit: math.MaxInt}
	goal.accepts = func(other uint32) bool { return other != row && (len(g.retired) == 0 || !g.isRetired[other]) }
	w.start(g, p)
	w.descend(levelOf(row), descentWidth)
	for level := levelOf(row); level >= 0; level-- {
		pool, floor := w.pool[:0], float32(lowest)
		if g.entry != noRow && level <= levelOf(g.entry) {
			w.explore(level, goal)
			for _, n := range w.beam {
				if n.row&rejected == 0 {
					pool = append(pool, node{n.similarity, n.row & rowMask})
				}
			}
			if len(pool) >= goal.accepted {
				floor = pool[len(pool)-1].similarity
			}
		}
		found := len(pool)
		for i, similarity := range w.meter.similarities(g.store, p, peers) {
			if similarity > floor && levelOf(peers[i]) >= level {
				pool = append(pool, node{similarity, peers[i]})
			}
		}
		if w.pool = pool; len(pool) > found {
			slices.SortFunc(pool, mostSimilarFirst)
		}
		edits = append(edits, newEdit(level, row, w.choose(w.kept[:0], slices.Compact(pool))))
	}
	w.to = point{} // it would keep the store's arrays alive after they have moved
	return edits
}

func mostSimilarFirst(a, b node) int {
	switch {
	case a.similarity > b.similarity:
		return -1
	case a.similarity < b.similarity:
		return 1
	}
	return cmp.Compare(a.row, b.row)
}

// choose adds to kept the best of a sorted pool, which it overwrites. It passes
// over a row that is nearer to one already kept than to the list's owner, so the
// links point in many directions.
func (w *walk) choose(kept, pool []node) []node {
	s := w.graph.store
	rows := sized(w.rows, len(pool))
	for i, n := range pool {
		rows[i] = n.row
	}
	w.rows = rows
	for i := 0; len(pool) > 0 && len(kept) < degree; i++ {
		if i == len(kept) {
			kept, pool, rows = append(kept, pool[0]), pool[1:], rows[1:]
		}
		left, similarities := 0, w.meter.similarities(s, s.point(kept[i].row), rows)
		for j, n := range pool {
			var stays int // set and added so that there is no branch to guess
			if similarities[j] <= n.similarity {
				stays = 1
			}
			pool[left], rows[left] = n, n.row
			left += stays
		}
		pool, rows = pool[:left], rows[:left]
	}
	w.kept = kept
	return kept
}

// measured returns rows as a sorted pool for the list of owner.
func (w *walk) measured(owner uint32, rows []uint32) []node {
	s := w.graph.store
	s.prefetch(rows)
	w.pool = w.pool[:0]
	for i, similarity := range w.meter.similarities(s, s.point(owner), rows) {
		w.pool = append(w.pool, node{similarity, rows[i]})
	}
	slices.SortFunc(w.pool, mostSimilarFirst)
	return w.pool
}

// linkBack adds the reverse of every new link in edits, which have been applied.
func (g *graph) linkBack(ctx context.Context, edits []edit) error {
	var byLevel [levels][]uint64 // the row that gains a link, then the row that it gains
	for _, e := range edits {
		for _, to := range g.neighbours(e.level, e.row)[e.old:] {
			byLevel[e.level] = append(byLevel[e.level], uint64(to)<<32|uint64(e.row))
		}
	}
	var gains [][]uint64
	edits = nil
	for level, links := range byLevel {
		slices.Sort(links)
		for len(links) > 0 {
			n := 1
			for n < len(links) && links[n]>>32 == links[0]>>32 {
				n++
			}
			edits, gains = append(edits, edit{level: level, row: uint32(links[0] >> 32)}), append(gains, links[:n])
			links = links[n:]
		}
	}
	if err := g.store.inTasks(ctx, len(edits), func(worker, start, end int) {
		for i := start; i < end; i++ {
			g.walks[worker].extend(&edits[i], gains[i])
		}
	}); err != nil {
		return err
	}
	g.store.publish(func() { g.apply(edits) })
	return nil
}

// extend fills e with the row's present links and the low halves of gains.
func (w *walk) extend(e *edit, gains []uint64) {
	g := w.graph
	rows := w.fresh[:0]
	rows = append(rows, g.neighbours(e.level, e.row)...)
	for _, gain := range gains {
		if !slices.Contains(rows, uint32(gain)) {
			rows = append(rows, uint32(gain))
		}
	}
	if len(rows) > degree && len(g.retired) > 0 {
		rows = slices.DeleteFunc(rows, func(row uint32) bool { return g.isRetired[row] })
	}
	if w.fresh = rows; len(rows) > degree {
		*e = newEdit(e.level, e.row, w.choose(w.kept[:0], w.measured(e.row, rows)))
		return
	}
	*e = newEdit(e.level, e.row, nil)
	copy(e.links[:], rows)
}

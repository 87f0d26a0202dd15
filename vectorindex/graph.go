package vectorindex

import (
	"math"
	"slices"

	"github.com/merkledex/merkledex/internal/vec"
)

const (
	// degree is the most links that a row has on one level.
	degree = 24
	// Each level holds one in 1<<levelBits of the rows of the level below.
	levelBits = 4
	levels    = 6

	// searchWidth times the fourth root of the rows is how many of them a search
	// keeps in view, at an effort of 1. Above the lowest level it keeps a sixteenth
	// as many, and at least descentWidth.
	searchWidth  = 19
	descentWidth = 4
)

// A graph is the finder of Graph: the HNSW of Malkov and Yashunin (2016), with
// no pointers. A row's level follows from its number, so that each level is a
// plain array of fixed-size lists.
type graph struct {
	store *store
	links [levels][]uint32 // degree for each row of the level, ending early with noRow
	entry uint32           // a row of the highest level in use, or noRow

	// Only writes use the rest.
	retired   []uint32 // rows that walks still pass through, until the next sweep
	isRetired []bool
	walks     []*walk // for each worker
}

func newGraph(s *store) *graph { return &graph{store: s, entry: noRow} }

// levelOf returns the highest level of a row. One of each run of rows rises to
// the next level, chosen by a hash in case the data repeats with the same period.
func levelOf(row uint32) (level int) {
	for ; level < levels-1; level, row = level+1, row>>levelBits {
		if chosen := (row>>levelBits + uint32(level) + 1) * 0x9e3779b1 >> (32 - levelBits); row%(1<<levelBits) != chosen {
			break
		}
	}
	return level
}

// levelSize returns the length of a level's array when there are that many rows.
func levelSize(level, rows int) int {
	step := 1 << (level * levelBits)
	return (rows + step - 1) / step * degree
}

func (g *graph) slots(level int, row uint32) []uint32 {
	return g.links[level][int(row>>(level*levelBits))*degree:][:degree]
}

func (g *graph) neighbours(level int, row uint32) []uint32 {
	slots := g.slots(level, row)
	if end := slices.Index(slots, noRow); end >= 0 {
		return slots[:end]
	}
	return slots
}

func (g *graph) search(s *search) error {
	if s.walk == nil {
		s.walk = new(walk)
	}
	w, wanted, rows := s.walk, s.best.wanted, g.store.capacity()
	width := max(int(min(searchWidth*math.Sqrt(math.Sqrt(float64(rows)))*s.effort, float64(rows))), 2*wanted)
	// Past this, a filter rejects so much that trying it on every row is quicker.
	limit := 4*width + rows/128
	goal := goal{width: width, accepted: max(width/2, 2*wanted), limit: limit, accepts: s.accepts}

	w.start(g, s.query.point)
	w.descend(0, max(width/16, descentWidth))
	if !w.explore(0, goal) || w.accepted < wanted {
		s.measureAll()
		return nil
	}
	// The walk used the coarser form of the query, so some spare rows are measured.
	best := w.fresh[:0]
	for _, n := range w.beam {
		if n.row&rejected == 0 && len(best) < 2*wanted {
			best = append(best, n.row&rowMask)
		}
	}
	s.measure(best)
	return nil
}

// A node is a row, and its similarity to some point.
type node struct {
	similarity float32
	row        uint32
}

// In a beam, a node's row carries flags.
const (
	expanded = 1 << 31
	rejected = 1 << 30
	rowMask  = maxRows - 1
)

// A goal says when a walk has seen enough.
type goal struct {
	width    int // the beam keeps this many rows,
	accepted int // and more if it takes more to hold this many that are accepted
	limit    int // a longer beam ends the walk in failure
	accepts  func(row uint32) bool
}

// A walk looks for the rows nearest to a point, one level at a time.
type walk struct {
	graph *graph
	to    point
	meter meter

	beam     []node // the best rows so far, best first
	accepted int    // of the beam
	seen     []uint64
	touched  []uint32 // the rows that are set in seen
	fresh    []uint32

	pool, kept []node // for choosing links
	rows       []uint32
}

// start puts the walk at the graph's entry.
func (w *walk) start(g *graph, to point) {
	w.graph, w.to, w.beam = g, to, w.beam[:0]
	if words := g.store.capacity()/64 + 1; len(w.seen) < words {
		w.seen, w.touched = make([]uint64, words), w.touched[:0]
	}
	if g.entry != noRow {
		w.fresh = append(w.fresh[:0], g.entry)
		w.beam = append(w.beam, node{w.meter.similarities(g.store, to, w.fresh)[0], g.entry})
	}
}

// descend crosses the levels above the given one with a narrow beam.
func (w *walk) descend(to, width int) {
	if len(w.beam) == 0 {
		return
	}
	for level := levelOf(w.graph.entry); level > to; level-- {
		w.explore(level, goal{width: width, limit: math.MaxInt, accepts: func(uint32) bool { return true }})
	}
}

// explore improves the beam on one level until none of its rows has a neighbour
// that belongs in it. It reports false if it gave up at the goal's limit.
func (w *walk) explore(level int, goal goal) bool {
	w.restart(goal)
	floor := float32(lowest)
	for next := 0; next < len(w.beam); {
		next = w.expand(level, next)
		w.graph.store.prefetch(w.fresh)
		entered := w.rows[:0]
		for i, similarity := range w.meter.similarities(w.graph.store, w.to, w.fresh) {
			if similarity > floor {
				next = min(next, w.enter(node{similarity, w.fresh[i]}, goal))
				entered, floor = append(entered, w.fresh[i]), w.trim(goal)
			}
		}
		if w.rows = entered; level == 0 {
			vec.Prefetch(w.graph.links[0], degree, entered)
		}
		if len(w.beam) > goal.limit {
			return false
		}
	}
	return true
}

// restart forgets all but the rows of the beam, and clears their flags.
func (w *walk) restart(goal goal) {
	for _, row := range w.touched {
		w.seen[row/64] = 0
	}
	w.touched, w.accepted = w.touched[:0], 0
	for i := range w.beam {
		row := w.beam[i].row & rowMask
		w.seen[row/64] |= 1 << (row % 64)
		w.touched, w.beam[i].row = append(w.touched, row), w.judge(row, goal)
	}
}

// judge counts a row that joins the beam, and returns it with its flag.
func (w *walk) judge(row uint32, goal goal) uint32 {
	if !goal.accepts(row) {
		return row | rejected
	}
	w.accepted++
	return row
}

// expand sets fresh to the unseen neighbours of the best rows not yet expanded,
// from position next on, and returns the position after them. It takes several
// rows if they have few, so that many cache misses overlap.
func (w *walk) expand(level, next int) int {
	fresh, seen, n := sized(w.fresh, rowsPerFetch/2+degree), w.seen, 0
	for ; next < len(w.beam) && n < rowsPerFetch/2; next++ {
		if w.beam[next].row&expanded != 0 {
			continue
		}
		w.beam[next].row |= expanded
		for _, row := range w.graph.slots(level, w.beam[next].row&rowMask) {
			if row == noRow {
				break
			}
			// Whether a row was seen is unpredictable, so this does not branch on it.
			word := seen[row/64]
			fresh[n], seen[row/64] = row, word|1<<(row%64)
			n += int(^word >> (row % 64) & 1)
		}
	}
	w.fresh, w.touched = fresh[:n], append(w.touched, fresh[:n]...)
	return next
}

// enter puts a node in the beam, and returns its position.
func (w *walk) enter(n node, goal goal) int {
	at := 0
	for size := len(w.beam); size > 0; size /= 2 {
		var ahead int
		if w.beam[at+size/2].similarity >= n.similarity {
			ahead = 1
		}
		at += -ahead & (size - size/2)
	}
	n.row = w.judge(n.row, goal)
	w.beam = append(w.beam, n)
	copy(w.beam[at+1:], w.beam[at:])
	w.beam[at] = n
	return at
}

// trim drops the rows that the goal can spare, and returns the similarity that
// a row must now exceed.
func (w *walk) trim(goal goal) float32 {
	for len(w.beam) >= goal.width && w.accepted >= goal.accepted {
		last := w.beam[len(w.beam)-1]
		isAccepted := last.row&rejected == 0
		if len(w.beam) == goal.width || isAccepted && w.accepted == goal.accepted {
			return last.similarity
		}
		if w.beam = w.beam[:len(w.beam)-1]; isAccepted {
			w.accepted--
		}
	}
	return lowest
}

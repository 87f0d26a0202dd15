package vectorindex

import (
	"context"
	"math"
	"slices"
)

// thresholds say when Auto uses clusters. A query in plain words has neighbours
// in most of them until there are hundreds of thousands of rows. But the signs of
// vectors that share a large mean say little, until that is taken out.
type thresholds struct{ always, ifOffCentre, rowsPerCluster int }

func defaultThresholds() thresholds { return thresholds{500_000, 20_000, 1000} }

// A scanner is the finder of Auto and Scan. It has one list with no axis, or a
// list for each cluster, whose centre is the axis.
type scanner struct {
	store    *store
	lists    []list
	clusters clusters // empty if there is only the one list

	// Only writes use the rest.
	thresholds thresholds
	places     []place // of each row; its list is noRow if it is in none
	changes    int     // insertions since the lists were last reviewed, less the rows they had then
}

func newScanner(s *store, auto bool) *scanner {
	sc := &scanner{store: s, lists: make([]list, 1), thresholds: defaultThresholds()}
	if !auto {
		sc.thresholds.always, sc.thresholds.ifOffCentre = math.MaxInt, math.MaxInt
	}
	return sc
}

func (sc *scanner) clustered() bool { return len(sc.clusters.shapes) > 0 }

func (sc *scanner) insert(ctx context.Context, rows []uint32) error {
	s, width := sc.store, sc.store.vectors.Width
	if len(sc.places) < s.capacity() {
		sc.places = resized(sc.places, s.capacity())
	}
	for _, row := range rows {
		sc.places[row].list = noRow
	}
	if !sc.clustered() {
		sc.reserve(0, len(rows))
	}
	codes := make([]code, min(len(rows), rowsPerPublish/2))
	homes, signs := make([]uint32, len(codes)), make([]int8, len(codes)*width)
	for batch := range slices.Chunk(rows, max(len(codes), 1)) {
		if err := s.inTasks(ctx, len(batch), func(_, start, end int) {
			sc.clusters.assign(homes[start:end], s, batch[start:end])
			for i := start; i < end; i++ {
				codes[i] = sc.encode(signs[i*width:][:width], batch[i], homes[i])
			}
		}); err != nil {
			return err
		}
		sc.append(batch, homes, codes)
	}
	return nil
}

// encode returns the code of a row in a list, with its signs in dst.
func (sc *scanner) encode(dst []int8, row, home uint32) code {
	c := encodeResidual(dst, sc.store.point(row), sc.clusters.axis(home))
	if !sc.clustered() && sc.store.metric == Cosine {
		// Rotated vectors of length 1 all have nearly this gain, and a scan of equal
		// gains need not read them.
		c.gain = float32(math.Sqrt(math.Pi / 2 / float64(len(dst))))
	}
	return c
}

// reserve makes room for n more rows in a list.
func (sc *scanner) reserve(home uint32, n int) {
	if l := &sc.lists[home]; len(l.rows)+n > cap(l.rows) {
		larger := sc.withRoom(l, grown(cap(l.rows), len(l.rows)+n))
		sc.store.publish(func() { *l = larger })
	}
}

func (sc *scanner) withRoom(l *list, rows int) list {
	return l.withRoom(rows, sc.store.vectors.Width, sc.clustered(), sc.store.metric == Euclidean)
}

func (sc *scanner) append(rows, homes []uint32, codes []code) {
	sc.changes += len(rows)
	sc.store.publish(func() {
		for i, row := range rows {
			l := &sc.lists[homes[i]]
			at := len(l.rows)
			if at == cap(l.rows) {
				*l = sc.withRoom(l, grown(at, at+1))
			}
			l.set(at, codes[i])
			l.rows, sc.places[row] = append(l.rows, row), place{homes[i], uint32(at)}
			if sc.clustered() && sc.store.metric == Dot {
				sc.clusters.shapes[homes[i]].reach(codes[i])
			}
		}
	})
}

func (sc *scanner) remove(rows []uint32) {
	for batch := range slices.Chunk(rows, rowsPerPublish) {
		sc.store.publish(func() {
			for _, row := range batch {
				if int(row) < len(sc.places) && sc.places[row].list != noRow {
					at := sc.places[row]
					sc.places[sc.lists[at.list].remove(int(at.index), sc.store.vectors.Width)] = at
					sc.places[row].list = noRow
				}
				sc.store.release(row)
			}
		})
	}
}

// maintain reviews the lists once as many rows have come as they had at the last
// review, so the cost per insertion stays level as the data grows or drifts.
func (sc *scanner) maintain(ctx context.Context) error {
	rows, t := sc.store.distinct(), sc.thresholds
	if sc.clustered() {
		if shrunk := rows < len(sc.lists)*t.rowsPerCluster/4; sc.changes < 0 && !shrunk {
			return nil
		}
	} else if rows < t.ifOffCentre || sc.changes < 0 && rows < t.always {
		return nil
	}
	live := sc.store.liveRows()
	switch {
	case rows >= t.always || rows >= t.ifOffCentre && offCentre(sc.store, live):
		// More clusters would speed searches less than they would slow insertions.
		return sc.rebuild(ctx, live, min(rows/t.rowsPerCluster, int(2*math.Sqrt(float64(rows)))))
	case sc.clustered():
		return sc.rebuild(ctx, live, 0)
	}
	sc.changes = -rows
	return nil
}

// rebuild sorts the live rows into about that many clusters, or none, while
// searches use the old lists.
func (sc *scanner) rebuild(ctx context.Context, rows []uint32, count int) (err error) {
	s := sc.store
	next := scanner{store: s, places: slices.Repeat([]place{{list: noRow}}, s.capacity())}
	members := [][]uint32{rows}
	if count > 0 {
		if next.clusters, members, err = findClusters(ctx, s, rows, count); err != nil {
			return err
		}
	}
	next.lists = make([]list, len(members))
	if err := s.each(ctx, len(members), func(_, home int) { next.fill(uint32(home), members[home]) }); err != nil {
		return err
	}
	s.publish(func() { sc.lists, sc.clusters = next.lists, next.clusters })
	sc.places, sc.changes = next.places, -len(rows)
	return nil
}

// fill makes a list of a scanner that is not yet in use.
func (sc *scanner) fill(home uint32, rows []uint32) {
	l, signs := sc.withRoom(&list{}, len(rows)), make([]int8, sc.store.vectors.Width)
	l.rows = append(l.rows, rows...)
	var tally tally
	for i, row := range rows {
		if i%rowsPerFetch == 0 {
			sc.store.prefetch(rows[i:min(i+rowsPerFetch, len(rows))])
		}
		c := sc.encode(signs, row, home)
		l.set(i, c)
		tally.add(c)
		sc.places[row] = place{home, uint32(i)}
	}
	if sc.lists[home] = l; sc.clustered() {
		tally.describe(&sc.clusters.shapes[home], sc.store.metric)
	}
}

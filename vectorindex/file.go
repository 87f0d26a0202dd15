package vectorindex

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/durable"
	"github.com/merkledex/merkledex/internal/vec"
)

// A snapshot is the sections of a file, in order. They are the arrays that a
// search reads, so they are used where they lie.
type snapshot struct {
	header []header // exactly one

	// For each row of the store.
	values  []int8
	scales  []float32
	biases  []float32
	ids     []uint64
	owners  []owners
	moreIDs []moreID // in order of row

	// Of a scanner. The lists follow one another, each padded to whole blocks.
	axes                       []int8
	shapes                     []shape
	lengths, members           []uint32
	planes                     []byte
	gains, anchors, listBiases []float32
	ranges                     []vec.Range

	// Of a graph: one level after another.
	links []uint32
}

type header struct {
	Dimensions, Metric, Method, Entry uint32
	Changes                           int64
}

type moreID struct{ Row, ID uint64 }

// A section is a field of a snapshot.
type section struct {
	bytes func() []byte
	load  func(file *blockfile.File, i int)
}

func sectionOf[T any](field *[]T) section {
	return section{
		func() []byte { return blockfile.Bytes(*field) },
		func(file *blockfile.File, i int) { *field = blockfile.Section[T](file, i).All() },
	}
}

func (f *snapshot) sections() []section {
	return []section{
		sectionOf(&f.header), sectionOf(&f.values), sectionOf(&f.scales), sectionOf(&f.biases),
		sectionOf(&f.ids), sectionOf(&f.owners), sectionOf(&f.moreIDs),
		sectionOf(&f.axes), sectionOf(&f.shapes), sectionOf(&f.lengths), sectionOf(&f.members), sectionOf(&f.planes),
		sectionOf(&f.gains), sectionOf(&f.anchors), sectionOf(&f.listBiases), sectionOf(&f.ranges), sectionOf(&f.links),
	}
}

func fileFormat() blockfile.Format {
	return blockfile.Format{Magic: "MDXVECTR", Version: 1, Sections: len(new(snapshot).sections())}
}

func (f *snapshot) encode() []byte {
	var sections [][]byte
	for _, s := range f.sections() {
		sections = append(sections, s.bytes())
	}
	return fileFormat().Encode(nil, sections...)
}

// Save writes the index to a file that only its owner can read. It replaces any
// file at path in one step, once the new one is on disk. Searches go on
// meanwhile. For a moment it needs as much memory again as the index.
func (ix *Index) Save(path string) error {
	data, err := ix.encode()
	if err == nil {
		err = replaceFile(path, data)
	}
	if err != nil {
		return fmt.Errorf("vectorindex: save %s: %w", path, err)
	}
	return nil
}

func (ix *Index) encode() (data []byte, err error) {
	ix.writing.Lock()
	defer ix.writing.Unlock()
	if ix.closed {
		return nil, ErrClosed
	}
	if ix.file != nil {
		// New checksums must not bless damage done since the file was opened.
		if err := ix.file.Verify(); err != nil {
			return nil, err
		}
	}
	err = ix.reading(func() error {
		data = ix.snapshot().encode()
		return nil
	})
	return data, err
}

func (ix *Index) snapshot() *snapshot {
	f := &snapshot{header: []header{{Dimensions: uint32(ix.space.dimensions), Metric: uint32(ix.space.metric), Method: uint32(ix.kind)}}}
	ix.finder.save(f)
	ix.store.save(f)
	return f
}

func replaceFile(path string, data []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.tmp")
	if err != nil {
		return err
	}
	return durable.Replace(path, file, data, nil)
}

// Open maps a file that [Index.Save] wrote, and checks all of it. The file sets
// the metric and the method; it is an error for options to name others than
// those or the zero ones.
//
// Searches read the mapping, which processes share. The first write copies the
// index into memory, and none changes the file.
func Open(path string, options Options) (*Index, error) {
	file, err := fileFormat().Open(path)
	if err != nil {
		return nil, fmt.Errorf("vectorindex: open: %w", err)
	}
	ix, err := load(file, options)
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("vectorindex: open %s: %w", path, err)
	}
	return ix, nil
}

func load(file *blockfile.File, options Options) (ix *Index, err error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	err = blockfile.Guard(func() error {
		var f snapshot
		for i, s := range f.sections() {
			s.load(file, i)
		}
		require(len(f.header) == 1, "header")
		h := f.header[0]
		require(h.Dimensions-1 < MaxDimensions && h.Metric <= uint32(Euclidean) && h.Method <= uint32(Graph), "header")
		if options.Metric != Cosine && options.Metric != Metric(h.Metric) || options.Method != Auto && options.Method != Method(h.Method) {
			return errors.New("it was saved with another Metric or Method than the options name")
		}
		options.Metric, options.Method = Metric(h.Metric), Method(h.Method)
		if ix, err = New(int(h.Dimensions), options); err != nil {
			return err
		}
		ix.file = file
		ix.store.load(&f)
		ix.finder.load(&f)
		return nil
	})
	return ix, err
}

// require reports a file whose checksums hold, but which Save cannot have written.
func require(ok bool, part string) {
	if !ok {
		blockfile.Fail("inconsistent %s", part)
	}
}

// makeWritable moves an index out of its file, if it is in one.
func (ix *Index) makeWritable() error {
	if ix.closed {
		return ErrClosed
	}
	if ix.file == nil {
		return nil
	}
	if err := ix.file.Verify(); err != nil {
		return err
	}
	if err := blockfile.Guard(func() error {
		ix.store.thaw()
		ix.finder.thaw()
		return nil
	}); err != nil {
		return err
	}
	ix.store.publish(ix.unmap)
	return nil
}

func (ix *Index) unmap() {
	if ix.file != nil {
		ix.file.Close()
		ix.file = nil
	}
}

func (s *store) save(f *snapshot) {
	f.values, f.scales, f.ids, f.owners = s.vectors.Values[:s.rows*s.vectors.Width], s.scales[:s.rows], s.ids[:s.rows], s.owners[:s.rows]
	if s.biases != nil {
		f.biases = s.biases[:s.rows]
	}
	for _, row := range slices.Sorted(maps.Keys(s.moreIDs)) {
		for _, id := range s.moreIDs[row] {
			f.moreIDs = append(f.moreIDs, moreID{uint64(row), id})
		}
	}
}

// optional returns the length of a section that is either full or absent.
func optional(present bool, length int) int {
	if present {
		return length
	}
	return 0
}

func (s *store) load(f *snapshot) {
	s.rows = len(f.owners)
	require(s.rows <= maxRows && len(f.values) == s.rows*s.vectors.Width && len(f.scales) == s.rows && len(f.ids) == s.rows &&
		len(f.biases) == optional(s.metric == Euclidean, s.rows), "vectors")
	s.vectors.Values, s.scales, s.ids, s.owners = f.values, f.scales, f.ids, f.owners
	if len(f.biases) > 0 {
		s.biases = f.biases
	}
	for _, more := range f.moreIDs {
		require(more.Row < uint64(s.rows) && s.owners[more.Row] == shared, "ids")
		s.moreIDs[uint32(more.Row)] = append(s.moreIDs[uint32(more.Row)], more.ID)
	}
	s.count = len(f.moreIDs)
	for row, owners := range s.owners {
		require(owners < shared || len(s.moreIDs[uint32(row)]) > 0, "ids")
		s.count += optional(owners != unowned, 1)
	}
}

func (s *store) thaw() {
	s.resize(s.rows)
	s.free, s.byPoint, s.byID = nil, table{hash: s.byPoint.hash}, table{hash: s.byID.hash}
	clear(s.placeOf)
	s.byPoint.reserve(s.rows)
	s.byID.reserve(s.rows)
	for row := range uint32(s.rows) {
		if s.owners[row] == unowned {
			s.free = append(s.free, row)
			continue
		}
		require(s.rowOf(s.ids[row]) == noRow, "ids")
		s.byPoint.add(row)
		s.byID.add(row)
		for i, id := range s.moreIDs[row] {
			require(s.rowOf(id) == noRow, "ids")
			s.placeOf[id] = place{row, uint32(i)}
		}
	}
}

func (sc *scanner) save(f *snapshot) {
	f.header[0].Changes, f.axes, f.shapes = int64(sc.changes), sc.clusters.axes.Values, sc.clusters.shapes
	for _, l := range sc.lists {
		padded := roundUp(len(l.rows), vec.PlaneRows)
		f.lengths = append(f.lengths, uint32(len(l.rows)))
		f.members = append(f.members, l.rows[:padded]...)
		f.planes = append(f.planes, l.planes[:vec.PlanesSize(padded, sc.store.vectors.Width)]...)
		f.ranges = append(f.ranges, l.weights.Ranges[:l.blocks()]...)
		f.gains = append(f.gains, l.weights.Gains[:padded]...)
		f.anchors = append(f.anchors, l.weights.Anchors[:optional(l.weights.Anchors != nil, padded)]...)
		f.listBiases = append(f.listBiases, l.weights.Biases[:optional(l.weights.Biases != nil, padded)]...)
	}
}

// take removes the first n items of a section and returns them, or nil for none.
func take[T any](section *[]T, n int) (items []T) {
	require(n <= len(*section), "lengths")
	if n > 0 {
		items, *section = (*section)[:n:n], (*section)[n:]
	}
	return items
}

func (sc *scanner) load(f *snapshot) {
	s, width := sc.store, sc.store.vectors.Width
	require(len(f.axes) == len(f.shapes)*width && len(f.lengths) == max(len(f.shapes), 1), "clusters")
	sc.changes, sc.clusters = int(f.header[0].Changes), clusters{vec.Matrix{Values: f.axes, Width: width}, f.shapes}
	sc.lists = make([]list, len(f.lengths))
	unlisted := slices.Clone(s.owners)
	for i, length := range f.lengths {
		l, padded := &sc.lists[i], roundUp(int(length), vec.PlaneRows)
		l.rows, l.planes = take(&f.members, padded)[:length], take(&f.planes, vec.PlanesSize(padded, width))
		l.weights.Gains, l.weights.Ranges = take(&f.gains, padded), take(&f.ranges, l.blocks())
		l.weights.Anchors = take(&f.anchors, optional(sc.clustered(), padded))
		l.weights.Biases = take(&f.listBiases, optional(s.metric == Euclidean, padded))
		for _, row := range l.rows {
			require(unlisted[row] != unowned, "lists")
			unlisted[row] = unowned
		}
	}
	require(!slices.ContainsFunc(unlisted, func(o owners) bool { return o != unowned }), "lists")
}

func (sc *scanner) thaw() {
	lists, c := make([]list, len(sc.lists)), sc.clusters
	c.axes.Values, c.shapes = resized(c.axes.Values, len(c.axes.Values)), resized(c.shapes, len(c.shapes))
	sc.places = slices.Repeat([]place{{list: noRow}}, sc.store.capacity())
	for home := range lists {
		lists[home] = sc.withRoom(&sc.lists[home], len(sc.lists[home].rows))
		for i, row := range lists[home].rows {
			sc.places[row] = place{uint32(home), uint32(i)}
		}
	}
	sc.store.publish(func() { sc.lists, sc.clusters = lists, c })
}

// save sweeps first, so that the file holds no deleted vector.
func (g *graph) save(f *snapshot) {
	_ = g.sweep(context.Background()) // it fails only when its context ends
	f.header[0].Entry = g.entry
	for level, links := range g.links {
		f.links = append(f.links, links[:levelSize(level, g.store.rows)]...)
	}
}

func (g *graph) load(f *snapshot) {
	s := g.store
	g.entry = f.header[0].Entry
	require(g.entry == noRow && s.count == 0 || s.owners[g.entry] != unowned, "links")
	for level := range g.links {
		g.links[level] = take(&f.links, levelSize(level, s.rows))
	}
	for _, row := range s.liveRows() {
		for level := range levelOf(row) + 1 {
			for _, link := range g.neighbours(level, row) {
				require(s.owners[link] != unowned && (level == 0 || levelOf(link) >= level), "links")
			}
		}
	}
}

func (g *graph) thaw() { g.resize() }

// Package rank answers a query from a view.
//
// Cheap evidence, BM25 over chunks and files, path words, declarations and
// vectors, picks a few dozen files. A small learned model orders them by named
// features, a gate judges whether any is an answer, and the best chunks of the
// best files become the hits. docs/ranking.md has more.
//
// Statistics come from live rows alone, sums run in the order of the query's terms
// and ties break by path, so the answer does not depend on how entries are spread
// over segments. All of it must run under a blockfile.Guard.
package rank

import (
	"sync"
	"sync/atomic"

	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/paths"
	"github.com/merkledex/merkledex/internal/vec"
	"github.com/merkledex/merkledex/internal/view"
	"github.com/merkledex/merkledex/internal/wordvec"
)

// A Request is a query and how to answer it.
type Request struct {
	Query *Query
	Limit int
	// Accept, if set, says which paths may be returned.
	Accept func(path string) bool
	// Model names the vectors to use. Without one, the search is lexical.
	Model string
	// Vector is the query under Model, or nil if that is the built-in model.
	Vector []int8
	// Semantic ranks by the vectors alone.
	Semantic bool
	// Except, if set, is a chunk that a semantic search leaves out.
	Except  *Hit
	Workers int
	// Weights, if set, take the place of the built-in ones.
	Weights *Weights
}

// A Hit is one chunk of one file.
type Hit struct {
	File, Chunk int
	// Score is from 0 to 1.
	Score float64
	// Candidate is the file's evidence.
	Candidate *Candidate
}

// Search returns the best chunks, best first.
func Search(v *view.View, r Request) ([]Hit, error) {
	s := newSearch(v, r)
	candidates, err := s.candidates()
	if err != nil {
		return nil, err
	}
	hits := s.hits(candidates)
	s.release()
	return hits, nil
}

// Candidates returns the files that the model would order, for training it.
func Candidates(v *view.View, r Request) ([]*Candidate, error) {
	s := newSearch(v, r)
	candidates, err := s.candidates()
	if err == nil {
		s.release()
	}
	return candidates, err
}

// A search is the state of one query.
type search struct {
	Request
	*scratch
	view     *view.View
	live     *view.Live
	roles    []paths.Role
	accepted []bool // by file; nil if all are
	rowBase  []int  // by part: where its rows begin in scratch.rows
	words    *wordvec.Model

	// vector is the query under the request's model.
	vector, builtinVector vector

	terms                  []scoredTerm
	titleTerms, typedTerms termSet // typed ones are all but phrases
	ideal                  ideals
	names                  []scoredName
	mentioned              map[int32]mentioned // by file
	frames                 int                 // the depth of the query's stack trace, in files
}

// scratch is memory that searches hand on. Its rows and files are all zero then.
type scratch struct {
	rows    []float32 // BM25 by row
	files   []tally
	touched []int32 // the files with a tally
	groups  []group
	nearest []vec.Shortlist // by worker

	poolRows, poolCounts []uint32
	values               wordValues
}

// A tally is the first evidence for a file. What depends on the contents alone
// stands under the first file that has them.
type tally struct {
	chunk, file, declared float32
	wanted                float32 // how surely it declares the name that is all of the query
	path                  float32
	slot                  int32 // of its evidence plus one, if it is a candidate
	firstRow              int32 // in scratch.rows, once it has a score there
	rows                  uint16
	touched               bool
}

// A pool alone loses its scratch whenever the caller has moved to another core,
// which a search mostly does, so one is kept aside.
var (
	spare     atomic.Pointer[scratch]
	scratches = sync.Pool{New: func() any { return new(scratch) }}
)

func takeScratch() *scratch {
	if s := spare.Swap(nil); s != nil {
		return s
	}
	return scratches.Get().(*scratch)
}

func newSearch(v *view.View, r Request) *search {
	s := &search{Request: r, scratch: takeScratch(), view: v, live: v.Live(), roles: v.Roles(), words: wordvec.Builtin()}
	rows := 0
	for _, part := range s.live.Parts {
		s.rowBase, rows = append(s.rowBase, rows), rows+part.Segment.Rows()
	}
	if len(s.rows) < rows {
		s.rows = make([]float32, rows+rows/8)
	}
	if len(s.files) < v.Len() {
		s.files = make([]tally, v.Len()+v.Len()/8)
	}
	if r.Accept != nil {
		s.accepted = make([]bool, v.Len())
		for file := range s.accepted {
			s.accepted[file] = r.Accept(v.Path(file))
		}
	}
	if r.Model != "" {
		s.builtinVector = s.embedQuery()
	}
	if s.vector = s.builtinVector; r.Vector != nil {
		s.vector = newVector(r.Vector)
	}
	if s.Weights == nil {
		if s.Weights = &hybridWeights; s.vector.scale == 0 {
			s.Weights = &lexicalWeights
		}
	}
	return s
}

// release zeroes the scratch memory and hands it on.
func (s *search) release() {
	const manyTouched = 10 // from one file in so many, it is quicker to clear all
	if len(s.touched)*manyTouched > len(s.files) {
		clear(s.rows)
		clear(s.files)
	} else {
		for _, file := range s.touched {
			t := &s.files[file]
			clear(s.rows[t.firstRow:][:t.rows])
			*t = tally{}
		}
	}
	s.touched, s.groups = s.touched[:0], s.groups[:0]
	if !spare.CompareAndSwap(nil, s.scratch) {
		scratches.Put(s.scratch)
	}
}

func (s *search) tally(file int32) *tally {
	t := &s.files[file]
	if !t.touched {
		t.touched, s.touched = true, append(s.touched, file)
	}
	return t
}

// rowScores returns the BM25 of each chunk of a file.
func (s *search) rowScores(c *Candidate) []float32 {
	return s.rows[s.rowBase[c.part]+int(c.entry.FirstRow):][:c.entry.Rows]
}

// owner returns the first file with the contents of this one.
func (s *search) owner(file int) int32 {
	part, entry := s.view.Place(file)
	return s.live.Parts[part].Owners[entry]
}

func (s *search) accepts(file int32) bool { return s.accepted == nil || s.accepted[file] }

// candidates picks files by words and by vectors at once, and scores them.
func (s *search) candidates() ([]*Candidate, error) {
	if s.live.Rows == 0 {
		return nil, nil
	}
	var near []int32
	var nearErr error
	var wg sync.WaitGroup
	defer wg.Wait()
	findNear := func() {
		nearErr = blockfile.Guard(func() (err error) { near, err = s.nearestFiles(); return err })
	}
	switch {
	case s.vector.scale == 0:
	case s.live.Rows >= parallelRows && s.Workers > 1 && !s.Semantic:
		wg.Go(findNear)
	default:
		findNear()
	}
	var files []int32
	if !s.Semantic {
		s.scoreTerms()
		s.scoreNames()
		s.scorePaths()
		s.findMentioned()
		files = s.bestTallies()
	}
	if wg.Wait(); nearErr != nil {
		return nil, nearErr
	}
	return s.describe(append(files, near...)), nil
}

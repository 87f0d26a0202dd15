package symbol

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/internal/paths"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/view"
	"github.com/merkledex/merkledex/internal/words"
)

// A Finder picks the files of a view that are worth reading, likeliest first. It
// must run under a blockfile.Guard.
type Finder struct {
	View *view.View
	// Accept, if set, says which paths may be returned.
	Accept func(path string) bool
}

// A chunkID is a row of the first file that has its contents.
type chunkID struct {
	owner int32
	row   uint16
}

func (f Finder) postings(term uint64) iter.Seq2[chunkID, segment.Mark] {
	return func(yield func(chunkID, segment.Mark) bool) {
		for _, part := range f.View.Live().Parts {
			rows, marks := part.Segment.Postings(term)
			if len(rows) == 0 {
				continue
			}
			entries := part.Segment.RowEntries()
			for i, row := range rows {
				if owner := part.Owners[entries[row]]; owner >= 0 && !yield(chunkID{owner, row}, marks[i]) {
					return
				}
			}
		}
	}
}

// ordered returns the accepted files that have the scored contents. Sideline is what a
// file loses if it is not the project's own code.
func (f Finder) ordered(scores map[int32]float64, sideline float64) []int {
	type scored struct {
		file  int
		score float64
	}
	var all []scored
	for owner, score := range scores {
		for file := owner; file >= 0; file = f.View.Live().Copies[file] {
			if f.Accept != nil && !f.Accept(f.View.Path(int(file))) {
				continue
			}
			if all = append(all, scored{int(file), score}); f.Sidelined(int(file)) {
				all[len(all)-1].score -= sideline
			}
		}
	}
	slices.SortFunc(all, func(a, b scored) int { return cmp.Or(cmp.Compare(b.score, a.score), a.file-b.file) })
	files := make([]int, len(all))
	for i, s := range all {
		files[i] = s.file
	}
	return files
}

// Sidelined reports whether a file is a test, an example, vendored or the like.
func (f Finder) Sidelined(file int) bool { return f.View.Roles()[file]&^paths.Legacy != 0 }

func (f Finder) everything() map[int32]float64 {
	all := map[int32]float64{}
	for _, part := range f.View.Live().Parts {
		for i, entry := range part.Segment.Entries() {
			if owner := part.Owners[i]; owner >= 0 && entry.Rows > 0 {
				all[owner] = 0
			}
		}
	}
	return all
}

// All returns every accepted file.
func (f Finder) All() []int { return f.ordered(f.everything(), 1) }

// Weight orders kinds by how likely it is that somebody who names one means it.
func Weight(kind chunk.Kind) float64 {
	switch kind {
	case chunk.Type:
		return 3
	case chunk.Function, chunk.Method, chunk.Macro:
		return 2
	default:
		return 1
	}
}

// Declaring returns every file that may declare exactly this name.
func (f Finder) Declaring(n *Name) []int {
	identifier := words.LastIdentifier([]byte(n.Last))
	if len(identifier) == 0 {
		return f.All() // an operator has no term
	}
	scores := map[int32]float64{}
	for id, mark := range f.postings(segment.DefinitionTerm(identifier)) {
		d := segment.Definition(mark)
		score := Weight(d.Kind())
		for _, trait := range [...]segment.Definition{segment.TopLevel, segment.Large} {
			if d&trait != 0 {
				score += 0.25
			}
		}
		scores[id.owner] = max(scores[id.owner], score)
	}
	return f.ordered(scores, 4)
}

// Using returns every file that may hold the name. Those that also hold its
// nearest qualifier come first.
func (f Finder) Using(n *Name) []int {
	scores := f.holding(n.Last)
	if len(n.qualifiers) > 0 {
		for owner := range f.holding(n.qualifiers[len(n.qualifiers)-1]) {
			if _, ok := scores[owner]; ok {
				scores[owner] = 2
			}
		}
	}
	return f.ordered(scores, 1)
}

// holding returns the contents that have all the terms of text.
func (f Finder) holding(text string) (owners map[int32]float64) {
	for start, end := range words.Identifiers([]byte(text)) {
		terms := []string{words.Compound(text[start:end])}
		if terms[0] == "" {
			terms = words.Split(text[start:end])
		}
		for _, term := range terms {
			next := map[int32]float64{}
			for id := range f.postings(words.Hash(term)) {
				if _, held := owners[id.owner]; held || owners == nil {
					next[id.owner] = 0
				}
			}
			owners = next
		}
	}
	if owners == nil {
		return f.everything() // a letter or an operator has no term
	}
	return owners
}

// maxRespelt bounds the letters of a name that are tried for slips.
const maxRespelt = 64

// Resembling returns the files that declare names with some of the words of this
// one, or with words that are one slip from them.
func (f Finder) Resembling(n *Name) []int {
	chunks := map[chunkID]float64{}
	pieces := n.pieces
	if len(pieces) > 1 {
		pieces = append(slices.Clone(pieces), n.folded) // its compound term
	}
	for _, piece := range pieces {
		best := map[chunkID]float64{}
		f.weighNames(best, words.Split(piece), 1)
		if len(piece) >= 3 && len(n.folded) >= lettersPerSlip && len(n.folded) <= maxRespelt {
			f.weighNames(best, respellings(piece), 0.5)
		}
		for id, weight := range best {
			chunks[id] += weight
		}
	}
	scores := map[int32]float64{}
	for id, score := range chunks {
		scores[id.owner] = max(scores[id.owner], score)
	}
	return f.ordered(scores, 0.01)
}

// weighNames gives each chunk that declares a name with one of the terms a share of
// the rarity of all the terms together.
func (f Finder) weighNames(best map[chunkID]float64, terms []string, share float64) {
	found := map[chunkID]bool{}
	for _, term := range terms {
		for id, mark := range f.postings(words.Hash(term)) {
			if mark&segment.InName != 0 {
				found[id] = true
			}
		}
	}
	weight := share * math.Log1p(float64(f.View.Live().Rows)/float64(max(len(found), 1)))
	for id := range found {
		best[id] = max(best[id], weight)
	}
}

package rank

import (
	"slices"

	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/parallel"
	"github.com/merkledex/merkledex/internal/vec"
	"github.com/merkledex/merkledex/internal/view"
)

// How many files each kind of evidence puts before the model, at least.
const (
	filesByWords       = 24
	filesForReport     = 80
	filesByVectors     = 8
	filesByChunks      = 4 // whatever their roles
	filesByDeclaration = 8
	filesByMention     = 16
)

const (
	// maxRounds bounds how often the shortlist is refilled past near copies.
	maxRounds = 3
	// rowsPerFile is how many rows are rescored for each file found by vectors.
	rowsPerFile = 12
	// maxCopies bounds the candidates that have equal contents.
	maxCopies = 8
	// parallelRows is as many rows as repay another goroutine.
	parallelRows = 32 << 10
)

// A scored file or chunk is better than another by its score, and then by its number.
type scored struct {
	number int32
	score  float32
}

func bestFirst(a, b scored) int {
	switch {
	case a.score > b.score:
		return -1
	case a.score < b.score:
		return 1
	}
	return int(a.number - b.number)
}

// A top keeps the best n of what it is offered.
type top struct {
	n     int
	items []scored
	floor float32
}

func (t *top) offer(item scored) {
	if item.score < t.floor {
		return
	}
	if t.items = append(t.items, item); len(t.items) >= 2*t.n {
		t.floor = t.best()[t.n-1].score
	}
}

func (t *top) best() []scored {
	slices.SortFunc(t.items, bestFirst)
	t.items = t.items[:min(t.n, len(t.items))]
	return t.items
}

func (t *top) files() []int32 {
	var files []int32
	for _, item := range t.best() {
		files = append(files, item.number)
	}
	return files
}

// offerCopies offers the best accepted files that have the contents of owner.
func (s *search) offerCopies(t *top, owner int32, score func(file int32) float32) {
	if s.live.Copies[owner] < 0 {
		if s.accepts(owner) {
			t.offer(scored{owner, score(owner)})
		}
		return
	}
	copies := top{n: max(maxCopies, s.Limit), floor: t.floor}
	for file := owner; file >= 0; file = s.live.Copies[file] {
		if s.accepts(file) {
			copies.offer(scored{file, score(file)})
		}
	}
	for _, item := range copies.best() {
		t.offer(item)
	}
}

// bestTallies returns the files with the most evidence from words, names and paths.
func (s *search) bestTallies() []int32 {
	var bestChunk, bestFile float32
	literal, declaring := top{n: filesByChunks}, top{n: filesByDeclaration}
	for _, owner := range s.touched {
		t := &s.files[owner]
		if t.chunk > bestChunk || t.file > bestFile {
			bestChunk, bestFile = max(bestChunk, t.chunk), max(bestFile, t.file)
		}
		if t.wanted > 0 {
			s.offerCopies(&declaring, owner, func(file int32) float32 { return t.wanted + min(s.files[file].path, 1)/2 + s.prior(file) })
		}
		if t.chunk >= literal.floor && t.chunk > 0 {
			s.offerCopies(&literal, owner, func(int32) float32 { return t.chunk })
		}
	}
	perChunk, perFile := ratio(1, bestChunk), ratio(1, bestFile)
	content := func(t *tally) float32 { return t.chunk*perChunk + t.file*perFile + min(t.declared, 1) }
	files := slices.Concat(literal.files(), declaring.files(), s.mentionedFiles())

	// Near copies would fill the list, so each round looks past those of the last.
	var crowded []likeness
	for range maxRounds {
		best := top{n: max(filesByWords, s.Limit, filesForReport*int(has(s.Query.report)))}
		for _, owner := range s.touched {
			t := &s.files[owner]
			score := content(t)
			if (score+t.path)*maxPrior < best.floor && s.live.Copies[owner] < 0 || s.owner(int(owner)) != owner ||
				crowded != nil && slices.Contains(crowded, t.likeness()) {
				continue
			}
			s.offerCopies(&best, owner, func(file int32) float32 { return (score + s.files[file].path) * s.prior(file) })
		}
		found, known := best.files(), len(crowded)
		if files = append(files, found...); len(found) < best.n {
			break
		}
		counts := make(map[likeness]int, len(found))
		for _, file := range found {
			l := s.files[s.owner(int(file))].likeness()
			if counts[l]++; counts[l] == best.n/5 {
				crowded = append(crowded, l)
			}
		}
		if len(crowded) == known {
			break
		}
	}
	return files
}

// A likeness is what near copies of a file mostly have in common.
type likeness struct {
	bestChunk float32
	chunks    uint16
}

func (t *tally) likeness() likeness { return likeness{t.chunk, t.rows} }

// nearestFiles returns the files with the chunks whose vectors are nearest the query's.
func (s *search) nearestFiles() ([]int32, error) {
	best := top{n: max(filesByVectors, s.Limit/2), floor: -2}
	if s.Semantic {
		best.n = max(filesByWords, s.Limit)
	}
	rows, err := s.scanCodes(best.n * rowsPerFile)
	if err != nil {
		return nil, err
	}
	cosines := make(map[int32]float32, len(rows))
	for _, row := range rows {
		part := &s.live.Parts[row.Source]
		values, scales := part.Segment.Vectors(int(row.Row), 1)
		cosine, owner := s.vector.cosine(vector{values, scales[0]}), part.Owners[part.Segment.RowEntries()[row.Row]]
		if last, seen := cosines[owner]; !seen || cosine > last {
			cosines[owner] = cosine
		}
	}
	for owner, cosine := range cosines {
		s.offerCopies(&best, owner, func(file int32) float32 {
			if s.Semantic {
				return cosine
			}
			return cosine * s.prior(file)
		})
	}
	return best.files(), nil
}

// scanCodes returns about n rows whose sign bits agree best with the query.
func (s *search) scanCodes(n int) ([]vec.Candidate, error) {
	query := vec.NewQuery(s.vector.values)
	workers := max(min(s.Workers, s.live.Rows/(8*parallelRows)), 1)
	if len(s.nearest) < workers {
		s.nearest = make([]vec.Shortlist, workers)
	}
	lists := s.nearest[:workers]
	for i := range lists {
		lists[i].Reset(n)
	}
	err := parallel.Each(len(s.live.Parts), len(lists), func(worker, i int) error {
		return blockfile.Guard(func() error {
			if part := &s.live.Parts[i]; s.embedded(part) {
				lists[worker].Scan(query, i, part.Segment.Codes(), part.Segment.Rows(), s.acceptedRows(part))
			}
			return nil
		})
	})
	for worker := 1; worker < len(lists); worker++ {
		lists[0].Merge(&lists[worker])
	}
	return lists[0].Candidates(), err
}

// embedded reports whether the vectors of a part are of the query's model.
func (s *search) embedded(part *view.Part) bool {
	recipe := &part.Segment.Recipe
	return recipe.Model == s.Model && recipe.Dimensions == len(s.vector.values)
}

func (s *search) acceptedRows(part *view.Part) []uint64 {
	if s.accepted == nil {
		return part.RowBits
	}
	return part.RowsWhere(func(owner int32) bool {
		for file := owner; file >= 0; file = s.live.Copies[file] {
			if s.accepted[file] {
				return true
			}
		}
		return false
	})
}

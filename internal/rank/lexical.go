package rank

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/view"
	"github.com/merkledex/merkledex/internal/words"
)

// BM25's saturation and length normalisation, for chunks and for whole files.
const (
	chunkK, chunkB = 1.2, 0.6
	fileK, fileB   = 2.0, 0.5
)

// A long query keeps only its most telling terms and names.
const (
	maxTerms = 64
	maxNames = 96
)

// A list is the postings of one term in one part.
type list struct {
	rows  []uint16
	marks []segment.Mark
}

// find returns the place of the first posting at or after a row.
func (l list) find(row uint16) int {
	at, _ := slices.BinarySearch(l.rows, row)
	return at
}

func (l list) markAt(row uint16) segment.Mark {
	if at := l.find(row); at < len(l.rows) && l.rows[at] == row {
		return l.marks[at]
	}
	return 0
}

// A scoredTerm is a term of the query with what the view says of it.
type scoredTerm struct {
	*term
	lists  []list // by part
	chunks int    // live ones that hold it
	groups []group
	// total counts its uses in the project's own code, and most those in one file of it.
	total, most float32
	// chunkWeight and fileWeight are its weight in the query times its rarity.
	chunkWeight, fileWeight, ownWeight float32
}

// A group is the postings of one term in one entry.
type group struct {
	owner      int32
	part       uint16
	start, end uint16
	marks      segment.Mark // all its fields
	count      float32
	saturation float32 // of count, as BM25 has it for the whole file
}

// ideals are the sums of weights that scores are measured against.
type ideals struct {
	all, title, prose, code, words, compounds, heaviest float32
	// known is the share of the words, by weight, that the view holds at all.
	known float32
	typed int // the terms that are not phrases
}

func rarity(having, total int) float32 {
	return float32(math.Log(1 + (float64(total-having)+0.5)/(float64(having)+0.5)))
}

// lookUp returns a term's postings in each part, and how many are live.
func (s *search) lookUp(hash uint64) (lists []list, live int) {
	for i := range s.live.Parts {
		part := &s.live.Parts[i]
		rows, marks := part.Segment.Postings(hash)
		if len(rows) == 0 {
			continue
		}
		if lists == nil {
			lists = make([]list, len(s.live.Parts))
		}
		lists[i], live = list{rows, marks}, live+countLive(part, rows)
	}
	return lists, live
}

func countLive(part *view.Part, rows []uint16) (n int) {
	if part.Whole() {
		return len(rows)
	}
	for _, row := range rows {
		n += int(part.RowBits[row/64] >> (row % 64) & 1)
	}
	return n
}

func (s *search) chooseTerms() {
	var known, all float32
	for i := range s.Query.terms {
		t := scoredTerm{term: &s.Query.terms[i]}
		t.lists, t.chunks = s.lookUp(words.Hash(t.text))
		t.chunkWeight = t.weight(s.Query.report) * rarity(max(t.chunks, 1), s.live.Rows)
		if t.kind != phrase {
			all += t.chunkWeight
			s.ideal.typed++
		}
		if t.chunks > 0 && t.kind != phrase {
			known += t.chunkWeight
		}
		// A word that no file holds may still be in a path.
		if t.chunks > 0 || t.kind == plainWord && t.inTitle() {
			s.terms = append(s.terms, t)
		}
	}
	s.ideal.known = ratio(known, all)
	if len(s.terms) > maxTerms {
		slices.SortStableFunc(s.terms, func(a, b scoredTerm) int { return cmp.Compare(b.chunkWeight, a.chunkWeight) })
		s.terms = s.terms[:maxTerms]
	}
}

// markCounts gives the count that BM25 sees for each mark: a word in a name
// says more about a chunk than a word in its body.
var markCounts = func() (counts [256]float32) {
	for i := range counts {
		mark := segment.Mark(i)
		counts[i] = float32(mark.Count()) + 2*has(mark&segment.InName) + 0.5*has(mark&segment.InSignature) + has(mark&segment.InScope)
	}
	return counts
}()

// scoreTerms adds up BM25 for every chunk and file that holds a term.
func (s *search) scoreTerms() {
	s.chooseTerms()
	var lengthNorms [256]float32
	meanChunk := max(float32(s.live.Words)/float32(s.live.Rows), 1)
	for i := range lengthNorms {
		lengthNorms[i] = chunkK * (1 - chunkB + chunkB*float32(segment.Length(i).Words())/meanChunk)
	}
	ownEntries := bytes.Count(blockfile.Bytes(s.roles), []byte{0})
	entries := make([][]segment.Entry, len(s.live.Parts))
	for i := range entries {
		entries[i] = s.live.Parts[i].Segment.Entries()
	}
	for i := range s.terms {
		t := &s.terms[i]
		first := len(s.groups)
		for part, l := range t.lists {
			if len(l.rows) > 0 {
				s.scoreChunks(t, part, entries[part], &lengthNorms)
			}
		}
		t.groups = s.groups[first:]
		t.fileWeight = t.weight(s.Query.report) * rarity(max(len(t.groups), 1), s.live.Entries)
		total, ownFiles := 0, 0 // counts are whole halves, and an integer's sum has no order
		for j := range t.groups {
			g := &t.groups[j]
			s.files[g.owner].file += t.fileWeight * g.saturation
			if s.roles[g.owner] == 0 {
				total, ownFiles, t.most = total+int(2*g.count), ownFiles+1, max(t.most, g.count)
			}
		}
		t.total = float32(total) / 2
		t.ownWeight = t.weight(s.Query.report) * rarity(max(ownFiles, 1), max(ownEntries, ownFiles, 1))
		s.titleTerms |= termSet(has(t.inTitle())) << i
		s.typedTerms |= termSet(has(t.kind != phrase)) << i
		s.ideal.prose += t.chunkWeight * has(t.zones&inProse)
		s.ideal.code += t.chunkWeight * has(t.zones&inCode)
		s.ideal.all += t.chunkWeight
		s.ideal.title += t.chunkWeight * has(t.inTitle())
		s.ideal.words += t.chunkWeight * has(t.kind == plainWord)
		s.ideal.heaviest = max(s.ideal.heaviest, t.chunkWeight)
		s.ideal.compounds += t.chunkWeight * has(t.kind != plainWord)
	}
}

// scoreChunks scores one list, and cuts it into groups.
func (s *search) scoreChunks(t *scoredTerm, number int, entries []segment.Entry, lengthNorms *[256]float32) {
	part := &s.live.Parts[number]
	rows, marks := t.lists[number].rows, t.lists[number].marks
	rowEntries, lengths, scores := part.Segment.RowEntries(), part.Segment.RowLengths(), s.rows[s.rowBase[number]:]
	perWord := fileK * fileB * float32(s.live.Entries) / float32(max(s.live.Words, 1))
	marks = marks[:len(rows)]
	for i := 0; i < len(rows); {
		entry := rowEntries[rows[i]]
		owner := part.Owners[entry]
		if owner < 0 {
			i++
			continue
		}
		g := group{owner: owner, part: uint16(number), start: uint16(i)}
		tally := s.tally(owner)
		best := math.Float32bits(tally.chunk) // positive floats order as their bits do
		for ; i < len(rows) && rowEntries[rows[i]] == entry; i++ {
			row, count := rows[i], markCounts[marks[i]]
			score := scores[row] + t.chunkWeight*count/(count+lengthNorms[lengths[row]])
			scores[row], best = score, max(best, math.Float32bits(score))
			g.count += count
			g.marks |= marks[i]
		}
		g.end, tally.chunk = uint16(i), math.Float32frombits(best)
		g.saturation = g.count / (g.count + fileK*(1-fileB) + perWord*float32(entries[entry].Words))
		s.groups = append(s.groups, g)
	}
}

// has is 1 for anything but the zero value.
func has[T comparable](x T) float32 {
	var zero T
	if x == zero {
		return 0
	}
	return 1
}

func ratio(part, whole float32) float32 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}

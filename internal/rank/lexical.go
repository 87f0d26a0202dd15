package rank

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/segment"
	"github.com/merkledex/merkledex/internal/words"
)

// BM25's saturation and length normalisation, for chunks and for whole files.
const (
	chunkK, chunkB = 1.2, 0.6
	fileK, fileB   = 2.0, 0.5
)

// A long query keeps only its most telling terms, as many as a termSet holds.
const maxTerms = 64

// A scoredTerm is a term of the query with what the view says of it.
type scoredTerm struct {
	*term
	lists  []list // by part
	groups []group
	// Its weight in the query times its rarity among chunks, and among files of the project's own code.
	chunkWeight, ownWeight float32
}

// A group is the postings of one term in one entry.
type group struct {
	owner      int32
	part       uint16
	start, end uint16
	saturation float32 // of its count, as BM25 has it for the whole file
}

// ideals are the sums of weights that scores are measured against.
type ideals struct {
	all, own, title, prose, code, words, compounds, heaviest float32
	// known is the share of the words, by weight, that the view holds at all.
	known float32
	typed int // counts the query's terms that are not phrases
}

func rarity(having, total int) float32 {
	having = max(having, 1)
	return float32(math.Log1p((float64(max(total-having, 0)) + 0.5) / (float64(having) + 0.5)))
}

func (s *search) chooseTerms() {
	var known, all float32
	for _, term := range mostStressed(s.Query.terms, func(t *term) float32 { return t.weight(true) }) {
		t := scoredTerm{term: term}
		chunks := s.countChunks(words.Hash(t.text))
		if t.chunkWeight = t.weight(s.Query.report) * rarity(chunks, s.live.Rows); t.kind != phrase {
			all, known = all+t.chunkWeight, known+t.chunkWeight*has(chunks)
			s.ideal.typed++
		}
		// A word that no file holds may still be in a path.
		if chunks > 0 || t.kind == plainWord && t.inTitle() {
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
	ownTotal := bytes.Count(blockfile.Bytes(s.roles), []byte{0})
	for i := range s.terms {
		t := &s.terms[i]
		t.lists = s.lookUp(words.Hash(t.text))
		first := len(s.groups)
		for part, l := range t.lists {
			if len(l.rows) > 0 {
				s.scoreChunks(t, part, &lengthNorms)
			}
		}
		t.groups = s.groups[first:]
		weight, own := t.weight(s.Query.report), 0
		fileWeight := weight * rarity(len(t.groups), s.live.Entries)
		for _, g := range t.groups {
			if s.files[g.owner].file += fileWeight * g.saturation; s.roles[g.owner] == 0 {
				own++
			}
		}
		t.ownWeight = weight * rarity(own, ownTotal)
		s.titleTerms |= termSet(has(t.inTitle())) << i
		s.typedTerms |= termSet(has(t.kind != phrase)) << i
		s.ideal.add(t)
	}
}

func (sums *ideals) add(t *scoredTerm) {
	sums.all += t.chunkWeight
	sums.own += t.ownWeight
	sums.title += t.chunkWeight * has(t.inTitle())
	sums.prose += t.chunkWeight * has(t.zones&inProse)
	sums.code += t.chunkWeight * has(t.zones&inCode)
	sums.words += t.chunkWeight * has(t.kind == plainWord)
	sums.compounds += t.chunkWeight * has(t.kind != plainWord)
	sums.heaviest = max(sums.heaviest, t.chunkWeight)
}

// scoreChunks scores one list, and cuts it into groups.
func (s *search) scoreChunks(t *scoredTerm, number int, lengthNorms *[256]float32) {
	part := &s.live.Parts[number]
	rows, marks := t.lists[number].rows, t.lists[number].marks
	entries, rowEntries, lengths := part.Segment.Entries(), part.Segment.RowEntries(), part.Segment.RowLengths()
	base := int32(s.rowBase[number])
	scores, weight := s.rows[base:], t.chunkWeight
	perWord := fileK * fileB * float32(s.live.Entries) / float32(max(s.live.Words, 1))
	marks = marks[:len(rows)]
	for i := 0; i < len(rows); {
		entry := rowEntries[rows[i]]
		owner := part.Owners[entry]
		if owner < 0 {
			i++
			continue
		}
		e, tally := &entries[entry], s.tally(owner)
		tally.firstRow, tally.rows = base+int32(e.FirstRow), e.Rows
		start, last, total := i, e.FirstRow+e.Rows-1, float32(0)
		best := math.Float32bits(tally.chunk) // positive floats order as their bits do
		for ; i < len(rows) && (rows[i] <= last || i == start); i++ {
			row, count := rows[i], markCounts[marks[i]]
			score := scores[row] + weight*count/(count+lengthNorms[lengths[row]])
			scores[row], best, total = score, max(best, math.Float32bits(score)), total+count
		}
		tally.chunk = math.Float32frombits(best)
		s.groups = append(s.groups, group{owner, uint16(number), uint16(start), uint16(i), total / (total + fileK*(1-fileB) + perWord*float32(e.Words))})
	}
}

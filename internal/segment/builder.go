package segment

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/merkledex/merkledex/chunk"
	"github.com/merkledex/merkledex/crypto"
	"github.com/merkledex/merkledex/internal/blockfile"
	"github.com/merkledex/merkledex/internal/vec"
	"github.com/merkledex/merkledex/internal/words"
	"github.com/merkledex/merkledex/internal/wordvec"
)

// AppendTextHashes appends, for each chunk, a hash of all that its vector depends
// on: its text, and which names in that are of types.
func AppendTextHashes(hashes []uint64, text []byte, f *chunk.File) []uint64 {
	symbols := f.Symbols
	for _, c := range f.Chunks {
		hash := xxh3.Hash(text[c.Start:c.End])
		for ; len(symbols) > 0 && symbols[0].Name.Start < c.End; symbols = symbols[1:] {
			if s := &symbols[0]; namesType(s) {
				hash = xxh3.HashSeed(text[s.Name.Start:s.Name.End], hash)
			}
		}
		hashes = append(hashes, hash)
	}
	return hashes
}

// A Builder gathers entries into a segment. It is not safe for concurrent use.
type Builder struct {
	recipe Recipe
	model  *wordvec.Model

	entries    []Entry
	structures []byte
	rowEntries []uint16
	rowLengths []Length
	textHashes []uint64
	norms      []float32
	vectors    []int8
	codes      []byte
	postings   postingList
	filters    filterList
	digests    []crypto.Digest

	lexicon *words.Lexicon
	fields  fieldMarker
	// modelRows caches, by term, its row of the model plus one.
	modelRows            []uint32
	poolRows, poolCounts []uint32
	typeWords            []words.ID // of the types and modules that the chunk declares
}

// NewBuilder returns an empty builder.
func NewBuilder(recipe Recipe) *Builder {
	return &Builder{recipe: recipe, model: wordvec.Builtin(), lexicon: words.NewLexicon()}
}

// Recipe returns the recipe of the segments that b builds.
func (b *Builder) Recipe() Recipe { return b.recipe }

// Len returns the number of entries so far.
func (b *Builder) Len() int { return len(b.entries) }

// Size returns about how many bytes the builder holds. Its file will have about half.
func (b *Builder) Size() int {
	return len(b.vectors) + 6*len(b.postings.items) + 32*b.lexicon.Len() + len(b.filters.data)
}

// Fits reports whether there is certainly room for so much more.
func (b *Builder) Fits(entries, rows, postings int) bool {
	return len(b.entries)+entries <= MaxRows && len(b.rowEntries)+rows <= MaxRows && len(b.postings.items)+postings <= maxPostings
}

// A Source is what an entry is made from.
type Source struct {
	Key    Key
	Digest crypto.Digest
	Text   []byte
	// File is nil if the text is oversize.
	File *chunk.File
	// Vectors is by chunk. Where it has nil the built-in model is used, so that the
	// model and the postings share one pass over the words.
	Vectors [][]int8
}

// Add appends an entry.
func (b *Builder) Add(s Source) {
	text, f, vectors := s.Text, cmp.Or(s.File, &chunk.File{}), s.Vectors
	b.filters.addText(text)
	b.digests = append(b.digests, s.Digest)
	e := Entry{
		Key: s.Key, Oversize: s.File == nil, Rows: uint16(len(f.Chunks)), Symbols: uint16(min(len(f.Symbols), math.MaxUint16)),
		FirstRow: uint16(len(b.rowEntries)), structure: uint32(len(b.structures)),
		Method: f.Method, Generated: f.Generated,
	}
	b.structures = AppendStructure(withRoom(b.structures, len(text)/8), f)
	b.fields.start(text, f)
	for i, c := range f.Chunks {
		row := len(b.rowEntries)
		for term, definition := range b.fields.mark(b.lexicon, c) {
			b.postings.add(b.lexicon.Intern(term), row, Mark(definition))
		}
		b.typeWords = b.typeWords[:0]
		if len(b.fields.types) > 0 {
			for _, word := range b.lexicon.Count(b.fields.types) {
				b.typeWords = append(b.typeWords, word.ID)
			}
		}
		counts := b.lexicon.Count(text[c.Start:c.End])
		length := b.addPostings(row, counts)
		e.Words += length

		b.vectors = withRoom(b.vectors, b.recipe.Dimensions)[:(row+1)*b.recipe.Dimensions]
		vector := b.vectors[row*b.recipe.Dimensions:]
		if vectors != nil && vectors[i] != nil {
			copy(vector, vectors[i])
		} else {
			b.pool(counts, vector)
		}
		b.norms = append(b.norms, vec.InverseNorm(vector))
		b.rowEntries = append(b.rowEntries, uint16(len(b.entries)))
		b.rowLengths = append(b.rowLengths, lengthOf(length))
	}
	b.textHashes = AppendTextHashes(b.textHashes, text, f)
	b.entries = append(b.entries, e)
}

// addPostings returns the number of words in the chunk.
func (b *Builder) addPostings(row int, counts []words.Count) (length uint32) {
	marks := b.fields.marksFor(b.lexicon)
	b.postings.reserve(2 * (len(counts) + len(b.fields.marked))) // the next chunk's definitions too
	for _, c := range counts {
		b.postings.add(c.ID, row, countMark(c.N)|marks[c.ID])
		marks[c.ID] = 0
		length += c.AsWord
	}
	for _, term := range b.fields.marked {
		if marks[term] != 0 {
			b.postings.add(term, row, marks[term])
			marks[term] = 0
		}
	}
	return length
}

// typeNameUses is how many more uses the words of a declared type's name count
// for, so that a declaration is nearer to its name than its users are.
const typeNameUses = 30

func (b *Builder) pool(counts []words.Count, vector []int8) {
	b.modelRows = append(withRoom(b.modelRows, b.lexicon.Len()-len(b.modelRows)), make([]uint32, b.lexicon.Len()-len(b.modelRows))...)
	b.poolRows, b.poolCounts = b.poolRows[:0], b.poolCounts[:0]
	for _, c := range counts {
		if c.AsWord == 0 {
			continue
		}
		if b.modelRows[c.ID] == 0 {
			b.modelRows[c.ID] = b.model.Row(b.lexicon.Hash(c.ID)) + 1
		}
		if slices.Contains(b.typeWords, c.ID) {
			c.AsWord += typeNameUses
		}
		b.poolRows, b.poolCounts = append(b.poolRows, b.modelRows[c.ID]-1), append(b.poolCounts, c.AsWord)
	}
	b.model.Pool(b.poolRows, b.poolCounts, vector)
}

// PostingCount returns the number of postings in s.
func (s *Segment) PostingCount() int { return s.postingRows.Len() }

// Copy appends the entries of s that keep accepts, in order. A builder takes its
// entries either from Copy or from [Builder.Add], since s keeps only part of
// each term's hash.
func (b *Builder) Copy(s *Segment, keep func(entry int) bool) {
	newRows := make([]uint16, s.Rows()) // plus one
	filters := s.filters()
	for i, e := range s.Entries() {
		if !keep(i) {
			continue
		}
		b.filters.addFilter(filters[i])
		b.digests = append(b.digests, s.Digest(i))
		first, n := int(e.FirstRow), int(e.Rows)
		e.FirstRow, e.structure = uint16(len(b.rowEntries)), uint32(len(b.structures))
		for row := first; row < first+n; row++ {
			b.rowEntries = append(b.rowEntries, uint16(len(b.entries)))
			newRows[row] = uint16(len(b.rowEntries))
		}
		vectors, norms := s.Vectors(first, n)
		b.vectors, b.norms = append(b.vectors, vectors...), append(b.norms, norms...)
		b.rowLengths = append(b.rowLengths, s.rowLengths.Slice(first, first+n)...)
		b.textHashes = append(b.textHashes, s.TextHashes(first, n)...)
		b.structures = append(b.structures, s.structureBytes(i)...)
		b.entries = append(b.entries, e)
	}
	buckets, records := s.buckets.All(), s.terms.All()
	rows, marks := s.postingRows.All(), s.postingMarks.All()
	for bucket := range 1 << bucketBits {
		for t := buckets[bucket]; t < buckets[bucket+1]; t++ {
			term, interned := words.ID(0), false
			for i := records[t] & offsetMask; i < records[t+1]&offsetMask; i++ {
				row := newRows[rows[i]]
				if row == 0 {
					continue
				}
				if !interned {
					term, interned = b.lexicon.Intern(hashOf(bucket, records[t])), true
				}
				b.postings.add(term, int(row-1), marks[i])
			}
		}
	}
}

// Finish returns the segment's file, in the memory of buffer if that is enough,
// and empties the builder.
func (b *Builder) Finish(buffer []byte) []byte {
	byKey := make([]uint16, len(b.entries))
	for i := range byKey {
		byKey[i] = uint16(i)
	}
	slices.SortFunc(byKey, func(x, y uint16) int { return bytes.Compare(b.entries[x].Key[:], b.entries[y].Key[:]) })
	b.entries = append(b.entries, Entry{structure: uint32(len(b.structures))})
	b.codes = vec.AppendCodes(b.codes[:0], b.vectors, b.recipe.Dimensions)
	buckets, terms, rows, marks := b.postings.invert(b.lexicon.Len(), b.lexicon.Hash)
	gramCounts, gramOrder, grams := b.filters.finish()
	recipe, _ := json.Marshal(b.recipe) // strings and numbers always marshal

	file := format.Encode(buffer, recipe, blockfile.Bytes(b.entries), blockfile.Bytes(byKey), b.structures,
		blockfile.Bytes(b.rowEntries), blockfile.Bytes(b.rowLengths), blockfile.Bytes(b.textHashes),
		blockfile.Bytes(b.norms), b.codes, blockfile.Bytes(b.vectors),
		blockfile.Bytes(buckets), blockfile.Bytes(terms), blockfile.Bytes(rows), blockfile.Bytes(marks),
		blockfile.Bytes(gramCounts), blockfile.Bytes(gramOrder), grams, blockfile.Bytes(b.digests))

	b.entries, b.structures, b.vectors, b.norms = b.entries[:0], b.structures[:0], b.vectors[:0], b.norms[:0]
	b.rowEntries, b.rowLengths, b.textHashes, b.digests = b.rowEntries[:0], b.rowLengths[:0], b.textHashes[:0], b.digests[:0]
	b.postings.items, b.postings.rows, b.modelRows = b.postings.items[:0], b.postings.rows[:0], b.modelRows[:0]
	b.lexicon.Reset()
	return file
}

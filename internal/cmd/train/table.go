package main

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/merkledex/merkledex/internal/words"
	"github.com/merkledex/merkledex/internal/wordvec"
)

const (
	maxWords = 16384
	buckets  = 4096
	// prefixShare is how much words with the same first letters have in common at the start.
	prefixShare  = 1.2
	prefixLength = 4
	// rarityPower flattens inverse document frequency, a word's first weight.
	rarityPower = 0.7

	directionRate = 1.0
	weightRate    = 0.07
	// directionDamping starts Adagrad's sum, so that a few sightings of a rare word
	// do not pull it onto its neighbours and cost it its exact matches.
	directionDamping = 200
	weightDamping    = 0.01
)

// A table is the model in training. A row's vector is its weight times its
// direction: kept apart, how much a word matters is learned in few steps.
type table struct {
	hashes     []uint64 // of the words that have a row of their own
	rowOf      []uint32 // by word of the corpus
	directions []vector
	weights    []float32
	// Adagrad's sums of squared gradients, one for each row.
	directionSquares, weightSquares []float32
}

// newTable starts with nearly orthogonal words weighted by rarity, so that before
// any training the cosine of two texts estimates their TF-IDF cosine.
func newTable(c *corpus, seed uint64) *table {
	vocabulary := c.vocabulary()
	rows := len(vocabulary) + buckets
	t := &table{
		rowOf:            make([]uint32, c.lexicon.Len()),
		directions:       make([]vector, rows),
		weights:          make([]float32, rows),
		directionSquares: make([]float32, rows),
		weightSquares:    make([]float32, rows),
	}
	for word := range t.rowOf {
		t.rowOf[word] = uint32(len(vocabulary)) + wordvec.Bucket(c.lexicon.Hash(words.ID(word)), buckets)
	}
	rarity := func(chunks int) float32 {
		return float32(math.Pow(math.Log1p(float64(c.chunks)/float64(chunks+50)), rarityPower))
	}
	for row := range rows {
		direction := &t.directions[row]
		addNoise(direction, seed<<32+uint64(row), 1)
		t.weights[row] = rarity(50)
		if row < len(vocabulary) {
			word := vocabulary[row]
			usage := c.usage[word]
			t.rowOf[word] = uint32(row)
			t.hashes = append(t.hashes, c.lexicon.Hash(word))
			t.weights[row] = rarity(usage.chunks)
			addNoise(direction, seed+usage.prefix, prefixShare)
		}
		normalise(direction)
	}
	return t
}

// vocabulary returns the words that the most projects use. One project's jargon
// is left to the buckets, which so learn how much an unknown word matters.
func (c *corpus) vocabulary() []words.ID {
	var all []words.ID
	for word, u := range c.usage {
		if u.projects >= min(2, len(c.projects)) {
			all = append(all, words.ID(word))
		}
	}
	slices.SortStableFunc(all, func(a, b words.ID) int {
		return cmp.Or(c.usage[b].projects-c.usage[a].projects, c.usage[b].chunks-c.usage[a].chunks)
	})
	return all[:min(len(all), maxWords)]
}

// addNoise adds size or -size to each number of v.
func addNoise(v *vector, seed uint64, size float32) {
	random := rand.NewPCG(seed, 7)
	for part := range slices.Chunk(v[:], 64) {
		bits := random.Uint64()
		for d := range part {
			part[d] += size * (float32(bits>>d&1)*2 - 1)
		}
	}
}

// descend takes an Adagrad step on one row, given gradient[0] for its direction.
func (t *table) descend(row uint32, gradient []vector, rate float32) {
	// The gradient for the logarithm of the weight.
	along := dot(&gradient[0], &t.directions[row])
	t.weightSquares[row] += along * along
	t.weights[row] *= 1 - rate*weightRate*along/sqrt(t.weightSquares[row]+weightDamping)

	t.directionSquares[row] += dot(&gradient[0], &gradient[0])
	addScaled(&t.directions[row], -rate*directionRate/sqrt(t.directionSquares[row]+directionDamping), gradient)
}

// vectors returns the rows as the model stores them.
func (t *table) vectors() []vector {
	vectors := slices.Clone(t.directions)
	for row := range vectors {
		scale(&vectors[row], t.weights[row])
	}
	return vectors
}

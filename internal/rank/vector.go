package rank

import (
	"github.com/merkledex/merkledex/internal/vec"
	"github.com/merkledex/merkledex/internal/words"
	"github.com/merkledex/merkledex/internal/wordvec"
)

// A vector is a quantised vector with the inverse of its length.
type vector struct {
	values []int8
	scale  float32
}

func newVector(values []int8) vector { return vector{values, vec.InverseNorm(values)} }

func (a vector) cosine(b vector) float32 {
	return float32(vec.Dot(a.values, b.values)) * a.scale * b.scale
}

// wordValues is room for one vector of the built-in model.
type wordValues [wordvec.Dimensions]int8

// embedWords pools words under the built-in model.
func (s *search) embedWords(out *wordValues, all ...string) vector {
	s.poolRows, s.poolCounts = s.poolRows[:0], s.poolCounts[:0]
	for _, word := range all {
		s.addToPool(word, 1)
	}
	return s.pool(out)
}

// embedQuery pools the words of the query under the built-in model.
func (s *search) embedQuery() vector {
	const titleCount = 8 // a report's title counts as if it were said so much more
	s.poolRows, s.poolCounts = s.poolRows[:0], s.poolCounts[:0]
	for i := range s.Query.terms {
		if t := &s.Query.terms[i]; t.kind == plainWord {
			s.addToPool(t.text, t.count+titleCount*int(has(s.Query.report && t.inTitle())))
		}
	}
	return s.pool(new(wordValues))
}

func (s *search) addToPool(word string, count int) {
	s.poolRows, s.poolCounts = append(s.poolRows, s.words.Row(words.Hash(word))), append(s.poolCounts, uint32(count))
}

func (s *search) pool(out *wordValues) vector {
	s.words.Pool(s.poolRows, s.poolCounts, out[:])
	return newVector(out[:])
}

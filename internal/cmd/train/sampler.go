package main

import (
	"math"
	"math/rand/v2"
	"sort"
)

// groupSize pairs in a row are of one kind and from one project. They are each
// other's hard negatives: telling such texts apart is what a search has to do.
const groupSize = 64

// A sampler draws batches of pairs.
type sampler struct {
	random *rand.Rand
	pools  [][]pair  // each of one kind and one project
	limits []float64 // running total of the pools' shares
	texts  [2 * batchSize]bag
}

// newSampler shares each kind's draws among projects by the square root of their
// size, so that the largest do not set the tone.
func newSampler(c *corpus, seed uint64) *sampler {
	s := &sampler{random: rand.New(rand.NewPCG(seed, 1))}
	var limit float64
	for k := range kinds {
		var total float64
		for _, p := range c.projects {
			total += math.Sqrt(float64(len(p[k])))
		}
		for _, p := range c.projects {
			if len(p[k]) > 0 {
				limit += k.share() * math.Sqrt(float64(len(p[k]))) / total
				s.pools, s.limits = append(s.pools, p[k]), append(s.limits, limit)
			}
		}
	}
	return s
}

// batch returns batchSize queries and then their answers, valid until the next call.
func (s *sampler) batch() []bag {
	var pool []pair
	for i := range batchSize {
		if i%groupSize == 0 {
			pool = s.pools[sort.SearchFloat64s(s.limits, s.random.Float64()*s.limits[len(s.limits)-1])]
		}
		p := pool[s.random.IntN(len(pool))]
		s.texts[i], s.texts[batchSize+i] = p.query, p.answers[s.random.IntN(len(p.answers))]
	}
	return s.texts[:]
}

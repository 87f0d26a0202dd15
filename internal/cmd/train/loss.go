package main

import (
	"math"

	"github.com/merkledex/merkledex/internal/wordvec"
)

// batchSize makes the scores of one query against a batch a vector, too.
const batchSize = wordvec.Dimensions

// sharpness multiplies cosines before the softmax.
const sharpness = 13

type matrix [batchSize]vector

func (m *matrix) transpose(from []vector) {
	for i := 0; i < batchSize; i += 4 {
		f := (*[4]vector)(from[i:])
		for j := range m {
			*(*[4]float32)(m[j][i:]) = [4]float32{f[0][j], f[1][j], f[2][j], f[3][j]}
		}
	}
}

// multiply sets out to the product of left and right.
func multiply(out, left, right []vector) {
	var all [batchSize]uint32
	for i := range all {
		all[i] = uint32(i)
	}
	for i := range out {
		out[i] = vector{}
		addRows(&out[i], right, all[:], left[i][:])
	}
}

// A contrast computes symmetric InfoNCE: each query should pick its own answer out
// of the batch, and each answer its own query.
type contrast struct{ odds, transposed matrix }

// loss takes the unit vectors of a batch's queries and then its answers, and returns
// their mean loss. It sets gradients to those of the summed loss, over sharpness.
func (c *contrast) loss(gradients, units []vector) float64 {
	queries, answers := units[:batchSize], units[batchSize:]
	c.transposed.transpose(answers)
	multiply(c.odds[:], queries, c.transposed[:])

	var byQuery, byAnswer vector
	for i := range c.odds {
		var sum float32
		for j, cosine := range &c.odds[i] {
			odds := exp(sharpness * cosine)
			c.odds[i][j] = odds
			sum += odds
			byAnswer[j] += odds
		}
		byQuery[i] = 1 / sum
	}
	for j, sum := range &byAnswer {
		byAnswer[j] = 1 / sum
	}

	var loss float64
	slopes := &c.odds
	for i := range slopes {
		loss -= math.Log(float64(c.odds[i][i]*byQuery[i]) * float64(c.odds[i][i]*byAnswer[i]))
		for j := range &slopes[i] {
			slopes[i][j] *= byQuery[i] + byAnswer[j]
		}
		slopes[i][i] -= 2
	}
	multiply(gradients[:batchSize], slopes[:], answers)
	c.transposed.transpose(slopes[:])
	multiply(gradients[batchSize:], c.transposed[:], queries)
	return loss / (2 * batchSize)
}

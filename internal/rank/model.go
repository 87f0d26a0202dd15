package rank

// Hidden is the number of hidden units of a [Model], a multiple of 8.
const Hidden = 16

// Units holds a number for each hidden unit.
type Units [Hidden]float32

// A Model scores features as a weighted sum plus one layer of rectified units.
// The difference of two outputs is the logarithm of the odds that one file is
// the answer rather than the other.
type Model struct {
	Linear       Features
	Input        [FeatureCount]Units
	Bias, Output Units
}

// A Gate gives, from the features of the best candidate, the logarithm of the odds
// that the files have an answer at all.
type Gate struct {
	Linear Features
	Bias   float32
}

// Weights are all that is learned for one mode.
type Weights struct {
	Question, Report Model
	Gate             Gate
}

// Score returns the model's output, and fills hidden with that of each unit.
func (m *Model) Score(f *Features, hidden *Units) (score float32) {
	var present [FeatureCount]uint8 // about half are zero
	n := 0
	for i, x := range f {
		if present[n] = uint8(i); x != 0 {
			n++
		}
		score += x * m.Linear[i]
	}
	// Eight sums at a time stay in registers.
	for h := 0; h < Hidden; h += 8 {
		b := (*[8]float32)(m.Bias[h:])
		s0, s1, s2, s3, s4, s5, s6, s7 := b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7]
		for _, i := range present[:n] {
			x, w := f[i], (*[8]float32)(m.Input[i][h:])
			s0, s1, s2, s3 = s0+x*w[0], s1+x*w[1], s2+x*w[2], s3+x*w[3]
			s4, s5, s6, s7 = s4+x*w[4], s5+x*w[5], s6+x*w[6], s7+x*w[7]
		}
		*(*[8]float32)(hidden[h:]) = [8]float32{s0, s1, s2, s3, s4, s5, s6, s7}
	}
	for h, x := range hidden {
		hidden[h] = max(x, 0)
		score += m.Output[h] * hidden[h]
	}
	return score
}

// Score returns the gate's output.
func (g *Gate) Score(f *Features) float32 { return g.Bias + f.Dot(&g.Linear) }

// Dot returns the sum of the features times their weights.
func (f *Features) Dot(weights *Features) (sum float32) {
	for i, x := range f {
		sum += x * weights[i]
	}
	return sum
}

// Contributions returns what each feature adds to the candidate's score: its
// value times the model's slope there. It is all zeros in a semantic search.
func (c *Candidate) Contributions() (out Features) {
	if c.model == nil {
		return out
	}
	var hidden Units
	c.model.Score(&c.Features, &hidden)
	for f, value := range c.Features {
		slope := c.model.Linear[f]
		for h, active := range hidden {
			slope += has(active) * c.model.Output[h] * c.model.Input[f][h]
		}
		out[f] = slope * value
	}
	return out
}

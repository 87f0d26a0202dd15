package rank

// Hidden is the number of hidden units of a [Model].
const Hidden = 12

// A Model scores features as a weighted sum plus one layer of rectified units.
// Its output is the logarithm of the odds that the file is the answer against
// there being none.
type Model struct {
	Bias       float32
	Linear     Features
	Input      [Hidden]Features
	HiddenBias [Hidden]float32
	Output     [Hidden]float32
}

// Score returns the model's output, and fills hidden with that of each unit.
func (m *Model) Score(f *Features, hidden *[Hidden]float32) float32 {
	score := m.Bias + dot(&m.Linear, f)
	for h := range hidden {
		hidden[h] = max(m.HiddenBias[h]+dot(&m.Input[h], f), 0)
		score += m.Output[h] * hidden[h]
	}
	return score
}

func dot(a, b *Features) float32 {
	var even, odd float32 // two sums, so that each addition need not wait for the last
	for i := 0; i+1 < len(a); i += 2 {
		even += a[i] * b[i]
		odd += a[i+1] * b[i+1]
	}
	if len(a)%2 == 1 {
		even += a[len(a)-1] * b[len(a)-1]
	}
	return even + odd
}

// Contributions returns what each feature adds to the candidate's score: its
// value times the model's slope there. It is all zeros in a semantic search.
func (c *Candidate) Contributions() (out Features) {
	if c.model == nil {
		return out
	}
	var hidden [Hidden]float32
	c.model.Score(&c.Features, &hidden)
	for f, value := range c.Features {
		slope := c.model.Linear[f]
		for h, active := range hidden {
			slope += has(active) * c.model.Output[h] * c.model.Input[h][f]
		}
		out[f] = slope * value
	}
	return out
}

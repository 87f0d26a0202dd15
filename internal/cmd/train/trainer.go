package main

import "github.com/merkledex/merkledex/internal/wordvec"

const (
	defaultSteps = 4000
	// finalRate is what the learning rates fall to, as a share of the first.
	finalRate = 0.1
)

// A trainer improves a table one batch at a time.
type trainer struct {
	table    *table
	sampler  *sampler
	contrast contrast

	// One for each text of the batch: the queries, then the answers.
	texts            [2 * batchSize]mixture // of directions
	units, gradients [2 * batchSize]vector

	uses    []mixture // by row: of gradients
	touched []uint32  // the rows that have uses
}

// A mixture is a weighted sum of some rows of a matrix.
type mixture struct {
	rows    []uint32
	weights []float32
}

func (m *mixture) add(row uint32, weight float32) {
	m.rows, m.weights = append(m.rows, row), append(m.weights, weight)
}

func (m *mixture) reset() { m.rows, m.weights = m.rows[:0], m.weights[:0] }

func (m *mixture) sum(out *vector, matrix []vector) {
	*out = vector{}
	addRows(out, matrix, m.rows, m.weights)
}

func newTrainer(c *corpus, seed uint64) *trainer {
	table := newTable(c, seed)
	return &trainer{table: table, sampler: newSampler(c, seed), uses: make([]mixture, len(table.weights))}
}

// step trains on one batch and returns its loss. Progress runs from 0 to 1.
func (t *trainer) step(progress float32) float64 {
	for i, text := range t.sampler.batch() {
		t.pool(i, text)
	}
	loss := t.contrast.loss(t.gradients[:], t.units[:])
	for i := range t.gradients {
		// Normalising undoes any change along the vector itself.
		addScaled(&t.gradients[i], -dot(&t.gradients[i], &t.units[i]), t.units[i:])
	}
	gradient := make([]vector, 1)
	for _, row := range t.touched {
		t.uses[row].sum(&gradient[0], t.gradients[:])
		t.uses[row].reset()
		t.table.descend(row, gradient, 1-(1-finalRate)*progress)
	}
	t.touched = t.touched[:0]
	return loss
}

// pool embeds the batch's ith text as the model does, and notes the rows that it used.
func (t *trainer) pool(i int, text bag) {
	m := &t.texts[i]
	m.reset()
	for place, term := range text {
		row := t.table.rowOf[term.word]
		m.add(row, t.table.weights[row]*float32(wordvec.Emphasis(place, term.count)))
	}
	m.sum(&t.units[i], t.table.directions)
	factor := normalise(&t.units[i])
	for k, row := range m.rows {
		if len(t.uses[row].rows) == 0 {
			t.touched = append(t.touched, row)
		}
		t.uses[row].add(uint32(i), factor*m.weights[k])
	}
}

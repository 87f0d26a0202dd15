package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/merkledex/merkledex/internal/rank"
)

// A recipe says how one model is trained.
type recipe struct {
	report bool
	// shares says how often each kind of example is drawn; "" stands for labelled ones.
	shares []share
	steps  int
	// decay pulls the weights of the hidden layer towards zero, and linearDecay the others.
	rate, decay, linearDecay, historyDecay float32
}

type share struct {
	kind  string
	draws int // in each step
}

var (
	questionRecipe = recipe{
		shares: []share{{"", 12}, {wholeKind, 4}, {subjectKind, 12}, {askingKind, 2}, {nameKind, 2}, {messageKind, 3}, {fragmentKind, 3}},
		steps:  1500, rate: 0.005, decay: 1.5e-3, linearDecay: 5e-4, historyDecay: 0.02,
	}
	reportRecipe = recipe{
		report: true,
		shares: []share{{"", 2}, {commitKind, 24}, {fragmentKind, 4}},
		steps:  800, rate: 0.01, decay: 1.5e-2, linearDecay: 1e-3, historyDecay: 0.05,
	}
)

// parameters are what training adjusts. It holds nothing but float32.
type parameters struct {
	rank.Model
	// history is added to the linear weights for commit messages alone, and then
	// dropped. It takes up the ways in which they differ from questions.
	history rank.Features
}

func (p *parameters) numbers() []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(p)), unsafe.Sizeof(*p)/4)
}

// train fits the weights of one mode.
func train(examples []*example, seed uint64) *rank.Weights {
	w := &rank.Weights{Question: questionRecipe.fit(examples, seed), Report: reportRecipe.fit(examples, seed)}
	w.Gate = fitGate(w, examples)
	return w
}

// fit minimises the cross-entropy of a softmax over each query's candidates.
func (r recipe) fit(examples []*example, seed uint64) rank.Model {
	pools := map[string][]*example{}
	for _, e := range examples {
		if kind := e.Kind; e.found > 0 && e.report == r.report {
			if e.labelled() {
				kind = ""
			}
			pools[kind] = append(pools[kind], e)
		}
	}
	random := rand.New(rand.NewPCG(seed, 0))
	var p, gradient parameters
	for h := range rank.Hidden {
		for f := range p.Input {
			p.Input[f][h] = 0.1 * float32(random.NormFloat64())
		}
		p.Output[h] = 0.3 * float32(1-h%2*2)
	}
	optimiser, work := newAdam(len(p.numbers())), workspace{}
	for step := range r.steps {
		gradient = parameters{}
		draws := 0
		for _, s := range r.shares {
			for pool, i := pools[s.kind], 0; i < s.draws && len(pool) > 0; i++ {
				work.addGradient(&gradient, &p, pool[random.IntN(len(pool))])
				draws++
			}
		}
		for i, x := range p.numbers() {
			decay := r.decay
			if i < len(p.Linear) {
				decay = r.linearDecay
			} else if i >= len(p.numbers())-len(p.history) {
				decay = r.historyDecay
			}
			gradient.numbers()[i] = gradient.numbers()[i]/float32(max(draws, 1)) + decay*x
		}
		optimiser.step(p.numbers(), gradient.numbers(), r.rate*min(1, 1.5*float32(r.steps-step)/float32(r.steps)))
	}
	return p.Model
}

// A workspace holds a number for each candidate of one example.
type workspace struct {
	hidden       []rank.Units
	odds, slopes []float32
}

// addGradient returns the example's loss. Each target competes with the
// candidates that are not targets.
func (w *workspace) addGradient(gradient, p *parameters, e *example) (loss float64) {
	n, history := len(e.features), e.Kind == subjectKind || e.Kind == commitKind
	w.hidden, w.odds, w.slopes = slices.Grow(w.hidden[:0], n)[:n], w.odds[:0], w.slopes[:0]
	for i := range e.features {
		score := p.Score(&e.features[i], &w.hidden[i])
		if history {
			score += e.features[i].Dot(&p.history)
		}
		w.odds = append(w.odds, score)
	}
	best := slices.Max(w.odds)
	var others, pull float32
	for i, score := range w.odds {
		if w.odds[i] = float32(math.Exp(float64(max(score-best, -30)))); i >= e.found {
			others += w.odds[i]
		}
	}
	for i, odds := range w.odds {
		if i >= e.found {
			w.slopes = append(w.slopes, odds*pull)
			continue
		}
		total := (odds + others) * float32(e.found)
		pull, w.slopes = pull+1/total, append(w.slopes, -others/total)
		loss -= math.Log(float64(odds/(odds+others))) / float64(e.found)
	}
	// Most slopes are tiny. They add up until one candidate takes them for all.
	var carried float32
	for i, slope := range w.slopes {
		if carried += slope; i < e.found || carried >= minSlope || i == n-1 {
			backward(gradient, p, &e.features[i], &w.hidden[i], carried, history)
			carried = 0
		}
	}
	return loss
}

const minSlope = 0.01

func backward(gradient, p *parameters, features *rank.Features, hidden *rank.Units, slope float32, history bool) {
	var slopes rank.Units
	for h, output := range hidden {
		if output > 0 {
			slopes[h] = slope * p.Output[h]
			gradient.Output[h] += slope * output
			gradient.Bias[h] += slopes[h]
		}
	}
	for f, x := range features {
		if x == 0 {
			continue
		}
		if gradient.Linear[f] += slope * x; history {
			gradient.history[f] += slope * x
		}
		row := &gradient.Input[f]
		for h := range row {
			row[h] += slopes[h] * x
		}
	}
}

// adam is the optimiser of Kingma and Ba.
type adam struct {
	mean, square []float32
	steps        float64
}

func newAdam(n int) *adam { return &adam{mean: make([]float32, n), square: make([]float32, n)} }

func (a *adam) step(weights, gradient []float32, rate float32) {
	const keepMean, keepSquare = 0.9, 0.99
	a.steps++
	rate *= float32(math.Sqrt(1-math.Pow(keepSquare, a.steps)) / (1 - math.Pow(keepMean, a.steps)))
	for i, g := range gradient {
		a.mean[i] = keepMean*a.mean[i] + (1-keepMean)*g
		a.square[i] = keepSquare*a.square[i] + (1-keepSquare)*g*g + 1e-12 // never subnormal, which is slow
		if weights[i] -= rate * a.mean[i] / float32(math.Sqrt(float64(a.square[i]))); max(weights[i], -weights[i]) < 1e-9 {
			weights[i], a.mean[i] = 0, 0
		}
	}
}

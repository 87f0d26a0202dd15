package main

import (
	"math"

	"github.com/merkledex/merkledex/internal/rank"
)

func (e *example) model(w *rank.Weights) *rank.Model {
	if e.report {
		return &w.Report
	}
	return &w.Question
}

// best returns the features of the candidate that w ranks first.
func (e *example) best(w *rank.Weights) (best *rank.Features) {
	model := e.model(w)
	var hidden rank.Units
	var bestScore float32
	for i := range e.features {
		if score := model.Score(&e.features[i], &hidden); best == nil || score > bestScore {
			best, bestScore = &e.features[i], score
		}
	}
	return best
}

// fitGate tells queries from those asked of the wrong repository, by logistic regression.
func fitGate(w *rank.Weights, examples []*example) rank.Gate {
	const steps, rate, decay = 400, 0.2, 3e-4
	var inputs []*rank.Features
	var answered []float32
	for _, e := range examples {
		if !e.isAsked() && e.Kind != absentKind {
			continue
		}
		if best := e.best(w); best != nil {
			inputs, answered = append(inputs, best), append(answered, float32(min(len(e.Targets), 1)))
		}
	}
	var weights [rank.FeatureCount + 1]float32 // the last is the bias
	gate := func() rank.Gate {
		return rank.Gate{Linear: rank.Features(weights[:]), Bias: weights[rank.FeatureCount]}
	}
	optimiser := newAdam(len(weights))
	for step := range steps {
		var gradient [len(weights)]float32
		g := gate()
		for f, x := range g.Linear {
			gradient[f] = decay * x
		}
		for i, features := range inputs {
			slope := (float32(1/(1+math.Exp(-float64(g.Score(features))))) - answered[i]) / float32(len(inputs))
			for f, x := range features {
				gradient[f] += slope * x
			}
			gradient[rank.FeatureCount] += slope
		}
		optimiser.step(weights[:], gradient[:], rate*float32(steps-step)/steps)
	}
	return gate()
}

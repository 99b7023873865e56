package pipeline

import (
	"math"
	"slices"
)

// These turn a row of logits into scores, in place.

func softmax(logits []float32) {
	top, total := float64(slices.Max(logits)), 0.0
	for _, x := range logits {
		total += math.Exp(float64(x) - top)
	}
	for i, x := range logits {
		logits[i] = float32(math.Exp(float64(x)-top) / total)
	}
}

func sigmoid(logits []float32) {
	for i, x := range logits {
		logits[i] = float32(1 / (1 + math.Exp(-float64(x))))
	}
}

func unchanged([]float32) {}

// best returns the index of the first highest score.
func best(scores []float32) (index int) {
	for i, score := range scores {
		if score > scores[index] {
			index = i
		}
	}
	return index
}

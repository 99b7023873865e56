package passes

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// logits is scale·q·kᵀ + mask. The mask is nil, or has the shape of the whole.
type logits struct {
	q, kT, mask *ir.Tensor
	scale       float64
}

// maxMaskSteps bounds the walk from a softmax back to its product.
const maxMaskSteps = 6

// logits takes apart the input of a softmax, gathering all that is added to the scores
// or put in their place into one mask. steps is how far v is from the softmax.
func (m *match) logits(v *ir.Tensor, steps int) *logits {
	if v == nil || steps > maxMaskSteps {
		return nil
	}
	within := func(x *ir.Tensor) *logits {
		trial := *m
		l := trial.logits(x, steps+1)
		if l != nil {
			*m = trial
		}
		return l
	}
	if inner := m.regrouped(v); inner != v {
		l := m.logits(inner, steps)
		if l != nil && l.mask != nil {
			l.mask = l.mask.Reshape(v.Shape...)
		}
		return l
	}
	for side := range 2 {
		terms, choice := m.inputs(v, abi.Binary{Func: abi.Add}), m.inputs(v, abi.Select{})
		if l := within(terms[side]); l != nil {
			return l.plus(terms[1-side])
		}
		if l := within(choice[1+side]); l != nil {
			return l.chosen(v, side, steps == 0)
		}
	}
	product, scale := m.scaled(v)
	sides := m.inputs(product, abi.MatMul{})
	q, qScale := m.scaled(sides[0])
	kT, kScale := m.scaled(sides[1])
	if q == nil || q.Rank() < 3 || kT.Rank() != q.Rank() {
		return nil
	}
	return &logits{q: q, kT: kT, scale: scale * qScale * kScale}
}

func (l *logits) plus(term *ir.Tensor) *logits {
	if l.mask != nil {
		l.mask = unexpanded(l.mask).Add(unexpanded(term)).Expand(term.Shape...)
	} else if c, ok := term.Uniform(); !ok || c != 0 {
		l.mask = term
	}
	return l
}

// chosen takes in a Select that has the logits on the given side, or returns nil.
//
// Putting a constant in a score's place is the same as adding it only if it is so low
// that the sum rounds to it. One like −1e9 can be lowered that far if nothing else is
// added: it weighs nothing beside a real score, and a row of it alone weighs evenly.
func (l *logits) chosen(choice *ir.Tensor, side int, outermost bool) *logits {
	const absorbing, negligible = -1e30, -1e9
	fill, ok := choice.Inputs[2-side].Uniform()
	if fill > absorbing && fill <= negligible && outermost && l.mask == nil {
		fill = absorbing
	}
	if !ok || math.IsNaN(fill) || fill > absorbing || choice.DType == abi.Float64 && !math.IsInf(fill, -1) {
		return nil
	}
	var sides [2]*ir.Tensor
	sides[side], sides[1-side] = choice.Like(0), choice.Like(fill)
	if l.mask != nil {
		sides[side] = unexpanded(l.mask)
	}
	l.mask = unexpanded(choice.Inputs[0]).Select(sides[0], sides[1]).Expand(choice.Shape...)
	return l
}

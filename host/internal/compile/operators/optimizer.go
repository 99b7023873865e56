package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	const domain = "ai.onnx.preview.training::"
	define(domain+"Adagrad", optimizer(1, adagrad), "decay_factor", "epsilon", "norm_coefficient")
	define(domain+"Adam", optimizer(2, adam), "alpha", "beta", "epsilon", "norm_coefficient", "norm_coefficient_post")
	define(domain+"Momentum", optimizer(1, momentumDescent), "alpha", "beta", "mode", "norm_coefficient")
}

// descent is what an optimiser knows about one tensor, all in one dtype.
type descent struct {
	rate, steps, x, gradient *ir.Tensor
	state                    []*ir.Tensor
}

// optimizer makes an operator of a rule that returns the new x and then its new state.
// After the rate and the count of steps, the inputs are every x, every gradient, and
// so on; the outputs go in the same way.
func optimizer(states int, update func(*node, descent) []*ir.Tensor) func(*node) []*ir.Tensor {
	return func(n *node) []*ir.Tensor {
		count := (n.NumInputs() - 2) / (2 + states)
		if count < 1 || n.NumInputs() != 2+count*(2+states) {
			ir.Fail("expected 2 inputs and then %d for each tensor, got %d", 2+states, n.NumInputs())
		}
		outputs := make([]*ir.Tensor, count*(1+states))
		for i := range count {
			x := n.In(2 + i)
			d := descent{rate: soleElement(n, 0).Cast(x.DType), steps: soleElement(n, 1).Cast(x.DType), x: x}
			d.gradient = x.Times(n.Float("norm_coefficient", 0)).Add(n.In(2 + count + i))
			for k := range states {
				d.state = append(d.state, n.In(2+(2+k)*count+i))
			}
			for k, y := range update(n, d) {
				outputs[k*count+i] = y
			}
		}
		return outputs
	}
}

// afterFirst is v, but 1 on the first step.
func (d descent) afterFirst(v *ir.Tensor) *ir.Tensor {
	return d.steps.Like(0).Less(d.steps).Select(v, v.Like(1))
}

// adaptive moves x against a direction, the less the larger its squares have been.
func (d descent) adaptive(n *node, rate, direction, squares *ir.Tensor) *ir.Tensor {
	return d.x.Sub(rate.Mul(direction).Div(squares.Unary(abi.Sqrt).Plus(n.Float("epsilon", 1e-6))))
}

func adagrad(n *node, d descent) []*ir.Tensor {
	rate := d.rate.Div(d.steps.Times(n.Float("decay_factor", 0)).Plus(1))
	squares := d.state[0].Add(d.gradient.Mul(d.gradient))
	return []*ir.Tensor{d.adaptive(n, rate, d.gradient, squares), squares}
}

func adam(n *node, d descent) []*ir.Tensor {
	alpha, beta := n.Float("alpha", 0.9), n.Float("beta", 0.999)
	velocity := d.state[0].Times(alpha).Add(d.gradient.Times(1 - alpha))
	squares := d.state[1].Times(beta).Add(d.gradient.Mul(d.gradient).Times(1 - beta))
	warmed := func(decay float64) *ir.Tensor { return d.x.Like(1).Sub(d.x.Like(decay).Binary(abi.Pow, d.steps)) }
	rate := d.rate.Mul(d.afterFirst(warmed(beta).Unary(abi.Sqrt).Div(warmed(alpha))))
	return []*ir.Tensor{d.adaptive(n, rate, velocity, squares).Times(1 - n.Float("norm_coefficient_post", 0)), velocity, squares}
}

func momentumDescent(n *node, d descent) []*ir.Tensor {
	n.Require("alpha", "beta", "mode", "norm_coefficient")
	alpha := n.Float("alpha", 0)
	velocity := d.state[0].Times(alpha).Add(d.gradient.Mul(d.afterFirst(d.x.Like(n.Float("beta", 0)))))
	direction := velocity
	if n.Choice("mode", "standard", "nesterov") == "nesterov" {
		direction = d.gradient.Add(velocity.Times(alpha))
	}
	return []*ir.Tensor{d.x.Sub(d.rate.Mul(direction)), velocity}
}

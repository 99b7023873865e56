package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// cell is one direction of a recurrent layer.
type cell struct {
	activations         []activator
	clip                float64
	resetsLate, coupled bool
	// matrix and bias are those of the hidden state. Only a late reset needs the bias:
	// otherwise it has been added to the inputs.
	matrix          []*ir.Tensor
	bias, peepholes *ir.Tensor
}

// timesMatrix multiplies x by what cellKind.matrix returns.
func timesMatrix(x *ir.Tensor, matrix []*ir.Tensor) *ir.Tensor {
	if len(matrix) == 1 {
		return x.MatMul(matrix[0])
	}
	return scaledMatMul(quantizeToRange(x), ir.Quantized{Codes: matrix[0], Scale: matrix[1], Zero: matrix[2]})
}

// project returns what the hidden state h adds to some of the gates.
func (c cell) project(h *ir.Tensor, first, count int) *ir.Tensor {
	matrix := append([]*ir.Tensor{gatesOf(c.matrix[0], h, first, count)}, c.matrix[1:]...)
	return timesMatrix(h, matrix)
}

// gatesOf cuts gates, each as wide as h, from the last axis of x.
func gatesOf(x, h *ir.Tensor, first, count int) *ir.Tensor {
	width := dim.Const(h.Dim(1).Static())
	return x.Range(-1, width.Times(first), width.Times(first+count))
}

func (c cell) activate(i int, x *ir.Tensor) *ir.Tensor {
	if c.clip > 0 {
		x = keepBetween(x, -c.clip, c.clip)
	}
	return c.activations[i](x)
}

func (c cell) plain(x *ir.Tensor, state []*ir.Tensor) []*ir.Tensor {
	return []*ir.Tensor{c.activate(0, c.project(state[0], 0, 1).Add(x))}
}

// gru has its gates in the order update, reset, candidate.
func (c cell) gru(x *ir.Tensor, state []*ir.Tensor) []*ir.Tensor {
	h := state[0]
	gates := c.activate(0, c.project(h, 0, 2).Add(gatesOf(x, h, 0, 2)))
	update, reset := gatesOf(gates, h, 0, 1), gatesOf(gates, h, 1, 1)
	recalled := c.project(h.Mul(reset), 2, 1)
	if c.resetsLate {
		recalled = c.project(h, 2, 1).Add(gatesOf(c.bias, h, 2, 1)).Mul(reset)
	}
	candidate := c.activate(1, recalled.Add(gatesOf(x, h, 2, 1)))
	return []*ir.Tensor{h.Sub(candidate).Mul(update).Add(candidate)}
}

// lstm has its gates in the order input, output, forget, candidate.
func (c cell) lstm(x *ir.Tensor, state []*ir.Tensor) []*ir.Tensor {
	h, memory := state[0], state[1]
	sums := c.project(h, 0, 4).Add(x)
	together := c.activate(0, gatesOf(sums, h, 0, 3))
	gate := func(i int, memory *ir.Tensor) *ir.Tensor {
		if c.peepholes == nil {
			return gatesOf(together, h, i, 1)
		}
		return c.activate(0, gatesOf(sums, h, i, 1).Add(memory.Mul(itemOf(c.peepholes, 0, i))))
	}
	input, forget := gate(0, memory), gate(2, memory)
	if c.coupled {
		forget = input.Unary(abi.Neg).Plus(1)
	}
	memory = forget.Mul(memory).Add(c.activate(1, gatesOf(sums, h, 3, 1)).Mul(input))
	return []*ir.Tensor{gate(1, memory).Mul(c.activations[2](memory)), memory}
}

package reference

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

func init() {
	define(recurrent, func(p abi.Recurrent) signature {
		inputs := alike(3 + int(truth(p.Cell == abi.LateGRU)))
		if p.Masked {
			inputs = append(inputs, abi.Int64)
		}
		gates, _ := p.Cell.Sizes()
		accepts := func(dtype abi.DType) bool { return dtype.IsFloat() && gates > 0 }
		return signature{inputs: inputs, output: shared, accepts: accepts, function: p.Func, choices: unaries}
	})
}

func recurrent(p abi.Recurrent, call *abi.Call) error {
	x, out := call.Inputs[0], call.Outputs[0]
	steps, batch, directions, hidden := x.Dims[0], out.Dims[1], out.Dims[2], out.Dims[3]
	lengths := slices.Repeat([]int64{int64(steps)}, batch)
	if p.Masked {
		lengths = loadAll[int64](call.Inputs[len(call.Inputs)-1])
	}
	if i := slices.IndexFunc(lengths, func(n int64) bool { return n < 0 || n > int64(steps) }); i >= 0 {
		return abi.DataError(fmt.Sprintf("the length %d of sequence %d is out of range for %d steps", lengths[i], i, steps))
	}
	gates, states := p.Cell.Sizes()
	for d := range directions {
		c := cell{kind: p.Cell, f: unaries[p.Func].float.(func(float64) float64)}
		c.weights = load[float64](call.Inputs[1], d*gates*hidden*hidden, gates*hidden*hidden)
		if p.Cell == abi.LateGRU {
			c.bias = load[float64](call.Inputs[3], d*hidden, hidden)
		}
		for b, length := range lengths {
			at := func(step int) int { return ((step*batch+b)*directions + d) * hidden }
			state := make([][]float64, states)
			for s := range state {
				state[s] = load[float64](call.Inputs[2], at(s), hidden)
			}
			for t := range steps {
				if p.Reverse || d > 0 {
					t = steps - 1 - t
				}
				y := make([]float64, hidden)
				if int64(t) < length {
					c.step(load[float64](x, gates*at(t), gates*hidden), state)
					y = state[0]
				}
				store(out, at(t), y)
			}
			for s := range state {
				store(out, at(steps+s), state[s])
			}
		}
	}
	return nil
}

// cell is one direction of a layer.
type cell struct {
	kind          abi.Cell
	f             func(float64) float64
	weights, bias []float64
}

// step advances the states of one sequence.
func (c cell) step(x []float64, state [][]float64) {
	h, hidden := slices.Clone(state[0]), len(state[0])
	recall := func(gate, unit int, of []float64) float64 { return dot(of, c.weights[(gate*hidden+unit)*hidden:]) }
	sum := func(gate, unit int) float64 { return x[gate*hidden+unit] + recall(gate, unit, h) }
	reset := slices.Clone(h)
	if c.kind == abi.GRU {
		for i := range reset {
			reset[i] *= sigmoid(sum(1, i))
		}
	}
	for i := range h {
		switch c.kind {
		case abi.RNN:
			state[0][i] = c.f(sum(0, i))
		case abi.GRU, abi.LateGRU:
			recalled := recall(2, i, reset)
			if c.kind == abi.LateGRU {
				recalled = sigmoid(sum(1, i)) * (recalled + c.bias[i])
			}
			update := sigmoid(sum(0, i))
			state[0][i] = update*h[i] + (1-update)*c.f(x[2*hidden+i]+recalled)
		case abi.LSTM:
			state[1][i] = sigmoid(sum(2, i))*state[1][i] + sigmoid(sum(0, i))*c.f(sum(3, i))
			state[0][i] = sigmoid(sum(1, i)) * c.f(state[1][i])
		}
	}
}

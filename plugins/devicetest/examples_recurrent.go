package devicetest

import "github.com/tenon-runtime/tenon/abi"

func recurrences(dtype abi.DType, n int) (list []example) {
	for _, cell := range []abi.Cell{abi.RNN, abi.GRU, abi.LateGRU, abi.LSTM} {
		list = append(list,
			layer(abi.Recurrent{Cell: cell, Func: abi.Tanh}, dtype, 2*n, 1, 1),
			layer(abi.Recurrent{Cell: cell, Func: abi.Relu, Reverse: true}, dtype, 3, n, 1),
			layer(abi.Recurrent{Cell: cell, Func: abi.Tanh, Masked: true}, dtype, 4, 3*n, 2))
	}
	return list
}

func layer(p abi.Recurrent, dtype abi.DType, steps, batch, directions int) example {
	const hidden = 21
	gates, states := p.Cell.Sizes()
	e := use(p, some(dtype, steps+states, batch, directions, hidden), some(dtype, steps, batch, directions, gates*hidden),
		weights(dtype, hidden, directions, gates*hidden, hidden), some(dtype, states, batch, directions, hidden))
	if p.Cell == abi.LateGRU {
		e.inputs = append(e.inputs, some(dtype, directions, hidden))
	}
	if p.Masked {
		e.inputs = append(e.inputs, some(abi.Int64, batch).from(0, float64(steps)))
	}
	return e
}

// badLengths has sequences that are shorter than nothing, and longer than the input.
func badLengths() (list []example) {
	for _, length := range []int64{-1, 4} {
		e := layer(abi.Recurrent{Cell: abi.RNN, Func: abi.Tanh, Masked: true}, abi.Float32, 3, 2, 1)
		e.inputs[3] = exactly(1, length)
		list = append(list, e)
	}
	return list
}

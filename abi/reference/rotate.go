package reference

import "github.com/tenon-runtime/tenon/abi"

func init() {
	define(rotate, func(abi.Rotate) signature {
		return signature{inputs: alike(3), output: shared, accepts: abi.DType.IsFloat}
	})
}

func rotate(p abi.Rotate, call *abi.Call) error {
	x := call.Inputs[0]
	heads, depth, pairs := x.Dims[1], x.Dims[2], call.Inputs[1].Dims[1]
	for head := range x.Dims[0] * heads {
		y := load[float64](x, head*depth, depth)
		sin := load[float64](call.Inputs[2], head/heads*pairs, pairs)
		for i, cos := range load[float64](call.Inputs[1], head/heads*pairs, pairs) {
			a, b := i, pairs+i
			if p.Interleaved {
				a, b = 2*i, 2*i+1
			}
			y[a], y[b] = y[a]*cos-y[b]*sin[i], y[b]*cos+y[a]*sin[i]
		}
		store(call.Outputs[0], head*depth, y)
	}
	return nil
}

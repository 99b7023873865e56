package reference

import "github.com/tenon-runtime/tenon/abi"

// Each kernel here reads a block of every input before it writes that block of
// the output, which is what lets the output be one of the inputs.

func init() {
	define(byFamily(unary[float64], unary[int64], unary[uint64]), func(p abi.Unary) signature {
		return signature{inputs: alike(1), output: shared, function: p.Func, choices: unaries}
	})
	define(byFamily(binary[float64], binary[int64], binary[uint64]), func(p abi.Binary) signature {
		return signature{inputs: alike(2), output: shared, function: p.Func, choices: binaries}
	})
	define(byFamily(compare[float64], compare[int64], compare[uint64]), func(p abi.Compare) signature {
		return signature{inputs: alike(2), output: abi.Bool, function: p.Func, choices: predicates}
	})
	define(choose, func(abi.Select) signature {
		return signature{inputs: []abi.DType{abi.Bool, shared, shared}, output: shared}
	})
	define(byFamily(cast[float64], cast[int64], cast[uint64]), func(abi.Cast) signature {
		return signature{inputs: alike(1), output: free}
	})
	define(copyElements[abi.Bitcast], func(abi.Bitcast) signature {
		return signature{inputs: alike(1), output: sameWidth}
	})
}

func unary[T number](p abi.Unary, call *abi.Call) error {
	return transform[T](call, abi.Step{Func: p.Func})
}

func binary[T number](p abi.Binary, call *abi.Call) error {
	return transform[T](call, abi.Step{Func: p.Func, Input: 1})
}

func cast[T number](_ abi.Cast, call *abi.Call) error { return transform[T](call) }

// transform takes the first input through steps, and then through the epilogue.
func transform[T number](call *abi.Call, steps ...abi.Step) error {
	total := call.Outputs[0].Len()
	y := make([]T, min(total, blockSize))
	for start, n := range blocks(total) {
		loadInto(y[:n], call.Inputs[0], start)
		for _, step := range steps {
			if err := apply(step, call, start, y[:n]); err != nil {
				return err
			}
		}
		if err := finish(call, start, y[:n]); err != nil {
			return err
		}
	}
	return nil
}

func compare[T number](p abi.Compare, call *abi.Call) error {
	holds := predicates[p.Func].on(call.Inputs[0].DType).(func(T, T) bool)
	var a, b [blockSize]T
	var result [blockSize]uint64
	for start, n := range blocks(call.Outputs[0].Len()) {
		loadInto(a[:n], call.Inputs[0], start)
		loadInto(b[:n], call.Inputs[1], start)
		for i := range n {
			result[i] = truth(holds(a[i], b[i]))
		}
		write(call.Outputs[0], start, result[:n])
	}
	return nil
}

func choose(_ abi.Select, call *abi.Call) error {
	var condition, a, b [blockSize]uint64
	for start, n := range blocks(call.Outputs[0].Len()) {
		read(call.Inputs[0], start, condition[:n])
		read(call.Inputs[1], start, a[:n])
		read(call.Inputs[2], start, b[:n])
		for i := range n {
			if condition[i] == 0 {
				a[i] = b[i]
			}
		}
		write(call.Outputs[0], start, a[:n])
	}
	return nil
}

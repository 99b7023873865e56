package reference

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

func checkEpilogue(steps []abi.Step, dtype abi.DType) error {
	for _, step := range steps {
		choices, user := binaries, "an epilogue step with an input"
		if step.Input == 0 {
			choices, user = unaries, "an epilogue step without an input"
		}
		if err := choices.check(step.Func, dtype, user); err != nil {
			return err
		}
	}
	return nil
}

// finish carries y, the elements of a call's result from start on, through the
// epilogue and stores them. It overwrites y.
func finish[T number](call *abi.Call, start int, y []T) error {
	for _, step := range call.Node.Epilogue {
		if err := apply(step, call, start, y); err != nil {
			return err
		}
	}
	store(call.Outputs[0], start, y)
	return nil
}

// apply takes y, the elements from start on, through one step.
func apply[T number](step abi.Step, call *abi.Call, start int, y []T) error {
	dtype := call.Outputs[0].DType
	wrap(dtype, y)
	if step.Input == 0 {
		f := unaries[step.Func].on(dtype).(func(T) T)
		for i := range y {
			y[i] = f(y[i])
		}
		return nil
	}
	a, b := y, load[T](call.Inputs[step.Input], start, len(y))
	if step.Swap {
		a, b = b, a
	}
	if dtype.IsInteger() && slices.Contains(divisions, step.Func) && slices.Contains(b, 0) {
		return abi.DataError(fmt.Sprintf("%s of %s: division by zero", step.Func, dtype))
	}
	f := binaries[step.Func].on(dtype).(func(T, T) T)
	for i := range y {
		y[i] = f(a[i], b[i])
	}
	return nil
}

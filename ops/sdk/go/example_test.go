//go:build !wasip1

package op_test

import (
	"fmt"
	"log"

	op "github.com/tenon-runtime/tenon/ops/sdk/go"
)

func scale(c *op.Call) error {
	x, shape := op.Input[float32](c, "x")
	y, factor := op.Output[float32](c, "y", shape...), op.Attribute[float32](c, "factor")
	for i := range x {
		y[i] = factor * x[i]
	}
	return nil
}

// An op's function runs natively in a test, with no sandbox.
func Example() {
	c := op.NewCall(nil)
	op.Give(c, "x", []float32{1, 2, 3}, 3)
	op.Give(c, "factor", []float32{10})
	if err := scale(c); err != nil {
		log.Fatal(err)
	}
	fmt.Println(op.Result[float32](c, "y"))
	// Output: [10 20 30] [3]
}

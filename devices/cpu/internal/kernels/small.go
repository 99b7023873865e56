package kernels

import (
	"time"

	"github.com/tenon-runtime/tenon/abi"
)

// Waking a helper costs a job some 20 µs, so a small one is quicker alone.
const (
	// smallJob is in multiply-adds, and takes about smallTime.
	smallJob  = 4 << 20
	smallTime = 100 * time.Microsecond
	// readCost is how many multiply-adds it takes to read an element.
	readCost = 4
)

// isSmall guesses from a job's sizes whether it will end within smallTime.
func isSmall(calls []abi.Call) bool {
	work := 0.0 // a product of sizes could overflow an int
	for i := range calls {
		call := &calls[i]
		for j := range call.Inputs {
			work += readCost * float64(call.Inputs[j].Len())
		}
		if work += float64(call.Outputs[0].Len()) * float64(depthOf(call)); work > smallJob {
			return false
		}
	}
	return true
}

// depthOf is about the multiply-adds for each element of a product's output, and otherwise 0.
func depthOf(call *abi.Call) int {
	switch call.Node.Primitive.(type) {
	case abi.MatMul, abi.MixedMatMul, abi.IntegerMatMul, abi.BlockMatMul, abi.QuantizedMatMul, abi.Recurrent:
		if a := call.Inputs[0].Dims; len(a) > 0 {
			return a[len(a)-1]
		}
	case abi.Conv, abi.IntegerConv:
		if w := call.Inputs[1].Dims; len(w) > 0 {
			return elements(w[1:])
		}
	}
	return 0
}

package reference

import (
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
)

func init() {
	define(repeat, func(abi.Repeat) signature {
		return signature{inputs: []abi.DType{abi.Int64, abi.Bool}, output: abi.Int64}
	})
	define(storeRow, func(abi.StoreRow) signature {
		return signature{inputs: []abi.DType{shared, abi.Int64, shared}, output: shared}
	})
}

// repeat only counts. Going back is up to whoever runs the program.
func repeat(_ abi.Repeat, call *abi.Call) error {
	store(call.Outputs[0], 0, []int64{load[int64](call.Inputs[0], 0, 1)[0] + 1})
	return nil
}

func storeRow(_ abi.StoreRow, call *abi.Call) error {
	rows, index, x := call.Outputs[0], load[int64](call.Inputs[1], 0, 1)[0], call.Inputs[2]
	if index < 0 || index >= int64(rows.Dims[0]) {
		return abi.DataError(fmt.Sprintf("row %d is out of range for %d rows", index, rows.Dims[0]))
	}
	move(rows, int(index)*x.Len(), x, 0, x.Len())
	return nil
}

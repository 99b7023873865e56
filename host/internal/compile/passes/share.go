package passes

import (
	"reflect"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// maxSharedConstant bounds the constants that are compared by content, in bytes.
const maxSharedConstant = 1 << 10

// shareEqual computes each value once. Exporters repeat a mask's arithmetic in every
// layer, and patterns compare their parts by identity.
func shareEqual() func(*ir.Tensor) *ir.Tensor {
	type likeness struct {
		op          reflect.Type
		job         *ir.JobTag
		first, last *ir.Tensor
		data        string
	}
	seen := map[likeness][]*ir.Tensor{}
	return func(v *ir.Tensor) *ir.Tensor {
		key := likeness{op: reflect.TypeOf(v.Op), job: v.Job}
		switch op := v.Op.(type) {
		case *ir.Input, ir.Mark:
			return nil
		case *ir.Constant:
			if op.Size() > maxSharedConstant {
				return nil
			}
			key.data = string(op.Bytes())
		}
		if len(v.Inputs) > 0 {
			key.first, key.last = v.Inputs[0], v.Inputs[len(v.Inputs)-1]
		}
		for _, earlier := range seen[key] {
			if sameOperation(earlier, v) {
				return earlier
			}
		}
		seen[key] = append(seen[key], v)
		return nil
	}
}

func sameOperation(a, b *ir.Tensor) bool {
	return a.DType == b.DType && slices.Equal(a.Shape, b.Shape) && slices.Equal(a.Inputs, b.Inputs) &&
		slices.Equal(a.Params, b.Params) && slices.Equal(a.Epilogue, b.Epilogue) &&
		(is[*ir.Constant](a) || reflect.DeepEqual(a.Op, b.Op))
}

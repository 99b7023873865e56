package ir

import "github.com/tenon-runtime/tenon/abi"

// A cast of large 16-bit weights to Float32 is deferred, where any other cast of a constant is
// folded. A product or a gather can then read the weights as they lie in the file.

// IsHalf reports whether a dtype is one of the 16-bit floats.
func IsHalf(dtype abi.DType) bool { return dtype == abi.Float16 || dtype == abi.BFloat16 }

func (v *Tensor) isDeferredCast() bool {
	if v.Op != any(abi.Cast{}) || v.DType != abi.Float32 || !IsHalf(v.Inputs[0].DType) {
		return false
	}
	weights, ok := v.Inputs[0].ConstantView()
	return ok && abi.Float32.Size(weights.Len()) > smallConstant && weights.Len() <= len(weights.Data)/2
}

// Narrow returns the 16-bit weights that v is a deferred cast of, under v's views, or nil.
func (v *Tensor) Narrow() *Tensor {
	if !v.Base().isDeferredCast() {
		return nil
	}
	narrow := v.withBase(v.Base().Inputs[0])
	if _, ok := narrow.ConstantView(); !ok {
		return nil
	}
	return narrow
}

// Widened folds the deferred cast that v is, or is a view of. It returns any other v as it is.
func (v *Tensor) Widened() *Tensor {
	cast := v.Base()
	if !cast.isDeferredCast() {
		return v
	}
	if cast.widened == nil {
		cast.widened = cast.evaluate()
	}
	return v.withBase(v.Graph.Constant(cast.widened))
}

// withBase applies v's views, but for marks, to another tensor of its base's shape.
func (v *Tensor) withBase(base *Tensor) *Tensor {
	if !v.IsView() {
		return base
	}
	x := v.Inputs[0].withBase(base)
	if _, ok := v.Op.(Mark); ok {
		return x
	}
	return x.view(v.Op, v.Shape)
}

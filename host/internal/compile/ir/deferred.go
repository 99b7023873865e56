package ir

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/internal/blocks"
)

// Widening weights to Float32 is deferred, where other work on constants is folded at once. That is
// a cast of large 16-bit weights, or a [Decode]. A product or a gather can then read them as they are.

// Decode is the matrix that a constant stands for in [abi.QuantizedGather]. No device sees it.
type Decode abi.QuantizedGather

// Decode returns the matrix that the constant v stands for, in a regular block format.
func (v *Tensor) Decode(format string) *Tensor {
	depth := v.Dim(1).Static()
	if f := blocks.Formats[format]; v.DType == abi.Uint8 {
		depth = depth / f.Bytes * f.Elements
	}
	return v.Graph.keep(v.Graph.newValue(Tensor{Op: Decode{format}, Inputs: []*Tensor{v}, DType: abi.Float32, Shape: With(v.Shape, 1, dim.Const(depth))}))
}

func (v *Tensor) isDeferred() bool {
	_, decodes := v.Op.(Decode)
	return decodes || v.isDeferredCast()
}

// IsHalf reports whether a dtype is one of the 16-bit floats.
func IsHalf(dtype abi.DType) bool { return dtype == abi.Float16 || dtype == abi.BFloat16 }

func (v *Tensor) isDeferredCast() bool {
	if v.Op != any(abi.Cast{}) || v.DType != abi.Float32 || !IsHalf(v.Inputs[0].DType) {
		return false
	}
	weights, layout := v.Inputs[0].ConstantLayout()
	return weights != nil && abi.Float32.Size(layout.Len()) > smallConstant && layout.Len() <= weights.Size()/2
}

// Narrow returns the 16-bit weights that v is a deferred cast of, under v's views, or nil.
func (v *Tensor) Narrow() *Tensor {
	if !v.Base().isDeferredCast() {
		return nil
	}
	narrow := v.withBase(v.Base().Inputs[0])
	if !narrow.IsConstant() {
		return nil
	}
	return narrow
}

// Widened folds the deferred widening that v is, or is a view of. It returns any other v as it is.
func (v *Tensor) Widened() *Tensor {
	base := v.Base()
	if !base.isDeferred() {
		return v
	}
	if op, decodes := base.Op.(Decode); decodes && base.widened == nil {
		source, _ := base.Inputs[0].ConstantView()
		rows := NewConstant(abi.Int64, source.Dims[0])
		compute(&abi.Call{Node: &abi.Node{Primitive: abi.Iota{}}, Outputs: []abi.View{rows.View()}})
		base.widened = NewConstant(abi.Float32, dim.Statics(base.Shape)...)
		compute(&abi.Call{Node: &abi.Node{Primitive: abi.QuantizedGather(op)}, Inputs: []abi.View{source, rows.View()}, Outputs: []abi.View{base.widened.View()}})
	} else if base.widened == nil {
		base.widened = base.evaluate()
	}
	return v.withBase(v.Graph.Constant(base.widened))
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

package ir

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// A result larger than smallConstant is folded only if it is at most maxGrowth
// times the constants that it comes from. That leaves quantised weights small,
// and keeps a tiny model from asking for a huge allocation.
const (
	smallConstant = 256 << 10
	maxGrowth     = 2
)

// fold returns the constant that v comes to, or nil if it is left for the device.
func (v *Tensor) fold() *Tensor {
	if v.isDeferredCast() {
		return nil
	}
	if result := v.evaluate(); result != nil {
		return v.Graph.Constant(result)
	}
	return nil
}

func (v *Tensor) evaluate() *Constant {
	dims, fixedShape := dim.Constants(v.Shape)
	params, fixedParams := dim.Constants(v.Params)
	varies := func(in *Tensor) bool {
		_, constant := in.Base().Op.(*Constant)
		return !constant && !in.Base().isDeferred()
	}
	if v.IsView() || !fixedShape || !fixedParams || slices.ContainsFunc(v.Inputs, varies) {
		return nil
	}
	sources, sourceSize := make([]*Tensor, len(v.Inputs)), 0
	for i, in := range v.Inputs {
		sources[i] = in.Widened()
		c, _ := sources[i].ConstantLayout()
		if c == nil {
			return nil
		}
		sourceSize += c.Size()
	}
	if size, _ := value.SizeOf(v.DType, dims); size > max(smallConstant, maxGrowth*sourceSize) {
		return nil
	}
	inputs := make([]abi.View, len(sources))
	for i, source := range sources {
		inputs[i], _ = source.ConstantView()
	}
	result := NewConstant(v.DType, dims...)
	if concat, ok := v.Op.(Concat); ok {
		concat.fold(inputs, result.View())
	} else {
		for i := range inputs {
			if v.NeedsDense(i) && !inputs[i].IsDense() {
				inputs[i] = denseCopy(inputs[i])
			}
		}
		compute(&abi.Call{Node: v.Node(), Inputs: inputs, Outputs: []abi.View{result.View()}, Params: params})
	}
	if v.DType == abi.String {
		for _, key := range abi.Elements[int64](result.data) {
			result.Strings = append(result.Strings, v.Graph.Lexicon[key])
		}
	}
	return result
}

func (c Concat) fold(pieces []abi.View, whole abi.View) {
	for _, piece := range pieces {
		whole.Dims = piece.Dims
		copyView(piece, whole)
		whole.Offset += piece.Dims[c.Axis] * whole.Strides[c.Axis]
	}
}

func denseCopy(view abi.View) abi.View {
	dense := NewConstant(view.DType, view.Dims...).View()
	copyView(view, dense)
	return dense
}

func copyView(from, to abi.View) {
	if from.Len() > 0 {
		compute(&abi.Call{Node: &abi.Node{Primitive: abi.Copy{}}, Inputs: []abi.View{from}, Outputs: []abi.View{to}})
	}
}

// NeedsDense reports whether v's operation cannot take its i-th input with strides.
func (v *Tensor) NeedsDense(i int) bool {
	p, ok := v.Op.(abi.Primitive)
	if !ok || abi.Has(p, abi.Strided) {
		return false
	}
	for _, step := range v.Epilogue {
		if step.Input == i && i > 0 {
			return false
		}
	}
	return true
}

package ir

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// Constant is a dense tensor that is known before any run. It is immutable, so
// graphs share it.
type Constant struct {
	DType abi.DType
	Dims  []int
	// Data is the elements, or the keys of Strings.
	Data    []byte
	Strings []string
	// Segment is set if Data already lies in sealed shared memory, at Offset.
	Segment *shm.Segment
	Offset  int
}

// NewConstant returns a constant of zeros, for the caller to fill.
func NewConstant(dtype abi.DType, dims ...int) *Constant {
	size, err := value.SizeOf(dtype, dims)
	Check(err)
	aligned := abi.Bytes(make([]uint64, (size+7)/8))
	return &Constant{DType: dtype, Dims: slices.Clone(dims), Data: aligned[:size]}
}

// NewStrings returns a constant of strings.
func NewStrings(strings []string, dims ...int) *Constant {
	c := NewConstant(abi.String, dims...)
	c.Strings = strings
	for i, s := range strings {
		abi.Elements[int64](c.Data)[i] = value.Key(s)
	}
	return c
}

// View is the constant as a kernel takes it.
func (c *Constant) View() abi.View {
	return abi.View{DType: value.Stored(c.DType), Data: c.Data, Layout: abi.Dense(c.Dims...)}
}

// Constant adds a constant.
func (g *Graph) Constant(c *Constant) *Tensor {
	Check(g.Lexicon.Add(c.Strings))
	return g.keep(g.newValue(Tensor{Op: c, DType: c.DType, Shape: dim.Consts(c.Dims...)}))
}

// Ints adds an Int64 constant of rank 1.
func (g *Graph) Ints(elements ...int) *Tensor {
	c := NewConstant(abi.Int64, len(elements))
	for i, n := range elements {
		abi.Elements[int64](c.Data)[i] = int64(n)
	}
	return g.Constant(c)
}

// Floats adds a constant of rank 1, rounded to a dtype.
func (g *Graph) Floats(dtype abi.DType, elements ...float64) *Tensor {
	c := NewConstant(abi.Float64, len(elements))
	copy(abi.Elements[float64](c.Data), elements)
	return g.Constant(c).Cast(dtype)
}

// Scalar adds a constant of rank 0, rounded to a dtype.
func (g *Graph) Scalar(dtype abi.DType, x float64) *Tensor { return g.Floats(dtype, x).Reshape() }

// Like returns the scalar x in v's dtype.
func (v *Tensor) Like(x float64) *Tensor { return v.Graph.Scalar(v.DType, x) }

// ConstantView returns the elements of a constant, or of a fixed view of one.
func (v *Tensor) ConstantView() (abi.View, bool) {
	if _, ok := v.Base().Op.(*Constant); !ok {
		return abi.View{}, false
	}
	l, ok := v.Layout()
	if !ok {
		return abi.View{}, false
	}
	fixed := l.Fixed()
	if fixed == nil {
		return abi.View{}, false
	}
	return abi.View{DType: value.Stored(v.DType), Data: l.Base.Op.(*Constant).Data, Layout: *fixed}, true
}

// Uniform returns the number that fills v, if v is a view of a constant scalar.
func (v *Tensor) Uniform() (float64, bool) {
	c, ok := v.Base().Op.(*Constant)
	if !ok || c.DType == abi.String || c.View().Len() != 1 {
		return 0, false
	}
	return ReadFloats(c.View())[0], true
}

// ReadFloats returns the elements of a view, in order, whatever its dtype.
func ReadFloats(view abi.View) []float64 { return abi.Elements[float64](convert(view, abi.Float64)) }

// ReadInts returns the elements of a view, in order, whatever its dtype.
func ReadInts(view abi.View) []int {
	ints := make([]int, view.Len())
	for i, n := range abi.Elements[int64](convert(view, abi.Int64)) {
		ints[i] = int(n)
	}
	return ints
}

func convert(view abi.View, dtype abi.DType) []byte {
	result := NewConstant(dtype, view.Dims...)
	compute(&abi.Call{Node: &abi.Node{Primitive: abi.Cast{}}, Inputs: []abi.View{view}, Outputs: []abi.View{result.View()}})
	return result.Data
}

func compute(call *abi.Call) { Check(reference.Run(call)) }

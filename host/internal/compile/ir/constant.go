package ir

import (
	"fmt"
	"slices"
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Constant is a dense tensor that is known before any run. It is immutable, so
// graphs share it.
type Constant struct {
	DType   abi.DType
	Dims    []int
	Strings []string
	// Place has a segment if the constant already lies in sealed shared memory.
	Place abi.Region

	data   []byte
	shared SharedBytes
	facts  *sync.Map // of shared
}

// SharedBytes are those of a weight, which may be freed once a device has packed it.
type SharedBytes interface {
	// Bytes returns them, and keeps them from being freed.
	Bytes() ([]byte, error)
	// Peek shows them to read, which must not keep them.
	Peek(read func([]byte)) error
}

// ConstantOf returns a constant with the given bytes, which must be aligned for the dtype.
func ConstantOf(dtype abi.DType, dims []int, data []byte) *Constant {
	return &Constant{DType: dtype, Dims: dims, data: data}
}

// SharedConstant returns a constant that lies at a place in shared memory. Its bytes are
// the place's Data, unless shared is given.
func SharedConstant(dtype abi.DType, dims []int, place abi.Region, shared SharedBytes) *Constant {
	c := &Constant{DType: dtype, Dims: dims, Place: place, data: place.Data, shared: shared, facts: new(sync.Map)}
	c.Place.Data = nil
	return c
}

// Size is the number of bytes.
func (c *Constant) Size() int { return max(len(c.data), c.Place.Size) }

// Bytes returns the elements, or the keys of Strings. A weight that is read stays in memory
// beside its pack, so ask only if its values matter, and prefer [Tensor.Fact].
func (c *Constant) Bytes() []byte {
	if c.shared == nil {
		return c.data
	}
	data, err := c.shared.Bytes()
	Check(err)
	return data
}

// NewConstant returns a constant of zeros, for the caller to fill.
func NewConstant(dtype abi.DType, dims ...int) *Constant {
	size, err := value.SizeOf(dtype, dims)
	Check(err)
	aligned := abi.Bytes(make([]uint64, (size+7)/8))
	return &Constant{DType: dtype, Dims: slices.Clone(dims), data: aligned[:size]}
}

// NewStrings returns a constant of strings.
func NewStrings(strings []string, dims ...int) *Constant {
	c := NewConstant(abi.String, dims...)
	c.Strings = strings
	for i, s := range strings {
		abi.Elements[int64](c.data)[i] = value.Key(s)
	}
	return c
}

// View is the constant as a kernel takes it.
func (c *Constant) View() abi.View {
	return abi.View{DType: value.Stored(c.DType), Data: c.Bytes(), Layout: abi.Dense(c.Dims...)}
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
		abi.Elements[int64](c.data)[i] = int64(n)
	}
	return g.Constant(c)
}

// Floats adds a constant of rank 1, rounded to a dtype.
func (g *Graph) Floats(dtype abi.DType, elements ...float64) *Tensor {
	c := NewConstant(abi.Float64, len(elements))
	copy(abi.Elements[float64](c.data), elements)
	return g.Constant(c).Cast(dtype)
}

// Scalar adds a constant of rank 0, rounded to a dtype.
func (g *Graph) Scalar(dtype abi.DType, x float64) *Tensor { return g.Floats(dtype, x).Reshape() }

// Like returns the scalar x in v's dtype.
func (v *Tensor) Like(x float64) *Tensor { return v.Graph.Scalar(v.DType, x) }

// ConstantLayout returns where v's elements lie, if it is a constant or a fixed view of one.
func (v *Tensor) ConstantLayout() (*Constant, *abi.Layout) {
	if _, ok := v.Base().Op.(*Constant); ok {
		if l, ok := v.Layout(); ok && l.Fixed() != nil {
			return l.Base.Op.(*Constant), l.Fixed()
		}
	}
	return nil, nil
}

// IsConstant reports whether v is a constant, or a fixed view of one.
func (v *Tensor) IsConstant() bool {
	c, _ := v.ConstantLayout()
	return c != nil
}

// ConstantView returns the elements of v if it [Tensor.IsConstant]. See [Constant.Bytes] for the cost.
func (v *Tensor) ConstantView() (abi.View, bool) {
	c, layout := v.ConstantLayout()
	if c == nil {
		return abi.View{}, false
	}
	return abi.View{DType: value.Stored(v.DType), Data: c.Bytes(), Layout: *layout}, true
}

// Fact answers a question about the elements of v, which must be constant. It remembers the
// answer for later variants, so the weight's bytes need not be kept.
func (v *Tensor) Fact(question string, find func(abi.View) string) string {
	c, layout := v.ConstantLayout()
	view := abi.View{DType: value.Stored(v.DType), Data: c.data, Layout: *layout}
	if c.shared == nil {
		return find(view)
	}
	key := fmt.Sprintln(question, v.DType, *layout)
	answer, known := c.facts.Load(key)
	if !known {
		Check(c.shared.Peek(func(data []byte) {
			view.Data = data
			answer = find(view)
		}))
		c.facts.Store(key, answer)
	}
	return answer.(string)
}

// Uniform returns the number that fills v, if v is a view of a constant scalar.
func (v *Tensor) Uniform() (float64, bool) {
	c, ok := v.Base().Op.(*Constant)
	if !ok || c.DType == abi.String || abi.Dense(c.Dims...).Len() != 1 {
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
	return result.data
}

func compute(call *abi.Call) { Check(reference.Run(call)) }

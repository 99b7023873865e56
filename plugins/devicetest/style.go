package devicetest

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
)

// style is one of the ways in which a host may present an example.
type style struct {
	name string
	// needs are the traits that a primitive must have for it.
	needs abi.Traits
	// layout places the inputs, and is nil if they are dense.
	layout   func(dims []int) abi.Layout
	constant bool
	// epilogue reads, in order, a bias and then a strided tensor.
	epilogue []abi.Step
}

var plain = style{name: "dense"}

var styles = []style{
	plain,
	{name: "constant", constant: true},
	{name: "strided", needs: abi.Strided, layout: scattered},
	{name: "strided and constant", needs: abi.Strided, layout: scattered, constant: true},
	{name: "broadcast", needs: abi.Strided, layout: repeated},
	{name: "in place", needs: abi.InPlace},
	{name: "bias", needs: abi.HasEpilogue, epilogue: []abi.Step{{Func: abi.Add, Input: 1}}},
	{name: "constant, bias and relu", needs: abi.HasEpilogue, constant: true, epilogue: []abi.Step{{Func: abi.Add, Input: 1}, {Func: abi.Relu}}},
	{name: "bias and gelu", needs: abi.HasEpilogue, epilogue: []abi.Step{{Func: abi.Add, Input: 1}, {Func: abi.Gelu}}},
	{name: "long epilogue", needs: abi.HasEpilogue, epilogue: []abi.Step{
		{Func: abi.Mul, Input: 1}, {Func: abi.Sub, Input: 2, Swap: true}, {Func: abi.Relu},
	}},
}

// margin is the number of elements before a tensor in its buffer, and after it.
const margin = 8

func dense(dims []int) abi.Layout {
	l := abi.Dense(dims...)
	l.Offset = margin
	return l
}

// scattered is column-major, with gaps, and with the last axis reversed.
func scattered(dims []int) abi.Layout {
	l, step := dense(dims), 2
	for axis, size := range dims {
		l.Strides[axis] = step
		if axis == len(dims)-1 {
			l.Strides[axis], l.Offset = -step, margin+step*max(size-1, 0)
		}
		step *= size
	}
	return l
}

// repeated broadcasts the last axis over the others.
func repeated(dims []int) abi.Layout {
	l := dense(dims)
	clear(l.Strides[:max(len(dims)-1, 0)])
	return l
}

// newTensor returns a shared tensor. With no values it is filled with 0xFF bytes.
func (s *session) newTensor(o operand, layout func([]int) abi.Layout) *tensor {
	l := layout(o.dims)
	count := l.Offset + 1 + margin
	for axis, stride := range l.Strides {
		count += max(stride, 0) * max(l.Dims[axis]-1, 0)
	}
	region := s.share(o.dtype.Size(count))
	whole := flat(o.dtype, region.Data)
	if o.values == nil {
		copy(region.Data, slices.Repeat([]byte{0xFF}, region.Size))
	} else {
		values := make([]float64, whole.Len())
		for i := range values {
			values[i] = o.values(s.random)
		}
		convert(whole, flat(abi.Float64, abi.Bytes(values)))
	}
	view := abi.View{DType: o.dtype, Data: region.Data, Layout: l}
	for i, element := range o.elements {
		abi.Elements[int64](view.Data)[l.Offset+i*l.Strides[0]] = element
	}
	return &tensor{View: view, space: abi.Shared, region: region}
}

// blank returns an unwritten tensor like t.
func (s *session) blank(t *tensor) *tensor {
	return s.newTensor(operand{dtype: t.DType, dims: t.Dims}, dense)
}

func (st style) suits(e example) bool {
	if st.constant && len(e.inputs) == 0 || e.noEpilogue && st.epilogue != nil || !abi.Has(e.primitive, st.needs) {
		return false
	}
	return st.needs != abi.InPlace || e.keepsShape()
}

// present makes the tensors of an example. Its constants are sealed when it is prepared.
func (s *session) present(e example, st style) *call {
	c := &call{primitive: e.primitive, params: e.params}
	inputLayout, outputLayout := dense, dense
	if st.layout != nil {
		inputLayout = st.layout
		if _, ok := e.primitive.(abi.Copy); ok {
			outputLayout = scattered
		}
	}
	for _, input := range e.inputs {
		layout := inputLayout
		if input.alwaysDense {
			layout = dense
		}
		c.inputs = append(c.inputs, s.newTensor(input, layout))
	}
	extra := []func([]int) abi.Layout{repeated, scattered}
	for _, step := range st.epilogue {
		if step.Input > 0 {
			c.inputs = append(c.inputs, s.newTensor(some(e.output.dtype, e.output.dims...), extra[step.Input-1]))
			step.Input = len(c.inputs) - 1
		}
		c.epilogue = append(c.epilogue, step)
	}
	if st.needs == abi.InPlace || abi.Has(e.primitive, abi.Updates) {
		c.output = c.inputs[0]
	} else {
		c.output = s.newTensor(operand{dtype: e.output.dtype, dims: e.output.dims}, outputLayout)
	}
	if st.constant {
		// These are the weights, which follow the first input if there is another, or are a table.
		weights := c.inputs[min(1, len(c.inputs)-1):]
		if _, ok := e.primitive.(abi.QuantizedGather); ok {
			weights = c.inputs[:1]
		}
		for _, t := range weights {
			t.fixed = true
		}
	}
	return c
}

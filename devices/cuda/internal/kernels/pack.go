package kernels

import (
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/half"
)

// Pack is a node's constant weights, in the form that its kernel reads.
type Pack struct {
	// It stands for Count of the node's inputs, from First on.
	First, Count int
	// Form tells apart the packs that are made from the first input's buffer.
	Form string
	// Bytes makes the pack.
	Bytes func() []byte
	// Tensor, with the address of those bytes, is what the planner takes for the first input.
	Tensor Tensor
}

// narrowInputs returns the inputs of a node that its kernel can read only as constants.
func narrowInputs(node *abi.Node) (first, count int) {
	switch node.Primitive.(type) {
	case abi.QuantizedGather:
		return 0, 1
	case abi.MixedMatMul, abi.QuantizedMatMul:
		return 1, 1
	case abi.BlockMatMul:
		return 1, 3
	}
	return 0, 0
}

// PackOf returns nil if a supported node's kernel reads every input as it lies.
func PackOf(node *abi.Node, buffers []abi.Buffer) (*Pack, error) {
	constant := func(input int) (abi.View, bool) {
		operand := node.Inputs[input]
		buffer := buffers[operand.Buffer]
		if buffer.Space != abi.Constant || operand.Fixed == nil || !operand.Fixed.Within(8*buffer.Region.Size/operand.DType.Bits()) {
			return abi.View{}, false
		}
		return abi.View{DType: operand.DType, Data: buffer.Region.Data, Layout: *operand.Fixed}, true
	}
	if order := weightOrder(node); order != nil {
		if w, ok := constant(1); ok {
			return packFloats(w, order), nil
		}
	}
	if _, ok := node.Primitive.(abi.IntegerMatMul); ok {
		if w, ok := constant(1); ok && len(w.Dims) == 2 && w.Len() > 0 && w.Len() <= len(w.Data) {
			return packBytes(w), nil
		}
	}
	first, count := narrowInputs(node)
	views, sources := make([]abi.View, count), ""
	for i := range views {
		var ok bool
		if views[i], ok = constant(first + i); !ok {
			return nil, errors.New("the CUDA device takes narrow weights only as constants")
		}
		region := buffers[node.Inputs[first+i].Buffer].Region
		sources += fmt.Sprint(" ", region.Segment, region.Offset, views[i].DType, views[i].Layout)
	}
	var pack *Pack
	switch p := node.Primitive.(type) {
	case abi.MixedMatMul:
		pack = packHalves(views[0])
	case abi.QuantizedGather:
		pack = packBlocks(p.Format, views[0])
	case abi.QuantizedMatMul:
		pack = packBlocks(p.Format, views[0])
	case abi.BlockMatMul:
		pack = packCodes(p.Block, views[0], views[1], views[2])
	}
	if pack != nil {
		pack.First, pack.Count, pack.Form = first, count, pack.Form+sources
	}
	return pack, nil
}

// weightOrder returns the order of axes in which a node's kernel reads its second input densely,
// or nil if it has no preference. Weights that are kept in that order are never copied in a run.
func weightOrder(node *abi.Node) []int {
	switch node.Primitive.(type) {
	case abi.Conv:
		return filterOrder(node.Inputs[1].Rank)
	case abi.MatMul:
		if node.Inputs[1].Rank == 2 {
			return []int{0, 1}
		}
	}
	return nil
}

func packFloats(w abi.View, order []int) *Pack {
	wanted := permuted(w.Layout, order)
	if wanted.IsDense() || wanted.Len() > len(w.Data)/4 { // a broadcast is better left small
		return nil
	}
	layout := abi.Dense(w.Dims...)
	for k, stride := range abi.Dense(wanted.Dims...).Strides {
		layout.Strides[order[k]] = stride
	}
	return &Pack{First: 1, Count: 1, Form: fmt.Sprint(wanted), Tensor: Tensor{DType: w.DType, Layout: layout}, Bytes: func() []byte {
		return abi.Bytes(appendDense(make([]uint32, 0, wanted.Len()), abi.Elements[uint32](w.Data), wanted))
	}}
}

// appendDense appends the elements of a layout, which has at least one axis, in row-major order.
func appendDense(to, from []uint32, l abi.Layout) []uint32 {
	for i := range l.Dims[0] {
		if at := l.Offset + i*l.Strides[0]; len(l.Dims) == 1 {
			to = append(to, from[at])
		} else {
			to = appendDense(to, from, abi.Layout{Offset: at, Dims: l.Dims[1:], Strides: l.Strides[1:]})
		}
	}
	return to
}

// packHalves gives each column whole runs, and rounds float32 to bfloat16. A checkpoint's matrices
// lie so already, and a table that is also gathered from is then held once.
func packHalves(w abi.View) *Pack {
	depth, columns, dtype := w.Dims[0], w.Dims[1], w.DType
	if dtype == abi.Float32 {
		dtype = abi.BFloat16
	} else if w.Strides[0] == 1 && w.Strides[1] >= depth && (w.Offset|w.Strides[1]|depth)%runHalves == 0 {
		return nil
	}
	stride := ceilDiv(depth, runHalves) * runHalves
	return &Pack{Form: "halves", Tensor: Tensor{DType: dtype, Layout: abi.Layout{Dims: w.Dims, Strides: []int{1, stride}}}, Bytes: func() []byte {
		packed, floats, halves := make([]uint16, columns*stride), abi.Elements[float32](w.Data), abi.Elements[uint16](w.Data)
		inParallel(columns, func(first, end int) {
			for column := first; column < end; column++ {
				for k := range depth {
					if at := placeOf(w, k, column); w.DType == abi.Float32 {
						packed[column*stride+k] = half.ToBFloat16(floats[at])
					} else {
						packed[column*stride+k] = halves[at]
					}
				}
			}
		})
		return abi.Bytes(packed)
	}}
}

func placeOf(matrix abi.View, row, column int) int {
	return matrix.Offset + row*matrix.Strides[0] + column*matrix.Strides[1]
}

// inParallel shares out the numbers below count among the cores.
func inParallel(count int, work func(first, end int)) {
	var workers sync.WaitGroup
	share := ceilDiv(count, runtime.GOMAXPROCS(0))
	for first := 0; first < count; first += share {
		workers.Go(func() { work(first, min(first+share, count)) })
	}
	workers.Wait()
}

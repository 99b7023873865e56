package ops

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/opcall"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// maxOutputs bounds the outputs that a guest can invent before the host checks them.
const maxOutputs = 1024

// placed is a tensor in the guest's memory.
type placed struct {
	*opcall.Tensor
	// record is the address of its description, and at that of its bytes.
	record, at int
	mapped     bool
	// made is set for an output once the op has asked for it.
	made bool
	file bool
}

// call runs the op on tensors, and appends to reply the outputs that it made and the
// inputs that were mapped.
func (g *guest) call(tensors, reply []opcall.Tensor) ([]opcall.Tensor, error) {
	// The guest must not see another call's bytes, or what the pool held before.
	for i := range tensors {
		if t := &tensors[i]; t.Output && t.Paged {
			clear(t.Region.Data)
		}
	}
	if err := g.window.reset(tensors); err != nil {
		return nil, err
	}
	g.tensors, g.selfSized = g.tensors[:0], 0
	for i := range tensors {
		if _, err := g.place(&placed{Tensor: &tensors[i]}); err != nil {
			return nil, err
		}
	}
	g.calling = true
	err := g.run.CallWithStack(context.Background(), nil)
	g.calling = false
	if err != nil {
		return nil, err
	}
	for i := range g.tensors {
		if t := &g.tensors[i]; t.made || t.mapped && !t.Output {
			reply = append(reply, g.collect(t))
		}
	}
	return reply, nil
}

func (g *guest) collect(t *placed) opcall.Tensor {
	result, data := *t.Tensor, g.memory.bytes[t.at:][:t.Region.Size]
	switch result.Paged = t.mapped; {
	case !t.Output:
	case t.mapped:
		clear(g.memory.bytes[t.at:][len(data):wholePages(len(data))]) // the next op may map it
	case t.Region.Segment != 0:
		copy(t.Region.Data, data)
	default:
		result.Region.Data = data
	}
	return result
}

// place puts a tensor in the window, with its record, whose address it returns.
func (g *guest) place(t *placed) (_ int, err error) {
	if t.Paged {
		if t.at, t.mapped, err = g.window.mapTensor(t.Tensor); err != nil {
			return 0, err
		}
	}
	const fields = 6
	recordSize, copySize := storage.RoundUp(4*(fields+len(t.Dims)), abi.Alignment), max(t.Region.Size, 1)
	if t.mapped {
		copySize = 0
	}
	if t.record, err = g.window.take(recordSize + copySize); err != nil {
		return 0, err
	}
	if !t.mapped {
		t.at = t.record + recordSize
		if !t.Output {
			copy(g.memory.bytes[t.at:], t.Region.Data)
		}
	}
	words, all := abi.Elements[uint32](g.memory.bytes[t.record:][:recordSize]), 0
	for i, n := range [fields]int{int(t.DType), len(t.Dims), t.record + 4*fields, abi.Layout{Dims: t.Dims}.Len(), t.at, t.Region.Size} {
		words[i], all = uint32(n), all|n
	}
	for axis, n := range t.Dims {
		words[fields+axis], all = uint32(n), all|n
	}
	if all != int(uint32(all)) {
		return 0, fmt.Errorf("%q has the shape %v, which is too large for WebAssembly", t.Name, t.Dims)
	}
	g.tensors = append(g.tensors, *t)
	return t.record, nil
}

func (g *guest) find(name []byte, matches func(*placed) bool) *placed {
	for i := range g.tensors {
		if t := &g.tensors[i]; t.Name == string(name) && matches(t) {
			return t
		}
	}
	return nil
}

// input returns 0 for an input or an attribute that the call lacks.
func (g *guest) input(name []byte) (int, error) {
	if t := g.find(name, func(t *placed) bool { return !t.Output && !t.file }); t != nil {
		return t.record, nil
	}
	return 0, nil
}

func (g *guest) file(name []byte) (int, error) {
	if t := g.find(name, func(t *placed) bool { return t.file }); t != nil {
		return t.record, nil
	}
	data, granted := g.files[string(name)]
	if !granted {
		return 0, fmt.Errorf("it asked for the file %q, and its files in the config are %q", name, slices.Sorted(maps.Keys(g.files)))
	}
	return g.place(&placed{file: true, Tensor: &opcall.Tensor{
		Name: string(name), DType: abi.Uint8, Dims: []int{len(data)}, Region: abi.Region{Size: len(data), Data: data},
	}})
}

// output gives the op the tensor that the host placed or, if it has none of that name and
// type, new memory. The host then judges whether the signature allows that.
func (g *guest) output(name []byte, dtype abi.DType, dims []int, textSize int) (int, error) {
	if g.find(name, func(t *placed) bool { return t.made }) != nil {
		return 0, fmt.Errorf("it made the output %q twice", name)
	}
	if t := g.find(name, func(t *placed) bool { return t.Output && t.DType == dtype && slices.Equal(t.Dims, dims) }); t != nil {
		t.made = true
		return t.record, nil
	}
	t := &opcall.Tensor{Name: string(name), DType: dtype, Dims: slices.Clone(dims), Output: true}
	count, err := abi.Count(t.Dims)
	t.Region.Size = dtype.Size(count)
	if dtype == abi.String {
		t.Region.Size = opcall.EndSize*count + textSize
	}
	switch g.selfSized += t.Region.Size; {
	case err != nil || !dtype.Valid():
		return 0, fmt.Errorf("its output %q is %v%v, which no tensor can be", t.Name, dtype, t.Dims)
	case g.selfSized > g.memory.limit:
		return 0, fmt.Errorf("its output %q, of %v%v, takes it past its memory limit of %s", t.Name, dtype, t.Dims, storage.FormatSize(g.memory.limit))
	case len(g.tensors) > maxOutputs:
		return 0, fmt.Errorf("it made more than %d outputs", maxOutputs)
	}
	return g.place(&placed{Tensor: t, made: true})
}

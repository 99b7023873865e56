package onnx

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tenon-runtime/tenon/abi"
)

// smallTensor is the size up to which an initializer is read at once. Shapes,
// axes and other values that lowering needs are far smaller.
const smallTensor = 4 << 10

// The fields of a TensorProto that can hold its elements.
const (
	floatData  protowire.Number = 4
	int32Data  protowire.Number = 5
	stringData protowire.Number = 6
	int64Data  protowire.Number = 7
	rawData    protowire.Number = 9
	doubleData protowire.Number = 10
	uint64Data protowire.Number = 11
)

// typedField gives the field that holds a dtype's elements when they are not raw.
func typedField(dtype abi.DType) (protowire.Number, protowire.Type) {
	switch dtype {
	case abi.Float32:
		return floatData, protowire.Fixed32Type
	case abi.Float64:
		return doubleData, protowire.Fixed64Type
	case abi.Int64:
		return int64Data, protowire.VarintType
	case abi.Uint32, abi.Uint64:
		return uint64Data, protowire.VarintType
	}
	return int32Data, protowire.VarintType
}

// storage says where a TensorProto keeps its elements.
type storage struct {
	message field
	// raw is raw_data, and packed is the last run of float_data or double_data.
	raw, packed field
	external    bool
	entries     map[string]string
}

func (d *decoder) tensor(message field) *Tensor { return d.tensorOrExtent(message, false) }

// tensorOrExtent decodes a tensor. If lazy, large ones stay in their files where they can.
func (d *decoder) tensorOrExtent(message field, lazy bool) *Tensor {
	t, s := &Tensor{}, storage{message: message, entries: map[string]string{}}
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			t.Dims = d.appendInts(t.Dims, f)
		case 2:
			t.DType = d.dtype(f)
		case 3:
			d.failf("segmented tensors are not supported")
		case 8:
			t.Name = d.string(f)
		case 13:
			key, value := d.pair(f)
			s.entries[key] = value
		case 14:
			s.external = d.int(f) == 1
		case stringData:
			t.Strings = append(t.Strings, d.string(f))
		case rawData:
			d.has(f, protowire.BytesType)
			s.raw = f
		case floatData, doubleData:
			s.packed = f
		}
	}
	if d.err == nil {
		d.elements(t, s, lazy)
	}
	if d.err != nil && t.Name != "" {
		d.err = fmt.Errorf("tensor %q: %w", t.Name, d.err)
	}
	return t
}

func (d *decoder) elements(t *Tensor, s storage, lazy bool) {
	count, err := abi.Count(t.Dims)
	size := int64(t.DType.Size(count))
	lazy = lazy && size > smallTensor
	typed, _ := typedField(t.DType)
	switch {
	case err != nil:
		d.err = err
	case !t.DType.Valid():
		d.failf("its dtype, %s, is not supported", dtypeName(t.DType))
	case t.DType == abi.String:
		d.err = checkSize(t, int64(count), int64(len(t.Strings)), "strings")
	case t.Strings != nil:
		d.failf("its dtype is %s, but it holds strings", t.DType)
	case s.external:
		if t.Extent, d.err = externalExtent(t, size, s.entries); d.err == nil {
			d.err = d.external(t, !lazy)
		}
	case s.raw.size() > 0:
		d.rawElements(t, size, s.raw, lazy)
	case s.packed.number == typed && s.packed.wire == protowire.BytesType &&
		s.packed.size() == size && d.occursOnce(s.message, typed):
		d.rawElements(t, size, s.packed, lazy)
	default:
		d.typedElements(t, size, s.message)
	}
}

func (d *decoder) occursOnce(message field, number protowire.Number) bool {
	n := 0
	for f := range d.fields(message) {
		if f.number == number {
			n++
		}
	}
	return n == 1
}

func (d *decoder) rawElements(t *Tensor, size int64, f field, lazy bool) {
	if err := checkSize(t, size, f.size(), "bytes"); err != nil {
		d.failf("%w", err)
		return
	}
	if lazy {
		t.Extent = &Extent{Offset: f.at, Size: size, bools: t.DType == abi.Bool}
		return
	}
	t.Data = aligned(size)
	d.readAt(t.Data, f.at)
	if t.DType == abi.Bool {
		normalizeBools(t.Data)
	}
}

// typedElements gathers elements that are stored as numbers. Each number holds
// the bits of one element, or one byte of packed narrower elements.
func (d *decoder) typedElements(t *Tensor, size int64, message field) {
	number, wire := typedField(t.DType)
	width := int64(t.DType.Size(1))
	if size/width <= message.size() { // Otherwise they cannot all be there: only count them.
		t.Data = aligned(size)
	}
	var at int64
	for f := range d.fields(message) {
		if f.number != number {
			continue
		}
		for value := range d.numbers(f, wire) {
			if t.DType == abi.Bool {
				value = min(value, 1)
			}
			for i := range min(width, int64(len(t.Data))-at) {
				t.Data[at+i] = byte(value >> (8 * i))
			}
			at += width
		}
	}
	if d.err == nil {
		d.err = checkSize(t, size/width, at/width, "values")
	}
}

func checkSize(t *Tensor, want, got int64, unit string) error {
	if want != got {
		return fmt.Errorf("%s%v needs %d %s, got %d", t.DType, t.Dims, want, unit, got)
	}
	return nil
}

// aligned allocates bytes that can be viewed as any dtype.
func aligned(size int64) []byte {
	if size == 0 {
		return nil
	}
	return abi.Bytes(make([]uint64, (size+7)/8))[:size:size]
}

// normalizeBools makes every true a 1, as kernels expect.
func normalizeBools(data []byte) {
	for i, b := range data {
		data[i] = min(b, 1)
	}
}

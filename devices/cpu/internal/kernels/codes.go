package kernels

import (
	"sync"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/internal/half"
)

func isByte(dtype abi.DType) bool { return dtype == abi.Uint8 || dtype == abi.Int8 }

// signFlip is the bit that makes signed codes unsigned, by adding itself. Other codes
// have none.
func signFlip(dtype abi.DType) uint32 {
	if !dtype.IsSigned() {
		return 0
	}
	return 1 << (dtype.Bits() - 1)
}

// codeAt returns the bits of an element of at most 16, given its place in the buffer.
func codeAt(v *abi.View, place int) uint32 {
	bits := v.DType.Bits()
	if bits == 16 {
		return uint32(abi.Elements[uint16](v.Data)[place])
	}
	return uint32(v.Data[place*bits>>3]) >> (place * bits & 7) & (1<<bits - 1)
}

// numbers reads elements as floats. It has the value of every code of a narrow dtype,
// and is empty for Float32.
type numbers []float32

var numbersOfDType sync.Map

// numbersOf returns a dtype's numbers. There are none if it is wide, and not Float32.
func numbersOf(dtype abi.DType) (n numbers, ok bool) {
	if dtype.Bits() > 16 {
		return nil, dtype == abi.Float32
	}
	if known, ok := numbersOfDType.Load(dtype); ok {
		return known.(numbers), true
	}
	// Each code lies in the lowest bits of two bytes.
	codes := make([]uint16, 1<<dtype.Bits())
	for i := range codes {
		codes[i] = uint16(i)
	}
	n = make(numbers, len(codes))
	err := reference.Run(&abi.Call{
		Node:    &abi.Node{Primitive: abi.Cast{}},
		Inputs:  []abi.View{{DType: dtype, Data: abi.Bytes(codes), Layout: abi.Layout{Dims: []int{len(n)}, Strides: []int{16 / dtype.Bits()}}}},
		Outputs: []abi.View{{DType: abi.Float32, Data: abi.Bytes(n), Layout: abi.Dense(len(n))}},
	})
	if err != nil {
		return nil, false
	}
	numbersOfDType.Store(dtype, n)
	return n, true
}

func (n numbers) at(v *abi.View, place int) float32 {
	if n == nil {
		return abi.Elements[float32](v.Data)[place]
	}
	return n[codeAt(v, place)]
}

// coded is a tensor (code − zero)·scale.
type coded struct {
	codes, scales, zeros   *abi.View
	codeValues, zeroValues numbers
}

// newCoded reports whether the three operands have dtypes that it can read.
func newCoded(operands []abi.Operand) (c coded, ok bool) {
	if c.codeValues, ok = numbersOf(operands[0].DType); ok {
		c.zeroValues, ok = numbersOf(operands[2].DType)
	}
	return c, ok
}

func (c *coded) bind(views []abi.View) { c.codes, c.scales, c.zeros = &views[0], &views[1], &views[2] }

// fits reports whether the scales and zeros have one element for each block along an axis.
func (c *coded) fits(axis, block int) bool {
	if len(c.scales.Dims) != len(c.codes.Dims) || !hasDims(c.scales.Dims, *c.zeros) {
		return false
	}
	for k, size := range c.codes.Dims {
		if k == axis {
			size = (size-1)/block + 1
		}
		if c.scales.Dims[k] != size {
			return false
		}
	}
	return true
}

// placeOf returns where a view's element lies, given its number in row-major order.
func placeOf(v *abi.View, element int) int {
	place := v.Offset
	for k := len(v.Dims) - 1; element > 0; k-- {
		place += element % v.Dims[k] * v.Strides[k]
		element /= v.Dims[k]
	}
	return place
}

// halfConversion returns the routine of a cast between Float32 and a 16-bit float.
func (b *builder) halfConversion(from, to abi.DType) mapper {
	switch [2]abi.DType{from, to} {
	case [2]abi.DType{abi.Float16, abi.Float32}, [2]abi.DType{abi.BFloat16, abi.Float32}:
		return alongRuns(b.tier.Halves(from).Widen)
	case [2]abi.DType{abi.Float32, abi.Float16}:
		return alongRuns(b.tier.ToHalf)
	case [2]abi.DType{abi.Float32, abi.BFloat16}:
		return alongRuns(func(dst []uint16, x []float32) {
			for i, v := range x {
				dst[i] = half.ToBFloat16(v)
			}
		})
	}
	return nil
}

// alongRuns applies a routine to whole rows, or else to single elements.
//
//go:noinline
func alongRuns[Y, X any](routine func(dst []Y, x []X)) mapper {
	return func(dst simd.Grid, in [3]simd.Grid, rows, cols int) {
		run := 1
		if dst.Col == int(unsafe.Sizeof(*new(Y))) && in[0].Col == int(unsafe.Sizeof(*new(X))) {
			run = cols
		}
		for r := range rows {
			for c := 0; c < cols; c += run {
				routine(unsafe.Slice(simd.At[Y](dst, r, c), run), unsafe.Slice(simd.At[X](in[0], r, c), run))
			}
		}
	}
}

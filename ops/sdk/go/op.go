// Package op is the SDK for writing a Tenon op in Go.
//
//	func init() {
//		op.Register(`
//			input  x float32[...]
//			output y float32[...]`, double)
//	}
//
//	func double(c *op.Call) error {
//		x, shape := op.Input[float32](c, "x")
//		y := op.Output[float32](c, "y", shape...)
//		for i := range x {
//			y[i] = 2 * x[i]
//		}
//		return nil
//	}
//
// Nothing is copied, so every slice and string that a Call gives is valid only until the
// op returns, and those of inputs must not be written to. Clone what you keep.
//
// A name or a type that contradicts the signature is a mistake in the op, and panics.
// Outside WebAssembly, a test can make a Call with [NewCall].
package op

import (
	"encoding/binary"
	"fmt"
	"unsafe"
)

// Call is one run of the op.
type Call struct {
	backend
	// texts are outputs of strings, whose size is known only when the op has returned.
	texts []text
}

type text struct {
	name    string
	shape   []int
	strings []string
}

// Tensor is a tensor of any dtype, as bytes.
type Tensor struct {
	DType DType
	Shape []int
	Bytes []byte
}

var registered struct {
	signature string
	run       func(*Call) error
}

// Register makes run the module's op. Call it from init, since main never runs. An error
// fails that call with its message.
func Register(signature string, run func(*Call) error) {
	registered.signature, registered.run = signature, run
}

// Input returns the elements and the shape of an input, or of an attribute that is a list.
func Input[T Element](c *Call, name string) ([]T, []int) {
	r, dtype := c.input(name), dtypeOf[T]()
	if r == nil || r.dtype != dtype {
		panic(misread(name, r, *new(T)))
	}
	if dtype == String {
		return any(r.strings()).([]T), r.shape()
	}
	return unsafe.Slice((*T)(r.data()), r.count), r.shape()
}

// Attribute returns an attribute of the kind int (as int64), float (as float32), bool or string.
func Attribute[T Element](c *Call, name string) T {
	values, _ := Input[T](c, name)
	return values[0]
}

// Output makes an output of zeros, and returns its elements for the op to set.
func Output[T Element](c *Call, name string, shape ...int) []T {
	dtype := dtypeOf[T]()
	if dtype == String {
		return any(c.newText(name, shape)).([]T)
	}
	r := c.output(name, dtype, shape, 0)
	return unsafe.Slice((*T)(r.data()), r.count)
}

// Tensor returns an input of any dtype, or false if it is optional and left out.
func (c *Call) Tensor(name string) (Tensor, bool) {
	if r := c.input(name); r != nil {
		return r.tensor(), true
	}
	return Tensor{}, false
}

// NewTensor makes an output of any dtype but String.
func (c *Call) NewTensor(name string, dtype DType, shape ...int) Tensor {
	return c.output(name, dtype, shape, 0).tensor()
}

// File returns one of the files that the config grants. Each call that asks gets a copy,
// so parse it once.
func (c *Call) File(name string) []byte { return c.file(name) }

// Logf writes a line to the host's log.
func (c *Call) Logf(format string, args ...any) { c.log(fmt.Sprintf(format, args...)) }

func (c *Call) newText(name string, shape []int) []string {
	strings := make([]string, count(shape))
	c.texts = append(c.texts, text{name, append([]int{}, shape...), strings})
	return strings
}

func (c *Call) flush() {
	for _, t := range c.texts {
		size := 0
		for _, s := range t.strings {
			size += len(s)
		}
		packed, end := c.output(t.name, String, t.shape, size).bytes(), 0
		for i, s := range t.strings {
			end += copy(packed[4*len(t.strings)+end:], s)
			binary.LittleEndian.PutUint32(packed[4*i:], uint32(end))
		}
	}
	c.texts = nil
}

func misread(name string, r *record, as any) string {
	if r == nil {
		return fmt.Sprintf("the call has no %q", name)
	}
	return fmt.Sprintf("%q has the dtype %d, and was read as %T", name, r.dtype, as)
}

func (r *record) bytes() []byte  { return unsafe.Slice((*byte)(r.data()), r.size) }
func (r *record) tensor() Tensor { return Tensor{r.dtype, r.shape(), r.bytes()} }

func (r *record) strings() []string {
	strings, packed := make([]string, r.count), r.bytes()
	text := packed[4*len(strings):]
	all, start := unsafe.String(unsafe.SliceData(text), len(text)), 0
	for i := range strings {
		end := int(binary.LittleEndian.Uint32(packed[4*i:]))
		strings[i], start = all[start:end], end
	}
	return strings
}

func count(shape []int) int {
	n := 1
	for _, size := range shape {
		n *= size
	}
	return n
}

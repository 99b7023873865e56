//go:build !wasip1

package op

import (
	"encoding/json"
	"fmt"
	"log"
	"regexp"
	"unsafe"
)

// backend stands in for the sandbox, in tests.
type backend struct {
	inputs, outputs map[string]*record
	files           map[string][]byte
}

// record is a tensor.
type record struct {
	dtype       DType
	dims        []int
	count, size int
	words       []uint64 // aligned for any dtype
}

func (r *record) data() unsafe.Pointer { return unsafe.Pointer(&r.words[0]) }
func (r *record) shape() []int         { return r.dims }

// NewCall returns a call for a test to pass to the op's function. Its attributes have the
// defaults of the registered signature.
func NewCall(files map[string][]byte) *Call {
	c := &Call{backend: backend{map[string]*record{}, map[string]*record{}, files}}
	for _, m := range defaultLine.FindAllStringSubmatch(registered.signature, -1) {
		name, kind, isList, value := m[1], m[2], m[3] != "", m[4]
		switch kind {
		case "int":
			giveDefault[int64](c, name, isList, value)
		case "float":
			giveDefault[float32](c, name, isList, value)
		case "string":
			giveDefault[string](c, name, isList, value)
		case "bool":
			Give(c, name, []bool{value == "true" || value == "1"})
		}
	}
	return c
}

var defaultLine = regexp.MustCompile(`(?m)^\s*attribute\s+(\S+)\s+(int|float|string|bool)(s?)\s*=\s*(.*\S)`)

func giveDefault[T Element](c *Call, name string, isList bool, value string) {
	if !isList {
		value = "[" + value + "]"
	}
	var values []T
	if err := json.Unmarshal([]byte(value), &values); err != nil {
		panic(fmt.Sprintf("the default of %q: %v", name, err))
	}
	if isList {
		Give(c, name, values, len(values))
	} else {
		Give(c, name, values)
	}
}

// Give sets an input or an attribute of a call from [NewCall].
func Give[T Element](c *Call, name string, values []T, shape ...int) {
	if len(values) != count(shape) {
		panic(fmt.Sprintf("%q has %d elements and the shape %v", name, len(values), shape))
	}
	staging := &Call{backend: backend{outputs: map[string]*record{}}}
	copy(Output[T](staging, name, shape...), values)
	staging.flush()
	c.inputs[name] = staging.outputs[name]
}

// Result returns the elements and the shape of an output that the op made.
func Result[T Element](c *Call, name string) ([]T, []int) {
	c.flush()
	return Input[T](&Call{backend: backend{inputs: c.outputs}}, name)
}

func (b backend) input(name string) *record { return b.inputs[name] }

func (b backend) output(name string, dtype DType, shape []int, textSize int) *record {
	if _, made := b.outputs[name]; made {
		panic(fmt.Sprintf("the output %q is made twice", name))
	}
	// The width of each dtype, by number. That of a string is the width of its offset.
	bits := [...]int{0, 32, 8, 8, 16, 16, 32, 64, 32, 8, 16, 64, 32, 64, 0, 0, 16, 8, 8, 8, 8, 4, 4, 4, 8, 2, 2}
	size := (count(shape)*bits[dtype]+7)/8 + textSize
	b.outputs[name] = &record{dtype, append([]int{}, shape...), count(shape), size, make([]uint64, size/8+1)}
	return b.outputs[name]
}

func (b backend) file(name string) []byte {
	content, granted := b.files[name]
	if !granted {
		panic(fmt.Sprintf("the call has no file %q", name))
	}
	return content
}

func (backend) log(line string) { log.Print(line) }

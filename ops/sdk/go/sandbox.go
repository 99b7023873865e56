//go:build wasip1

package op

import (
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"unsafe"
)

//go:wasmimport tenon declare
func declare(signature string)

//go:wasmimport tenon input
func input(name string) unsafe.Pointer

//go:wasmimport tenon file
func file(name string) unsafe.Pointer

//go:wasmimport tenon output
func output(name string, dtype uint32, dims *uint32, rank, textSize uint32) unsafe.Pointer

//go:wasmimport tenon print
func log(line string)

//go:wasmimport tenon fail
func fail(message string)

//go:wasmexport tenon_abi_1
func version() {}

//go:wasmexport tenon_describe
func describe() { declare(registered.signature) }

// Each call reuses these, since allocating would be most of a small op's time.
var (
	call   Call
	shapes []int
	dims   [64]uint32
)

//go:wasmexport tenon_run
func run() {
	shapes = shapes[:0]
	if err := registered.run(&call); err != nil {
		call.texts = nil
		fail(err.Error())
	} else if call.texts != nil {
		call.flush()
	}
}

// reserved keeps the collector from reusing what the sandbox was given.
var reserved [][]byte

//go:wasmexport tenon_reserve
func reserve(size uint32) unsafe.Pointer {
	memory := make([]byte, size)
	reserved = append(reserved, memory)
	// The collector would let garbage grow as large as these, past the op's own limit.
	const ownHeap = 8 << 20
	heap := ownHeap
	for _, r := range reserved {
		heap += len(r)
	}
	debug.SetGCPercent(max(100*ownHeap/heap, 1))
	return unsafe.Pointer(&memory[0])
}

// record is the ABI's description of a tensor. It is read where it lies, since calls and
// copies cost Go far more in WebAssembly than they do natively.
type record struct {
	dtype                            DType
	rank, dims, count, address, size uint32
}

func (r *record) data() unsafe.Pointer { return unsafe.Add(nil, r.address) }

func (r *record) shape() []int {
	start := len(shapes)
	for axis := range r.rank {
		shapes = append(shapes, int(*(*uint32)(unsafe.Add(nil, r.dims+4*axis))))
	}
	return shapes[start:len(shapes):len(shapes)]
}

type backend struct{}

func (backend) input(name string) *record { return (*record)(input(name)) }
func (backend) file(name string) []byte   { return (*record)(file(name)).bytes() }
func (backend) log(line string)           { log(line) }

func (backend) output(name string, dtype DType, shape []int, textSize int) *record {
	for axis, size := range shape {
		if axis >= len(dims) || uint(size) > math.MaxUint32 {
			panic(impossible(name, shape))
		}
		dims[axis] = uint32(size)
	}
	return (*record)(output(name, uint32(dtype), &dims[0], uint32(len(shape)), uint32(textSize)))
}

func impossible(name string, shape []int) string {
	return fmt.Sprintf("the output %q cannot have the shape %v", name, slices.Clone(shape)) // or every shape would escape
}

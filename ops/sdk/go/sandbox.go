//go:build wasip1

package op

import (
	"fmt"
	"math"
	"runtime/debug"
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

//go:wasmexport tenon_run
func run() {
	var c Call
	if err := registered.run(&c); err != nil {
		fail(err.Error())
		return
	}
	c.flush()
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

type backend struct{}

func (backend) input(name string) (Tensor, bool) {
	if record := input(name); record != nil {
		return tensorAt(record), true
	}
	return Tensor{}, false
}

func (backend) output(name string, dtype DType, shape []int, textSize int) Tensor {
	dims := make([]uint32, len(shape)+1)
	for axis, size := range shape {
		if dims[axis] = uint32(size); size < 0 || size > math.MaxUint32 {
			panic(fmt.Sprintf("the output %q cannot have the size %d", name, size))
		}
	}
	return tensorAt(output(name, uint32(dtype), &dims[0], uint32(len(shape)), uint32(textSize)))
}

func (backend) file(name string) []byte { return tensorAt(file(name)).Bytes }
func (backend) log(line string)         { log(line) }

func tensorAt(record unsafe.Pointer) Tensor {
	r := (*struct{ dtype, rank, dims, count, data, size uint32 })(record)
	t := Tensor{DType(r.dtype), make([]int, r.rank), unsafe.Slice((*byte)(unsafe.Add(nil, r.data)), r.size)}
	for axis, size := range unsafe.Slice((*uint32)(unsafe.Add(nil, r.dims)), r.rank) {
		t.Shape[axis] = int(size)
	}
	return t
}

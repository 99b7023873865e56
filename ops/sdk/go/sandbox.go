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

// Each call reuses these, since allocating would be most of a small op's time.
var (
	call   Call
	shapes []int
	dims   = make([]uint32, 0, 8)
)

//go:wasmexport tenon_run
func run() {
	call.texts, shapes = nil, shapes[:0]
	if err := registered.run(&call); err != nil {
		fail(err.Error())
		return
	}
	call.flush()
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
	dims = dims[:0]
	for _, size := range shape {
		if dims = append(dims, uint32(size)); size < 0 || size > math.MaxUint32 {
			panic(fmt.Sprintf("the output %q cannot have the size %d", name, size))
		}
	}
	return tensorAt(output(name, uint32(dtype), unsafe.SliceData(dims), uint32(len(shape)), uint32(textSize)))
}

func (backend) file(name string) []byte { return tensorAt(file(name)).Bytes }
func (backend) log(line string)         { log(line) }

func tensorAt(record unsafe.Pointer) Tensor {
	r := (*struct{ dtype, rank, dims, count, data, size uint32 })(record)
	start := len(shapes)
	for _, size := range unsafe.Slice((*uint32)(unsafe.Add(nil, r.dims)), r.rank) {
		shapes = append(shapes, int(size))
	}
	return Tensor{DType(r.dtype), shapes[start:len(shapes):len(shapes)], unsafe.Slice((*byte)(unsafe.Add(nil, r.data)), r.size)}
}

package ops

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/tetratelabs/wazero/api"

	"github.com/tenon-runtime/tenon/abi"
)

const (
	importModule = "tenon"
	maxRank      = 64
)

// provideImports defines the functions of the ABI. Each stops the guest by panicking,
// which wazero turns into an error that has the guest's stack.
func (g *guest) provideImports() error {
	builder := g.runtime.NewHostModuleBuilder(importModule)
	define := func(name string, params, results int, body func(stack []uint64)) {
		i32 := []api.ValueType{api.ValueTypeI32}
		function := api.GoFunc(func(_ context.Context, stack []uint64) { body(stack) })
		builder.NewFunctionBuilder().WithGoFunction(function, slices.Repeat(i32, params), slices.Repeat(i32, results)).WithName(name).Export(name)
	}
	define("declare", 2, 0, func(stack []uint64) { g.signature = string(g.text(stack)) })
	define("print", 2, 0, func(stack []uint64) {
		g.log(g.text(stack))
		g.log([]byte{'\n'})
	})
	define("fail", 2, 0, func(stack []uint64) {
		if !g.failed {
			g.failed, g.failure = true, string(g.text(stack))
		}
	})
	define("input", 2, 1, func(stack []uint64) { stack[0] = record(g.input(g.name(stack))) })
	define("file", 2, 1, func(stack []uint64) { stack[0] = record(g.file(g.name(stack))) })
	define("output", 6, 1, func(stack []uint64) {
		name, dtype, rank := g.name(stack), uint32(stack[2]), uint32(stack[4])
		if dtype > 0xFF || rank > maxRank {
			panic(fmt.Errorf("its output %q has the dtype %d and the rank %d", name, dtype, rank))
		}
		dims, words := g.dims[:rank], g.read(stack[3], uint64(4*rank))
		for axis := range dims {
			dims[axis] = int(binary.LittleEndian.Uint32(words[4*axis:]))
		}
		stack[0] = record(g.output(name, abi.DType(dtype), dims, int(uint32(stack[5]))))
	})
	_, err := builder.Instantiate(context.Background())
	return err
}

func record(address int, err error) uint64 {
	if err != nil {
		panic(err)
	}
	return uint64(address)
}

func (g *guest) read(address, size uint64) []byte {
	from, n := int(uint32(address)), int(uint32(size))
	if from+n > len(g.memory.bytes) {
		panic(fmt.Errorf("it passed %d bytes at %d, which is outside its memory", n, from))
	}
	return g.memory.bytes[from : from+n]
}

// text reads the first two arguments.
func (g *guest) text(stack []uint64) []byte {
	text := g.read(stack[0], stack[1])
	return text[:min(len(text), maxText)]
}

func (g *guest) name(stack []uint64) []byte {
	if !g.calling {
		panic(errors.New("it asked for a tensor or a file outside " + runExport))
	}
	return g.text(stack)
}

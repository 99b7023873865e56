// Package kernels runs primitives on a pool of workers, with the routines of one tier.
//
// A kernel is chosen for each node when a program is prepared. On every run it binds
// the call's sizes into state that belongs to the stream, and hands that to the
// workers as a set of tasks.
//
// A function that returns a routine as a closure is marked go:noinline. Where the compiler
// inlines one, it inlines nothing within the closure, and every element costs a call.
package kernels

import (
	"unsafe"

	"github.com/klauspost/cpuid/v2"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/pages"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
	"github.com/tenon-runtime/tenon/internal/blocks"
)

// Engine is what all the programs and streams of a device share.
type Engine struct {
	tier    *simd.Tier
	threads int
	// l1 and l2 are the bytes in a core's data caches.
	l1, l2 int

	pool      *workers.Pool
	store     packs.Store
	memory    pages.Block
	scratches []scratch
}

// The sizes of a worker's buffers, in float32 elements unless they say otherwise.
const (
	leftSize  = 366 << 10
	rightSize = 128 << 10
	tableSize = 4 << 10 // pointers
	// pieceSize is the elements that go through a chain of steps together, in L1.
	pieceSize = 2 << 10
	// maxDepth bounds the elements that a tile reads through one pointer.
	maxDepth  = 1 << 10
	zerosSize = 4 << 10
)

// buffers is a worker's memory.
type buffers struct {
	// left and right are for the two sides of a product.
	left  [leftSize]float32
	right [rightSize]float32
	// pieces have room for elements of any width.
	pieces [3][2 * pieceSize]float32
	// zeros stands in for padding, and discard takes what falls outside an image.
	zeros   [zerosSize]float32
	discard [maxDepth]float32
}

// This does not compile if a worker would take a second huge page.
const _ = 2<<20 - unsafe.Sizeof(buffers{})

// scratch is a worker's private state.
type scratch struct {
	*buffers
	table   [tableSize]unsafe.Pointer
	tile    simd.Tile
	window  simd.Window
	strip   simd.Strip
	patch   simd.Patch
	listing simd.Listing
	// unlisted counts down the slices of a product in which not to look for zeros.
	unlisted int
	// direct marks the patches of a Winograd task that have outliers.
	direct [winogradRows]bool
	// packedKeys are those that attention has left in right, for a later task on the same head.
	packedKeys span

	integers integerScratch
	blocks   [simd.MostDotPanels]simd.Blocks
	block    blocks.Block
}

// NewEngine starts an engine with the given number of workers.
func NewEngine(tier *simd.Tier, threads int) (*Engine, error) {
	const size = int(unsafe.Sizeof(buffers{}))
	memory, err := pages.Allocate(threads * size)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		tier: tier, threads: threads, l1: 32 << 10, l2: 512 << 10,
		pool: workers.NewPool(threads, tier.Pause), memory: memory, scratches: make([]scratch, threads),
	}
	e.store.SetTier(tier.Name)
	if cache := cpuid.CPU.Cache; cache.L1D > 0 && cache.L2 > 0 {
		e.l1, e.l2 = cache.L1D, cache.L2
	}
	for i := range e.scratches {
		e.scratches[i].buffers = (*buffers)(unsafe.Pointer(&memory.Data[i*size]))
	}
	return e, nil
}

// ScratchBytes is the workers' memory, all of which is set aside at the start.
func (e *Engine) ScratchBytes() int {
	return len(e.memory.Data) + e.threads*int(unsafe.Sizeof(scratch{}))
}

// NewRunner makes the state of a stream.
func (e *Engine) NewRunner(priority abi.Priority) *Runner {
	return &Runner{Engine: e, team: e.pool.NewTeam(priority)}
}

// Close frees the engine. Nothing may be running.
func (e *Engine) Close() {
	e.pool.Close()
	e.memory.Free()
}

func (e *Engine) scratch(worker *workers.Worker) *scratch { return &e.scratches[worker.Index] }

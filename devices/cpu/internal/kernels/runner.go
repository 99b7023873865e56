package kernels

import (
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/packs"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
	"github.com/tenon-runtime/tenon/plugins"
)

// errUnsuited sends a call to the reference kernel: one that is degenerate, or that
// is wrong, so that the error is worded in one place.
var errUnsuited = errors.New("the tuned kernel does not take this call")

// Runner runs one stream's jobs. It holds the state of the kernel that is running,
// so that a warm run allocates nothing.
type Runner struct {
	*Engine
	team *workers.Team
	// part is a call that one kernel makes to another.
	part abi.Call
	// row is the output of the copy that StoreRow makes.
	row [1]abi.View

	// upcoming is the panels that a later call will read first, or nil.
	upcoming *packs.Pack

	epilogue      epilogue
	elementwise   elementwise
	mapping       mapping
	gathering     gathering
	appending     appending
	product       product
	matrixRows    matrixRows
	doubleProduct doubleProduct
	windowRows    windowRows
	winograd      winograd
	finiteCheck   finiteCheck
	windows       windows
	strips        strips
	regions       regions
	attention     attention
	rowwise       rowwise
	reduction     reduction
	accumulation  accumulation
	sorting       sorting
	indexing      indexing
	recurrence    recurrence

	packedAttention packedAttention
	pagedAttention  pagedAttention
	rotation        rotation
	storing         storing
	rowReduction    rowReduction
	// rowOffsets are those of the packed rows at hand, once checked.
	rowOffsets []int

	bounding       bounding
	dequantizing   dequantizing
	integerProduct integerProduct
	byteRows       byteRows
	byteWindows    byteWindows
	blockWeights   blockWeights
	blockDots      blockDots
	codedProduct   codedProduct
	packGather     packGather
}

// Run runs a job's calls in order.
func (r *Runner) Run(program *Executable, job *plugins.Job) error {
	begun, calls := time.Now(), job.Binding.Calls
	defer r.team.End()
	if err := r.team.Begin(job.Monitor); err != nil {
		return err
	}
	if r.threads > 1 && isSmall(calls) {
		r.team.WakeNoneUntil(begun.Add(smallTime))
	}
	for i, fetched := 0, 0; i < len(calls); i = nodeAfter(calls, i) {
		if err := r.team.Checkpoint(); err != nil {
			return err
		}
		if i == fetched { // and not on a loop's later trips
			r.fetchAfter(&calls[i])
			fetched++
		}
		var start time.Duration
		if job.Timings != nil {
			start = time.Since(begun)
		}
		r.upcoming = program.upcoming[i]
		if err := r.call(program.kernels[i], &calls[i]); errors.Is(err, plugins.ErrCancelled) {
			return err
		} else if err != nil {
			return fmt.Errorf("%s: %w", calls[i].Node.Label, err)
		}
		if job.Timings != nil {
			addTime(&job.Timings[i], start, time.Since(begun))
		}
	}
	separate(job.Timings)
	return nil
}

// fetchAfter starts to fetch the next few calls, whose views and sizes follow those of this one.
// A decoder's weights push them out of every cache, and a small kernel would wait for each in turn.
func (r *Runner) fetchAfter(call *abi.Call) {
	out := &call.Outputs[0]
	r.tier.Fetch(simd.Grid{Data: unsafe.Pointer(call)}, 1, 4*simd.CacheLine/simd.Float)
	r.tier.Fetch(simd.Grid{Data: unsafe.Pointer(out)}, 1, 12*simd.CacheLine/simd.Float)
	r.tier.Fetch(simd.Grid{Data: unsafe.Pointer(unsafe.SliceData(out.Dims))}, 1, 8*simd.CacheLine/simd.Float)
}

func (r *Runner) call(tuned kernel, call *abi.Call) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a kernel panicked: %v", cause)
		}
	}()
	if tuned == nil {
		return r.reference(call)
	}
	if call.Outputs[0].Len() == 0 {
		return nil
	}
	if err := tuned(r, call); !errors.Is(err, errUnsuited) {
		return err
	}
	return r.reference(call)
}

// hasDims reports whether every view has the given dimensions. Routines check no
// bounds, so kernels check the sizes that they rely on.
func hasDims(dims []int, views ...abi.View) bool {
	for i := range views {
		if !slices.Equal(views[i].Dims, dims) {
			return false
		}
	}
	return true
}

package exec

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/tenon-runtime/tenon/host/internal/compile"
	"github.com/tenon-runtime/tenon/host/internal/compile/jobs"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/run/supervisor"
	"github.com/tenon-runtime/tenon/host/internal/run/weights"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// maxVariants bounds what one function keeps compiled.
const maxVariants = 16

// Engine is what the functions of one host share.
type Engine struct {
	// Device returns a device that a job names.
	Device  func(name string) *supervisor.Device
	Budget  *storage.Budget
	Weights *weights.Store
	Debug   compile.Debug
	// Threads is the CPU device's, which also bounds each step of the host.
	Threads int
}

// Function is a lowered function with its compiled variants. It is safe for
// concurrent use.
type Function struct {
	engine *Engine
	source *lower.Function
	// weights hold the constants of source. Each variant holds them too.
	weights   []*weights.Bundle
	compiling chan struct{}

	mu       sync.Mutex
	variants []*variant // the most recently used is first
}

// NewFunction returns a function whose constants lie in the given bundles, which
// the caller must hold until it closes the function.
func (e *Engine) NewFunction(source *lower.Function, bundles []*weights.Bundle) *Function {
	return &Function{engine: e, source: source, weights: bundles, compiling: make(chan struct{}, 1)}
}

// Close frees the variants. No run may be under way, or start later.
func (f *Function) Close() {
	f.mu.Lock()
	variants := f.variants
	f.variants = nil
	f.mu.Unlock()
	for _, v := range variants {
		v.release()
	}
}

// Prepare compiles the function for arguments like these, and sends the programs to their
// devices. The tensors may be only a dtype and a shape, with no elements.
func (f *Function) Prepare(ctx context.Context, args []value.Value) error {
	v, err := f.compile(ctx, args)
	if err != nil {
		return err
	}
	f.keep(v)
	// A call to a device cannot be abandoned, so it goes on alone if ctx ends.
	done := make(chan error, 1)
	go func() {
		err := supervisor.Retry(ctx, v.devices, func() error {
			_, err := v.prepared(ctx, nil)
			return err
		})
		v.release()
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// bind returns a hold on a variant that serves the arguments, and its binding to their
// shapes. It compiles one if none does. inputs are the tensors of args.
func (f *Function) bind(ctx context.Context, args []value.Value, inputs []*value.Tensor) (*variant, *jobs.Binding, error) {
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	signature := value.AppendSignature(make([]byte, 0, 64), args)
	if v, b := f.find(signature, inputs); v != nil {
		return v, b, nil
	}
	select {
	case f.compiling <- struct{}{}:
		defer func() { <-f.compiling }()
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
	if v, b := f.find(signature, inputs); v != nil {
		return v, b, nil
	}
	// Inputs that the model cannot take also end up here, having broken a guard.
	// Lowering then fails at the node concerned, and says why.
	v, err := f.compile(ctx, args)
	if err != nil {
		return nil, nil, err
	}
	b := v.Schedule.Bind(inputs)
	if b == nil {
		v.release()
		return nil, nil, errors.New("a fault in Tenon: the inputs break a guard of the variant that was compiled for them")
	}
	f.keep(v)
	return v, b, nil
}

func (f *Function) find(signature []byte, inputs []*value.Tensor) (*variant, *jobs.Binding) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, v := range f.variants {
		if v.signature != string(signature) {
			continue
		}
		if b := v.Schedule.Bind(inputs); b != nil {
			copy(f.variants[1:], f.variants[:i])
			f.variants[0] = v
			return v.retain(), b
		}
	}
	return nil, nil
}

func (f *Function) keep(v *variant) {
	f.mu.Lock()
	f.variants = slices.Insert(f.variants, 0, v.retain())
	var evicted *variant
	if len(f.variants) > maxVariants {
		evicted, f.variants = f.variants[maxVariants], slices.Delete(f.variants, maxVariants, maxVariants+1)
	}
	f.mu.Unlock()
	if evicted != nil {
		evicted.release()
	}
}

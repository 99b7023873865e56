package sandbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/signature"
	"github.com/tenon-runtime/tenon/host/internal/run/exec"
	"github.com/tenon-runtime/tenon/host/internal/run/stream"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/internal/opcall"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// failure matches [exec.ErrOpFailed] without saying its words.
type failure struct{ error }

func (failure) Is(target error) bool { return target == exec.ErrOpFailed }

func failf(format string, args ...any) error { return failure{fmt.Errorf(format, args...)} }

// refusal is an op's own message for a call that it will not do. Nothing is broken, so it
// is put down to the inputs.
type refusal struct{ error }

func (refusal) Is(target error) bool { return target == exec.ErrOpFailed || target == exec.ErrBadInput }

// Spec is an op, and what it is allowed.
type Spec struct {
	Name   string
	Module []byte
	Files  map[string][]byte

	Timeout           time.Duration
	Memory, Sandboxes int
	// CacheDir is where compiled code is kept. If it is empty, none is.
	CacheDir string
	// Launch starts a sandbox.
	Launch client.Launch
}

// Op is one module and its sandboxes. It is safe for concurrent use.
type Op struct {
	Name string

	launch  client.Launch
	log     *slog.Logger
	timeout time.Duration
	// compile is the first request of every sandbox, and blocks hold what it points to.
	// So one that replaces another runs the same bytes, whatever became of the files.
	compile   opcall.Message
	blocks    []*storage.Block
	signature atomic.Pointer[signature.Signature]
	pool      *stream.Pool[*sandbox]
	restarts  atomic.Int64
	life      context.Context
	end       context.CancelCauseFunc
	processes sync.Map // the set of *process

	registry *Registry
	id       identity
	holders  int // under the registry's lock
}

func newOp(spec Spec) (*Op, error) {
	op := &Op{
		Name: spec.Name, launch: spec.Launch, log: spec.Launch.Logger.With("op", spec.Name), timeout: spec.Timeout,
		compile: opcall.Message{Verb: opcall.Compile, Text: spec.CacheDir, Size: spec.Memory},
	}
	err := op.share("", spec.Module)
	for _, name := range slices.Sorted(maps.Keys(spec.Files)) {
		err = errors.Join(err, op.share(name, spec.Files[name]))
	}
	if err != nil {
		op.free()
		return nil, err
	}
	op.life, op.end = context.WithCancelCause(context.Background())
	op.pool = stream.NewPool(spec.Sandboxes, nil, func(context.Context, abi.Priority) (*sandbox, error) {
		return &sandbox{op: op}, nil
	})
	op.pool.Interchangeable = true
	return op, nil
}

func (op *Op) share(name string, content []byte) error {
	block, err := storage.Alloc(len(content))
	if err != nil {
		return err
	}
	copy(block.Bytes(), content)
	op.blocks = append(op.blocks, block)
	op.compile.Tensors = append(op.compile.Tensors, opcall.Tensor{Name: name, DType: abi.Uint8, Dims: []int{len(content)}, Region: block.Region()})
	return nil
}

// Signature is what the op takes and returns.
func (op *Op) Signature() *signature.Signature { return op.signature.Load() }

// describe starts the first sandbox, which then stays warm for the first call.
func (op *Op) describe(ctx context.Context) error {
	if op.Signature() != nil {
		return nil
	}
	lease, err := op.pool.Borrow(ctx, abi.Normal)
	if err != nil {
		return err
	}
	defer lease.Return()
	return lease.Stream.supervise(ctx, func(p *process) error {
		parsed, err := signature.Parse(p.signature)
		if err != nil {
			return failure{err}
		}
		op.signature.CompareAndSwap(nil, parsed)
		return nil
	})
}

func (op *Op) living() (processes []*process) {
	for key := range op.processes.Range {
		if p := key.(*process); p.Err() == nil {
			processes = append(processes, p)
		}
	}
	return processes
}

func (op *Op) close() {
	op.end(stream.ErrClosed)
	op.pool.Close()
	for _, p := range op.living() {
		p.Kill()
	}
}

func (op *Op) free() {
	for _, block := range op.blocks {
		block.Release()
	}
}

package pipeline

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/architecture"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// echo is a run whose network takes a second to return its input, and notes the size of each batch.
type echo struct {
	lower.Runtime
	ctx     context.Context
	batches *[]int
}

func (e echo) Context() context.Context             { return e.ctx }
func (e echo) Poll()                                { ir.Check(e.ctx.Err()) }
func (echo) Priority() abi.Priority                 { return 0 }
func (echo) Report(*lower.Function, ...value.Value) {}

func (echo) New(dtype abi.DType, dims ...int) *value.Tensor { return must(value.New(dtype, dims)) }

func (e echo) Call(_ *lower.Function, args ...value.Value) []value.Value {
	*e.batches = append(*e.batches, args[0].(*value.Tensor).Dims[0])
	time.Sleep(time.Second)
	e.Poll()
	return []value.Value{value.Clone(args[0])}
}

// run returns what the queue makes of some rows.
func (e echo) run(q *Queue, rows ...float32) (got []float32, err error) {
	ports := []lower.Port{{Type: architecture.Type(abi.Float32, architecture.Rows, 1)}}
	input := e.New(abi.Float32, len(rows), 1)
	defer input.Release()
	copy(input.Bytes(), abi.Bytes(rows))
	r := newRequest(e, &lower.Body{Inputs: ports, Outputs: ports}, []value.Value{input})
	defer value.Release(r.results()...)
	err = ir.Try(func() { q.serve(e, nil, r) })
	return slices.Clone(abi.Elements[float32](r.outputs[0].Bytes())), err
}

func TestCallersThatWaitShareABatch(t *testing.T) {
	for _, test := range []struct {
		// patience is that of the second caller, which runs the second batch.
		patience time.Duration
		want     []int
	}{
		{time.Hour, []int{2, 6}},
		{1500 * time.Millisecond, []int{2, 6, 2, 4}},
	} {
		synctest.Test(t, func(t *testing.T) {
			q := &Queue{Rows: 8}
			var batches []int
			var callers sync.WaitGroup
			for i, patience := range []time.Duration{time.Hour, test.patience, time.Hour, time.Hour} {
				callers.Go(func() {
					ctx, cancel := context.WithTimeout(t.Context(), patience)
					defer cancel()
					want := []float32{float32(i), float32(i) + 0.5}
					got, err := echo{ctx: ctx, batches: &batches}.run(q, want...)
					if !errors.Is(err, ctx.Err()) || err == nil && !slices.Equal(got, want) {
						t.Errorf("caller %d got %v and the error %v", i, got, err)
					}
				})
				synctest.Wait()
			}
			callers.Wait()
			if !slices.Equal(batches, test.want) {
				t.Errorf("the batches had %v rows, want %v", batches, test.want)
			}
		})
	}
}

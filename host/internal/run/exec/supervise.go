package exec

import (
	"context"

	"github.com/tenon-runtime/tenon/host/internal/compile/jobs"
	"github.com/tenon-runtime/tenon/host/internal/run/supervisor"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// executeSupervised is the unit of retry: a stage never writes to its inputs.
func (r *Run) executeSupervised(v *variant, binding *jobs.Binding, inputs []*value.Tensor) (outputs []*value.Tensor, err error) {
	err = supervisor.Retry(r.Context, v.devices, func() (err error) {
		outputs, err = r.execute(v, binding, inputs)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, device := range v.devices {
		device.Succeeded()
	}
	return outputs, nil
}

// prepareSupervised sends the programs ahead of any run, whatever dies meanwhile. A
// call to a device cannot be abandoned, so if ctx ends it is left to another goroutine.
func (v *variant) prepareSupervised(ctx context.Context) error {
	done := make(chan error, 1)
	v.retain()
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

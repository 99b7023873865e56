package exec

import (
	"context"

	"github.com/tenon-runtime/tenon/host/internal/plan"
	"github.com/tenon-runtime/tenon/host/internal/supervisor"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// executeSupervised is the unit of retry: a stage never writes to its inputs.
func (r *Run) executeSupervised(v *variant, binding *plan.Binding, inputs []*value.Tensor) (outputs []*value.Tensor, err error) {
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

// prepareSupervised sends the programs ahead of any run, whatever dies meanwhile.
func (v *variant) prepareSupervised(ctx context.Context) error {
	return supervisor.Retry(ctx, v.devices, func() error {
		_, err := v.prepared(ctx, nil)
		return err
	})
}

package exec

import (
	"github.com/tenon-runtime/tenon/host/internal/plan"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// executeSupervised is the unit of retry: a stage never writes to its inputs.
func (r *Run) executeSupervised(v *variant, binding *plan.Binding, inputs []*value.Tensor) ([]*value.Tensor, error) {
	return r.execute(v, binding, inputs)
}

package host

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/run/exec"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func splitOf(plan PlanConfig, inputs, outputs []lower.Port, variables int) (*exec.Split, error) {
	names := namesOf(inputs)
	for _, name := range plan.Unbatched {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("unbatched lists %q, which is no input of the plan; the inputs are %q", name, names)
		}
	}
	if plan.MicroBatch == 0 {
		return nil, nil
	}
	split := &exec.Split{
		Rows: plan.MicroBatch, Inputs: names, Outputs: namesOf(outputs),
		Check: func(args []value.Value) error { return checkArguments(inputs, args) },
	}
	for _, port := range describePorts(inputs) {
		batched := !slices.Contains(plan.Unbatched, port.Name)
		split.Batched = append(split.Batched, batched)
		split.FixedRows = split.FixedRows || batched && len(port.Shape) > 0 && port.Shape[0] >= 0
	}
	split.Batched = append(split.Batched, make([]bool, variables)...)
	return split, nil
}

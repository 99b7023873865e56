package sandbox

import (
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/jobs"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/opcall"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// report says how each tensor crossed into the sandbox or out of it. The reply has the
// outputs, and the inputs that were mapped.
func (c *call) report(job *jobs.JobReport, reply []opcall.Tensor) {
	mapped := map[string]bool{}
	for _, t := range reply {
		mapped[t.Name] = t.Paged
	}
	add := func(t opcall.Tensor, direction string) {
		how, size := "copy ", max(t.DType.Size(abi.Layout{Dims: t.Dims}.Len()), len(t.Region.Data))
		if mapped[t.Name] {
			how = "map "
		}
		what := fmt.Sprintf("%s %s, %s", t.Name, value.Describe(t.DType, t.Dims), storage.FormatSize(size))
		job.Steps = append(job.Steps, jobs.Step{Op: how + direction, Node: what})
	}
	job.Device = "sandbox"
	for _, t := range c.sandbox.request.Tensors[len(c.settings.Tensors):] {
		if !t.Output {
			add(t, "in")
		}
	}
	job.Steps = append(job.Steps, jobs.Step{Op: "call", Node: "op " + c.op.Name})
	for _, t := range reply {
		if t.Output {
			add(t, "out")
		}
	}
}

package host

import (
	"context"

	"github.com/tenon-runtime/tenon/host/internal/exec"
	"github.com/tenon-runtime/tenon/host/internal/plan"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Plan is what a run does: its jobs with their keep and free sets, and the lifetime
// and offset of each buffer. docs/memory.md describes the fields.
type Plan = plan.Report

// The parts of a [Plan].
type (
	PlanJob    = plan.JobReport
	PlanStep   = plan.Step
	PlanBuffer = plan.Buffer
)

// Plan says how the model would run on these inputs. Where a shape depends on data,
// it runs the model as far as it must to learn that shape.
func (m *Model) Plan(ctx context.Context, inputs tensor.Map) (*Plan, error) {
	report := &Plan{MicroBatches: 1}
	if _, err := m.call(&exec.Run{Context: ctx, Report: report}, inputs); err != nil {
		return nil, err
	}
	for _, name := range m.devices {
		description, err := m.host.device(name).Start(ctx)
		if err != nil {
			return nil, err
		}
		report.ScratchBytes += description.ScratchBytes
	}
	return report, nil
}

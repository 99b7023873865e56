package host

import (
	"context"

	"github.com/tenon-runtime/tenon/host/internal/compile/jobs"
	"github.com/tenon-runtime/tenon/host/internal/run/exec"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Plan is what a run does: its Jobs, its Buffers and its number of MicroBatches. Its
// figures are PeakBytes for the arenas, LowerBoundBytes for the least that they could
// take, NoGCBytes for what they would if nothing were freed, OutputBytes and ScratchBytes.
type Plan = jobs.Report

// PlanJob is a job's Name, its Device and the Reason if that is not the one asked for,
// its Keep and Free sets, its Steps, and the number of its FirstStep.
type PlanJob = jobs.JobReport

// PlanStep is an Op, such as "MatMul+add+gelu", and the Node that it comes from.
type PlanStep = jobs.Step

// PlanBuffer is an intermediate's Name, Arena, Offset and Bytes. It is live from its
// FirstStep to its LastStep.
type PlanBuffer = jobs.Buffer

// Plan says how the model would run on these inputs. Where a shape depends on data,
// it runs the model as far as it must to learn that shape.
func (m *Model) Plan(ctx context.Context, inputs tensor.Map) (*Plan, error) {
	report := &jobs.Reporter{}
	if _, err := m.pinAndRun(ctx, inputs, exec.Options{Report: report}); err != nil {
		return nil, err
	}
	for _, name := range m.devices {
		description, err := m.host.device(name).Start(ctx)
		if err != nil {
			return nil, err
		}
		report.ScratchBytes += description.ScratchBytes
	}
	return &report.Report, nil
}

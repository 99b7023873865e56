package cli

import (
	"cmp"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/report/display"
	"github.com/tenon-runtime/tenon/internal/storage"
)

func (a *app) planCommand() *cobra.Command {
	var asJSON bool
	var svg string
	command := &cobra.Command{
		Use:     "plan [TARGET]",
		Short:   "Show a run's jobs, what each keeps and frees, and its memory",
		Example: "  tenon plan model.onnx -i inputs.npz --svg plan.svg",
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON, which has every buffer too")
	command.Flags().StringVar(&svg, "svg", "", "draw the buffers over time in `FILE`")
	return a.onOneRun(command, func(command *cobra.Command, t *target) error {
		plan, err := t.model.Plan(command.Context(), t.inputs)
		if err != nil {
			return err
		}
		plan.Jobs = withoutEmptyJobs(plan.Jobs)
		if svg != "" {
			if err := writeFile(command.Context(), svg, func(w io.Writer) error { return display.DrawPlan(w, t.name, plan) }); err != nil {
				return err
			}
		}
		if asJSON {
			return a.stdout.printJSON(plan)
		}
		a.printPlan(plan)
		return nil
	})
}

// withoutEmptyJobs drops the jobs that only pass tensors on, as those around a step of the host do.
// A neighbour takes over what they keep and free. If no job has a step, the last stays.
func withoutEmptyJobs(jobs []host.PlanJob) (shown []host.PlanJob) {
	for _, job := range jobs {
		last := len(shown) - 1
		switch {
		case last >= 0 && len(shown[last].Steps) == 0:
			job.Free = append(shown[last].Free, job.Free...)
			shown[last] = job
		case last >= 0 && len(job.Steps) == 0:
			shown[last].Keep, shown[last].Free = job.Keep, append(shown[last].Free, job.Free...)
		default:
			shown = append(shown, job)
		}
	}
	return shown
}

func (a *app) printPlan(plan *host.Plan) {
	names := func(set []string) string { return cmp.Or(printable(strings.Join(set, ", ")), "none") }
	for _, job := range plan.Jobs {
		a.stdout.printf("job %s on %s\n", printable(job.Name), printable(job.Device))
		if job.Reason != "" {
			a.stdout.printf("  because %s\n", oneLine(job.Reason))
		}
		for j, step := range job.Steps {
			a.stdout.printf("  %4d  %-24s %s\n", job.FirstStep+j, printable(step.Op), printable(step.Node))
		}
		a.stdout.printf("  keep  %s\n  free  %s\n\n", names(job.Keep), names(job.Free))
	}
	if plan.Unsplit != "" {
		a.stdout.printf("no micro-batches: %s\n", plan.Unsplit)
	}
	if plan.MicroBatches > 1 {
		a.stdout.printf("%d micro-batches, which reuse the memory of the first\n", plan.MicroBatches)
	}
	a.stdout.printf("peak         %s\nlower bound  %s\nwithout GC   %s\noutputs      %s\nscratch      %s\n",
		storage.FormatSize(plan.PeakBytes), storage.FormatSize(plan.LowerBoundBytes), storage.FormatSize(plan.NoGCBytes),
		storage.FormatSize(plan.OutputBytes), storage.FormatSize(plan.ScratchBytes))
}

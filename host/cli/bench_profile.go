package cli

import (
	"context"
	"fmt"
	"text/tabwriter"

	"github.com/tenon-runtime/tenon/host/internal/report/profile"
)

// profileRuns times each kernel of some more runs, and writes the last as a trace.
func profileRuns(ctx context.Context, t *target, runs int, tracePath string) ([]profile.Row, error) {
	var summary profile.Summary
	var last *profile.Run
	for range runs {
		var err error
		last, err = profile.Record(ctx, func(ctx context.Context) error {
			outputs, err := t.model.Run(ctx, t.inputs, t.options...)
			outputs.Release()
			return err
		})
		if err != nil {
			return nil, err
		}
		summary.Add(last)
	}
	if tracePath == "" {
		return summary.Rows(), nil
	}
	return summary.Rows(), writeFile(ctx, tracePath, last.WriteTrace)
}

func (a *app) printProfile(rows []profile.Row) {
	total := 0.0
	for _, row := range rows {
		total += row.Milliseconds
	}
	rate := func(value float64) string {
		if value == 0 {
			return ""
		}
		return fmt.Sprintf("%.1f", value)
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "\nms\tshare\tcalls\tGFLOP/s\tGB/s\tdevice\t  kernel\n")
	for _, row := range rows {
		fmt.Fprintf(table, "%.3f\t%.1f%%\t%d\t%s\t%s\t%s\t  %s\n", row.Milliseconds, 100*row.Milliseconds/total, row.Calls,
			rate(row.GFLOPs), rate(row.GBs), printable(row.Device), oneLine(row.Op+" "+row.Shapes))
	}
	_ = table.Flush() // the console remembers its errors
}

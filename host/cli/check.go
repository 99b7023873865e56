package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/onnxcase"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func (a *app) checkCommand() *cobra.Command {
	var within tolerance
	command := &cobra.Command{
		Use:   "check DIR...",
		Short: "Run ONNX test folders and compare the outputs",
		Long: "Run ONNX test folders, which hold model.onnx and test_data_set_*, or folders of them.\n" +
			"A float passes if |got - expected| <= atol + rtol * |expected|. All else must be equal.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, dirs []string) error {
			if !(within.relative >= 0 && within.absolute >= 0) { // NaN too
				return usagef("expected --rtol and --atol of at least 0, got %v and %v", within.relative, within.absolute)
			}
			config, err := a.readConfig()
			if err != nil {
				return err
			}
			cases, err := onnxcase.Find(dirs)
			if err != nil {
				return err
			}
			return a.withHost(command.Context(), config, func(h *host.Host) error {
				return a.check(command.Context(), h, cases, within)
			})
		},
	}
	command.Flags().Float64Var(&within.relative, "rtol", 1e-3, "the relative `TOLERANCE` for floats")
	command.Flags().Float64Var(&within.absolute, "atol", 1e-7, "the absolute `TOLERANCE` for floats")
	a.device.addTo(command)
	return command
}

func (a *app) check(ctx context.Context, h *host.Host, cases []string, within tolerance) error {
	var passed, failed, unsupported int
	for _, dir := range cases {
		err := a.checkCase(ctx, h, dir, within)
		switch name := printable(filepath.Base(dir)); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			passed++
			a.stdout.printf("pass %s\n", name)
		case errors.Is(err, host.ErrUnsupported):
			unsupported++
			a.stdout.printf("unsupported %s %s\n", name, reason(err, dir))
		default:
			failed++
			a.stdout.printf("FAIL %s %s\n", name, reason(err, dir))
		}
	}
	totals := fmt.Sprintf("%d passed, %d failed, %d unsupported", passed, failed, unsupported)
	if passed < len(cases) {
		return errors.New(totals)
	}
	a.stderr.printf("%s\n", totals)
	return nil
}

// reason leaves out the case's folder, which the line already names.
func reason(err error, dir string) string {
	return oneLine(strings.ReplaceAll(err.Error(), dir+string(filepath.Separator), ""))
}

func (a *app) checkCase(ctx context.Context, h *host.Host, dir string, within tolerance) error {
	model, err := h.Load(ctx, filepath.Join(dir, onnxcase.ModelFile), a.device.loadOptions()...)
	if err != nil {
		return err
	}
	err = onnxcase.EachDataSet(dir, func(inputs, expected tensor.Map) error {
		outputs, err := model.Run(ctx, inputs)
		if err != nil {
			return err
		}
		defer outputs.Release()
		for _, port := range model.Outputs() {
			if err := within.compare(outputs[port.Name], expected[port.Name]); err != nil {
				return fmt.Errorf("output %q: %w", port.Name, err)
			}
		}
		return nil
	})
	return errors.Join(err, model.Close())
}

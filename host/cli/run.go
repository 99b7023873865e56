package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host/tensor"
)

func (a *app) runCommand() *cobra.Command {
	var output string
	command := &cobra.Command{
		Use:   "run [TARGET]",
		Short: "Run a model once",
		Long:  "Run a model once, and print a summary of its outputs or write them to a file.\nWith no arguments, run the config's default on its sample inputs.",
		Example: "  tenon run\n" +
			"  tenon run model.onnx -i inputs.npz -o outputs.npz\n" +
			"  tenon run model.onnx -i 'ids=[[101, 2023, 102]]' -i image=photo.jpg -o outputs.json",
		PreRunE: func(command *cobra.Command, _ []string) error {
			if _, known := outputFormats[extension(output)]; command.Flags().Changed("output") && !known {
				return usagef("expected -o FILE.npz, or another of %s, got %q", outputExtensions(), output)
			}
			return nil
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "", "write the outputs to `FILE`, which ends in one of "+outputExtensions())
	return a.onTarget(command, func(command *cobra.Command, t *target) error { return a.run(command.Context(), t, output) })
}

func (a *app) run(ctx context.Context, t *target, path string) error {
	ports, format := t.model.Outputs(), outputFormats[extension(path)]
	if format.lone && len(ports) != 1 {
		return usagef("%s can hold one output: write -o FILE.npz, since the model returns %s", path, listPorts(ports))
	}
	outputs, err := t.model.Run(ctx, t.inputs)
	if err != nil {
		return err
	}
	defer outputs.Release()
	if path == "" {
		return a.printRun(t, outputs)
	}
	return writeFile(ctx, path, func(w io.Writer) error { return format.write(w, ports, outputs) })
}

func (a *app) printRun(t *target, outputs tensor.Map) error {
	for _, port := range t.model.Inputs() {
		if value, given := t.inputs[port.Name]; t.sampled && given {
			if err := summarize(a.stdout, "input  "+printable(port.Name), value, describeInput); err != nil {
				return err
			}
		}
	}
	for _, port := range t.model.Outputs() {
		if err := summarize(a.stdout, "output "+printable(port.Name), outputs[port.Name], describeOutput); err != nil {
			return err
		}
	}
	return nil
}

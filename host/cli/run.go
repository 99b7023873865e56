package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
)

func (a *app) runCommand() *cobra.Command {
	var output string
	command := &cobra.Command{
		Use:   "run [TARGET]",
		Short: "Run a model once",
		Long:  "Run a model once, and print a summary of its outputs or write them to a file.\nWith no arguments, run the config's default on its sample inputs.",
		Example: "  tenon run\n" +
			"  tenon run model.onnx -i inputs.npz -o outputs.npz\n" +
			"  tenon run model.onnx -i 'ids=[[101, 2023, 102]]' -i image=photo.npy",
		PreRunE: func(command *cobra.Command, _ []string) error {
			if kind := extension(output); command.Flags().Changed("output") && kind != ".npz" && kind != ".npy" {
				return usagef("expected -o FILE.npz or -o FILE.npy, got %q", output)
			}
			return nil
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "", "write the outputs to `FILE`.npz, or a lone output to FILE.npy")
	return a.onTarget(command, func(command *cobra.Command, t *target) error { return a.run(command.Context(), t, output) })
}

func (a *app) run(ctx context.Context, t *target, path string) error {
	ports := t.model.Outputs()
	if extension(path) == ".npy" && len(ports) != 1 {
		return usagef("an npy holds one tensor: write -o FILE.npz, since the model returns %s", listPorts(ports))
	}
	outputs, err := t.model.Run(ctx, t.inputs)
	if err != nil {
		return err
	}
	defer outputs.Release()
	switch extension(path) {
	case ".npz":
		return writeFile(ctx, path, func(w io.Writer) error { return wire.WriteNPZ(w, outputs) })
	case ".npy":
		lone := outputs.Tensor(ports[0].Name)
		if lone == nil {
			return fmt.Errorf("an npy holds one tensor: write -o FILE.npz, since the model returns %s", listPorts(ports))
		}
		return writeFile(ctx, path, func(w io.Writer) error { return wire.WriteNPY(w, lone) })
	}
	return a.printRun(t, outputs)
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

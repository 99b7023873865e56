package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host/internal/format/datafile"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func (a *app) runCommand() *cobra.Command {
	var path string
	var names []string
	command := &cobra.Command{
		Use:   "run [TARGET]",
		Short: "Run a model on inputs",
		Long:  "Run a model, and print a checkpoint's answers or a summary of the outputs, or write them to a file.\nWith no arguments, run the config's default on its sample inputs.",
		Example: "  tenon run hf://sentence-transformers/all-MiniLM-L6-v2 -i text=lines.txt -o vectors.npy\n" +
			"  tenon run hf://microsoft/resnet-50 -i image=photos\n" +
			"  tenon run hf://openai-community/gpt2 -i 'prompt=Once upon' --set max_tokens=20\n" +
			"  tenon run hf://openai/whisper-tiny -i audio=talk.wav\n" +
			"  tenon run model.onnx -i inputs.npz -o outputs.npz\n" +
			"  tenon run model.onnx -i 'ids=[[101, 2023, 102]]' -i image=photo.jpg -o outputs.json\n" +
			"  tenon run forest.onnx -i table.csv --columns age,fare --output label -o labels.csv",
		PreRunE: func(command *cobra.Command, _ []string) error {
			if _, known := datafile.FormatOf(path); command.Flags().Changed("output-file") && !known {
				return usagef("expected -o FILE.npz, or another of %s, got %q", datafile.OutputExtensions(), path)
			}
			return nil
		},
	}
	command.Flags().StringVarP(&path, "output-file", "o", "", "write the outputs to `FILE`, which ends in one of "+datafile.OutputExtensions())
	command.Flags().StringSliceVar(&names, "output", nil, "keep only the output `NAME`; repeat it for more")
	return a.onTarget(command, &inputFlags{}, func(command *cobra.Command, t *target) error { return a.run(command.Context(), t, names, path) })
}

func (a *app) run(ctx context.Context, t *target, names []string, path string) error {
	ports, err := chooseOutputs(filePorts(t.model.Outputs()), names)
	if err != nil {
		return err
	}
	if err := refuseOverwrite(path, t.given); err != nil {
		return err
	}
	format, _ := datafile.FormatOf(path)
	if len(names) == 0 {
		ports = transcriptOutputs(t.model.Task(), format, ports)
	}
	if format.Lone && t.generates() && len(names) == 0 {
		ports = textAlone(ports)
	}
	if format.Lone && len(ports) != 1 {
		return usagef("%s can hold one output: write -o FILE.npz, or choose with --output NAME among %s", path, datafile.ListPorts(ports))
	}
	switch {
	case t.lists != nil && t.generates() && path != "":
		return a.writeGenerated(ctx, t, ports, path)
	case t.lists != nil && t.generates() && len(names) == 0:
		return a.printGenerated(ctx, t)
	case t.lists != nil:
		return a.runTask(ctx, t, ports, path, len(names) > 0)
	}
	outputs, err := t.model.Run(ctx, t.inputs)
	if err != nil {
		return err
	}
	if path != "" {
		return writeOutputs(ctx, path, ports, func(file *datafile.Outputs) error { return cannotWrite(path, file.Add(outputs)) })
	}
	defer outputs.Release()
	return a.printRun(t, ports, outputs)
}

// chooseOutputs returns the named ports in the order given, or all if there is no name.
func chooseOutputs(ports []datafile.Port, names []string) (chosen []datafile.Port, err error) {
	if len(names) == 0 {
		return ports, nil
	}
	for n, name := range names {
		i := slices.IndexFunc(ports, func(port datafile.Port) bool { return port.Name == name })
		if i < 0 {
			return nil, usagef("there is no output %q: the model returns %s, and -o FILE writes a file", name, datafile.ListPorts(ports))
		}
		if !slices.Contains(names[:n], name) {
			chosen = append(chosen, ports[i])
		}
	}
	return chosen, nil
}

func (a *app) printRun(t *target, ports []datafile.Port, outputs tensor.Map) error {
	for _, port := range t.model.Inputs() {
		if value, given := t.inputs[port.Name]; t.sampled && given {
			if err := summarize(a.stdout, "input  "+printable(port.Name), value, describeInput); err != nil {
				return err
			}
		}
	}
	return summarizeOutputs(a.stdout, ports, outputs)
}

func summarizeOutputs(out *console, ports []datafile.Port, outputs tensor.Map) error {
	for _, port := range ports {
		if err := summarize(out, "output "+printable(port.Name), outputs[port.Name], describeOutput); err != nil {
			return err
		}
	}
	return nil
}

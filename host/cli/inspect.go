package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/internal/storage"
)

func (a *app) inspectCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "inspect [TARGET]",
		Short:   "List a model's inputs, outputs and operators, and all that is unsupported",
		Example: "  tenon inspect model.onnx\n  tenon inspect hf://sentence-transformers/all-MiniLM-L6-v2",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			config, name, err := a.chooseTarget(args)
			if err != nil {
				return err
			}
			options, err := a.task.loadOptions()
			if err != nil {
				return err
			}
			return a.withHost(command.Context(), config, func(h *host.Host) error {
				inspection, err := h.Inspect(command.Context(), name, options...)
				if err != nil {
					return err
				}
				return a.printInspection(inspection)
			})
		},
	}
	a.task.addTo(command)
	return command
}

func (a *app) printInspection(in *host.Inspection) error {
	var opsets, operators, unsupported []string
	for _, domain := range slices.Sorted(maps.Keys(in.Opsets)) {
		opsets = append(opsets, fmt.Sprintf("%s\t%d", printable(cmp.Or(domain, "ai.onnx")), in.Opsets[domain]))
	}
	for _, name := range slices.Sorted(maps.Keys(in.Operators)) {
		operators = append(operators, fmt.Sprintf("%s\t%d", printable(name), in.Operators[name]))
	}
	for _, reason := range in.Unsupported {
		unsupported = append(unsupported, oneLine(reason))
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	section := func(title string, rows []string) {
		fmt.Fprintf(table, "%s\n  %s\n", title, cmp.Or(strings.Join(rows, "\n  "), "none"))
	}
	if in.Task != nil {
		section("task", taskRows(in.Task))
	}
	section("inputs", portRows(in.Inputs))
	section("outputs", portRows(in.Outputs))
	if len(in.Stages) > 0 {
		section("stages", stageRows(in.Stages))
	}
	for _, op := range slices.Sorted(maps.Keys(in.Attributes)) {
		var rows []string
		for _, declared := range in.Attributes[op] {
			rows = append(rows, strings.Replace(printable(declared), " ", "\t", 1))
		}
		section("attributes of "+printable(op), rows)
	}
	section("weights", []string{storage.FormatSize(in.WeightBytes)})
	section("opsets", opsets)
	section("operators", operators)
	section("unsupported", unsupported)
	return table.Flush()
}

func taskRows(task *host.Task) []string {
	rows := []string{"name\t" + task.Name}
	add := func(title, value string) {
		if value != "" && value != "0" {
			rows = append(rows, title+"\t"+oneLine(value))
		}
	}
	labels := strings.Join(task.Labels[:min(len(task.Labels), shownElements)], "; ")
	if len(task.Labels) > shownElements {
		labels += fmt.Sprintf("; and %d more", len(task.Labels)-shownElements)
	}
	add("labels", labels)
	add("dimensions", strconv.Itoa(task.Dimensions))
	add("max tokens", strconv.Itoa(task.MaxTokens))
	add("prompts", strings.Join(slices.Sorted(maps.Keys(task.Prompts)), ", "))
	add("settings", strings.Join(task.Settings, ", "))
	return rows
}

// stageRows gives the types of each stage's ports, which an op that replaces it must have.
func stageRows(stages []host.Stage) (rows []string) {
	for _, stage := range stages {
		name := printable(stage.Name)
		if stage.Op != "" {
			name += " (op " + printable(stage.Op) + ")"
		}
		for i, ports := range [][]host.Port{stage.Inputs, stage.Outputs} {
			for _, port := range portRows(ports) {
				rows, name = append(rows, name+"\t"+[]string{"in", "out"}[i]+"\t"+port), ""
			}
		}
	}
	return rows
}

func portRows(ports []host.Port) (rows []string) {
	for _, port := range ports {
		row := printable(port.Name) + "\t" + printable(port.Type)
		if port.Optional {
			row += ", optional"
		}
		rows = append(rows, row)
	}
	return rows
}

package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/internal/storage"
)

func (a *app) inspectCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "inspect [TARGET]",
		Short:   "List a model's inputs, outputs and operators, and all that is unsupported",
		Example: "  tenon inspect hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			config, name, err := a.chooseTarget(args)
			if err != nil {
				return err
			}
			return a.withHost(command.Context(), config, func(h *host.Host) error {
				inspection, err := h.Inspect(command.Context(), name)
				if err != nil {
					return err
				}
				return a.printInspection(inspection)
			})
		},
	}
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
	section("inputs", portRows(in.Inputs))
	section("outputs", portRows(in.Outputs))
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

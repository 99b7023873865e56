package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/datafile"
	"github.com/tenon-runtime/tenon/host/internal/format/literal"
	"github.com/tenon-runtime/tenon/host/internal/format/table"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// inputFlags are the flags of every command that takes inputs.
type inputFlags struct {
	arguments []string
	columns   []string
	header    string
}

func (f *inputFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVarP(&f.arguments, "input", "i", nil,
		"`INPUT` is a FILE, or NAME=VALUE, where VALUE is a file, JSON or text. A file is npy, npz,\n"+
			"safetensors, .pb, JSON, CSV, a picture, or text with one row a line (default: the target's sample)")
	flags.StringSliceVar(&f.columns, "columns", nil, "make a matrix input of a table's columns `A,B,C`, in that order")
	flags.StringVar(&f.header, "header", "", "say whether a table's first row names its columns: `yes|no`")
}

// read fills a target's inputs from the flags or, if they give none, from its sample.
func (f *inputFlags) read(t *target, sample map[string]any) error {
	header, known := map[string]table.Header{"": table.Detect, "yes": table.Present, "no": table.Absent}[f.header]
	if !known {
		return usagef("expected --header yes or --header no, got %q", f.header)
	}
	in := &datafile.Inputs{Ports: filePorts(t.model.Inputs()), Values: t.inputs, Header: header}
	for _, name := range f.columns {
		in.Columns = append(in.Columns, strings.TrimSpace(name))
	}
	if len(f.arguments) == 0 && len(sample) > 0 {
		t.sampled = true
		if err := in.AddLiterals(sample); err != nil {
			return fmt.Errorf("the sample of %q: %w", t.name, err)
		}
	}
	// Whole files come last, so that --columns goes to the input that nothing else gives.
	var files []string
	for _, argument := range f.arguments {
		// Names and paths may both hold an equals sign, so the model's names decide.
		i := slices.IndexFunc(in.Ports, func(port datafile.Port) bool { return strings.HasPrefix(argument, port.Name+"=") })
		if i >= 0 {
			if err := addValue(in, in.Ports[i], argument[len(in.Ports[i].Name)+1:]); err != nil {
				return err
			}
		} else if name, _, named := strings.Cut(argument, "="); named && !exists(argument) {
			return fmt.Errorf("there is no input %q: the model takes %s", name, datafile.ListPorts(in.Ports))
		} else {
			files = append(files, argument)
		}
	}
	for _, path := range files {
		if err := in.AddFile(path); err != nil {
			return err
		}
	}
	return in.Check()
}

var (
	// Text such as "[CLS] a" starts like JSON, but is not.
	startsJSONStrings = regexp.MustCompile(`^\s*\[[\s\[]*["\]]`)
	startsJSON        = regexp.MustCompile(`^\s*(\[|$|(-?\d[\d.eE+-]*|true|false|null)\s*$)`)
)

// addValue takes the VALUE of NAME=VALUE: JSON, a file, or text for a string input.
func addValue(in *datafile.Inputs, port datafile.Port, value string) error {
	isString := port.DType == tensor.String
	switch {
	case isString && startsJSONStrings.MatchString(value), !isString && startsJSON.MatchString(value):
		parsed, err := literal.ParseJSON(value)
		if err != nil {
			return fmt.Errorf("input %q: %w", port.Name, err)
		}
		return in.AddLiterals(map[string]any{port.Name: parsed})
	case isString && !datafile.IsFileName(value):
		return in.AddLiterals(map[string]any{port.Name: value})
	}
	err := in.AddNamedFile(port.Name, value)
	if isString && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; if that is the text itself, write [%q]", err, value)
	}
	return err
}

func filePorts(ports []host.Port) []datafile.Port {
	converted := make([]datafile.Port, len(ports))
	for i, p := range ports {
		converted[i] = datafile.Port{Name: p.Name, Type: p.Type, DType: p.DType, Shape: p.Shape, Optional: p.Optional}
	}
	return converted
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

package cli

import (
	"errors"
	"fmt"
	"io/fs"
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
	// makesUp is set if a checkpoint that is given no input gets a made-up one.
	makesUp bool
}

func (f *inputFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVarP(&f.arguments, "input", "i", nil,
		"`INPUT` is a FILE, or NAME=VALUE, where VALUE is a file, JSON or text. A file is npy, npz,\n"+
			"safetensors, .pb, JSON, CSV, a picture, or text with one row a line. A checkpoint also takes\n"+
			"image=FOLDER and labels=A,B,C (default: the target's sample)")
	flags.StringSliceVar(&f.columns, "columns", nil, "make a matrix input of a table's columns `A,B,C`, in that order, or pick the column of texts")
	flags.StringVar(&f.header, "header", "", "say whether a table's first row names its columns: `yes|no`")
}

// tableFlags returns --header and --columns.
func (f *inputFlags) tableFlags() (header table.Header, columns []string, _ error) {
	header, known := map[string]table.Header{"": table.Detect, "yes": table.Present, "no": table.Absent}[f.header]
	if !known {
		return header, nil, usagef("expected --header yes or --header no, got %q", f.header)
	}
	for _, name := range f.columns {
		columns = append(columns, strings.TrimSpace(name))
	}
	return header, columns, nil
}

// read fills a target's inputs from the flags or, if they give none, from its sample.
func (f *inputFlags) read(t *target, sample map[string]any) error {
	header, columns, err := f.tableFlags()
	if err != nil {
		return err
	}
	in := &datafile.Inputs{Ports: filePorts(t.model.Inputs()), Values: t.inputs, Header: header, Columns: columns}
	if len(f.arguments) == 0 && len(sample) > 0 {
		t.sampled = true
		if err := in.AddLiterals(sample); err != nil {
			return fmt.Errorf("the sample of %q: %w", t.name, err)
		}
	}
	if err := f.each(in.Ports, func(port datafile.Port, value string) error { return addValue(in, port, value) }, in.AddFile); err != nil {
		return err
	}
	t.notes = in.Notes
	return in.Check()
}

// each visits every NAME=VALUE and then every FILE, so that a file gives the inputs that are left.
func (f *inputFlags) each(ports []datafile.Port, value func(datafile.Port, string) error, file func(path string) error) error {
	var files []string
	for _, argument := range f.arguments {
		// Names and paths may both hold an equals sign, so the model's names decide.
		i := slices.IndexFunc(ports, func(port datafile.Port) bool { return strings.HasPrefix(argument, port.Name+"=") })
		if i >= 0 {
			if err := value(ports[i], argument[len(ports[i].Name)+1:]); err != nil {
				return err
			}
		} else if name, _, named := strings.Cut(argument, "="); named && datafile.Stat(argument) == nil {
			return datafile.NoInput(name, ports)
		} else {
			files = append(files, argument)
		}
	}
	for _, path := range files {
		if err := file(path); err != nil {
			return err
		}
	}
	return nil
}

// values returns each FILE and VALUE, any of which may name a file.
func (f *inputFlags) values(ports []datafile.Port) (values []string) {
	add := func(value string) error {
		values = append(values, value)
		return nil
	}
	_ = f.each(ports, func(_ datafile.Port, value string) error { return add(value) }, add) // reading them reports a wrong name
	return values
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
	case !isString:
		return in.AddNamedFile(port.Name, value)
	case media[port.Name] != nil && media[port.Name].IsAt(value): // a plan that starts with a checkpoint
		return in.AddMedia(port.Name, media[port.Name], value)
	}
	switch isFile, err := namesFile(value); {
	case err != nil:
		return fmt.Errorf("input %q: %w", port.Name, err)
	case isFile:
		return orText(in.AddNamedFile(port.Name, value), value)
	}
	return in.AddLiterals(map[string]any{port.Name: value})
}

// namesFile tells a file from text, for a string input. A bare word that is also a file's
// name could be either.
func namesFile(value string) (bool, error) {
	if datafile.IsFileName(value) {
		return true, nil
	}
	info, isPath := datafile.Stat(value), strings.ContainsAny(value, `./\`)
	switch {
	case info == nil, value == datafile.Stdin, strings.Trim(value, `./\~`) == "", info.IsDir() && !isPath:
		return false, nil
	case isPath:
		return true, nil
	}
	return false, usagef("%q is also a file: write ./%s for the file, or '[%q]' for the text", value, value, value)
}

// orText adds, to the error of a missing file, how to give its name as text.
func orText(err error, value string) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; if that is the text itself, write '[%q]'", err, value)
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

package datafile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/table"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// addTable gives each column to the input of its name, and Columns to the one input that is
// then left. It reports whether the text is a table that gave any.
func (in *Inputs) addTable(r rows) (bool, error) {
	lone := in.lonePort()
	candidates := slices.DeleteFunc(slices.Clone(in.Ports), func(port Port) bool {
		return width(port) > 1 || width(port) < 0 && lone != nil && port.Name == lone.Name
	})
	t, err := in.parse(r, true, candidates...)
	if err != nil {
		if lone != nil || !r.isCSV { // it may be one value, such as lines of text
			err = nil
		}
		return false, err
	}
	before := len(in.Values)
	for _, port := range candidates {
		if t.Has(port.Name) {
			if err := in.addColumns(t, port, []string{port.Name}); err != nil {
				return true, err
			}
		}
	}
	switch left := in.missing(); {
	case in.Columns != nil && len(left) == 1:
		in.pickedColumns = true
		return true, in.addColumns(t, left[0], in.Columns)
	case len(in.Values) == before && r.isCSV && lone == nil:
		return true, UsageError{fmt.Errorf("no column has an input's name: rename them or write -i NAME=FILE, since the model takes %s", ListPorts(in.Ports))}
	}
	return len(in.Values) > before, nil
}

func (in *Inputs) addColumns(t *table.Table, port Port, names []string) error {
	in.readTable = true
	return in.add(port.Name, func(Port) (tensor.Value, error) { return t.Tensor(port, names) })
}

// rowsFor gives one input its own column, or Columns, or else the whole file.
func (in *Inputs) rowsFor(r rows, port Port) (tensor.Value, error) {
	isString, unaided := port.DType == tensor.String, in.Columns == nil && in.Header == table.Detect
	if isString && !r.isCSV && (in.Columns == nil && in.Header != table.Present || len(in.Ports) > 1) {
		first, _, _ := strings.Cut(r.text, "\n")
		if err := table.RefuseHeader(first, port.Name, false); err != nil && unaided && len(in.Ports) == 1 {
			return nil, err
		}
		in.readTable = in.readTable || in.Header == table.Absent
		return linesFor(r.text, port)
	}
	// With a free width, a numeric input x takes both columns of a table headed x,y.
	var candidates []Port
	if (width(port) == 1 || width(port) < 0 && isString) && (in.Columns == nil || len(in.Ports) > 1) {
		candidates = []Port{port}
	}
	t, err := in.parse(r, port.DType.IsInteger() || width(port) > 1, candidates...)
	own := err == nil && candidates != nil && t.Has(port.Name)
	in.readTable = true
	switch {
	case isString && unaided && !own && (err == nil || errors.Is(err, table.ErrNoRows)):
		return nil, fmt.Errorf("expected a header that names a column %q, got %.60q: pick columns with --columns, or give --header no", port.Name, r.text)
	case err != nil:
		return nil, err
	case own:
		return t.Tensor(port, []string{port.Name})
	}
	in.pickedColumns = true
	if names := t.Unchecked(); names != "" && in.Columns == nil {
		in.Notes = append(in.Notes, fmt.Sprintf("the model does not name the columns of %q, so it gets them in the file's order, %s; --columns sets the order", port.Name, names))
	}
	return t.Tensor(port, in.Columns)
}

// parse looks for a header with Columns, or with the names of some inputs.
func (in *Inputs) parse(r rows, spaced bool, ports ...Port) (*table.Table, error) {
	names := slices.Clone(in.Columns)
	for _, port := range ports {
		// Old exporters name inputs 0, 1 and so on, which any row might match.
		if _, err := strconv.Atoi(port.Name); err != nil {
			names = append(names, port.Name)
		}
	}
	return table.Parse(r.text, table.Options{CSV: r.isCSV, TSV: r.isTSV, Spaced: spaced, Header: in.Header, Names: names})
}

// width is how many cells a row of an input has, or -1 if that is free.
func width(port Port) int {
	size, err := abi.Count(port.Shape[min(1, len(port.Shape)):])
	if err != nil || port.Shape == nil {
		return -1
	}
	return size
}

// linesFor makes a string of each line.
func linesFor(text string, port Port) (tensor.Value, error) {
	if text == "" {
		return nil, errors.New("the file has no rows")
	}
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	shape, fits := table.Fit(len(lines), 1, port.Shape)
	if !fits {
		return nil, fmt.Errorf("expected %s, got %d lines", port.Type, len(lines))
	}
	return tensor.From(lines, shape...)
}

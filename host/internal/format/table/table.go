// Package table takes the text of a CSV or TSV file, or of rows of numbers, and gives its
// columns as tensors. Where a file can be read in two ways, it gives an error that names
// both. It also writes tensors as rows. Package datafile calls it.
package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/literal"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Header says whether a table's first row names its columns.
type Header int

// With Detect, the text and the names decide.
const (
	Detect Header = iota
	Present
	Absent
)

// Options say what is known of a table before it is read.
type Options struct {
	// CSV is set for a .csv or .tsv file, as opposed to plain text or a pipe.
	CSV bool
	// TSV is set for a .tsv file, in whose lone column a comma is no separator.
	TSV bool
	// Spaced is set if "101 202" in plain text is two values, as where the input's width says so.
	Spaced bool
	Header Header
	// Names are the columns that the caller looks for. The line that has them is the header.
	Names []string
}

// Table is rows of cells, not yet read as numbers.
type Table struct {
	Options
	// header has a name for each column, or is nil.
	header []string
	// cells has width cells for each row, and lines the line on which each row starts.
	cells []string
	lines []int
	width int
	// indexed is set if the first column holds pandas' or R's row labels.
	indexed bool
	marks   *decimalMarks
	// sums has each column's total over the blocks before this one, where a file is read in blocks.
	sums []float64
}

var errNoData = errors.New("the file has a header but no rows")

// Parse reads text whose lines each end in "\n".
func Parse(text string, options Options) (*Table, error) {
	t := &Table{Options: options}
	layout, err := t.findLayout(text)
	if err != nil {
		return nil, err
	}
	if err := t.readRows(layout); err != nil {
		return nil, err
	}
	if err := t.takeNumberedHeader(layout); err != nil {
		return nil, err
	}
	if len(t.lines) == 0 {
		return nil, errNoData
	}
	return t, t.refuseTotals()
}

func (t *Table) hasRowLabels() bool {
	return t.header != nil && t.width > 1 && (t.header[0] == "" || t.header[0] == "Unnamed: 0")
}

func (t *Table) cell(row, column int) string { return t.cells[row*t.width+column] }

// Has reports whether the header names a column.
func (t *Table) Has(name string) bool { return len(t.match(t.header, name)) > 0 }

// skl2onnx names an input after its column, with an underscore for each of these.
var notInIdentifier = regexp.MustCompile(`[^\pL\pN]`)

// match returns the columns that have a name: exactly, or else but for case and punctuation.
func (t *Table) match(header []string, name string) []int {
	var exact, loose []int
	plain := notInIdentifier.ReplaceAllString(name, "_")
	for i, cell := range header {
		if cell == name {
			exact = append(exact, i)
		} else if strings.EqualFold(notInIdentifier.ReplaceAllString(cell, "_"), plain) && !slices.Contains(t.Names, cell) {
			loose = append(loose, i)
		}
	}
	if exact != nil {
		return exact
	}
	return loose
}

// Tensor gives the named columns as an input. With no names it gives all, in the file's
// order, but for the row labels.
func (t *Table) Tensor(port literal.Port, names []string) (*tensor.Tensor, error) {
	columns, err := t.choose(names)
	if err != nil {
		return nil, err
	}
	shape, fits := Fit(len(t.lines), len(columns), port.Shape)
	if !fits {
		advice := ""
		if t.header != nil && names == nil {
			advice = ": choose among " + t.listColumns() + " with --columns"
		}
		return nil, fmt.Errorf("expected %s, got %d rows of %d columns%s", port.Type, len(t.lines), len(columns), advice)
	}
	position := func(i int) string { return t.position(i/len(columns), columns[i%len(columns)]) }
	return literal.Tensor(port, shape, func(i int) (any, error) {
		cell := t.cell(i/len(columns), columns[i%len(columns)])
		if port.DType == tensor.String {
			return cell, nil
		}
		number, err := t.number(cell, port.DType)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", position(i), err)
		}
		return number, nil
	}, func(i int) string { return " at " + position(i) })
}

// Unchecked lists the names of the columns if there are several, for a caller that takes them
// all in the file's order. It is empty if they are numbers, whose order Tensor checks.
func (t *Table) Unchecked() string {
	if len(t.header) < 2 || t.indexed && t.width == 2 || !slices.ContainsFunc(t.header[1:], isWord) {
		return ""
	}
	return t.listColumns()
}

func (t *Table) position(row, column int) string {
	if t.header != nil && t.header[column] != "" {
		return fmt.Sprintf("line %d, column %.40q", t.lines[row], t.header[column])
	}
	return fmt.Sprintf("line %d, column %d", t.lines[row], column+1)
}

func (t *Table) listColumns() string {
	named := slices.DeleteFunc(slices.Clone(t.header), func(name string) bool { return name == "" })
	if len(named) > 20 {
		return fmt.Sprintf("%.40q and %d more", named[:20], len(named)-20)
	}
	return fmt.Sprintf("%.40q", named)
}

func (t *Table) choose(names []string) (columns []int, err error) {
	for _, name := range names {
		switch found := t.match(t.header, name); {
		case t.header == nil:
			return nil, fmt.Errorf("expected a header that names a column %q", name)
		case len(found) == 0:
			return nil, fmt.Errorf("there is no column %q: the header has %s", name, t.listColumns())
		case len(found) > 1:
			return nil, fmt.Errorf("columns %d and %d are both named %q", found[0]+1, found[1]+1, name)
		default:
			columns = append(columns, found[0])
		}
	}
	if names != nil {
		return columns, nil
	}
	for column := range t.width {
		if column > 0 || !t.indexed {
			columns = append(columns, column)
		}
	}
	if t.header != nil && outOfOrder(t.header[columns[0]:]) {
		return nil, fmt.Errorf("the columns %s are numbered out of order: give the model's order with --columns", t.listColumns())
	}
	return columns, nil
}

// outOfOrder reports whether names such as x2, x0, x1 differ only in numbers that do not rise.
func outOfOrder(names []string) bool {
	stem := strings.TrimRight(names[0], "0123456789")
	var numbers []uint64
	for _, name := range names {
		digits, same := strings.CutPrefix(name, stem)
		number, err := strconv.ParseUint(digits, 10, 64)
		if !same || err != nil {
			return false
		}
		numbers = append(numbers, number)
	}
	return !slices.IsSorted(numbers)
}

// Fit gives rows of cells the declared rank, and reports whether there is a way to do so.
func Fit(rows, columns int, declared []int) (shape []int, fits bool) {
	switch rank := len(declared); {
	case rank == 0 && declared != nil:
		return nil, rows*columns == 1
	case rank <= 1 && columns == 1, rank == 1 && rows == 1:
		return []int{rows * columns}, true
	case rank <= 2:
		return []int{rows, columns}, rank == 0 || rank == 2 && (declared[1] < 0 || declared[1] == columns)
	}
	if size, err := abi.Count(declared[1:]); err == nil && size == columns {
		return append([]int{rows}, declared[1:]...), true
	}
	last := declared[len(declared)-2:]
	return append(slices.Repeat([]int{1}, len(declared)-2), rows, columns), last[0] == rows && last[1] == columns
}

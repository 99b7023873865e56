package table

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/element"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Writer writes tensors side by side, with a line for each index of their first axis.
type Writer struct {
	// Separator is a space for plain text, in which a string is a whole line.
	Separator byte
	// Names, if there are several, name the tensors in a header. The columns of a matrix are
	// NAME.0, NAME.1 and so on, or NAME.LABEL if it has one for each of Labels.
	Names, Labels []string

	started bool
	rows    int
}

// field is a tensor that is being written.
type field struct {
	*tensor.Tensor
	rows, width int
	text        func(index int) string
}

// Write adds the rows of a tensor for each name.
func (w *Writer) Write(to io.Writer, tensors ...*tensor.Tensor) error {
	fields := make([]field, len(tensors))
	for i, t := range tensors {
		shape := t.Shape()
		if len(shape) == 0 {
			shape = []int{1}
		}
		fields[i] = field{Tensor: t, rows: shape[0], width: abi.Layout{Dims: shape[1:]}.Len()}
		if fields[i].rows != fields[0].rows {
			return fmt.Errorf("%v and %v differ in their rows: choose with --output NAME, or write -o FILE.npz", tensors[0], t)
		}
		if t.DType() == tensor.String && w.Separator == ' ' && fields[i].width > 1 {
			return fmt.Errorf("%v has several strings in a row: write -o FILE.json or FILE.csv", t)
		}
	}
	out := bufio.NewWriter(to)
	if len(w.Names) > 1 && !w.started {
		if err := w.writeHeader(out, fields); err != nil {
			return err
		}
	}
	w.started = true
	return cmp.Or(w.format(out, fields, 0), out.Flush())
}

func (w *Writer) writeHeader(out *bufio.Writer, fields []field) error {
	var cells []string
	for i, f := range fields {
		for column := range f.width {
			name := w.Names[i]
			if isMatrix := len(f.Shape()) > 1; isMatrix && f.width == len(w.Labels) {
				name += "." + w.Labels[column]
			} else if f.width > 1 {
				name += "." + strconv.Itoa(column)
			}
			cell, err := stringCell(len(cells), name, w.Separator)
			if err != nil {
				return fmt.Errorf("the header: %w", err)
			}
			cells = append(cells, cell)
		}
	}
	_, err := out.WriteString(strings.Join(cells, string(w.Separator)) + "\n")
	return err
}

// format gives each field from next on its text, which is valid only during a call, and then writes the rows.
func (w *Writer) format(out *bufio.Writer, fields []field, next int) (failure error) {
	if next == len(fields) {
		return w.writeRows(out, fields)
	}
	err := element.Format(fields[next].Tensor, element.Exact, func(text func(int) string) {
		fields[next].text = text
		failure = w.format(out, fields, next+1)
	})
	return cmp.Or(err, failure)
}

func (w *Writer) writeRows(out *bufio.Writer, fields []field) (err error) {
	fields = slices.DeleteFunc(fields, func(f field) bool { return f.width == 0 })
	for row := 0; len(fields) > 0 && row < fields[0].rows; row, w.rows = row+1, w.rows+1 {
		for i, f := range fields {
			isString := f.DType() == tensor.String
			for column := range f.width {
				cell, end := f.text(row*f.width+column), w.Separator
				if i == len(fields)-1 && column == f.width-1 {
					end = '\n'
				}
				if isString {
					if cell, err = stringCell(w.rows*f.width+column, cell, w.Separator); err != nil {
						return err
					}
				}
				if _, err := out.WriteString(cell + string(end)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func stringCell(index int, text string, separator byte) (string, error) {
	switch start := strings.TrimSpace(text); {
	case separator == ' ' && strings.ContainsAny(text, "\r\n"):
		return "", fmt.Errorf("string %d has a line break: write -o FILE.json", index)
	case separator == ' ':
		return text, nil
	case strings.IndexAny(start, "=+-@") == 0 && !isNumber(start):
		return "", fmt.Errorf("a spreadsheet would run string %d, %.20q, as a formula: write -o FILE.json or FILE.txt", index, text)
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`, nil
}

package cli

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// textRows is a text file with one row a line. What a row is depends on the input's dtype.
type textRows struct {
	text string
	// table is set for a CSV or TSV file, in which even strings have columns.
	table bool
}

func (r textRows) valueFor(port host.Port) (tensor.Value, error) {
	var cells []any
	var err error
	columns := 1
	switch text := strings.TrimRight(r.text, "\n\x1a"); { // DOS ends a file with Ctrl-Z
	case port.DType != tensor.String:
		cells, columns, err = numberRows(text)
	case r.table:
		cells, err = namedColumn(text, port.Name)
	case text != "":
		for line := range strings.SplitSeq(text, "\n") {
			cells = append(cells, line)
		}
	}
	if err != nil {
		return nil, err
	}
	if len(cells) == 0 {
		return nil, errors.New("the file has no rows")
	}
	shape := fitRows(len(cells)/columns, columns, port.Shape)
	return fromShapedLiteral(nest(cells, shape), shape, port)
}

// fitRows gives rows the declared rank, where there is only one way to do so.
func fitRows(rows, columns int, declared []int) []int {
	switch rank := len(declared); {
	case rank == 0 && declared != nil && rows*columns == 1:
		return nil
	case rank <= 1 && columns == 1, rank == 1 && rows == 1:
		return []int{rows * columns}
	case rank <= 2:
		return []int{rows, columns}
	}
	if size, err := abi.Count(declared[1:]); err == nil && size == columns {
		return append([]int{rows}, declared[1:]...)
	}
	if last := declared[len(declared)-2:]; last[0] == rows && last[1] == columns {
		return append(slices.Repeat([]int{1}, len(declared)-2), rows, columns)
	}
	return []int{rows, columns}
}

func nest(cells []any, shape []int) any {
	if len(shape) == 0 {
		return cells[0]
	} else if len(shape) == 1 {
		return cells
	}
	var items []any
	for part := range slices.Chunk(cells, len(cells)/shape[0]) {
		items = append(items, nest(part, shape[1:]))
	}
	return items
}

// namedColumn needs a header, since nothing else tells one from a row of strings.
func namedColumn(text, name string) (cells []any, err error) {
	first, _, _ := strings.Cut(text, "\n")
	reader := csv.NewReader(strings.NewReader(text))
	if separator := separatorOf(first); separator != "" {
		reader.Comma = rune(separator[0])
	}
	header, err := reader.Read()
	column := slices.IndexFunc(header, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), name) })
	if column < 0 && (err == nil || errors.Is(err, io.EOF)) {
		return nil, fmt.Errorf("expected a first row that names a column %q, got %.60q; in a .txt file, each line is one string", name, first)
	}
	for err == nil {
		var row []string
		if row, err = reader.Read(); err == nil {
			cells = append(cells, row[column])
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return cells, nil
}

var quotedCell = regexp.MustCompile(`"[^"]*"`)

// separatorOf returns "" for a line whose cells, if it has several, are parted by spaces.
func separatorOf(line string) string {
	bare := quotedCell.ReplaceAllString(line, `""`)
	for _, separator := range []string{";", "\t", ","} {
		if strings.Contains(bare, separator) {
			return separator
		}
	}
	return ""
}

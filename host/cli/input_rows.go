package cli

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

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
	switch text := trimBlankLines(r.text); {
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

// trimBlankLines drops those at the end, and the Ctrl-Z with which DOS ends a file.
func trimBlankLines(text string) string {
	text = strings.TrimSuffix(text, "\x1a")
	end := len(strings.TrimRightFunc(text, unicode.IsSpace))
	if end == 0 {
		return ""
	}
	spaces, _, _ := strings.Cut(text[end:], "\n")
	return text[:end] + spaces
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
// Titles may stand above it.
func namedColumn(text, name string) ([]any, error) {
	const mostTitles = 10
	rest := text
	for above := range mostTitles + 1 {
		line, below, _ := strings.Cut(rest, "\n")
		separator := cmp.Or(separatorOf(line), ",")
		header := splitRow(line, separator)
		if column := slices.IndexFunc(header, func(cell string) bool { return strings.EqualFold(cell, name) }); column >= 0 {
			return readColumn(strings.Repeat("\n", above)+rest, separator, column) // errors keep their line numbers
		}
		rest = below
	}
	return nil, fmt.Errorf("expected a header that names a column %q, got %.60q; in a .txt file, each line is one string", name, text)
}

// readColumn skips the header and the empty rows.
func readColumn(table, separator string, column int) (cells []any, err error) {
	reader := csv.NewReader(strings.NewReader(table))
	reader.Comma, reader.TrimLeadingSpace, reader.FieldsPerRecord = rune(separator[0]), separator != "\t", -1
	header, err := reader.Read()
	for err == nil {
		var row []string
		if row, err = reader.Read(); err != nil || strings.TrimSpace(strings.Join(row, "")) == "" {
			continue
		}
		// More cells than names are text whose separators lack quotes, unless they are empty.
		if len(row) <= column || strings.Join(row[min(len(header), len(row)):], "") != "" {
			line, _ := reader.FieldPos(0)
			return nil, fmt.Errorf("line %d: expected %d values, got %d", line, len(header), len(row))
		}
		cells = append(cells, row[column])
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

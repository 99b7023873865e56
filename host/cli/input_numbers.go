package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// numberRows reads rows of equal length. It skips comments, empty rows, and the titles and
// headers above the first number.
func numberRows(text string) (cells []any, columns int, err error) {
	var separator, heading string
	var numbers numberReader
	for i, line := range strings.Split(text, "\n") {
		if trimmed := strings.TrimFunc(line, partsCells); trimmed == "" || trimmed[0] == '#' && !missingValue.MatchString(trimmed) {
			continue
		}
		if columns == 0 {
			if isHeading(line) {
				heading = line
				continue
			}
			separator = separatorOf(line)
		}
		row := splitRow(line, separator)
		if columns == 0 {
			if columns, err = countColumns(heading, line, separator); err != nil {
				return nil, 0, err
			}
		}
		if len(row) != columns {
			return nil, 0, fmt.Errorf("line %d: expected %d values, got %d: %.60q", i+1, columns, len(row), line)
		}
		for j, cell := range row {
			literal, err := numbers.read(cell)
			if err != nil {
				return nil, 0, fmt.Errorf("line %d, column %d: %w", i+1, j+1, err)
			}
			cells = append(cells, literal)
		}
	}
	if columns == 0 {
		return nil, 0, errors.New("the file has no rows of numbers")
	}
	return cells, columns, numbers.doubt()
}

// countColumns goes by the first row. If that ends in a separator, the header tells
// whether a value is missing there.
func countColumns(header, first, separator string) (int, error) {
	names, row := splitRow(header, separator), splitRow(first, separator)
	switch {
	case separator == "" || header == "":
	case names[0] == "" && row[0] != "":
		return 0, errors.New("the first column has no name, so it may be row numbers: remove it, as index=False does in pandas")
	case strings.HasSuffix(strings.TrimRight(first, " "), separator):
		return max(len(row), len(names)), nil
	}
	return len(row), nil
}

func partsCells(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"`, r) }

// isHeading is strict, so that a first row with a bad value is an error and is not skipped.
func isHeading(line string) bool {
	return !slices.ContainsFunc(strings.FieldsFunc(line, partsCells), func(word string) bool {
		_, err := new(numberReader).read(word)
		return err == nil || missingValue.MatchString(word)
	}) && !startsNumber.MatchString(line)
}

func splitRow(line, separator string) []string {
	row := strings.Fields(line)
	if separator != "" {
		quoted, start := false, 0
		row = nil
		for i := range len(line) {
			if quoted = quoted != (line[i] == '"'); !quoted && line[i] == separator[0] {
				row, start = append(row, line[start:i]), i+1
			}
		}
		row = append(row, line[start:])
	}
	for i, cell := range row {
		row[i] = strings.TrimFunc(cell, func(r rune) bool { return r == '"' || unicode.IsSpace(r) })
	}
	for len(row) > 1 && row[len(row)-1] == "" {
		row = row[:len(row)-1]
	}
	return row
}

var (
	decimalNumber = regexp.MustCompile(`^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$`)
	maybeGrouped  = regexp.MustCompile(`^[+-]?[1-9]\d{0,2},\d{3}$`)
	// A spreadsheet marks a failed formula as in "#DIV/0!", which is no comment.
	missingValue = regexp.MustCompile(`^((?i:n/?a|<na>|null|none)($|[\s,;"])|#[A-Z][A-Z/0]+[!?]?($|[\t,;"]))`)
	// A heading starts with a letter, or else is a rule such as "-----".
	startsNumber = regexp.MustCompile(`^[^\pL\d]*(\d|[?∞])`)
)

// numberReader reads cells, and notes how they mark decimals, since a comma may also part thousands.
type numberReader struct {
	point, comma string // a cell with each
	surelyComma  bool
}

func (n *numberReader) read(cell string) (any, error) {
	cell = strings.ReplaceAll(cell, "\u2212", "-")
	if !decimalNumber.MatchString(cell) {
		switch word := strings.ToLower(cell); strings.TrimLeft(word, "+-") {
		case "nan", "inf", "infinity":
			if special, err := strconv.ParseFloat(strings.Replace(word, "-nan", "nan", 1), 64); err == nil {
				return special, nil
			}
		case "true", "false":
			if truth, err := strconv.ParseBool(word); err == nil {
				return truth, nil
			}
		case "":
			return nil, errors.New("the value is missing: write a number, or nan")
		}
		return nil, fmt.Errorf("expected a plain number, got %.40q", cell)
	}
	if strings.Contains(cell, ".") {
		n.point = cell
	} else if strings.Contains(cell, ",") {
		n.comma, n.surelyComma = cell, n.surelyComma || !maybeGrouped.MatchString(cell)
	}
	return json.Number(strings.Replace(cell, ",", ".", 1)), nil
}

func (n *numberReader) doubt() error {
	switch {
	case n.comma != "" && n.point != "":
		return fmt.Errorf("it has both %q and %q: write numbers with a decimal point and no thousands separator", n.comma, n.point)
	case n.comma != "" && !n.surelyComma:
		return fmt.Errorf("the comma in %q may mark decimals or thousands: write numbers with a decimal point and no thousands separator", n.comma)
	}
	return nil
}

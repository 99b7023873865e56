package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/host/tensor"
)

// missing has what R, spreadsheets and databases write for a missing value. pandas writes nothing.
var missing = map[string]bool{"NA": true, "N/A": true, "n/a": true, "#N/A": true, "<NA>": true, "NULL": true, "null": true, "None": true}

var (
	failedFormula = regexp.MustCompile(`^#(N/A|[A-Z][A-Z/0]+[!?])`)
	// maybeGrouped matches a number whose point or comma could as well part thousands.
	maybeGrouped = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}[.,]\d{3}$`)
)

const plainAdvice = "write numbers with a decimal point and no thousands separator"

// withPoint replaces a decimal comma, and the minus sign of typesetting.
func withPoint(cell string) string {
	return strings.Replace(strings.Replace(strings.TrimSpace(cell), "\u2212", "-", 1), ",", ".", 1)
}

// plainNumber returns a cell as strconv reads it, if it is a number or a truth value.
func plainNumber(cell string) (json.Number, bool) {
	text := withPoint(cell)
	if _, err := strconv.ParseFloat(text, 64); !errors.Is(err, strconv.ErrSyntax) {
		return json.Number(text), !strings.ContainsAny(text, "xX_")
	}
	number, ok := map[string]json.Number{"true": "1", "false": "0", "-nan": "nan"}[strings.ToLower(text)]
	return number, ok
}

func isNumber(cell string) bool {
	_, ok := plainNumber(cell)
	return ok
}

// number reads a cell for an input of a numeric dtype.
func (t *Table) number(cell string, dtype tensor.DType) (json.Number, error) {
	if cell == "" || missing[cell] {
		if !dtype.IsFloat() {
			return "", fmt.Errorf("the value is missing, and %v has no NaN", dtype)
		}
		return "NaN", nil
	}
	number, ok := plainNumber(cell)
	switch {
	case !ok && isNumber(strings.Map(dropMarks, cell)):
		return "", fmt.Errorf("expected a plain number, got %.40q: %s", cell, plainAdvice)
	case !ok:
		return "", fmt.Errorf("expected a plain number, got %.40q", cell)
	case t.isAmbiguous(cell):
		return "", fmt.Errorf("the mark in %q may be for decimals or thousands: %s", cell, plainAdvice)
	}
	return number, nil
}

func dropMarks(r rune) rune {
	if strings.ContainsRune(".,' \u00a0\u202f", r) {
		return -1
	}
	return r
}

// decimalMarks says how a table's numbers mark their decimals, leaving out those like 1,234.
type decimalMarks struct{ point, comma bool }

// isAmbiguous decides on a number like 1,234 or 1.234 by the table's other numbers. With
// nothing to go by, a point marks decimals and a comma is in doubt.
func (t *Table) isAmbiguous(cell string) bool {
	if t.marks == nil {
		t.marks = t.findMarks()
	}
	if strings.Contains(cell, ",") {
		return (t.marks.point || !t.marks.comma) && maybeGrouped.MatchString(cell)
	}
	return t.marks.comma && maybeGrouped.MatchString(cell)
}

func (t *Table) findMarks() *decimalMarks {
	has := func(mark string) bool {
		return slices.ContainsFunc(t.cells, func(cell string) bool {
			return strings.Contains(cell, mark) && isNumber(cell) && !maybeGrouped.MatchString(cell)
		})
	}
	return &decimalMarks{point: has("."), comma: has(",")}
}

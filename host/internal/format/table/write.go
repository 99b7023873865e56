package table

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/element"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Write writes a line for each index of t's first axis, and no header. With a space for
// the separator it writes plain text, in which a string is a whole line.
func Write(w io.Writer, t *tensor.Tensor, separator byte) error {
	columns, _ := abi.Count(t.Shape()[min(1, len(t.Shape())):])
	isString := t.DType() == tensor.String
	if isString && separator == ' ' && columns > 1 {
		return fmt.Errorf("%v has several strings in a row: write -o FILE.json or FILE.csv", t)
	}
	out := bufio.NewWriter(w)
	var failure error
	err := element.Format(t, element.Exact, func(text func(int) string) {
		for i := 0; i < t.Len() && failure == nil; i++ {
			cell, end := text(i), separator
			if (i+1)%columns == 0 {
				end = '\n'
			}
			if isString {
				cell, failure = stringCell(i, cell, separator)
			}
			if failure == nil {
				_, failure = out.WriteString(cell + string(end))
			}
		}
	})
	return cmp.Or(err, failure, out.Flush())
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

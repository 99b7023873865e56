package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// The writers here leave it to Flush to report a failed write, which a bufio.Writer remembers.

// spell calls use with a function that gives each number or boolean of t in the fewest
// digits that read back to it.
func spell(t *tensor.Tensor, use func(element func(index int) string)) error {
	switch dtype := t.DType(); {
	case dtype == tensor.Bool:
		return spellAs(t, dtype, use, strconv.FormatBool)
	case dtype.IsFloat():
		return spellAs(t, tensor.Float64, use, func(x float64) string {
			if math.IsInf(x, 0) {
				return strings.TrimPrefix(fmt.Sprint(x), "+") + "inity"
			}
			return strconv.FormatFloat(x, 'g', -1, max(dtype.Bits(), 32))
		})
	case dtype.IsSigned():
		return spellAs(t, tensor.Int64, use, func(n int64) string { return strconv.FormatInt(n, 10) })
	}
	return spellAs(t, tensor.Uint64, use, func(n uint64) string { return strconv.FormatUint(n, 10) })
}

func spellAs[T tensor.Fixed](t *tensor.Tensor, wide tensor.DType, use func(func(int) string), format func(T) string) error {
	return viewAs(t, wide, func(elements []T) { use(func(i int) string { return format(elements[i]) }) })
}

// writeRows gives a line to each index of the first axis.
func writeRows(w io.Writer, t *tensor.Tensor, separator byte) error {
	columns, _ := abi.Count(t.Shape()[min(1, len(t.Shape())):])
	out := bufio.NewWriter(w)
	write := func(element func(int) string) {
		for i := range t.Len() {
			end := separator
			if (i+1)%columns == 0 {
				end = '\n'
			}
			if _, err := out.WriteString(element(i) + string(end)); err != nil {
				return
			}
		}
	}
	if t.DType() != tensor.String {
		return cmp.Or(spell(t, write), out.Flush())
	}
	if columns > 1 || separator != ' ' {
		return fmt.Errorf("%v does not fit: write strings to a .json file or, with one in each row, to a .txt", t)
	}
	texts, err := tensor.Read[string](t)
	for i, text := range texts {
		if strings.ContainsAny(text, "\r\n") {
			return fmt.Errorf("string %d has a line break: write -o FILE.json", i)
		}
	}
	if err == nil {
		write(func(i int) string { return texts[i] })
	}
	return cmp.Or(err, out.Flush())
}

// writeJSON writes an object with a line for each output.
func writeJSON(w io.Writer, ports []host.Port, outputs tensor.Map) error {
	out := jsonWriter{bufio.NewWriter(w)}
	out.put("{")
	for i, port := range ports {
		if i > 0 {
			out.put(",")
		}
		out.put("\n  " + quoteJSON(port.Name) + ": ")
		if err := out.value(outputs[port.Name]); err != nil {
			return fmt.Errorf("output %q: %w", port.Name, err)
		}
	}
	out.put("\n}\n")
	return out.Flush()
}

type jsonWriter struct{ *bufio.Writer }

func (out jsonWriter) put(text string) { _, _ = out.WriteString(text) }

func (out jsonWriter) value(v tensor.Value) (err error) {
	switch v := v.(type) {
	case nil:
		out.put("null")
	case tensor.Sequence:
		out.array(len(v), func(i int) { err = cmp.Or(err, out.value(v[i])) })
	case tensor.Dict:
		out.put(`{"keys": `)
		err = out.value(v.Keys)
		out.put(`, "values": `)
		err = cmp.Or(err, out.value(v.Values))
		out.put("}")
	case *tensor.Tensor:
		err = out.tensor(v)
	}
	return err
}

func (out jsonWriter) tensor(t *tensor.Tensor) error {
	if t.DType() != tensor.String {
		return spell(t, func(element func(int) string) {
			out.nested(t.Shape(), 0, func(i int) string {
				text := element(i)
				if _, quoted := nonFinite[text]; quoted {
					return quoteJSON(text)
				}
				return text
			})
		})
	}
	texts, err := tensor.Read[string](t)
	for i, text := range texts {
		if !utf8.ValidString(text) {
			return fmt.Errorf("string %d is not UTF-8: write -o FILE.npz", i)
		}
	}
	if err == nil {
		out.nested(t.Shape(), 0, func(i int) string { return quoteJSON(texts[i]) })
	}
	return err
}

// nested writes the index-th block of the given shape.
func (out jsonWriter) nested(shape []int, index int, element func(int) string) {
	if len(shape) == 0 {
		out.put(element(index))
		return
	}
	out.array(shape[0], func(i int) { out.nested(shape[1:], index*shape[0]+i, element) })
}

func (out jsonWriter) array(length int, item func(int)) {
	out.put("[")
	for i := range length {
		if i > 0 {
			if _, err := out.WriteString(", "); err != nil {
				return // spelling the rest could take minutes
			}
		}
		item(i)
	}
	out.put("]")
}

func quoteJSON(text string) string {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return string(quoted)
}

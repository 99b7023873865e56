package literal

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/element"
	"github.com/tenon-runtime/tenon/host/internal/format/spool"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// WriteJSON writes an object with a line for each output.
func WriteJSON(w io.Writer, ports []Port, outputs tensor.Map) error {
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

// jsonWriter leaves it to Flush to report a failed write.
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
	default:
		err = out.tensor(spool.Of(v))
	}
	return err
}

func (out jsonWriter) tensor(t *spool.Tensor) error {
	shape, rows := t.Shape(), 0
	if len(shape) == 0 {
		return t.Each(func(scalar *tensor.Tensor) error {
			return elements(scalar, 0, func(text func(int) string) { out.put(text(0)) })
		})
	}
	out.put("[")
	defer out.put("]")
	return t.Each(func(part *tensor.Tensor) error {
		count, before := part.Shape()[0], rows
		if before > 0 && count > 0 {
			out.put(", ")
		}
		rows += count
		return elements(part, before*abi.Layout{Dims: shape[1:]}.Len(), func(text func(int) string) {
			out.items(count, func(i int) { out.nested(shape[1:], i, text) })
		})
	})
}

// elements calls use with a function that gives each element as JSON. An error counts from first.
func elements(t *tensor.Tensor, first int, use func(text func(int) string)) (invalid error) {
	isString := t.DType() == tensor.String
	err := element.Format(t, element.Exact, func(format func(int) string) {
		use(func(i int) string {
			text := format(i)
			if _, special := nonFinite[text]; !special && !isString {
				return text
			}
			if invalid == nil && !utf8.ValidString(text) {
				invalid = fmt.Errorf("string %d is not UTF-8: write -o FILE.npz", first+i)
			}
			return quoteJSON(text)
		})
	})
	return cmp.Or(err, invalid)
}

// nested writes the index-th block of the given shape.
func (out jsonWriter) nested(shape []int, index int, text func(int) string) {
	if len(shape) == 0 {
		out.put(text(index))
		return
	}
	out.array(shape[0], func(i int) { out.nested(shape[1:], index*shape[0]+i, text) })
}

func (out jsonWriter) array(length int, item func(int)) {
	out.put("[")
	out.items(length, item)
	out.put("]")
}

func (out jsonWriter) items(length int, item func(int)) {
	for i := range length {
		if i > 0 {
			if _, err := out.WriteString(", "); err != nil {
				return // formatting the rest could take minutes
			}
		}
		item(i)
	}
}

func quoteJSON(text string) string {
	quoted, _ := json.Marshal(text) // a string cannot fail
	return string(quoted)
}

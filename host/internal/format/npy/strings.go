package npy

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host/internal/format/spool"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// stringOverhead is the memory that a string takes beyond its text: two Go string
// headers while the tensor is made, and its key.
const stringOverhead = 40

// readStrings reads elements that are padded to one width with zeros.
func readStrings(r io.Reader, h header) (*tensor.Tensor, error) {
	var order binary.ByteOrder = binary.LittleEndian
	if h.bigEndian {
		order = binary.BigEndian
	}
	texts := make([]string, h.count)
	var text []byte
	var invalid error
	err := h.eachElement(r, func(index int, element []byte) {
		if h.unicode {
			text = text[:0]
			for unit := range slices.Chunk(element, 4) {
				char := rune(order.Uint32(unit))
				if !utf8.ValidRune(char) && invalid == nil {
					invalid = fmt.Errorf("string %d holds %U, which is not a Unicode character", index, uint32(char))
				}
				text = utf8.AppendRune(text, char)
			}
			element = text
		}
		texts[index] = string(bytes.TrimRight(element, "\x00"))
	})
	if err != nil {
		return nil, truncated(err)
	}
	if invalid != nil {
		return nil, invalid
	}
	return tensor.From(texts, h.shape...)
}

// writeStrings reads the strings twice, since the header gives the length of the longest.
func writeStrings(w io.Writer, t *spool.Tensor) error {
	unicode, mostRunes, mostBytes := true, 1, 1
	err := t.EachString(func(i int, text string) error {
		if strings.HasSuffix(text, "\x00") {
			return fmt.Errorf("string %d ends with a zero byte, which NumPy would drop", i)
		}
		unicode = unicode && utf8.ValidString(text)
		mostRunes, mostBytes = max(mostRunes, utf8.RuneCountInString(text)), max(mostBytes, len(text))
		return nil
	})
	if err != nil {
		return err
	}
	descr, element := fmt.Sprintf("|S%d", mostBytes), make([]byte, mostBytes)
	if unicode {
		descr, element = fmt.Sprintf("<U%d", mostRunes), make([]byte, 4*mostRunes)
	}
	buffered := bufio.NewWriter(w)
	if err := writeHeader(buffered, descr, t.Shape()); err != nil {
		return err
	}
	err = t.EachString(func(_ int, text string) error {
		clear(element)
		if unicode {
			for i, char := range []rune(text) {
				binary.LittleEndian.PutUint32(element[4*i:], uint32(char))
			}
		} else {
			copy(element, text)
		}
		_, err := buffered.Write(element)
		return err
	})
	return cmp.Or(err, buffered.Flush())
}

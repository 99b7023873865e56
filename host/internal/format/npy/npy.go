// Package npy takes NumPy's npy files and gives tensors, and the reverse. Packages wire and
// datafile call it.
package npy

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/format/spool"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// Reader reads arrays that together may take Limit bytes of memory.
type Reader struct {
	Limit int64
	used  int64
}

// Read reads a file of size bytes. It checks the header before it allocates anything.
func (reader *Reader) Read(r io.Reader, size int64) (*tensor.Tensor, error) {
	h, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	count, held := int64(h.count), size-h.size
	if count > held/int64(h.width) {
		return nil, fmt.Errorf("the file is truncated: it holds %d bytes of data, too few for %v of shape %v", held, h.dtype, h.shape)
	}
	if extra := held - count*int64(h.width); extra > 0 {
		return nil, fmt.Errorf("%d bytes follow the array: keep several arrays in an npz", extra)
	}
	cost := int64(h.width)
	if h.dtype == tensor.String {
		cost += stringOverhead
	}
	if count > (reader.Limit-reader.used)/cost {
		return nil, fmt.Errorf("%v of shape %v passes the limit of %s for one file", h.dtype, h.shape, storage.FormatSize(int(reader.Limit)))
	}
	reader.used += count * cost
	if h.dtype == tensor.String {
		return readStrings(r, h)
	}
	return tensor.Fill(h.dtype, h.shape, func(data []byte) error { return readNumbers(r, h, data) })
}

// ReadElements reads numbers or booleans with no header, little-endian and in C order.
func ReadElements(r io.Reader, dtype tensor.DType, shape []int) (*tensor.Tensor, error) {
	return tensor.Fill(dtype, shape, func(data []byte) error { return readNumbers(r, header{element: element{dtype: dtype}}, data) })
}

func readNumbers(r io.Reader, h header, data []byte) (err error) {
	if h.fortran {
		err = h.eachElement(r, func(index int, element []byte) { copy(data[index*h.width:], element) })
	} else {
		_, err = io.ReadFull(r, data)
	}
	if err != nil {
		return truncated(err)
	}
	if h.bigEndian {
		for element := range slices.Chunk(data, h.width) {
			slices.Reverse(element)
		}
	}
	if h.dtype == tensor.Bool {
		for i, b := range data {
			data[i] = min(b, 1)
		}
	}
	return nil
}

// eachElement reads the elements in the file's order, and gives each with its
// row-major index.
func (h header) eachElement(r io.Reader, visit func(index int, element []byte)) error {
	if h.count == 0 {
		return nil
	}
	type axis struct{ size, stride, at int }
	var axes []axis // the fastest first
	stride := 1
	for _, size := range slices.Backward(h.shape) {
		if size > 1 {
			axes = append(axes, axis{size: size, stride: stride})
		}
		stride *= size
	}
	if h.fortran {
		slices.Reverse(axes)
	}
	buffered, element, index := bufio.NewReaderSize(r, 64<<10), make([]byte, h.width), 0
	for range h.count {
		if _, err := io.ReadFull(buffered, element); err != nil {
			return err
		}
		visit(index, element)
		for i := range axes {
			a := &axes[i]
			index += a.stride
			a.at++
			if a.at < a.size {
				break
			}
			a.at, index = 0, index-a.size*a.stride
		}
	}
	return nil
}

func truncated(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the file is truncated")
	}
	return err
}

// Write writes t as a file.
func Write(w io.Writer, t *spool.Tensor) error {
	if t.DType() == tensor.String {
		return writeStrings(w, t)
	}
	descr, err := descrOf(t.DType())
	if err != nil {
		return err
	}
	if err := writeHeader(w, descr, t.Shape()); err != nil {
		return err
	}
	return t.WriteBytes(w)
}

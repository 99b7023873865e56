package wire

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// ReadNPY reads an npy file of size bytes. A header that promises more than the
// file holds, or more than [MaxBytes], is an error before anything is allocated.
func ReadNPY(r io.Reader, size int64) (*tensor.Tensor, error) {
	room := int64(MaxBytes)
	return readArray(r, size, &room)
}

// readArray takes the array's memory out of room.
func readArray(r io.Reader, size int64, room *int64) (*tensor.Tensor, error) {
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
	if count > *room/cost {
		return nil, fmt.Errorf("%v of shape %v passes the limit of %s for one file", h.dtype, h.shape, storage.FormatSize(MaxBytes))
	}
	*room -= count * cost
	if h.dtype == tensor.String {
		return readStrings(r, h)
	}
	return tensor.Fill(h.dtype, h.shape, func(data []byte) error { return readNumbers(r, h, data) })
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

// WriteNPY writes t as an npy file. Strings are written as Unicode, or as bytes if
// any is not UTF-8. A dtype that NumPy lacks, such as bfloat16, is an error.
func WriteNPY(w io.Writer, t *tensor.Tensor) error {
	if t.DType() == tensor.String {
		return writeStrings(w, t)
	}
	descr, err := descrOf(t.DType())
	if err != nil {
		return err
	}
	return t.ViewBytes(func(data []byte) error {
		if err := writeHeader(w, descr, t.Shape()); err != nil {
			return err
		}
		_, err := w.Write(data)
		return err
	})
}

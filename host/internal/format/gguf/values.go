package gguf

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// decoder reads a header's values. After its first error it reads only zeros.
type decoder struct {
	r        *bufio.Reader
	at, size int64
	err      error
}

func (d *decoder) fail(err error) { d.err = cmp.Or(d.err, err) }

// has reports whether so many items of a size can follow, so that nothing is allocated for a false count.
func (d *decoder) has(count uint64, each int) bool {
	if count > uint64(d.size-d.at)/uint64(each) {
		d.fail(errTruncated)
	} else if count > uint64(maxHeaderBytes-d.at)/uint64(each) {
		d.fail(fmt.Errorf("the header is over the limit of %d MiB", maxHeaderBytes>>20))
	}
	return d.err == nil
}

func (d *decoder) bytes(count uint64) []byte {
	if !d.has(count, 1) {
		return nil
	}
	data := make([]byte, count)
	_, d.err = io.ReadFull(d.r, data)
	d.at += int64(count)
	return data
}

func (d *decoder) string() string { return string(d.bytes(number[uint64](d))) }

func number[T any](d *decoder) (v T) {
	_, _ = binary.Decode(d.bytes(uint64(binary.Size(v))), binary.LittleEndian, &v) // It fails only if d has.
	return v
}

func numbers[T any](d *decoder, count uint64) []T {
	each := binary.Size(new(T))
	if !d.has(count, each) {
		return nil
	}
	list := make([]T, count)
	_, _ = binary.Decode(d.bytes(count*uint64(each)), binary.LittleEndian, list)
	return list
}

func (d *decoder) strings(count uint64) []string {
	const lengthBytes = 8
	if !d.has(count, lengthBytes) {
		return nil
	}
	list := make([]string, count)
	for i := range list {
		list[i] = d.string()
	}
	return list
}

// reader reads one value of a type, or an array of them.
type reader func(d *decoder, isArray bool) any

func readerOf[T any](one func(*decoder) T, many func(*decoder, uint64) []T) reader {
	return func(d *decoder, isArray bool) any {
		if isArray {
			return many(d, number[uint64](d))
		}
		return one(d)
	}
}

func fixed[T any]() reader { return readerOf(number[T], numbers[T]) }

const arrayCode = 9

var readers = map[uint32]reader{
	0: fixed[uint8](), 1: fixed[int8](), 2: fixed[uint16](), 3: fixed[int16](), 4: fixed[uint32](), 5: fixed[int32](),
	6: fixed[float32](), 7: fixed[bool](), 8: readerOf((*decoder).string, (*decoder).strings),
	10: fixed[uint64](), 11: fixed[int64](), 12: fixed[float64](),
}

func (d *decoder) value() any {
	code := number[uint32](d)
	isArray := code == arrayCode
	if isArray {
		code = number[uint32](d)
	}
	switch read := readers[code]; {
	case read != nil:
		return read(d, isArray)
	case code == arrayCode:
		d.fail(fmt.Errorf("%w: an array of arrays", errors.ErrUnsupported))
	default:
		d.fail(fmt.Errorf("no value has the type %d", code))
	}
	return nil
}

package onnx

import (
	"encoding/binary"
	"fmt"
	"io"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	// windowSize is how much of a file is buffered at a time.
	windowSize = 16 << 10
	// maxDepth bounds the nesting of messages. A subgraph takes three levels.
	maxDepth = 200
)

// decoder walks protobuf messages through a small window, so that whatever it
// skips is never read. Its first error sticks and ends every loop over fields.
type decoder struct {
	source
	window   []byte
	windowAt int64
	depth    int
	err      error

	// external completes a tensor whose Extent names another file.
	external func(t *Tensor, load bool) error
	// densified counts the bytes that sparse tensors have grown to.
	densified int
}

// field is one field of a message. A number is in value, and the payload of a
// length-delimited field lies at [at, end).
type field struct {
	number  protowire.Number
	wire    protowire.Type
	value   uint64
	at, end int64
}

func (f field) size() int64 { return f.end - f.at }

// root is the whole source as a message.
func (d *decoder) root() field { return field{wire: protowire.BytesType, end: d.size} }

func (d *decoder) failf(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf(format, args...)
	}
}

// peek returns the bytes at the given offset: enough for any number, unless end comes first.
func (d *decoder) peek(at, end int64) []byte {
	end = min(end, at+binary.MaxVarintLen64)
	return d.buffered(at, end)
}

// buffered returns bytes that fit the window. They last until the next call.
func (d *decoder) buffered(at, end int64) []byte {
	if at < d.windowAt || end > d.windowAt+int64(len(d.window)) {
		if d.window == nil {
			d.window = make([]byte, min(windowSize, d.size))
		}
		d.window, d.windowAt = d.window[:min(windowSize, d.size-at)], at
		d.readAt(d.window, at)
	}
	return d.window[at-d.windowAt : end-d.windowAt]
}

func (d *decoder) readAt(p []byte, at int64) {
	if _, err := io.ReadFull(io.NewSectionReader(d, at, int64(len(p))), p); err != nil {
		d.failf("reading at byte %d: %w", at, err)
	}
}

// number decodes a number at the given offset, and returns the offset after it.
func (d *decoder) number(wire protowire.Type, at, end int64) (value uint64, next int64) {
	var n int
	switch b := d.peek(at, end); wire {
	case protowire.VarintType, protowire.BytesType:
		value, n = protowire.ConsumeVarint(b)
	case protowire.Fixed64Type:
		value, n = protowire.ConsumeFixed64(b)
	case protowire.Fixed32Type:
		var narrow uint32
		narrow, n = protowire.ConsumeFixed32(b)
		value = uint64(narrow)
	}
	switch {
	case n > 0:
		return value, at + int64(n)
	case n < 0 && end == d.size && end-at < binary.MaxVarintLen64:
		d.failf("truncated: it ends inside a field, after %d bytes", d.size)
	default:
		d.failf("invalid protobuf at byte %d", at)
	}
	return 0, end
}

// has reports whether f has the given wire type, and fails if not.
func (d *decoder) has(f field, wire protowire.Type) bool {
	if f.wire != wire {
		d.failf("field %d at byte %d has wire type %d, expected %d", f.number, f.at, f.wire, wire)
	}
	return d.err == nil
}

// fields yields the fields of a message.
func (d *decoder) fields(message field) iter.Seq[field] {
	return func(yield func(field) bool) {
		d.depth++
		defer func() { d.depth-- }()
		if d.depth > maxDepth {
			d.failf("messages are nested more than %d deep", maxDepth)
		}
		for at := message.at; d.has(message, protowire.BytesType) && at < message.end; {
			f := d.field(at, message.end)
			if d.err != nil || !yield(f) {
				return
			}
			at = f.end
		}
	}
}

func (d *decoder) field(at, end int64) (f field) {
	var tag uint64
	tag, f.at = d.number(protowire.VarintType, at, end)
	if f.number, f.wire = protowire.DecodeTag(tag); !f.number.IsValid() {
		d.failf("invalid protobuf at byte %d", at)
	}
	f.value, f.end = d.number(f.wire, f.at, end)
	if f.wire != protowire.BytesType {
		return f
	}
	f.at = f.end
	switch {
	case f.value <= uint64(end-f.at):
		f.end += int64(f.value)
	case d.depth == 1:
		d.failf("truncated: it needs at least %d bytes and has %d", max(f.value, f.value+uint64(f.at)), d.size)
	default:
		d.failf("the field at byte %d overruns its message", at)
	}
	return f
}

// numbers yields the numbers in one occurrence of a repeated field, packed or not.
func (d *decoder) numbers(f field, wire protowire.Type) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if f.wire != protowire.BytesType {
			if d.has(f, wire) {
				yield(f.value)
			}
			return
		}
		for at := f.at; at < f.end; {
			var value uint64
			if value, at = d.number(wire, at, f.end); d.err != nil || !yield(value) {
				return
			}
		}
	}
}

func (d *decoder) appendInts(ints []int, f field) []int {
	for value := range d.numbers(f, protowire.VarintType) {
		ints = append(ints, int(value))
	}
	return ints
}

func (d *decoder) int(f field) int {
	d.has(f, protowire.VarintType)
	return int(f.value)
}

func (d *decoder) string(f field) string {
	if !d.has(f, protowire.BytesType) {
		return ""
	}
	if f.size() <= windowSize {
		return string(d.buffered(f.at, f.end))
	}
	long := make([]byte, f.size())
	d.readAt(long, f.at)
	return string(long)
}

// pair decodes a key and its value.
func (d *decoder) pair(message field) (key, value string) {
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			key = d.string(f)
		case 2:
			value = d.string(f)
		}
	}
	return key, value
}

// Package gguf reads the header of a GGUF file: its metadata, and each tensor's name, type and
// place. It gives them no meaning. Package checkpoint calls it.
package gguf

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/tenon-runtime/tenon/host/internal/format/filetype"
)

const (
	magic = "GGUF"
	// maxHeaderBytes is several times the header of the largest vocabulary.
	maxHeaderBytes   = 128 << 20
	defaultAlignment = 32
	maxRank          = 4
)

// Header describes a file.
type Header struct {
	// Metadata has values of the types that the file gives them: string, bool, a sized number, or a slice of one of those.
	Metadata map[string]any
	Tensors  []Tensor
}

// Tensor describes one tensor.
type Tensor struct {
	Name string
	Type
	// Shape has the outermost axis first, where the file has it last.
	Shape []int
	// Offset and Size place its bytes in the file.
	Offset, Size int64
}

var errTruncated = errors.New("the file is truncated")

// ReadHeader reads the header of a file of the given size, and checks that the file has each tensor's bytes.
func ReadHeader(file io.ReaderAt, size int64) (*Header, error) {
	d := &decoder{r: bufio.NewReaderSize(io.NewSectionReader(file, 0, size), 64<<10), size: size}
	if err := d.checkStart(); err != nil {
		return nil, err
	}
	h := &Header{Metadata: map[string]any{}}
	tensors, keys := number[uint64](d), number[uint64](d)
	for ; keys > 0 && d.err == nil; keys-- {
		key := d.string()
		if _, seen := h.Metadata[key]; seen {
			d.fail(errors.New("it is there twice"))
		}
		if h.Metadata[key] = d.value(); d.err != nil && key != "" {
			return nil, fmt.Errorf("the key %.80q: %w", key, d.err)
		}
	}
	for ; tensors > 0 && d.err == nil; tensors-- {
		t := d.tensor()
		if h.Tensors = append(h.Tensors, t); d.err != nil && t.Name != "" {
			return nil, fmt.Errorf("the tensor %.80q: %w", t.Name, d.err)
		}
	}
	if d.err == nil {
		d.err = h.place(d.at, size)
	}
	if d.err != nil {
		return nil, d.err
	}
	return h, nil
}

func (d *decoder) checkStart() error {
	head, err := d.r.Peek(filetype.HeadBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if string(head[:min(len(head), len(magic))]) != magic {
		if what := filetype.Identify(head); what != "" {
			return fmt.Errorf("expected a GGUF file, got %s", what)
		}
		return fmt.Errorf("expected a file that starts with %q", magic)
	}
	d.bytes(uint64(len(magic)))
	switch version := number[uint32](d); {
	case d.err != nil || version == 2 || version == 3:
		return d.err
	case bits.ReverseBytes32(version) <= 3 && version != 0:
		return fmt.Errorf("%w: the file is big-endian", errors.ErrUnsupported)
	default:
		return fmt.Errorf("%w: version %d of GGUF; Tenon reads 2 and 3", errors.ErrUnsupported, version)
	}
}

// tensor reads a description. Its offset counts from the start of the data.
func (d *decoder) tensor() (t Tensor) {
	t.Name = d.string()
	rank := number[uint32](d)
	if rank < 1 || rank > maxRank {
		d.fail(fmt.Errorf("expected 1 to %d axes, got %d", maxRank, rank))
		return t
	}
	sizes, code, offset := numbers[uint64](d, uint64(rank)), number[uint32](d), number[uint64](d)
	var err error
	if t.Type, err = typeOf(code); err != nil || d.err != nil {
		d.fail(err)
		return t
	}
	const most = 1 << 50 // so that no sum or size in bytes overflows
	count := uint64(1)
	for _, size := range sizes {
		if size == 0 || size > most/count {
			d.fail(fmt.Errorf("no tensor has the sizes %v", sizes))
			return t
		}
		count, t.Shape = count*size, append([]int{int(size)}, t.Shape...)
	}
	elements, bytes := t.block()
	if sizes[0]%uint64(elements) != 0 {
		d.fail(fmt.Errorf("expected rows of whole blocks of %d, got %d elements in each", elements, sizes[0]))
	}
	t.Offset, t.Size = int64(min(offset, most)), int64(count)/int64(elements)*int64(bytes)
	return t
}

// place makes the offsets count from the start of a file whose header ends at the given byte.
func (h *Header) place(headerEnd, size int64) error {
	alignment := uint32(defaultAlignment)
	if given, ok := h.Metadata["general.alignment"]; ok {
		if alignment, _ = given.(uint32); bits.OnesCount32(alignment) != 1 {
			return fmt.Errorf("expected general.alignment to be a uint32 and a power of 2, got %.40s", fmt.Sprint(given))
		}
	}
	start := (headerEnd + int64(alignment) - 1) &^ int64(alignment-1)
	names, total := map[string]bool{}, start
	for i := range h.Tensors {
		t := &h.Tensors[i]
		t.Offset, total = t.Offset+start, total+t.Size
		switch {
		case names[t.Name]:
			return fmt.Errorf("the tensor %.80q is there twice", t.Name)
		case t.Offset+t.Size > size:
			return fmt.Errorf("%w: the tensor %.80q ends at byte %d, and there are %d", errTruncated, t.Name, t.Offset+t.Size, size)
		case total > size: // A small file could otherwise ask for any amount of memory.
			return errors.New("the tensors overlap")
		}
		names[t.Name] = true
	}
	return nil
}

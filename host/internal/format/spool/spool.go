// Package spool takes the outputs of many runs and gives each as one long tensor, which lies
// in a temporary file. The writers of formats read it a part at a time, so a result of any
// length takes the memory of one part.
package spool

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/tenon-runtime/tenon/host/tensor"
)

// Tensor is parts that are joined along their first axis. It is a [tensor.Value], so that a
// [tensor.Map] can take it to a writer.
type Tensor struct {
	// Value is the last part, which stays in memory. So a short result needs no file.
	tensor.Value
	shape []int

	file    *os.File
	encoder *gob.Encoder
	stored  int
}

// part is how a tensor lies in the file.
type part struct {
	Shape   []int
	Bytes   []byte
	Strings []string
}

// Of returns a tensor as a spool of one part, which then owns it, and a spool as it is.
// For any other value it returns nil.
func Of(v tensor.Value) *Tensor {
	if t, plain := v.(*tensor.Tensor); plain {
		return &Tensor{Value: t, shape: t.Shape()}
	}
	t, _ := v.(*Tensor)
	return t
}

func (t *Tensor) last() *tensor.Tensor { return t.Value.(*tensor.Tensor) }

// DType is the type of the elements.
func (t *Tensor) DType() tensor.DType { return t.last().DType() }

// Shape is that of all the parts together.
func (t *Tensor) Shape() []int { return t.shape }

// Append adds a clone of next. The file is made in dir, as by [os.CreateTemp].
func (t *Tensor) Append(next *tensor.Tensor, dir string) (err error) {
	shape := next.Shape()
	if next.DType() != t.DType() || len(shape) == 0 || len(t.shape) == 0 || !slices.Equal(shape[1:], t.shape[1:]) {
		return fmt.Errorf("one run gave %v and the next %v, which cannot be joined", t.last(), next)
	}
	if next.DType() != tensor.String && next.DType().Bits() < 8 {
		return fmt.Errorf("tensors of %v cannot be joined", next.DType())
	}
	if t.file == nil {
		if t.file, err = os.CreateTemp(dir, ".tenon-"); err != nil {
			return err
		}
		_ = os.Remove(t.file.Name()) // so that a crash leaves nothing; on Windows, Release does it
		t.encoder = gob.NewEncoder(t.file)
	}
	if err := t.store(t.last()); err != nil {
		return err
	}
	t.Value.Release()
	t.Value, t.stored = next.Clone(), t.stored+1
	t.shape[0] += shape[0]
	return nil
}

func (t *Tensor) store(p *tensor.Tensor) error {
	if p.DType() != tensor.String {
		return p.ViewBytes(func(data []byte) error { return t.encoder.Encode(part{Shape: p.Shape(), Bytes: data}) })
	}
	texts, err := tensor.Read[string](p)
	return cmp.Or(err, t.encoder.Encode(part{Shape: p.Shape(), Strings: texts}))
}

// Each visits the parts in order, up to the first error. A part is valid during its visit.
func (t *Tensor) Each(visit func(*tensor.Tensor) error) error {
	if t.stored > 0 {
		decoder := gob.NewDecoder(bufio.NewReader(io.NewSectionReader(t.file, 0, math.MaxInt64)))
		for range t.stored {
			p, err := t.load(decoder)
			if err != nil {
				return err
			}
			err = visit(p)
			p.Release()
			if err != nil {
				return err
			}
		}
	}
	return visit(t.last())
}

func (t *Tensor) load(decoder *gob.Decoder) (*tensor.Tensor, error) {
	var p part
	if err := decoder.Decode(&p); err != nil {
		return nil, err
	}
	if t.DType() == tensor.String {
		return tensor.From(p.Strings, p.Shape...)
	}
	return tensor.Fill(t.DType(), p.Shape, func(data []byte) error { copy(data, p.Bytes); return nil })
}

// WriteBytes writes the elements of a numeric tensor as they lie in memory.
func (t *Tensor) WriteBytes(w io.Writer) error {
	return t.Each(func(p *tensor.Tensor) error {
		return p.ViewBytes(func(data []byte) error { _, err := w.Write(data); return err })
	})
}

// EachString visits the elements of a tensor of strings, up to the first error.
func (t *Tensor) EachString(visit func(index int, text string) error) error {
	index := 0
	return t.Each(func(p *tensor.Tensor) error {
		texts, err := tensor.Read[string](p)
		for i := 0; i < len(texts) && err == nil; i, index = i+1, index+1 {
			err = visit(index, texts[i])
		}
		return err
	})
}

// Release frees the last part and the file.
func (t *Tensor) Release() {
	t.Value.Release()
	if t.file != nil {
		_ = t.file.Close() // nothing in it is needed any more
		_ = os.Remove(t.file.Name())
	}
}

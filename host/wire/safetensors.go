package wire

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/format/filetype"
	"github.com/tenon-runtime/tenon/host/internal/format/npy"
	"github.com/tenon-runtime/tenon/host/internal/format/safetensors"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/lists"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// ReadSafetensors reads a safetensors file of size bytes, and ignores its metadata.
// The whole index is checked, also against [MaxBytes], before any tensor is allocated.
func ReadSafetensors(r io.Reader, size int64) (tensor.Map, error) {
	entries, err := safetensors.ReadIndex(r, size)
	if start, ok := errors.AsType[safetensors.OtherFormat](err); ok {
		return nil, filetype.NotFormat("a safetensors file", start)
	} else if err != nil {
		return nil, err
	}
	if len(entries) > 0 && size-entries[0].Offset > MaxBytes {
		return nil, fmt.Errorf("its tensors pass the limit of %s for one file", storage.FormatSize(MaxBytes))
	}
	tensors := tensor.Map{}
	for _, e := range entries {
		t, err := npy.ReadElements(r, e.DType, e.Shape)
		if err != nil {
			tensors.Release()
			return nil, fmt.Errorf("tensor %q: %w", e.Name, err)
		}
		tensors[e.Name] = t
	}
	return tensors, nil
}

// WriteSafetensors writes values as a safetensors file, with the keys that [WriteNPZ]
// gives them. Strings, and types narrower than a byte, are an error.
func WriteSafetensors(w io.Writer, values tensor.Map) error {
	tensors, err := flatten(values)
	if err != nil {
		return err
	}
	// With the widest first, every tensor is aligned for a reader that maps the file.
	slices.SortStableFunc(tensors, func(a, b keyed) int { return cmp.Compare(b.DType().Bits(), a.DType().Bits()) })
	entries := lists.Map(tensors, func(t keyed) safetensors.Entry {
		return safetensors.Entry{Name: t.key, DType: t.DType(), Shape: t.Shape()}
	})
	if err := safetensors.WriteIndex(w, entries); err != nil {
		return err
	}
	for _, t := range tensors {
		if err := t.WriteBytes(w); err != nil {
			return fmt.Errorf("tensor %q: %w", t.key, err)
		}
	}
	return nil
}

package wire

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/storage"
)

const (
	// An index is the JSON that follows the file's first 8 bytes, which hold its length.
	indexStart    = 8
	maxIndexBytes = 100_000_000 // the format's own limit
	metadataKey   = "__metadata__"
)

var safetensorsNames = map[tensor.DType]string{
	abi.Bool:    "BOOL",
	abi.Float64: "F64", abi.Float32: "F32", abi.Float16: "F16", abi.BFloat16: "BF16",
	abi.Float8E4M3FN: "F8_E4M3", abi.Float8E5M2: "F8_E5M2", abi.Float8E8M0: "F8_E8M0",
	abi.Float8E4M3FNUZ: "F8_E4M3FNUZ", abi.Float8E5M2FNUZ: "F8_E5M2FNUZ",
	abi.Int8: "I8", abi.Int16: "I16", abi.Int32: "I32", abi.Int64: "I64",
	abi.Uint8: "U8", abi.Uint16: "U16", abi.Uint32: "U32", abi.Uint64: "U64",
}

// indexEntry places one tensor in the data that follows the index.
type indexEntry struct {
	DType   string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`

	name  string
	dtype tensor.DType
}

// ReadSafetensors reads a safetensors file of size bytes, and ignores its metadata.
// The whole index is checked, also against [MaxBytes], before any tensor is allocated.
func ReadSafetensors(r io.Reader, size int64) (tensor.Map, error) {
	index, err := readIndex(r, size)
	if err != nil {
		return nil, err
	}
	entries, err := parseIndex(index, size-indexStart-int64(len(index)))
	if err != nil {
		return nil, err
	}
	tensors := tensor.Map{}
	for _, e := range entries {
		h := header{element: element{dtype: e.dtype}}
		t, err := tensor.Fill(e.dtype, e.Shape, func(data []byte) error { return readNumbers(r, h, data) })
		if err != nil {
			tensors.Release()
			return nil, fmt.Errorf("tensor %q: %w", e.name, err)
		}
		tensors[e.name] = t
	}
	return tensors, nil
}

func readIndex(r io.Reader, size int64) ([]byte, error) {
	start := make([]byte, indexStart+1)
	n, err := io.ReadFull(r, start)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, truncated(err)
	}
	if start[indexStart] != '{' {
		return nil, notFormat("a safetensors file", start[:n])
	}
	length := binary.LittleEndian.Uint64(start)
	if length < 2 || length > maxIndexBytes {
		return nil, fmt.Errorf("the safetensors header claims %d bytes, and must have from 2 to 100 MB", length)
	}
	if int64(length) > size-indexStart {
		return nil, truncated(io.EOF)
	}
	index := make([]byte, length)
	index[0] = start[indexStart]
	_, err = io.ReadFull(r, index[1:])
	return index, truncated(err)
}

// parseIndex returns the entries in the order of their data, which they must cover exactly.
func parseIndex(index []byte, held int64) ([]indexEntry, error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(index, &members); err != nil {
		return nil, fmt.Errorf("the safetensors header is damaged: %w", err)
	}
	delete(members, metadataKey)
	var entries []indexEntry
	for _, name := range slices.Sorted(maps.Keys(members)) {
		e := indexEntry{name: name}
		if err := e.parse(members[name]); err != nil {
			return nil, fmt.Errorf("tensor %q: %w", name, err)
		}
		entries = append(entries, e)
	}
	slices.SortStableFunc(entries, func(a, b indexEntry) int { return slices.Compare(a.Offsets[:], b.Offsets[:]) })
	var end int64
	for _, e := range entries {
		if e.Offsets[0] != end {
			return nil, fmt.Errorf("tensor %q starts at byte %d, and the data before it ends at %d", e.name, e.Offsets[0], end)
		}
		end = e.Offsets[1]
	}
	switch {
	case end > held:
		return nil, fmt.Errorf("the file is truncated: it holds %d bytes of data, and its tensors need %d", held, end)
	case end < held:
		return nil, fmt.Errorf("%d bytes follow the last tensor", held-end)
	case end > MaxBytes:
		return nil, fmt.Errorf("its tensors pass the limit of %s for one file", storage.FormatSize(MaxBytes))
	}
	return entries, nil
}

func (e *indexEntry) parse(member []byte) error {
	if err := json.Unmarshal(member, e); err != nil || e.Shape == nil {
		return fmt.Errorf("expected a dtype, a shape and data_offsets, got %.100q", member)
	}
	for dtype, name := range safetensorsNames {
		if name == e.DType {
			e.dtype = dtype
		}
	}
	if e.dtype == 0 {
		return fmt.Errorf("dtype %.20q is not supported", e.DType)
	}
	count, err := abi.Count(e.Shape)
	if err != nil {
		return err
	}
	if size := int64(e.dtype.Size(count)); e.Offsets[1] < e.Offsets[0] || e.Offsets[1]-e.Offsets[0] != size {
		return fmt.Errorf("%v of shape %v takes %d bytes, and its offsets are %v", e.dtype, e.Shape, size, e.Offsets)
	}
	return nil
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
	entries := map[string]indexEntry{}
	var end int64
	for _, t := range tensors {
		name, ok := safetensorsNames[t.DType()]
		if !ok {
			return fmt.Errorf("tensor %q: safetensors has no dtype for %v", t.key, t.DType())
		}
		if t.key == metadataKey || !utf8.ValidString(t.key) {
			return fmt.Errorf("safetensors does not allow the key %q", t.key)
		}
		start := end
		end += int64(t.DType().Size(t.Len()))
		entries[t.key] = indexEntry{DType: name, Shape: append([]int{}, t.Shape()...), Offsets: [2]int64{start, end}}
	}
	index, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	index = append(index, strings.Repeat(" ", -len(index)&7)...)
	if _, err := w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(index))), index...)); err != nil {
		return err
	}
	for _, t := range tensors {
		if err := t.ViewBytes(func(data []byte) error { _, err := w.Write(data); return err }); err != nil {
			return fmt.Errorf("tensor %q: %w", t.key, err)
		}
	}
	return nil
}

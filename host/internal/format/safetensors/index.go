// Package safetensors reads and writes the index of a safetensors file: each tensor's name,
// type and place. Its callers move the bytes: wire into tensors, checkpoint into weights.
package safetensors

import (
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
)

const (
	// The index is the JSON that follows the file's first 8 bytes, which hold its length.
	indexStart    = 8
	maxIndexBytes = 100_000_000 // the format's own limit
	metadataKey   = "__metadata__"
)

var dtypeNames = map[abi.DType]string{
	abi.Bool:    "BOOL",
	abi.Float64: "F64", abi.Float32: "F32", abi.Float16: "F16", abi.BFloat16: "BF16",
	abi.Float8E4M3FN: "F8_E4M3", abi.Float8E5M2: "F8_E5M2", abi.Float8E8M0: "F8_E8M0",
	abi.Float8E4M3FNUZ: "F8_E4M3FNUZ", abi.Float8E5M2FNUZ: "F8_E5M2FNUZ",
	abi.Int8: "I8", abi.Int16: "I16", abi.Int32: "I32", abi.Int64: "I64",
	abi.Uint8: "U8", abi.Uint16: "U16", abi.Uint32: "U32", abi.Uint64: "U64",
}

var errTruncated = errors.New("the file is truncated")

// Entry describes one tensor.
type Entry struct {
	Name  string
	DType abi.DType
	Shape []int
	// Offset and Size place its bytes in the file.
	Offset, Size int64
}

// member is an Entry as the index spells it. Its offsets count from the end of the index.
type member struct {
	DType   string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

// OtherFormat is the error for a file that does not start as safetensors do. It holds the
// first bytes, from which the caller can tell what the file is.
type OtherFormat []byte

func (start OtherFormat) Error() string {
	return fmt.Sprintf("not a safetensors file: it starts with %q", []byte(start))
}

// ReadIndex reads the index of a file of size bytes, and leaves r at the first tensor. The
// entries are in the order of their bytes, which fill the rest of the file exactly.
func ReadIndex(r io.Reader, size int64) ([]Entry, error) {
	index, err := readJSON(r, size)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return nil, errTruncated
	} else if err != nil {
		return nil, err
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(index, &members); err != nil {
		return nil, fmt.Errorf("the safetensors header is damaged: %w", err)
	}
	delete(members, metadataKey)
	var entries []Entry
	for _, name := range slices.Sorted(maps.Keys(members)) {
		e, err := parseEntry(name, members[name])
		if err != nil {
			return nil, fmt.Errorf("tensor %q: %w", name, err)
		}
		entries = append(entries, e)
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return slices.Compare([]int64{a.Offset, a.Size}, []int64{b.Offset, b.Size}) })
	start, end := indexStart+int64(len(index)), int64(0)
	for i, e := range entries {
		if e.Offset != end {
			return nil, fmt.Errorf("tensor %q starts at byte %d, and the data before it ends at %d", e.Name, e.Offset, end)
		}
		entries[i].Offset, end = start+end, end+e.Size
	}
	switch held := size - start; {
	case end > held:
		return nil, fmt.Errorf("%w: it holds %d bytes of data, and its tensors need %d", errTruncated, held, end)
	case end < held:
		return nil, fmt.Errorf("%d bytes follow the last tensor", held-end)
	}
	return entries, nil
}

func readJSON(r io.Reader, size int64) ([]byte, error) {
	start := make([]byte, indexStart+1)
	n, err := io.ReadFull(r, start)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if start[indexStart] != '{' {
		return nil, OtherFormat(start[:n])
	}
	length := binary.LittleEndian.Uint64(start)
	if length < 2 || length > maxIndexBytes {
		return nil, fmt.Errorf("the safetensors header claims %d bytes, and must have from 2 to 100 MB", length)
	}
	if int64(length) > size-indexStart {
		return nil, errTruncated
	}
	index := make([]byte, length)
	index[0] = start[indexStart]
	_, err = io.ReadFull(r, index[1:])
	return index, err
}

func parseEntry(name string, text []byte) (Entry, error) {
	var m member
	if err := json.Unmarshal(text, &m); err != nil || m.Shape == nil {
		return Entry{}, fmt.Errorf("expected a dtype, a shape and data_offsets, got %.100q", text)
	}
	e := Entry{Name: name, Shape: m.Shape, Offset: m.Offsets[0]}
	for dtype, name := range dtypeNames {
		if name == m.DType {
			e.DType = dtype
		}
	}
	if e.DType == 0 {
		return e, fmt.Errorf("dtype %.20q is not supported", m.DType)
	}
	count, err := abi.Count(e.Shape)
	if err != nil {
		return e, err
	}
	e.Size = int64(e.DType.Size(count))
	if m.Offsets[1] < m.Offsets[0] || m.Offsets[1]-m.Offsets[0] != e.Size {
		return e, fmt.Errorf("%v of shape %v takes %d bytes, and its offsets are %v", e.DType, e.Shape, e.Size, m.Offsets)
	}
	return e, nil
}

// WriteIndex starts a file of the tensors that the entries name and type. Their bytes must
// follow in the same order.
func WriteIndex(w io.Writer, entries []Entry) error {
	members := map[string]member{}
	var end int64
	for _, e := range entries {
		dtype, ok := dtypeNames[e.DType]
		if !ok {
			return fmt.Errorf("tensor %q: safetensors has no dtype for %v", e.Name, e.DType)
		}
		if e.Name == metadataKey || !utf8.ValidString(e.Name) {
			return fmt.Errorf("safetensors does not allow the key %q", e.Name)
		}
		start := end
		end += int64(e.DType.Size(abi.Layout{Dims: e.Shape}.Len()))
		members[e.Name] = member{dtype, append([]int{}, e.Shape...), [2]int64{start, end}}
	}
	index, err := json.Marshal(members)
	if err != nil {
		return err
	}
	index = append(index, strings.Repeat(" ", -len(index)&7)...)
	_, err = w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(index))), index...))
	return err
}

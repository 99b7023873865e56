package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/config"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
	"github.com/tenon-runtime/tenon/internal/storage"
)

const (
	maxTextBytes = 256 << 20
	// maxWholeBytes bounds what is held whole: a protobuf, which can be no larger, or a pipe.
	maxWholeBytes = 1<<31 - 1
)

var (
	textExtensions   = []string{".json", ".jsonl", ".txt", ".csv", ".tsv"}
	binaryExtensions = []string{".npy", ".npz", ".safetensors", ".pb", ".png", ".jpg", ".jpeg"}
)

// protobuf is the content of a .pb file, whose message depends on the input's type.
type protobuf []byte

// photo is a picture's pixels.
type photo struct{ *tensor.Tensor }

// readFile returns a *tensor.Tensor, a tensor.Map, a protobuf, a photo, textRows, or decoded JSON.
func readFile(path string) (content any, err error) {
	// A shell leaves alone the ~ of NAME=~/FILE.
	if path, err = config.Resolve("", path); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	source, err := seekable(file)
	if err != nil {
		return nil, labelled(path, err)
	}
	return readContent(path, source)
}

// seekable reads a pipe whole.
func seekable(file *os.File) (*io.SectionReader, error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("expected a file, got a folder")
	case info.Mode().IsRegular():
		return io.NewSectionReader(file, 0, info.Size()), nil
	}
	data, err := io.ReadAll(io.LimitReader(file, maxWholeBytes+1))
	if len(data) > maxWholeBytes {
		err = tooLarge(maxWholeBytes)
	}
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), err
}

func readWhole(source *io.SectionReader, limit int) ([]byte, error) {
	if source.Size() > int64(limit) {
		return nil, tooLarge(limit)
	}
	data := make([]byte, source.Size())
	_, err := io.ReadFull(source, data)
	return data, err
}

func tooLarge(limit int) error {
	return fmt.Errorf("the file passes the limit of %s", storage.FormatSize(limit))
}

// readContent goes by a file's first bytes where they tell, since a pipe has no
// extension and a picture's is often wrong.
func readContent(path string, source *io.SectionReader) (content any, err error) {
	head := make([]byte, min(source.Size(), onnx.HeadBytes))
	if _, err := source.ReadAt(head, 0); err != nil && len(head) > 0 {
		return nil, labelled(path, err)
	}
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch kind, what := extension(path), onnx.Identify(head); {
	case len(head) == 0 && kind != ".pb":
		err = errors.New("the file is empty")
	case kind == ".pb":
		var data []byte
		data, err = readWhole(source, maxWholeBytes)
		content = protobuf(data)
	case len(head) > 8 && string(head[4:9]) == "\x00\x00\x00\x00{":
		content, err = wire.ReadSafetensors(source, source.Size())
	case starts("PK\x03\x04"), starts("PK\x05\x06"):
		content, err = wire.ReadNPZ(source, source.Size())
	case starts("\x93NUMPY"), starts("\x80"): // the second is a pickle, which is refused by name
		content, err = wire.ReadNPY(source, source.Size())
	case starts("\x89PNG"), starts("\xff\xd8\xff"):
		var pixels *tensor.Tensor
		pixels, err = wire.ReadImage(source, source.Size())
		content = photo{pixels}
	case slices.Contains(binaryExtensions, kind):
		err = fmt.Errorf("expected a %s file, got %s", kind, cmp.Or(what, fmt.Sprintf("one that starts %.8q", head)))
	case what == "" || strings.HasPrefix(what, "text ") || kind == ".txt" && !starts("version https://git-lfs"):
		return readText(path, source)
	default:
		err = fmt.Errorf("expected tensors, text, or a PNG or JPEG picture, got %s", what)
	}
	return content, labelled(path, err)
}

func readText(path string, source *io.SectionReader) (content any, err error) {
	data, err := readWhole(source, maxTextBytes)
	if err != nil {
		return nil, labelled(path, err)
	}
	kind := extension(path)
	known := slices.Contains(textExtensions, kind)
	text, err := config.DecodeText(path, data, maxTextBytes)
	switch {
	case err != nil && !known:
		return nil, fmt.Errorf("%s is neither UTF-8 or UTF-16 text, nor one of %s", path, strings.Join(binaryExtensions, " "))
	case err != nil:
		return nil, err
	case kind == ".jsonl":
		content, err = parseJSONLines(text)
	case kind == ".json", !known && startsJSONFile.MatchString(text):
		content, err = parseJSON(text)
	default:
		content = textRows{text: text, table: kind == ".csv" || kind == ".tsv"}
	}
	return content, labelled(path, err)
}

// valueFor turns what readFile returned into the value of one input.
func valueFor(content any, port host.Port) (tensor.Value, error) {
	switch content := content.(type) {
	case *tensor.Tensor:
		return coerce(content, port.DType)
	case tensor.Sequence, tensor.Dict:
		return content.(tensor.Value), nil
	case tensor.Map:
		return memberFor(content, port)
	case map[string]any:
		return memberFor(content, port)
	case protobuf:
		value, err := decodeONNX(content, declaredKind(port))
		if err != nil || value == nil {
			return nil, err
		}
		return valueFor(value, port)
	case photo:
		return content.valueFor(port)
	case textRows:
		return content.valueFor(port)
	}
	return fromLiteral(content, port)
}

// memberFor takes the member that has the input's name, or the only one.
func memberFor[V any](members map[string]V, port host.Port) (tensor.Value, error) {
	for name, member := range members {
		if name == port.Name || len(members) == 1 {
			return valueFor(member, port)
		}
	}
	return nil, fmt.Errorf("none of its %d arrays is named %q", len(members), port.Name)
}

// valueFor makes a batch of one for an input that takes batches.
func (p photo) valueFor(port host.Port) (tensor.Value, error) {
	defer p.Release()
	if port.DType != 0 && port.DType != tensor.Uint8 {
		return nil, fmt.Errorf("expected %s, got a picture, which is %v: scale and normalise it with an op in a plan, as in examples/resize", port.Type, p.Tensor)
	}
	if len(port.Shape) == 4 {
		return p.Reshape(append([]int{1}, p.Shape()...)...)
	}
	return p.Clone(), nil
}

// declaredKind reads back the outermost kind of a type that onnx.Type wrote.
func declaredKind(port host.Port) *onnx.Type {
	kinds := map[string]onnx.Kind{"sequence": onnx.SequenceKind, "optional": onnx.OptionalKind, "map": onnx.MapKind}
	outermost, _, _ := strings.Cut(port.Type, "<")
	return &onnx.Type{Kind: kinds[outermost]}
}

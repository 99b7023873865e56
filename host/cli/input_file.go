package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/config"
	"github.com/tenon-runtime/tenon/host/internal/onnx"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
	"github.com/tenon-runtime/tenon/internal/storage"
)

const (
	maxJSONBytes = 256 << 20
	// maxWholeBytes bounds what is read whole: a protobuf, which can be no larger, or a pipe.
	maxWholeBytes = 1<<31 - 1
)

// protobuf is the content of a .pb file, whose message depends on the input's type.
type protobuf []byte

// readFile returns a *tensor.Tensor, a tensor.Map, a protobuf, or decoded JSON.
func readFile(path string) (content any, err error) {
	// A shell leaves alone the ~ of NAME=~/FILE.
	if path, err = config.Resolve("", path); err != nil {
		return nil, err
	}
	if extension(path) == ".json" {
		text, err := config.ReadText(path, maxJSONBytes)
		if err != nil {
			return nil, err
		}
		content, err = parseJSON(text)
		return content, labelled(path, err)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if extension(path) == ".pb" {
		data, err := readWhole(file)
		return protobuf(data), labelled(path, err)
	}
	content, err = readNumPy(file)
	return content, labelled(path, err)
}

// readNumPy tells npz from npy by content, since a pipe has no extension.
func readNumPy(file *os.File) (any, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, errors.New("expected a file, got a folder")
	}
	source := io.NewSectionReader(file, 0, info.Size())
	if !info.Mode().IsRegular() {
		data, err := readWhole(file)
		if err != nil {
			return nil, err
		}
		source = io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	}
	start := make([]byte, 2)
	if _, err := source.ReadAt(start, 0); err == nil && string(start) == "PK" {
		return wire.ReadNPZ(source, source.Size())
	}
	return wire.ReadNPY(source, source.Size())
}

func readWhole(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxWholeBytes))
	if len(data) == maxWholeBytes {
		return nil, fmt.Errorf("the file passes the limit of %s", storage.FormatSize(maxWholeBytes))
	}
	return data, err
}

// valueFor turns what readFile returned into the value of one input.
func valueFor(content any, port host.Port) (tensor.Value, error) {
	switch content := content.(type) {
	case *tensor.Tensor:
		return coerce(content, port.DType)
	case tensor.Sequence, tensor.Dict:
		return content.(tensor.Value), nil
	case tensor.Map:
		for name, array := range content {
			if name == port.Name || len(content) == 1 {
				return valueFor(array, port)
			}
		}
		return nil, fmt.Errorf("none of its %d arrays is named %q", len(content), port.Name)
	case protobuf:
		value, err := decodeONNX(content, declaredKind(port))
		if err != nil || value == nil {
			return nil, err
		}
		return valueFor(value, port)
	}
	return fromLiteral(content, port)
}

// declaredKind reads back the outermost kind of a type that onnx.Type wrote.
func declaredKind(port host.Port) *onnx.Type {
	kinds := map[string]onnx.Kind{"sequence": onnx.SequenceKind, "optional": onnx.OptionalKind, "map": onnx.MapKind}
	outermost, _, _ := strings.Cut(port.Type, "<")
	return &onnx.Type{Kind: kinds[outermost]}
}

package checkpoint

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/gguf"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
)

// GGUF is a checkpoint in one GGUF file, or in the parts of a split one.
type GGUF struct {
	Metadata map[string]any
	// Config has the metadata too, but for the tokenizer's long lists.
	Config  Config
	Weights Weights
	folder  Folder
}

// GGUF reads the headers of the named file and of any further parts.
func (f Folder) GGUF(name string) (*GGUF, error) {
	g := &GGUF{Weights: Weights{}, folder: f}
	var err error
	if g.Metadata, err = g.readPart(name); err != nil {
		return nil, err
	}
	short := maps.Clone(g.Metadata)
	for _, list := range []string{"tokens", "merges", "scores", "token_type"} {
		delete(short, "tokenizer.ggml."+list)
	}
	g.Config = NewConfig(name, short)

	parts := Get(g.Config, "split.count", 1)
	suffix := func(part int) string { return fmt.Sprintf("-%05d-of-%05d.gguf", part, parts) }
	stem, isFirst := strings.CutSuffix(name, suffix(1))
	if number := Get(g.Config, "split.no", 0); parts > 1 && (number != 0 || !isFirst) {
		return nil, fmt.Errorf("%s is part %d of %d; name the first, which must end in %s", name, number+1, parts, suffix(1))
	}
	for part := 2; part <= parts; part++ {
		if _, err := g.readPart(stem + suffix(part)); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s, which is part %d of the model, is missing", stem+suffix(part), part)
		} else if err != nil {
			return nil, err
		}
	}
	return g, g.Config.Err()
}

// readPart adds a file's weights, and returns its metadata.
func (g *GGUF) readPart(name string) (map[string]any, error) {
	name = g.folder.path(name)
	content, err := g.folder.files.Attach(g.folder.root, name, "a GGUF file")
	if err != nil {
		return nil, err
	}
	header, err := gguf.ReadHeader(content, content.Size())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, t := range header.Tensors {
		if other := g.Weights[t.Name]; other != nil {
			return nil, fmt.Errorf("%s and %s both have the tensor %.80q", other.Extent.Location, name, t.Name)
		}
		extent := &onnx.Extent{Location: name, Offset: t.Offset, Size: t.Size}
		g.Weights[t.Name] = &Weight{onnx.Tensor{Name: t.Name, DType: t.DType, Dims: t.Shape, Extent: extent}, t.Blocks}
	}
	return header.Metadata, nil
}

// TakeFloats removes a vector that is a setting rather than a weight, and returns it. With none it returns nil.
func (g *GGUF) TakeFloats(name string) ([]float32, error) {
	const most = 1 << 16
	w := g.Weights[name]
	if w == nil {
		return nil, nil
	}
	delete(g.Weights, name)
	if w.DType != abi.Float32 || len(w.Dims) != 1 || w.Dims[0] > most {
		return nil, fmt.Errorf("%s: expected %q to be a short vector of F32", g.Config.Name, name)
	}
	r, err := g.folder.files.Open(w.Extent)
	if err != nil {
		return nil, err
	}
	values := make([]float32, w.Dims[0])
	return values, binary.Read(r, binary.LittleEndian, values)
}

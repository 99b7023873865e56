package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/format/filetype"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/safetensors"
)

const (
	wholeFile  = "model.safetensors"
	shardIndex = wholeFile + ".index.json"
)

// Weights has a checkpoint's tensors by name. Their bytes stay in its files: see [Folder.File].
type Weights map[string]*Weight

// Weight is a tensor. If Blocks names a block format, the bytes are blocks, and Dims count the elements in them.
type Weight struct {
	onnx.Tensor
	Blocks string
}

// Weights reads the indexes of the folder's safetensors, whole or sharded. If it has none,
// the error matches [fs.ErrNotExist].
func (f Folder) Weights() (Weights, error) {
	weights, err := f.readFile(wholeFile)
	if !errors.Is(err, fs.ErrNotExist) {
		return weights, err
	}
	var index struct {
		Shards map[string]string `json:"weight_map"`
	}
	switch err := f.Decode(shardIndex, &index); {
	case errors.Is(err, fs.ErrNotExist):
		// Looking for a pickle would download it, so the message covers that case unseen.
		return nil, absent(fmt.Sprintf("it has no %s. Pickled weights, such as pytorch_model.bin, can run code and are "+
			"never read: load them in Python and call save_pretrained, which writes safetensors", f.path(wholeFile)))
	case err != nil:
		return nil, err
	}
	return f.readShards(index.Shards)
}

func (f Folder) readShards(shardOf map[string]string) (Weights, error) {
	weights, shards := Weights{}, map[string]Weights{}
	for _, name := range slices.Sorted(maps.Keys(shardOf)) {
		shard := shardOf[name]
		if !fs.ValidPath(shard) {
			return nil, fmt.Errorf("%s: the shard %q lies outside the checkpoint", f.path(shardIndex), shard)
		}
		if shards[shard] == nil {
			var err error
			if shards[shard], err = f.readFile(shard); errors.Is(err, fs.ErrNotExist) {
				return nil, fmt.Errorf("it has no %s, a shard that %s lists", f.path(shard), shardIndex)
			} else if err != nil {
				return nil, err
			}
		}
		if weights[name] = shards[shard][name]; weights[name] == nil {
			return nil, fmt.Errorf("%s lacks the weight %q, which %s places there", f.path(shard), name, shardIndex)
		}
	}
	return weights, nil
}

func (f Folder) readFile(name string) (Weights, error) {
	name = f.path(name)
	content, err := f.files.Attach(f.root, name, "weights")
	if err != nil {
		return nil, err
	}
	entries, err := safetensors.ReadIndex(content, content.Size())
	if _, ok := errors.AsType[safetensors.OtherFormat](err); ok {
		head := make([]byte, filetype.HeadBytes)
		n, _ := content.ReadAt(head, 0)
		if what := filetype.Identify(head[:n]); what != "" {
			err = fmt.Errorf("expected safetensors, got %s", what)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	weights := Weights{}
	for _, e := range entries {
		extent := &onnx.Extent{Location: name, Offset: e.Offset, Size: e.Size}
		weights[e.Name] = &Weight{Tensor: onnx.Tensor{Name: e.Name, DType: e.DType, Dims: e.Shape, Extent: extent}}
	}
	return weights, nil
}

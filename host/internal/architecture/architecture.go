// Package architecture turns a checkpoint's config.json and weights into a graph. Each family
// of models is one file, written on the graph builder. Package pipeline calls it, and puts
// the stages that prepare and finish around the graph.
//
// A text network takes packed rows: input_ids, position_ids and perhaps token_type_ids, each
// [tokens], and the offsets at which rows start. A picture network takes pixels, as
// [rows, height, width, 3].
package architecture

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/run/state"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Head is what a network computes.
type Head int

// The heads. Those that end in a classifier return logits.
const (
	// Hidden is a vector for each token.
	Hidden Head = iota
	// Pooled is the model's own vector for each row.
	Pooled
	// RowLogits scores each label for each row.
	RowLogits
	// TokenLogits scores each label for each token.
	TokenLogits
	// SpanLogits scores each token as the start and as the end of an answer.
	SpanLogits
	// NextToken scores each token of the vocabulary as the next of each row. It is a decoder's step.
	NextToken
	// Stored is the pages, with the keys and values that a decoder reads of its encoder's output.
	Stored
)

// Output is the name of the tensor that the head gives.
func (h Head) Output() string {
	return [...]string{"hidden", "pooled", "logits", "logits", "logits", "logits", "stored"}[h]
}

// Axis names the first axis of the head's output.
func (h Head) Axis() string {
	if h == Pooled || h == RowLogits || h == NextToken {
		return Rows
	}
	return Tokens
}

// The names of a port's first axis, which say how a batch is cut along it.
const (
	Tokens  = "tokens"
	Rows    = "rows"
	Offsets = "rows+1"
)

// Network is a graph, and what its inputs must be made of.
type Network struct {
	File *onnx.File
	// Width is the last size of its output.
	Width     int
	Positions Positions
	// Layout is that of a decoder's pages.
	Layout state.Layout
}

// Positions says how a text network numbers a row's tokens.
type Positions struct {
	// Count is the most tokens that a row can have.
	Count int
	// Long, if not 0, is the length past which a sequence's positions are all encoded another way.
	Long int
	// AfterPad starts the numbers at Pad+1. A token whose id is Pad then takes the number
	// Pad, and is not counted.
	AfterPad bool
	Pad      int
	// Last, if not nil, returns the index of the token at which a row must end. It is for a
	// causal network that reads its answer there.
	Last func(ids []int64) int
}

// A tower builds a network's graph for its scope's head, and returns the output and its width.
type tower func(scope) (graph.Value, int)

// family is one model_type of config.json.
type family struct {
	// base is the prefix of the encoder's weights in a checkpoint that has a head.
	base        string
	text, image tower
	// heads are those that its towers can build.
	heads []Head
}

var families = map[string]family{}

// Model is a checkpoint of a family that Tenon has.
type Model struct {
	// PageType is what a decoder's pages hold: Float32 unless it is changed to Float16.
	PageType tensor.DType

	family
	name    string
	folder  checkpoint.Folder
	config  checkpoint.Config
	weights checkpoint.Weights
	gguf    *ggufFamily // nil for safetensors
}

// ErrUnknown is wrapped by the error for a family that Tenon lacks.
var ErrUnknown = fmt.Errorf("%w", errors.ErrUnsupported)

// Open finds the family that config names, and the weights in folder.
func Open(folder checkpoint.Folder, config checkpoint.Config) (*Model, error) {
	name := checkpoint.Get(config, "model_type", "")
	if name == "" && config.Has("architecture") {
		return nil, fmt.Errorf("%w: %s is that of a timm checkpoint, and Tenon builds those of transformers", ErrUnknown, config.Name)
	}
	f, known := families[name]
	if !known {
		return nil, fmt.Errorf("%w: model_type %q in %s; Tenon builds %q", ErrUnknown, name, config.Name, slices.Sorted(maps.Keys(families)))
	}
	if config.Object("auto_map").Has("AutoModel") {
		return nil, fmt.Errorf("%w: auto_map in %s names the checkpoint's own Python code, which is never run", ErrUnknown, config.Name)
	}
	config.Only("quantization_config", "use the checkpoint that it was quantized from")
	config.Only("pruned_heads", "use a checkpoint that has all its heads", "{}")
	config.Only("is_causal", "Tenon does not change which tokens a family attends to", fmt.Sprint(slices.Equal(f.heads, decoderHeads)))
	if err := config.Err(); err != nil {
		return nil, err
	}
	weights, err := folder.Weights()
	if err != nil {
		return nil, err
	}
	return &Model{tensor.Float32, f, name, folder, config, weights, nil}, nil
}

// TakesText reports whether the model has a text network.
func (m *Model) TakesText() bool { return m.text != nil }

// TakesImages reports whether the model has a picture network.
func (m *Model) TakesImages() bool { return m.image != nil }

// Has reports whether the model's networks can end in a head.
func (m *Model) Has(head Head) bool { return slices.Contains(m.heads, head) }

// Text builds the text network.
func (m *Model) Text(head Head) (*Network, error) { return m.build(m.text, head) }

// Image builds the picture network.
func (m *Model) Image(head Head) (*Network, error) { return m.build(m.image, head) }

func (m *Model) build(t tower, head Head) (*Network, error) {
	b := newBuilder(m.folder)
	b.head, b.pageType, b.gguf = head, m.PageType, m.gguf
	return b.network(head.Output(), head.Axis(), func() (graph.Value, int) {
		return t(b.load(m.config, m.weights, m.base))
	})
}

// Labels returns a classifier's labels, in the order of its logits.
func Labels(config checkpoint.Config) []string {
	byID := checkpoint.Get[map[int]string](config, "id2label", nil)
	count := len(byID)
	if count == 0 {
		count = config.SizeUpTo("num_labels", 2, 1<<20)
	}
	labels := make([]string, count)
	for id := range labels {
		var named bool
		if labels[id], named = byID[id]; len(byID) == 0 {
			labels[id] = fmt.Sprintf("LABEL_%d", id)
		} else if !named {
			config.Reject("id2label", fmt.Sprintf("a label for each id from 0 to %d", count-1))
		}
	}
	return labels
}

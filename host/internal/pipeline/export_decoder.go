package pipeline

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/decode"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// This file makes a step of a decoder's ONNX file, as Optimum or ONNX Runtime GenAI's builder writes it.

// The input pastPrefix+X of a run is the output presentPrefix+X of the one before.
const pastPrefix, presentPrefix = "past_key_values.", "present."

// readExport reads a decoder whose ONNX file is named. Its other files are beside it, or above a folder called onnx.
func (m *model) readExport(name string) {
	dir, file := path.Split(name)
	m.folder = must(m.root.Sub(dir))
	if m.readGenAI(file) {
		return
	}
	config, err := m.folder.Config("config.json")
	if errors.Is(err, fs.ErrNotExist) && path.Base(dir) == "onnx" {
		m.folder = must(m.folder.Sub(".."))
		config, err = m.folder.Config("config.json")
	}
	m.config = m.keep(config, err)
	m.export = must(onnx.Open(m.root, name))
}

// readGenAI reads a folder of ONNX Runtime GenAI, and reports whether it is one. An empty file is the one that it names.
func (m *model) readGenAI(file string) bool {
	c, err := m.folder.Config("genai_config.json")
	if errors.Is(err, fs.ErrNotExist) {
		return false
	}
	own := m.keep(c, err).Object("model")
	network := own.Object("decoder")
	renamed := map[string]any{
		"architectures": []string{"ForCausalLM"}, "head_dim": network.Size("head_size", 0), "max_position_embeddings": own.Size("context_length", 0),
	}
	if strings.HasPrefix(checkpoint.Get(own, "type", ""), "phi3") { // Its graph changes rope there, and no key says so.
		renamed["original_max_position_embeddings"] = 4096
	}
	m.config = c.Object("search").Over(own).Over(network).Over(checkpoint.NewConfig("", renamed))
	m.config.Name = c.Name
	m.export = must(onnx.Open(m.folder, cmp.Or(file, checkpoint.Get(network, "filename", "model.onnx"))))
	return true
}

func (d *decoder) useExport() {
	m := d.model
	c := m.config.Over(m.config.Object("text_config"))
	d.vocabulary, d.context = c.Size("vocab_size", 0), c.Size("max_position_embeddings", c.Size("n_positions", 0))
	if d.vocabulary == 0 || d.context == 0 {
		ir.Unsupported("%s must give vocab_size and max_position_embeddings", c.Name)
	}
	d.MaxTokens = d.context
	past := &decode.Past{Decoder: d.step, Vocabulary: d.vocabulary, Long: c.Size("original_max_position_embeddings", 0)}
	// The graph for later steps of a merged file may have been traced on one token, with no causal mask.
	past.WholePrompts = exportTakes(m.export, "use_cache_branch")
	d.network = past

	g := *m.export.Graph
	g.Outputs = ports{port(packed("logits"), abi.Float32, "rows", d.vocabulary)}
	for _, in := range g.Inputs {
		entry, isCache := strings.CutPrefix(in.Name, pastPrefix)
		present := slices.IndexFunc(m.export.Graph.Outputs, func(out onnx.ValueInfo) bool { return out.Name == presentPrefix+entry })
		switch dtype, known := decode.PastInputs[in.Name]; {
		case isCache && present >= 0:
			past.Caches, g.Outputs = append(past.Caches, cacheOf(in, c)), append(g.Outputs, m.export.Graph.Outputs[present])
		case known && in.Type != nil && in.Type.DType != dtype:
			ir.Unsupported("its ONNX file takes %q as %v, and Tenon gives %v", in.Name, in.Type.DType, dtype)
		case !known:
			checkHasDefault(&g, in.Name)
		}
	}
	g.Nodes = append(scoreLastToken(g.Nodes), &onnx.Node{Domain: domain, Op: "Logits", Inputs: []string{"logits"}, Outputs: []string{packed("logits")}})
	wrapped := *m.export.Model
	wrapped.Graph = &g
	d.stages = []Stage{{Name: "model", File: m.export.With(&wrapped), Function: d.step, Operators: map[string]*lower.Operator{
		lower.QualifiedName(domain, "LastToken"): {Lower: func(c *lower.Context) []value.Value { return []value.Value{lastToken(c.In(0))} }},
		lower.QualifiedName(domain, "Logits"): {Lower: func(c *lower.Context) []value.Value {
			return []value.Value{lastToken(c.In(0)).Reshape(dim.Consts(1, past.Vocabulary)...).Cast(abi.Float32)}
		}},
	}}}
}

// cacheOf reads an input of the shape [batch, heads, tokens, size]. GenAI's builder leaves the size to its config.
func cacheOf(in onnx.ValueInfo, c checkpoint.Config) decode.Cache {
	if in.Type == nil || len(in.Type.Shape) != 4 || in.Type.Shape[2].Size > 0 {
		ir.Unsupported("its ONNX file takes %q in another shape than [batch, heads, any number of tokens, size]", in.Name)
	}
	heads := cmp.Or(max(in.Type.Shape[1].Size, 0), c.Size("num_key_value_heads", 0))
	size := cmp.Or(max(in.Type.Shape[3].Size, 0), c.Size("head_dim", 0))
	if heads == 0 || size == 0 {
		ir.Unsupported("neither its ONNX file nor %s gives the number and the size of the heads in %q", c.Name, in.Name)
	}
	return decode.Cache{Name: in.Name, DType: in.Type.DType, Dims: []int{1, heads, 0, size}}
}

// scoreLastToken has the product that gives the logits read only the last token, if the nodes show that product.
func scoreLastToken(nodes []*onnx.Node) []*onnx.Node {
	for name, i := "logits", len(nodes); ; {
		i = slices.IndexFunc(nodes[:i], func(n *onnx.Node) bool { return slices.Contains(n.Outputs, name) })
		if i < 0 || len(nodes[i].Inputs) == 0 || !slices.Contains([]string{"Cast", "MatMul", "MatMulNBits"}, nodes[i].Op) {
			return slices.Clip(nodes)
		}
		product := *nodes[i]
		if name = product.Inputs[0]; product.Op != "Cast" {
			last := &onnx.Node{Domain: domain, Op: "LastToken", Inputs: []string{name}, Outputs: []string{packed("last")}}
			product.Inputs = slices.Concat(last.Outputs, product.Inputs[1:])
			return slices.Concat(nodes[:i], []*onnx.Node{last, &product}, nodes[i+1:])
		}
	}
}

// lastToken takes [batch, tokens, width], or the same without the batch.
func lastToken(x *ir.Tensor) *ir.Tensor {
	axis := x.Axis(-2)
	return x.Range(axis, x.Dim(axis).Sub(dim.One), x.Dim(axis))
}

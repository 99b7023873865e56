package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/architecture"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// This file fits a checkpoint's own ONNX file between the stages that a built network has.
// The file takes padded batches, so it gets one row at a time.

// openExport is for a checkpoint that cannot be built, for the given reason.
func openExport(folder checkpoint.Folder, reason error) (*onnx.File, error) {
	for _, name := range []string{"model.onnx", "onnx/model.onnx", "decoder_model_merged.onnx", "onnx/decoder_model_merged.onnx"} {
		if file, err := folder.Open(name); err == nil {
			file.Close()
			return onnx.Open(folder, name)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%w. It would also run from a model.onnx or onnx/model.onnx, which `optimum-cli export onnx` writes", reason)
}

func exportTakes(file *onnx.File, input string) bool {
	return slices.ContainsFunc(file.Graph.Inputs, func(in onnx.ValueInfo) bool { return in.Name == input })
}

// checkHasDefault is for an input that the task does not give.
func checkHasDefault(g *onnx.Graph, input string) {
	if !slices.ContainsFunc(g.Initializers, func(t *onnx.Tensor) bool { return t.Name == input }) {
		ir.Unsupported("its ONNX file takes %q, which no task gives; name the file itself to run it on tensors", input)
	}
}

// exportOutputs has the names that exporters give to each head's output, best first.
var exportOutputs = map[architecture.Head][]string{
	architecture.Hidden:      {"last_hidden_state", "token_embeddings"},
	architecture.Pooled:      {"image_embeds", "pooler_output"},
	architecture.RowLogits:   {"logits"},
	architecture.TokenLogits: {"logits"},
	architecture.SpanLogits:  {"start_logits"},
}

// packed names a port of the stage, to keep it apart from the file's own tensors.
func packed(name string) string { return "packed " + name }

func (m *model) exported(head architecture.Head, queue *Queue) network {
	if m.takesText() && m.takesImages() {
		ir.Unsupported("its ONNX file takes both input_ids and pixel_values; name the file itself to run it on tensors")
	}
	g := *m.export.Graph
	g.Inputs, g.Nodes = nil, nil
	n := network{Stage: Stage{Name: "model", Queue: queue, In: map[string]string{}, Operators: map[string]*lower.Operator{}}}
	adapt := func(operator string, inputs []string, output string, f func(c *lower.Context) *ir.Tensor) {
		g.Nodes = append(g.Nodes, &onnx.Node{Domain: domain, Op: operator, Inputs: inputs, Outputs: []string{output}})
		n.Operators[lower.QualifiedName(domain, operator)] = &lower.Operator{Lower: func(c *lower.Context) []value.Value { return []value.Value{f(c)} }}
	}
	take := func(p onnx.ValueInfo) []string {
		if n.In[packed(p.Name)] == "" {
			n.In[packed(p.Name)], g.Inputs = p.Name, append(g.Inputs, onnx.ValueInfo{Name: packed(p.Name), Type: p.Type})
		}
		return []string{packed(p.Name)}
	}
	if m.takesText() {
		take(offsetsPort) // The queue cuts by them.
		n.positions.Count = m.config.Size("max_position_embeddings", m.config.Size("n_positions", 0))
	}
	for _, in := range m.export.Graph.Inputs {
		dtype := cmp.Or(in.Type, &onnx.Type{DType: abi.Int64}).DType
		switch in.Name {
		case "input_ids", "token_type_ids", "position_ids":
			adapt("Batch_"+in.Name, take(perToken(in.Name)), in.Name, func(c *lower.Context) *ir.Tensor { return asBatch(c.In(0)).Cast(dtype) })
		case "attention_mask":
			adapt("Mask", take(perToken("input_ids")), in.Name, func(c *lower.Context) *ir.Tensor {
				return c.Ints(1).Cast(dtype).Expand(asBatch(c.In(0)).Shape...)
			})
		case "pixel_values":
			adapt("Planes", take(pixelsPort), in.Name, func(c *lower.Context) *ir.Tensor { return c.In(0).Transpose(0, 3, 1, 2).Cast(dtype) })
		default:
			checkHasDefault(&g, in.Name)
		}
	}
	g.Nodes = append(g.Nodes, m.export.Graph.Nodes...)

	outputs, output := m.exportOutput(head, &n.width), packed(head.Output())
	adapt("Rows", outputs, output, func(c *lower.Context) *ir.Tensor {
		var columns []*ir.Tensor
		for _, y := range c.Inputs() {
			columns = append(columns, y.Reshape(y.Len().Div(dim.Const(n.width/len(outputs))), dim.Const(n.width/len(outputs))))
		}
		return c.Concat(1, columns...).Cast(abi.Float32)
	})
	g.Outputs, n.Out = ports{port(output, abi.Float32, head.Axis(), n.width)}, map[string]string{output: head.Output()}
	wrapped := *m.export.Model
	wrapped.Graph = &g
	n.File = m.export.With(&wrapped)
	return n
}

func asBatch(x *ir.Tensor) *ir.Tensor { return x.Reshape(dim.Const(1), x.Shape[0]) }

// exportOutput returns the file's outputs that make up a head, and sets their total width.
func (m *model) exportOutput(head architecture.Head, width *int) []string {
	var names []string
	for _, out := range m.export.Graph.Outputs {
		names = append(names, out.Name)
	}
	best := slices.IndexFunc(exportOutputs[head], func(name string) bool { return slices.Contains(names, name) })
	if best < 0 {
		ir.Unsupported("the task needs one of %q from its ONNX file, which gives %q", exportOutputs[head], names)
	}
	name, axis := exportOutputs[head][best], 1
	if head == architecture.Hidden {
		axis = 2
	}
	switch declared := m.export.Graph.Outputs[slices.Index(names, name)].Type; {
	case head == architecture.SpanLogits:
		*width = 2
		return []string{name, "end_logits"}
	case name == "logits":
		*width = len(architecture.Labels(m.config))
	case declared != nil && len(declared.Shape) > axis && declared.Shape[axis].Size > 0:
		*width = declared.Shape[axis].Size
	default:
		*width = m.config.Size("hidden_size", m.config.Size("d_model", m.config.Size("dim", 0)))
	}
	if *width == 0 {
		ir.Unsupported("neither its ONNX file nor config.json gives the width of %q", name)
	}
	return []string{name}
}

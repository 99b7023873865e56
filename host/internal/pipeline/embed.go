package pipeline

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/architecture"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
)

// embed gives a vector for each text or picture. A model that takes both, as CLIP does, has a
// branch of stages for each, and a run uses one.
func embed(p *Pipeline) {
	m := p.model
	text, image := texts("text", "n"), imagePort
	var vectors ports
	switch {
	case m.takesText() && m.takesImages():
		p.Stages = slices.Concat(branch("text", "vector", p.embedText(optional(text))), branch("image", "vector", p.embedImages(optional(image))))
		vectors = ports{optional(p.vectorPort("text_vector")), optional(p.vectorPort("image_vector"))}
	case m.takesImages():
		p.Stages = p.embedImages(image)
		vectors = ports{p.vectorPort("vector")}
	default:
		p.Stages = p.embedText(text)
		vectors = ports{p.vectorPort("vector")}
	}
	p.Settings = append(p.Settings, "dimensions", "normalize")

	// A checkpoint's own truncate_dim only cuts, as in sentence-transformers. The setting
	// dimensions is OpenAI's, and gives a normalized model's vectors their length back.
	kept := min(m.sentence.Size("truncate_dim", p.Dimensions), p.Dimensions)
	p.Normalized = len(m.modules) > 0 && m.modules[len(m.modules)-1].Class() == "Normalize"
	p.Stages = append(p.Stages, p.hostStage("finish", "Embedding", vectors, ports{port("embedding", abi.Float32, "n", graph.Any)}, func(c *call) {
		given := slices.DeleteFunc(slices.Clone(vectors), func(v onnx.ValueInfo) bool { return c.in(v.Name) == nil })
		if len(given) != 1 {
			ir.Fail("expected either text or image")
		}
		whole, width := c.floats(given[0].Name), cmp.Or(c.dimensions, kept)
		out := c.outFloats("embedding", len(whole)/p.Dimensions, width)
		for row := range len(whole) / p.Dimensions {
			vector := out[row*width:][:width]
			copy(vector, whole[row*p.Dimensions:])
			if c.normalize || p.Normalized && c.dimensions != 0 {
				normalize(vector)
			}
		}
	}))
}

func (p *Pipeline) vectorPort(name string) onnx.ValueInfo {
	return port(name, abi.Float32, architecture.Rows, p.Dimensions)
}

func (p *Pipeline) embedText(text onnx.ValueInfo) []Stage {
	head := architecture.Hidden
	if family := p.model.family; family != nil && !family.Has(head) {
		head = architecture.Pooled
	}
	n := p.readText(head)
	p.readPrompts()
	later := []Stage{n.Stage, p.pool(n, head, architecture.SentenceEmbedding)}
	prepare := p.tokenStage(ports{text}, n.positions, later, func(c *call) []sequence { return p.eachText(c, c.strings("text")) })
	return append([]Stage{prepare}, later...)
}

func (p *Pipeline) embedImages(image onnx.ValueInfo) []Stage {
	n := p.model.imageNetwork(architecture.Pooled)
	return []Stage{p.pictureStage(image), n.Stage, p.pool(n, architecture.Pooled, architecture.SentenceEmbedding)}
}

// pool is the stage of sentence-transformers' modules. It runs on each batch with the network,
// so that the vectors of all a run's tokens are never held at once.
func (p *Pipeline) pool(n network, head architecture.Head, feature string) Stage {
	stack := must(architecture.Stack(p.model.root, p.model.modules, head, n.width, p.model.pooling(), feature))
	p.Dimensions = stack.Width
	return Stage{Name: "pool", File: stack.File, Queue: n.Queue}
}

// pooling is the mode for a checkpoint that has no modules. Of a decoder's tokens, only the last has seen the whole text.
func (m *model) pooling() string {
	switch {
	case m.gguf != nil:
		keys := m.gguf.Config
		key := checkpoint.Get(keys, "general.architecture", "") + ".pooling_type"
		keys.Only(key, "Tenon has the mean, the first token and the last", "0", "1", "2", "3")
		return cmp.Or(map[int]string{1: "mean", 2: "cls"}[checkpoint.Get(keys, key, 0)], "lasttoken")
	case m.endsIn("ForCausalLM"):
		return "lasttoken"
	}
	return "mean"
}

func (p *Pipeline) readPrompts() {
	c := p.model.sentence
	p.Prompts = map[string]string{}
	maps.Copy(p.Prompts, checkpoint.Get[map[string]string](c, "prompts", nil))
	if c.Has("default_prompt_name") {
		var named bool
		if p.defaults.prompt, named = p.Prompts[checkpoint.Get(c, "default_prompt_name", "")]; !named {
			c.Reject("default_prompt_name", "a key of prompts")
		}
	}
	p.Settings = append(p.Settings, "prompt", "prompt_name")
}

// branch puts a prefix on the names of stages and of the result that they end in, so that
// two chains fit in one plan.
func branch(prefix, result string, stages []Stage) []Stage {
	for i := range stages {
		stages[i].Name = prefix + "_" + stages[i].Name
	}
	stages[len(stages)-1].Out = map[string]string{result: prefix + "_" + result}
	return stages
}

func normalize(vector []float32) {
	var squares float64
	for _, x := range vector {
		squares += float64(x) * float64(x)
	}
	length := max(math.Sqrt(squares), 1e-12)
	for i, x := range vector {
		vector[i] = float32(float64(x) / length)
	}
}

package pipeline

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/architecture"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
)

// classify scores the checkpoint's labels for each text or picture.
func classify(p *Pipeline) {
	m := p.model
	p.Labels = architecture.Labels(m.config)
	if m.takesImages() {
		m.needs(p.Name, forImages)
		p.Stages = []Stage{p.pictureStage(imagePort), m.imageNetwork(architecture.RowLogits).Stage}
	} else {
		m.needs(p.Name, forSequences)
		n := p.readText(architecture.RowLogits)
		p.Stages = []Stage{p.tokenStage(ports{texts("text", "n")}, n.positions, nil, func(c *call) []sequence { return p.eachText(c, c.strings("text")) }), n.Stage}
	}
	score, labels := m.scoring(len(p.Labels)), len(p.Labels)
	p.Settings = append(p.Settings, "raw_scores")
	p.Stages = append(p.Stages, p.hostStage("finish", "Label", ports{logitsPort(labels)}, labelPorts(labels), func(c *call) {
		scores := c.outFloats("scores", c.in("logits").Dims...)
		copy(scores, c.floats("logits"))
		c.label(scores, p.Labels, c.unlessRaw(score))
	}))
}

// unlessRaw leaves logits as they are if the setting raw_scores is on.
func (c *call) unlessRaw(score func([]float32)) func([]float32) {
	if c.rawScores {
		return unchanged
	}
	return score
}

func logitsPort(width int) onnx.ValueInfo {
	return port("logits", abi.Float32, architecture.Rows, width)
}

func labelPorts(labels int) ports {
	return ports{texts("label", "n"), port("scores", abi.Float32, "n", labels)}
}

// label turns each row of logits into scores, and gives the best label of each.
func (c *call) label(logits []float32, labels []string, score func([]float32)) {
	chosen := make([]string, 0, len(logits)/len(labels))
	for row := range slices.Chunk(logits, len(labels)) {
		score(row)
		chosen = append(chosen, labels[best(row)])
	}
	c.outStrings("label", chosen)
}

// scoring chooses as transformers' pipelines do.
func (m *model) scoring(labels int) func([]float32) {
	c := m.config
	c.Only("problem_type", "Tenon has transformers' three", `"regression"`, `"single_label_classification"`, `"multi_label_classification"`)
	switch problem := checkpoint.Get(c, "problem_type", ""); {
	case problem == "regression":
		return unchanged
	case problem == "multi_label_classification" || labels == 1:
		return sigmoid
	}
	return softmax
}

package pipeline

import (
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/architecture"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// labelMark is where a label goes in the setting hypothesis_template.
const labelMark = "{}"

var labelsPort = texts("labels", "k")

// zeroShot scores labels that the caller gives. For text, it asks a model of inference whether
// the text entails a sentence about each label.
func zeroShot(p *Pipeline) {
	m := p.model
	if m.takesText() && m.takesImages() {
		zeroShotImages(p)
		return
	}
	m.needs(p.Name, forSequences)
	verdicts := architecture.Labels(m.config)
	entails := slices.IndexFunc(verdicts, func(label string) bool { return strings.HasPrefix(strings.ToLower(label), "entail") })
	if entails < 0 {
		ir.Unsupported("zero-shot needs a model of inference, which has the label entailment; this one has %q", verdicts[:min(len(verdicts), 5)])
	}
	contradicts := 0
	if entails == 0 {
		contradicts = len(verdicts) - 1
	}
	n := p.readText(architecture.RowLogits)
	p.Settings, p.defaults.hypothesis = append(p.Settings, "hypothesis_template", "multi_label"), "This example is {}."

	prepare := p.tokenStage(ports{texts("text", "n"), labelsPort}, n.positions, nil, func(c *call) []sequence {
		hypotheses, texts := p.tokenizeAll(c, "", c.hypotheses()), p.tokenizeAll(c, "", c.strings("text"))
		p.reservePairs(c, len(texts)*len(hypotheses), texts, hypotheses)
		sequences := make([]sequence, len(texts)*len(hypotheses))
		c.eachRow(len(texts), textsPerShare, func(row int) (err error) {
			for i := 0; i < len(hypotheses) && err == nil; i++ {
				sequences[row*len(hypotheses)+i].tokens, err = p.fitPair(c, texts[row], hypotheses[i], true)
			}
			return err
		})
		return sequences
	})
	finish := p.hostStage("finish", "Label", ports{logitsPort(len(verdicts)), labelsPort}, labelPorts(graph.Any), func(c *call) {
		logits, labels := c.floats("logits"), c.strings("labels")
		scores, score := c.outFloats("scores", c.in("logits").Dims[0]/len(labels), len(labels)), softmax
		independent := c.multiLabel || len(labels) == 1
		for i := range scores {
			pair := logits[i*len(verdicts):]
			scores[i] = pair[entails]
			if independent { // The softmax of two logits is the sigmoid of their difference.
				scores[i], score = pair[entails]-pair[contradicts], sigmoid
			}
		}
		c.label(scores, labels, score)
	})
	p.Stages = []Stage{prepare, n.Stage, finish}
}

// zeroShotImages compares each picture's vector with that of a sentence about each label.
func zeroShotImages(p *Pipeline) {
	m := p.model
	text, image := p.readText(architecture.Pooled), m.imageNetwork(architecture.Pooled)
	p.Settings, p.defaults.hypothesis = append(p.Settings, "hypothesis_template"), "This is a photo of {}."
	prepare := p.tokenStage(ports{labelsPort}, text.positions, nil, func(c *call) []sequence { return p.eachText(c, c.hypotheses()) })
	match := Stage{Name: "match", File: must(m.family.Match(text.width)).File}
	finish := p.hostStage("finish", "Label", ports{logitsPort(graph.Any), labelsPort}, labelPorts(graph.Any), func(c *call) {
		scores := c.outFloats("scores", c.in("logits").Dims...)
		copy(scores, c.floats("logits"))
		c.label(scores, c.strings("labels"), softmax)
	})
	p.Stages = slices.Concat(branch("image", "pooled", []Stage{p.pictureStage(imagePort), image.Stage}),
		branch("text", "pooled", []Stage{prepare, text.Stage}), []Stage{match, finish})
}

func (c *call) hypotheses() []string {
	var sentences []string
	for _, label := range c.strings("labels") {
		sentences = append(sentences, strings.Replace(c.hypothesis, labelMark, label, 1))
	}
	if sentences == nil {
		ir.Fail("expected at least one label")
	}
	return sentences
}

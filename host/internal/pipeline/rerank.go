package pipeline

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/architecture"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
	"github.com/tenon-runtime/tenon/host/tokenizer"
)

// rerank scores how well each text answers its query, with a cross-encoder.
func rerank(p *Pipeline) {
	m := p.model
	var n network
	var later []Stage
	if checkpoint.Get(m.sentence, "model_type", "") == "CrossEncoder" && len(m.modules) > 0 { // The modules are the head.
		n = p.readText(architecture.Hidden)
		later = []Stage{n.Stage, p.pool(n, architecture.Hidden, architecture.Scores)}
		later[1].Out = map[string]string{"vector": "logits"}
		n.width, p.Dimensions = p.Dimensions, 0
	} else {
		m.needs(p.Name, forSequences)
		n = p.readText(architecture.RowLogits)
		later = []Stage{n.Stage}
	}
	if n.width != 1 {
		ir.Unsupported("rerank needs a model that gives one score, and this one gives %d; its task is classify", n.width)
	}
	p.readPrompts()

	prepare := p.tokenStage(ports{texts("query", "1 or n"), texts("text", "n")}, n.positions, later, func(c *call) []sequence {
		sequences := make([]sequence, c.paired("query", "text"))
		queries, texts := p.tokenizeAll(c, c.prompt, c.strings("query")), c.strings("text")
		tokensOf := func(row int) []tokenizer.Token { return p.Tokenizer.Tokenize(texts[row]) }
		var shared [][]tokenizer.Token
		if len(texts) == 1 {
			shared, tokensOf = p.tokenizeAll(c, "", texts), func(int) []tokenizer.Token { return shared[0] }
		}
		p.reservePairs(c, len(sequences), queries, shared)
		c.eachRow(len(sequences), textsPerShare, func(row int) (err error) {
			sequences[row].tokens, err = p.fitPair(c, at(queries, row), tokensOf(row), false)
			return err
		})
		return sequences
	})
	score := m.crossEncoderScoring()
	p.Settings = append(p.Settings, "raw_scores")
	finish := p.hostStage("finish", "Score", ports{logitsPort(1)}, ports{port("score", abi.Float32, "n")}, func(c *call) {
		scores := c.outFloats("score", c.in("logits").Dims[0])
		copy(scores, c.floats("logits"))
		c.unlessRaw(score)(scores)
	})
	p.Stages = append(append([]Stage{prepare}, later...), finish)
}

// crossEncoderScoring looks in each place where a release of sentence-transformers has kept
// the activation, newest first.
func (m *model) crossEncoderScoring() func([]float32) {
	for _, place := range []struct {
		checkpoint.Config
		key string
	}{{m.sentence, "activation_fn"}, {m.config.Object("sentence_transformers"), "activation_fn"}, {m.config, "sbert_ce_default_activation_function"}} {
		if !place.Has(place.key) {
			continue
		}
		switch architecture.TorchClass(checkpoint.Get(place.Config, place.key, "")) {
		case "Identity":
			return unchanged
		case "Sigmoid":
			return sigmoid
		}
		place.Refuse(place.key, "Tenon has torch.nn's Identity and Sigmoid")
	}
	return sigmoid
}

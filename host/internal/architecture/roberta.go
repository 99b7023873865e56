package architecture

import (
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
)

func init() {
	for name, vocabulary := range map[string]int{"roberta": 50265, "xlm-roberta": 30522, "camembert": 30522} {
		families[name] = family{base: "roberta", heads: textHeads, text: func(s scope) (graph.Value, int) { return roberta(s, vocabulary) }}
	}
}

// roberta is BERT with other position numbers and another head for rows.
func roberta(s scope, vocabulary int) (graph.Value, int) {
	positions := s.numberAfterPad(checkpoint.Get(s.config, "pad_token_id", 1))
	x, width := bertEncoder(s.encoder(), s.config.Size("vocab_size", vocabulary), positions)
	return robertaHead(s, x, width)
}

// numberAfterPad has positions start after the pad token's id, and returns the size of their table.
func (s scope) numberAfterPad(pad int) int {
	table := s.config.Size("max_position_embeddings", 512)
	if pad < 0 || pad+1 >= table {
		s.config.Reject("pad_token_id", "an id that leaves room in max_position_embeddings")
	}
	s.positions = Positions{Count: table - pad - 1, AfterPad: true, Pad: pad}
	return table
}

func robertaHead(s scope, x graph.Value, width int) (graph.Value, int) {
	if s.head != RowLogits {
		return tokenHead(s, x, width)
	}
	head := s.layer("classifier")
	return head.in("out_proj").classifier(head.in("dense").dense(s.firstTokens(x), width, width).Apply("Tanh"), width)
}

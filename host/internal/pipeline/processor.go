package pipeline

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/decode"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// This file is the stage "logits": a user's op that changes a sequence's logits before each token is chosen.

// processorInputs are those that the op may take: the logits, and the tokens of the prompt and of the answer so far.
var processorInputs = []string{"logits", "prompt", "answer"}

func (d *decoder) checkProcessor() {
	if d.processor.Linked == nil {
		return
	}
	for _, in := range d.processor.Inputs {
		if !slices.Contains(processorInputs, in.Name) {
			ir.Check(fmt.Errorf("stage logits: it takes %q, and only %q are given", in.Name, processorInputs))
		}
	}
	if len(d.processor.Outputs) != 1 {
		ir.Check(fmt.Errorf("stage logits: expected one output, the new logits, got %d", len(d.processor.Outputs)))
	}
}

func (s *session) process(logits []float32, prompt, answer []int) error {
	if s.processor.Linked == nil {
		return nil
	}
	inputs := decode.Tensors{"logits": must(value.New(abi.Float32, []int{len(logits)}))}
	defer inputs.Release()
	copy(inputs["logits"].Bytes(), abi.Bytes(logits))
	inputs.SetInts("prompt", prompt)
	inputs.SetInts("answer", answer)
	results, err := s.processor.Call(s.ctx, s.priority, inputs)
	if err != nil {
		return fmt.Errorf("stage logits: %w", err)
	}
	defer value.Release(results...)
	changed, ok := results[0].(*value.Tensor)
	if !ok || changed.DType != abi.Float32 || changed.Len() != len(logits) {
		return fmt.Errorf("stage logits: expected it to give %v, got %s", inputs["logits"], value.Kind(results[0]))
	}
	copy(abi.Bytes(logits), changed.Bytes())
	return nil
}

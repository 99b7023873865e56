package decode

import (
	"context"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Past describes a decoder that is given a sequence's keys and values, and gives them back with
// the new ones, as those in ONNX files do. It runs one sequence at a time.
type Past struct {
	// Decoder takes some of [PastInputs], and the caches. It gives the logits after the last token,
	// as [1, vocabulary], and then each cache. With no caches it reads all the tokens each time.
	Decoder    *Function
	Caches     []Cache
	Vocabulary int
	// WholePrompts is set if the decoder cannot add several tokens to its caches.
	WholePrompts bool
	// Long is as in [Paged]. The decoder tells by the length that it is given.
	Long int
}

// Cache is an input that has keys or values. Dims are those that it has when it is empty.
type Cache struct {
	Name  string
	DType abi.DType
	Dims  []int
}

// PastInputs has the inputs that the decoder of a [Past] may take, beside its caches.
var PastInputs = map[string]abi.DType{
	"input_ids": abi.Int64, "position_ids": abi.Int64, "attention_mask": abi.Int64, "num_logits_to_keep": abi.Int64, "use_cache_branch": abi.Bool,
}

// history is what a [Past] keeps of a sequence: the results of its last run, which had read so many tokens.
type history struct {
	results []value.Value
	length  int
}

func (n *Past) reserve(_ context.Context, _ *Memory, q *sequence) error {
	if q.kept == nil {
		q.kept = &history{}
	}
	return nil
}

func (n *Past) release(q *sequence) {
	if q.kept != nil {
		value.Release(q.kept.(*history).results...)
	}
}

func (n *Past) close() {}

func (n *Past) step(ctx context.Context, priority abi.Priority, rows []row) (*value.Tensor, error) {
	for _, r := range rows {
		if err := n.advance(ctx, priority, r); err != nil {
			return nil, err
		}
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !r.ends() })
	logits, err := value.New(abi.Float32, []int{len(rows), n.Vocabulary})
	if err != nil {
		return nil, err
	}
	for i, r := range rows {
		copy(logits.Bytes()[abi.Float32.Size(i*n.Vocabulary):], r.kept.(*history).results[0].(*value.Tensor).Bytes())
	}
	return logits, nil
}

// advance reads a row's tokens, unless a step that failed later has, or they must wait for the rest of their prompt.
func (n *Past) advance(ctx context.Context, priority abi.Priority, r row) error {
	h, end := r.kept.(*history), r.computed+r.count
	from, long := *h, n.Long > 0 && len(r.tokens) > n.Long
	if n.Caches == nil || long && h.length <= n.Long {
		from = history{}
	}
	if end <= h.length || end < len(r.tokens) && from.length == 0 && (n.WholePrompts || long || n.Caches == nil) {
		return nil
	}
	inputs := n.describe(r.tokens[:end], from)
	defer inputs.Release()
	results, err := n.Decoder.Call(ctx, priority, inputs)
	if err == nil {
		value.Release(h.results...)
		*h = history{results, end}
	}
	return err
}

// describe returns the inputs that take a history to the end of the tokens.
func (n *Past) describe(tokens []int, h history) Tensors {
	inputs, positions := Tensors{}, make([]int, len(tokens)-h.length)
	for i := range positions {
		positions[i] = h.length + i
	}
	inputs.SetInts("input_ids", tokens[h.length:], 1, len(positions))
	inputs.SetInts("position_ids", positions, 1, len(positions))
	inputs.SetInts("attention_mask", slices.Repeat([]int{1}, len(tokens)), 1, len(tokens))
	inputs.SetInts("num_logits_to_keep", []int{1}, []int{}...)
	inputs["use_cache_branch"] = must(value.New(abi.Bool, []int{1}))
	inputs["use_cache_branch"].Bytes()[0] = byte(min(h.length, 1))
	for i, c := range n.Caches {
		if h.length == 0 {
			inputs[c.Name] = must(value.New(c.DType, c.Dims))
		} else {
			inputs[c.Name] = h.results[1+i].(*value.Tensor).Clone()
		}
	}
	return inputs
}

func (n *Past) sample(tokens int) Tensors { return n.describe(make([]int, tokens), history{}) }

package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/architecture"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/decode"
)

// generate continues each prompt. The stage "generate" hands the prompts to the scheduler,
// which runs the stage "model" once for each step.
func generate(p *Pipeline) {
	d := p.readDecoder()
	d.readChat()
	prompts := ports{optional(texts("prompt", "n")), optional(texts("messages", "n")), optional(port("prompt_ids", abi.Int64, architecture.Tokens))}
	tokens := ports{perToken("input_ids"), offsetsPort}
	prepare := p.hostStage("prepare", "Tokenize", prompts, tokens, func(c *call) {
		rows := p.prompts(c, d)
		offsets := c.outInts("offsets", len(rows)+1)
		for i, ids := range rows {
			offsets[i+1] = offsets[i] + int64(len(ids))
		}
		ids := c.outInts("input_ids", int(offsets[len(rows)]))
		for i, id := range slices.Concat(rows...) {
			ids[i] = int64(id)
		}
	})
	answers := ports{texts("text", "n"), texts("finish_reason", "n"), texts("tool_calls", "n")}
	finish := p.hostStage("generate", "Generate", tokens, answers, func(c *call) {
		rows := unpack(c.ints("input_ids"), c.ints("offsets"))
		c.eachRow(len(rows), textsPerShare, func(row int) error { return d.check(rows[row]) })
		// These come first: a run that has to wait for memory may start over, and would then stream twice.
		text, reason, call := c.out("text", abi.String, len(rows)), c.out("finish_reason", abi.String, len(rows)), c.out("tool_calls", abi.String, len(rows))
		texts, reasons, calls := make([]string, len(rows)), make([]string, len(rows)), make([]string, len(rows))
		d.eachSequence(c, len(rows), func(s *session, row int) error {
			answer, err := s.generate(row, rows[row])
			texts[row], reasons[row] = answer.Text, answer.Reason
			if answer.ToolCalls != nil {
				calls[row] = string(must(json.Marshal(answer.ToolCalls)))
			}
			return err
		})
		text.SetStrings(texts)
		reason.SetStrings(reasons)
		call.SetStrings(calls)
	})
	p.Stages = slices.Concat([]Stage{prepare}, d.stages, []Stage{finish})
}

// prompts returns the tokens of each row, from the one input that the run gives.
func (p *Pipeline) prompts(c *call, d *decoder) (rows [][]int) {
	if given := slices.DeleteFunc(slices.Clone(c.node.Inputs), func(name string) bool { return c.in(name) == nil }); len(given) != 1 {
		ir.Fail("expected one of the inputs %q, got %d", c.node.Inputs, len(given))
	}
	if c.in("messages") != nil {
		return d.conversations(c)
	}
	if c.tools.Offered() || c.tools.Forced() {
		ir.Check(&RowError{0, errors.New("the settings tools and tool_choice are for the input messages, not for a prompt")})
	}
	if c.in("prompt_ids") != nil {
		return unpack(c.ints("prompt_ids"), []int64{0, int64(c.in("prompt_ids").Len())})
	}
	prompts := c.strings("prompt")
	rows = make([][]int, len(prompts))
	c.eachRow(len(rows), textsPerShare, func(row int) error {
		rows[row] = p.Tokenizer.Encode(prompts[row])
		if len(rows[row]) == 0 && d.tokens.first != none {
			rows[row] = []int{d.tokens.first}
		}
		return nil
	})
	return rows
}

// unpack checks the offsets, since a user's op may have made them.
func unpack(ids, offsets []int64) [][]int {
	if len(offsets) == 0 || offsets[0] != 0 || !slices.IsSorted(offsets) || offsets[len(offsets)-1] != int64(len(ids)) {
		ir.Fail("expected offsets that rise from 0 to the number of tokens")
	}
	rows := make([][]int, len(offsets)-1)
	for row := range rows {
		for _, id := range ids[offsets[row]:offsets[row+1]] {
			rows[row] = append(rows[row], int(id))
		}
	}
	return rows
}

// check returns an error unless the model can read a prompt and answer it.
func (d *decoder) check(prompt []int) error {
	switch {
	case len(prompt) == 0:
		return errors.New("the prompt is empty, and the model has no token to start with")
	case len(prompt) > d.MaxTokens || len(prompt) == d.MaxTokens && d.encoder == nil:
		return fmt.Errorf("%w: the prompt has %d tokens, and the model's context holds %d%s", ErrTooLong, len(prompt), d.MaxTokens,
			map[bool]string{true: ", the answer included"}[d.encoder == nil])
	case slices.ContainsFunc(prompt, d.lacks):
		return fmt.Errorf("expected token ids from 0 to %d, got %d", d.vocabulary-1, prompt[slices.IndexFunc(prompt, d.lacks)])
	}
	return nil
}

// generate answers a prompt, and tells the run's listener of each piece.
func (s *session) generate(row int, prompt []int) (Piece, error) {
	start, source := prompt, (*decode.Source)(nil)
	if s.encoder != nil {
		start, source = []int{s.tokens.start}, &decode.Source{Inputs: decode.Tensors{}, Length: len(prompt)}
		defer source.Inputs.Release()
		positions := make([]int, len(prompt))
		for i := range positions {
			positions[i] = i
		}
		source.Inputs.SetInts("input_ids", prompt)
		source.Inputs.SetInts("position_ids", positions)
		source.Inputs.SetInts("offsets", []int{0, len(prompt)})
	}
	c, err := s.newCompletion(start)
	if err != nil {
		return Piece{}, err
	}
	if err := c.constrain(); err != nil {
		return Piece{}, err
	}
	c.last.Row, c.last.PromptTokens = row, len(prompt)
	if err := s.scheduler.Run(s.ctx, decode.Request{Prompt: start, Priority: s.priority, Source: source, Next: c.next}); err != nil {
		return Piece{}, err
	}
	return Piece{Text: c.text.String(), Reason: c.last.Reason, ToolCalls: c.last.ToolCalls}, nil
}

package pipeline

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/architecture"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/decode"
	"github.com/tenon-runtime/tenon/host/internal/format/checkpoint"
)

// This file joins a checkpoint's decoder to a scheduler.

// decoder is what the tasks that generate share.
type decoder struct {
	*Pipeline
	stages []Stage
	// encoder is nil if the model has none. processor is linked only if the config names an op for it.
	encoder, step, processor *decode.Function
	// vocabulary is the number of logits, and context the most tokens in a sequence of the decoder.
	vocabulary, context int
	tokens              roles
	config              checkpoint.Config
	chatting

	network   decode.Network
	scheduler *decode.Scheduler
}

func (p *Pipeline) readDecoder() *decoder {
	m := p.model
	d := &decoder{Pipeline: p, step: &decode.Function{}, processor: &decode.Function{}}
	if m.takesSound() != (p.Name == "transcribe") {
		ir.Unsupported("%s needs a model that reads %s, and this model's task is %s", p.Name, map[bool]string{true: "text", false: "sound"}[m.takesSound()], m.task())
	}
	switch {
	case m.export != nil && m.task() == "generate":
		d.useExport()
	case m.family != nil && m.family.Has(architecture.NextToken) && !m.endsIn(forSequences):
		d.useFamily()
	default:
		ir.Unsupported("%s needs a decoder, and this model's task is %s", p.Name, m.task())
	}
	d.stages = append(d.stages, Stage{Name: "logits", Function: d.processor})

	p.Tokenizer, p.decoder = m.tokenizer(), d
	d.config = d.readGenerationConfig()
	if d.encoder != nil && d.tokens.start == none {
		ir.Check(errors.New("neither generation_config.json nor config.json has decoder_start_token_id"))
	}
	return d
}

func (d *decoder) useFamily() {
	m := d.model
	step := must(m.family.Text(architecture.NextToken))
	d.vocabulary, d.context = step.Width, step.Positions.Count
	d.MaxTokens = d.context
	if m.family.Has(architecture.Stored) {
		encoder := must(m.family.Text(architecture.Stored))
		d.encoder, d.MaxTokens = &decode.Function{}, encoder.Positions.Count
		d.stages = []Stage{{Name: "encoder", File: encoder.File, Function: d.encoder, IsEncoder: true}}
	}
	d.network = decode.NewPaged(decode.Paged{
		Layout: step.Layout, Vocabulary: d.vocabulary, Encoder: d.encoder, Decoder: d.step, Long: step.Positions.Long, Headroom: headroom(step),
	})
	d.stages = append(d.stages, Stage{Name: "model", File: step.File, Function: d.step})
}

// headroom guesses the memory of a small step. If a step finds too little, the scheduler takes smaller ones.
func headroom(step *architecture.Network) int {
	const float32Bytes, tokens, widths = 4, 8, 32
	return float32Bytes * tokens * (step.Width + widths*step.Layout.Heads*step.Layout.Size)
}

// Start readies a pipeline whose stages have been compiled. The caller must call Stop once its runs have ended.
func (p *Pipeline) Start(ctx context.Context, memory *decode.Memory) error {
	d := p.decoder
	if d == nil {
		return nil
	}
	return ir.Try(func() {
		d.checkProcessor()
		d.scheduler = must(decode.Start(ctx, d.network, d.step, memory))
	})
}

// Stop frees what Start and the runs have taken.
func (p *Pipeline) Stop() {
	if p.decoder != nil && p.decoder.scheduler != nil {
		p.decoder.scheduler.Close()
	}
}

// session is what one run's sequences share. Unlike a call, they may use it after the run has been cancelled.
type session struct {
	*decoder
	*settings
	ctx      context.Context
	priority abi.Priority
	listen   func(Piece)
}

// eachSequence calls f for every row, side by side, and stops the step with the first error.
// A run has only so many in the scheduler at once, so that others need not wait for all of them.
func (d *decoder) eachSequence(c *call, rows int, f func(s *session, row int) error) {
	if c.Planning() {
		sample := d.scheduler.Sample(min(d.context, decode.MaxSlice))
		defer sample.Release()
		c.Report(d.step.Linked, d.step.Arguments(sample)...)
		return
	}
	ir.Check(c.checkBuilt())
	if c.logProbs != none && c.Context().Value(listenerKey{}) == nil {
		ir.Fail("the setting logprobs is for streams, as no output has them")
	}
	group, ctx := errgroup.WithContext(c.Context())
	group.SetLimit(decode.MaxRows / 2)
	s := &session{d, c.settings, ctx, c.Priority(), listenerOf(ctx)}
	ir.Check(c.Await(func() error {
		for row := 0; row < rows && ctx.Err() == nil; row++ {
			group.Go(func() error {
				err := ir.Try(func() { ir.Check(f(s, row)) })
				if refused, ok := errors.AsType[refusal](err); ok {
					return &RowError{row, refused.error}
				}
				return err
			})
		}
		return group.Wait()
	}))
	c.Poll()
}

// refusal is an error of a sequence that its caller is the cause of.
type refusal struct{ error }

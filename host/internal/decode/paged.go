package decode

import (
	"context"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/run/exec"
	"github.com/tenon-runtime/tenon/host/internal/run/state"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Paged describes a decoder that keeps its keys and values in pages. Package architecture
// says what its inputs are.
type Paged struct {
	Layout state.Layout
	// Vocabulary is the number of logits in a row.
	Vocabulary int
	// Encoder is nil for a model that has none. It stores the keys and values that Decoder attends across to.
	Encoder, Decoder *Function
	// Headroom is the memory that a step needs beside the pages.
	Headroom int
	// Long, if not 0, is a length past which all of a sequence's positions are encoded another way.
	Long int
}

// paged is the [Network] of a Paged.
type paged struct {
	Paged
	pool *pool // nil until the first sequence
	// roots are the parents of the first pages of short and of long sequences.
	roots [2]page
}

// NewPaged returns the network of a decoder.
func NewPaged(p Paged) Network { return &paged{Paged: p} }

// pages is what a paged network keeps of a sequence.
type pages struct {
	own, source []*page
	// shared counts the pages at the start of own that the pool knows by their tokens.
	shared  int
	encoded bool
	// long is 1 if the sequence is past [Paged.Long].
	long int
}

func pagesOf(q *sequence) *pages { return q.kept.(*pages) }

func pagesFor(tokens int) int { return (tokens + state.PageTokens - 1) / state.PageTokens }

func (n *paged) reserve(ctx context.Context, memory *Memory, q *sequence) (err error) {
	if n.pool == nil {
		if n.pool, err = newPool(ctx, memory, n.Layout, n.Headroom); err != nil {
			return err
		}
	}
	if n.pool.lost() {
		return state.ErrLost
	}
	long := 0
	if n.Long > 0 && len(q.tokens) > n.Long {
		long = 1
	}
	if q.kept == nil || pagesOf(q).long != long {
		n.release(q)
		q.kept = &pages{long: long}
		n.reuse(q)
	}
	p := pagesOf(q)
	n.share(q)
	if q.Source != nil {
		if err := n.grow(ctx, &p.source, q.Source.Length); err != nil {
			return err
		}
	}
	return n.grow(ctx, &p.own, len(q.tokens))
}

// reuse starts a sequence with the pages that have its first tokens. It leaves the last token,
// whose logits are needed.
func (n *paged) reuse(q *sequence) {
	p := pagesOf(q)
	for q.Source == nil && (p.shared+1)*state.PageTokens < len(q.tokens) {
		found := n.pool.find(n.parent(p), q.tokens[p.shared*state.PageTokens:])
		if found == nil {
			break
		}
		p.own, p.shared = append(p.own, found), p.shared+1
	}
	q.computed = p.shared * state.PageTokens
}

// share offers the pages that a sequence has filled. With an encoder, their tokens do not say what they hold.
func (n *paged) share(q *sequence) {
	for p := pagesOf(q); q.Source == nil && p.shared < q.computed/state.PageTokens; p.shared++ {
		p.own[p.shared] = n.pool.share(p.own[p.shared], n.parent(p), q.tokens[p.shared*state.PageTokens:])
	}
}

func (n *paged) parent(p *pages) *page {
	if p.shared == 0 {
		return &n.roots[p.long]
	}
	return p.own[p.shared-1]
}

func (n *paged) grow(ctx context.Context, held *[]*page, tokens int) error {
	for len(*held) < pagesFor(tokens) {
		taken, err := n.pool.take(ctx)
		if err != nil {
			return err
		}
		*held = append(*held, taken)
	}
	return nil
}

func (n *paged) release(q *sequence) {
	if q.kept != nil {
		n.share(q)
		n.pool.release(slices.Concat(pagesOf(q).source, pagesOf(q).own)...)
	}
}

func (n *paged) close() {
	if n.pool != nil {
		n.pool.close()
		n.pool = nil
	}
}

func (n *paged) step(ctx context.Context, priority abi.Priority, rows []row) (*value.Tensor, error) {
	for _, r := range rows {
		if err := n.encode(r.sequence); err != nil {
			return nil, err
		}
	}
	inputs := Tensors{"pages": n.pool.Tensor()}
	defer inputs.Release()
	width := exact
	if n.pool.memory.device != nil {
		rows, width = n.pad(rows), widthBucket
	}
	unread := abi.Float32.Size(n.Vocabulary * (len(rows) - n.describe(rows, width, inputs)))
	results, err := n.Decoder.Compiled.Run(ctx, n.Decoder.Arguments(inputs), exec.Options{Priority: priority, Unread: unread})
	if err != nil {
		return nil, err
	}
	return results[0].(*value.Tensor), nil
}

// encode runs the encoder for a sequence that needs it.
func (n *paged) encode(q *sequence) error {
	p := pagesOf(q)
	if q.Source == nil || p.encoded {
		return nil
	}
	inputs := q.Source.Inputs.clone()
	defer inputs.Release()
	inputs["pages"] = n.pool.Tensor()
	inputs.SetInts("slots", appendSlots(nil, p.source, 0, q.Source.Length))
	results, err := n.Encoder.Call(q.deaths.In(q.ctx), q.Priority, inputs)
	value.Release(results...)
	p.encoded = err == nil
	return err
}

// sample returns inputs like those of a step that reads so many tokens of one prompt.
func (n *paged) sample(tokens int) Tensors {
	inputs := Tensors{"pages": must(value.New(n.Layout.DType, n.Layout.Dims(1)))}
	n.describe([]row{n.standIn(tokens)}, exact, inputs)
	return inputs
}

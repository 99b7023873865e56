package pipeline

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/architecture"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// This file moves rows between the requests in a [Queue] and a batch.

// request is one run's rows.
type request struct {
	body            *lower.Body
	inputs, outputs []*value.Tensor
	// offsets is nil for pictures.
	offsets []int64
	// The rows before next are done.
	rows, next int
	done       chan struct{}
	// left is set once its caller has gone, and its tensors with it.
	left bool
}

func axisOf(p lower.Port) string { return p.Type.Shape[0].Name }

// newRequest checks the inputs, since a user's op may have made them, and allocates the outputs.
func newRequest(rt lower.Runtime, body *lower.Body, args []value.Value) *request {
	r := &request{body: body, inputs: value.Leaves[*value.Tensor](nil, args...), done: make(chan struct{})}
	r.rows = r.inputs[0].Dims[0]
	if i := slices.IndexFunc(body.Inputs, func(p lower.Port) bool { return axisOf(p) == architecture.Offsets }); i >= 0 {
		r.offsets = slices.Clone(abi.Elements[int64](r.inputs[i].Bytes()))
		r.rows = len(r.offsets) - 1
		if r.rows < 0 || r.offsets[0] != 0 || !slices.IsSorted(r.offsets) || len(slices.Compact(slices.Clone(r.offsets))) != len(r.offsets) {
			ir.Fail("expected offsets that start at 0 and rise, as every row has a token")
		}
	}
	whole := span{r, 0, r.rows}
	for i, p := range body.Inputs {
		if _, want := whole.along(axisOf(p)); r.inputs[i].Dims[0] != want {
			ir.Fail("expected %q to have %d %s, got %d", p.Name, want, axisOf(p), r.inputs[i].Dims[0])
		}
	}
	for _, p := range body.Outputs {
		_, length := whole.along(axisOf(p))
		r.outputs = append(r.outputs, rt.New(p.Type.DType, length, p.Type.Shape[1].Size))
	}
	return r
}

func (r *request) tokens(from, to int) int {
	if r.offsets == nil {
		return 0
	}
	return int(r.offsets[to] - r.offsets[from])
}

// fits reports whether two requests' rows have the same shapes, as pictures need not.
func (r *request) fits(other *request) bool {
	return slices.EqualFunc(r.inputs, other.inputs, func(a, b *value.Tensor) bool { return slices.Equal(a.Dims[1:], b.Dims[1:]) })
}

func (r *request) results() []value.Value {
	results := make([]value.Value, len(r.outputs))
	for i, t := range r.outputs {
		results[i] = t
	}
	return results
}

// span is some rows of a request.
type span struct {
	*request
	from, to int
}

// along returns where the span starts on an axis of its request's tensors, and how long it is there.
func (s span) along(axis string) (start, length int) {
	switch axis {
	case architecture.Tokens:
		return s.tokens(0, s.from), s.tokens(s.from, s.to)
	case architecture.Offsets:
		return s.from, s.to - s.from + 1
	}
	return s.from, s.to - s.from
}

// batch is spans end to end. The first is that of the caller that runs it.
type batch []span

func (b batch) length(axis string) (total int) {
	if axis == architecture.Offsets {
		return b.length(architecture.Rows) + 1
	}
	for _, s := range b {
		_, length := s.along(axis)
		total += length
	}
	return total
}

// allocate returns the batch's inputs as zeros, which are valid rows.
func (b batch) allocate(rt lower.Runtime) []value.Value {
	own := b[0]
	args := make([]value.Value, len(own.inputs))
	for i, t := range own.inputs {
		args[i] = rt.New(t.DType, append([]int{b.length(axisOf(own.body.Inputs[i]))}, t.Dims[1:]...)...)
	}
	return args
}

func (b batch) gather(args []value.Value) {
	for i, p := range b[0].body.Inputs {
		joined := args[i].(*value.Tensor)
		if axisOf(p) != architecture.Offsets {
			b.pair(axisOf(p), joined, func(r *request) *value.Tensor { return r.inputs[i] }, func(whole, own []byte) { copy(whole, own) })
			continue
		}
		offsets := abi.Elements[int64](joined.Bytes())[:1]
		for _, s := range b {
			for row := s.from; row < s.to; row++ {
				offsets = append(offsets, offsets[len(offsets)-1]+int64(s.tokens(row, row+1)))
			}
		}
	}
}

// scatter hands each request its rows of the results.
func (b batch) scatter(results []value.Value) {
	for i, p := range b[0].body.Outputs {
		joined := results[i].(*value.Tensor)
		if want := []int{b.length(axisOf(p)), p.Type.Shape[1].Size}; !slices.Equal(joined.Dims, want) {
			ir.Unsupported("the model gives %v as %q, where %v was expected", joined, p.Name, want)
		}
		b.pair(axisOf(p), joined, func(r *request) *value.Tensor { return r.outputs[i] }, func(whole, own []byte) { copy(own, whole) })
	}
	for _, s := range b {
		s.next = s.to
		if s.next == s.rows {
			close(s.done)
		}
	}
}

// pair calls f with each span's bytes in a tensor of the batch, and in that of its own request.
func (b batch) pair(axis string, joined *value.Tensor, tensorOf func(*request) *value.Tensor, f func(whole, own []byte)) {
	rest, stride := joined.Bytes(), joined.Size()/joined.Dims[0]
	for _, s := range b {
		start, length := s.along(axis)
		if !s.left {
			f(rest[:length*stride], tensorOf(s.request).Bytes()[start*stride:][:length*stride])
		}
		rest = rest[length*stride:]
	}
}

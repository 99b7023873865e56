package sandbox

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/run/exec"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/opcall"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// call is one run of a node in a borrowed sandbox.
type call struct {
	*node
	sandbox *sandbox
	rt      exec.OpRuntime
	// outputs has a tensor for each output that has been placed, and otherwise nil.
	outputs []*value.Tensor
}

func (n *node) call(rt exec.OpRuntime, args []value.Value) ([]value.Value, error) {
	ctx := rt.Context()
	lease, err := n.op.pool.Borrow(ctx, rt.Priority())
	if err != nil {
		return nil, err
	}
	defer lease.Return()
	c := call{node: n, sandbox: lease.Stream, rt: rt, outputs: make([]*value.Tensor, len(n.op.Signature().Outputs))}
	if err := c.placeForeseen(args); err != nil {
		return nil, err
	}
	request, blocks := &c.sandbox.request, c.prepare(args, make([]*storage.Block, 0, 8))
	defer clear(request.Tensors) // an idle sandbox must not keep the caller's text alive
	err = c.sandbox.supervise(ctx, func(p *process) error {
		if err := p.ask(ctx, request, blocks, "the call", n.op.timeout); err != nil {
			return err
		}
		return c.accept(p.reply.Tensors)
	})
	if err != nil {
		return nil, err
	}
	results := make([]value.Value, len(c.outputs))
	for i, t := range c.outputs {
		results[i] = t
	}
	return results, nil
}

// placeForeseen checks the inputs, and allocates the outputs whose shapes they settle.
func (c *call) placeForeseen(args []value.Value) error {
	s, binding := c.op.Signature(), &c.sandbox.binding
	if err := binding.Start(c.settings, args); err != nil {
		return fmt.Errorf("%w: %w", exec.ErrBadInput, err)
	}
	for i := range s.Outputs {
		// The size of strings is never known in advance.
		if dtype, dims, ok := binding.Foresee(&s.Outputs[i]); ok && dtype != abi.String {
			c.outputs[i] = &value.Tensor{DType: dtype, Dims: dims}
		}
	}
	return c.rt.Place(c.outputs)
}

// prepare writes the request, and appends the blocks that it points into.
func (c *call) prepare(args []value.Value, blocks []*storage.Block) []*storage.Block {
	request := &c.sandbox.request
	request.Verb, request.Tensors = opcall.Run, append(request.Tensors[:0], c.settings.Tensors...)
	add := func(name string, t *value.Tensor, output bool) {
		entry := opcall.Tensor{Name: name, DType: t.DType, Dims: t.Dims, Output: output}
		if t.DType == abi.String {
			entry.Region.Data = opcall.PackStrings(t.Strings)
		} else {
			entry.Region, entry.Paged, blocks = t.Region(), t.Block.Paged(t.Offset, t.Size()), append(blocks, t.Block)
		}
		request.Tensors = append(request.Tensors, entry)
	}
	for i, arg := range args {
		if t, given := arg.(*value.Tensor); given {
			add(c.names[i], t, false)
		}
	}
	for i, t := range c.outputs {
		if t != nil {
			add(c.op.Signature().Outputs[i].Name, t, true)
		}
	}
	return blocks
}

// accept holds the outputs that the op made to its signature, and takes those that it
// sized itself out of the reply.
func (c *call) accept(reply []opcall.Tensor) error {
	ports := c.op.Signature().Outputs
	made := make([]*opcall.Tensor, len(ports))
	for i := range reply {
		t := &reply[i]
		if !t.Output {
			continue
		}
		index := c.op.Signature().Output(t.Name)
		if index < 0 {
			return failf("it made the output %q, which its signature does not declare", t.Name)
		}
		if err := c.sandbox.binding.Admit(&ports[index], t.DType, t.Dims); err != nil {
			return failf("an output contradicts its signature: %w", err)
		}
		made[index] = t
		if c.outputs[index] == nil {
			c.outputs[index] = &value.Tensor{DType: t.DType, Dims: slices.Clone(t.Dims)}
		}
	}
	if i := slices.Index(made, nil); i >= 0 {
		return failf("it returned without making the output %q, which its signature declares", ports[i].Name)
	}
	if err := c.rt.Place(c.outputs); err != nil {
		return err
	}
	for i, t := range made {
		if err := fill(c.outputs[i], t.Region.Data); err != nil {
			return failf("its output %q is malformed: %w", t.Name, err)
		}
	}
	if report := c.rt.OpReport(); report != nil {
		c.report(report, reply)
	}
	return nil
}

// fill completes an output from the bytes, if any, that came in the reply.
func fill(t *value.Tensor, data []byte) error {
	if t.DType == abi.String {
		strings, err := opcall.UnpackStrings(data, t.Len())
		if err == nil {
			t.SetStrings(strings)
		}
		return err
	}
	copy(t.Bytes(), data)
	t.ClearSpareBits()
	if t.DType == abi.Bool {
		elements := t.Bytes()
		for i, b := range elements {
			elements[i] = min(b, 1)
		}
	}
	return nil
}

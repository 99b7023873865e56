package passes

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// maxEpilogue keeps a fused node's inputs few enough for the cache to stream.
const maxEpilogue = 8

// fuseEpilogues makes each element-wise function a step of the node that yields
// its input, so that the value between them is never stored.
func fuseEpilogues() func(*ir.Tensor) *ir.Tensor {
	position := map[*ir.Tensor]int{}
	return func(v *ir.Tensor) *ir.Tensor {
		position[v] = len(position)
		var step abi.Step
		switch op := v.Op.(type) {
		case abi.Unary:
			step.Func = op.Func
		case abi.Binary:
			step.Func = op.Func
		default:
			return nil
		}
		// Of two hosts take the later, so that neither runs later than it had to.
		side := 0
		if len(v.Inputs) == 2 && latest(position, v.Inputs[1]) > latest(position, v.Inputs[0]) {
			side = 1
		}
		fused := fuseInto(v, side, step)
		if fused != nil {
			position[fused.Base()] = len(position)
		}
		return fused
	}
}

func latest(position map[*ir.Tensor]int, v *ir.Tensor) int {
	if host := hostOf(v); host != nil {
		return position[host]
	}
	return -1
}

// hostOf returns the node that could take a step on v: one that yields exactly the
// elements of v, for no other reader.
func hostOf(v *ir.Tensor) *ir.Tensor {
	for v.Uses() == 1 && (is[ir.Reshape](v) || is[ir.Expand](v) && dim.Alike(v.Shape, v.Inputs[0].Shape)) {
		v = v.Inputs[0]
	}
	p, ok := v.Op.(abi.Primitive)
	if !ok || !abi.Has(p, abi.HasEpilogue) || v.Uses() != 1 || len(v.Epilogue) == maxEpilogue {
		return nil
	}
	return v
}

func fuseInto(v *ir.Tensor, side int, step abi.Step) *ir.Tensor {
	host := hostOf(v.Inputs[side])
	if host == nil {
		return nil
	}
	reshaped := false
	for link := v.Inputs[side]; link != host; link = link.Inputs[0] {
		if is[ir.Reshape](link) {
			reshaped = true
		} else {
			dim.Assume(link.Shape, link.Inputs[0].Shape)
		}
	}
	fused := *host
	if len(v.Inputs) == 2 {
		other := v.Inputs[1-side]
		if reshaped {
			var m match
			other = m.peel(other)
			if !m.holds() {
				return nil
			}
			other = other.Reshape(host.Shape...)
			if _, free := other.Layout(); !free {
				return nil
			}
		}
		step.Input, step.Swap = len(host.Inputs), side == 1
		fused.Inputs = append(slices.Clip(host.Inputs), other)
	}
	fused.Epilogue = append(slices.Clip(host.Epilogue), step)
	v.Graph.Origin = host.Origin
	return v.Graph.Add(fused).Reshape(v.Shape...)
}

package passes

import "github.com/tenon-runtime/tenon/host/internal/compile/ir"

// Materialize adds the copies without which a graph cannot run: where strides
// cannot express a view, where a primitive needs a dense input, and where an output
// is not the whole of a buffer that a caller could own.
func Materialize(g *ir.Graph) {
	copies := map[*ir.Tensor]*ir.Tensor{}
	copyOf := func(v *ir.Tensor) *ir.Tensor {
		if copies[v] == nil {
			copies[v] = v.Copy()
		}
		return copies[v]
	}
	g.Rewrite(func(v *ir.Tensor) *ir.Tensor {
		if _, ok := v.Layout(); !ok {
			v.Inputs[0] = copyOf(v.Inputs[0])
		}
		for i, in := range v.Inputs {
			if v.NeedsDense(i) {
				if l, _ := in.Layout(); !l.IsDense() {
					v.Inputs[i] = copyOf(in)
				}
			}
		}
		return nil
	})
	for i, out := range g.Outputs {
		if l, _ := out.Layout(); !l.IsWhole() || is[*ir.Constant](l.Base) {
			g.Origin = ir.Origin{Label: out.Label, Job: g.Jobs[len(g.Jobs)-1]}
			g.Outputs[i] = out.CopyOnDevice()
		}
	}
	g.Prune()
}

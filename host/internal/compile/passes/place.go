package passes

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// Refusal says why the device of a job cannot run a node, or "" if it can.
type Refusal func(job *ir.JobTag, node *abi.Node) string

// of asks about a value. It is "" for one that no device computes.
func (refusal Refusal) of(v *ir.Tensor) string {
	if isCopies(v) {
		return refusal(v.Job, &abi.Node{Primitive: abi.Copy{}, Inputs: []abi.Operand{v.Operand()}, Outputs: []abi.Operand{v.Operand()}})
	}
	if !is[abi.Primitive](v) {
		return ""
	}
	node := v.Node()
	for i, in := range v.Inputs {
		_, node.Inputs[i].Fixed = in.ConstantLayout()
	}
	return refusal(v.Job, node)
}

// Refuses reports whether v's device cannot compute it.
func (refusal Refusal) Refuses(v *ir.Tensor) bool { return refusal.of(v) != "" }

// isCopies reports whether v is no primitive, but reaches a device as Copy nodes, if at all.
func isCopies(v *ir.Tensor) bool {
	return is[ir.Concat](v) || is[ir.ReplaceLayer](v) || is[ir.Blank](v)
}

// Place cuts each job where its device refuses a node, and gives those nodes to the
// fallback device. It is the last pass, since the others add nodes.
func Place(g *ir.Graph, refusal Refusal, fallback string) {
	pieces := map[*ir.JobTag][]*ir.JobTag{}
	for _, v := range g.Tensors {
		if !is[abi.Primitive](v) && !isCopies(v) {
			continue
		}
		piece := *v.Job
		if reason := refusal.of(v); reason != "" {
			piece.Device, piece.Reason = fallback, v.Job.Device+" refuses "+v.OpName()+": "+reason
		}
		list := pieces[v.Job]
		if len(list) == 0 || list[len(list)-1].Device != piece.Device {
			list = append(list, &piece)
		}
		pieces[v.Job], v.Job = list, list[len(list)-1]
	}
	for _, mark := range g.Marks {
		if list := pieces[mark.Job]; list != nil {
			mark.Job = list[len(list)-1]
		}
	}
	var jobs []*ir.JobTag
	for _, job := range g.Jobs {
		if pieces[job] == nil {
			jobs = append(jobs, job)
		}
		jobs = append(jobs, pieces[job]...)
	}
	g.Jobs = jobs
}

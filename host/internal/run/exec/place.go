package exec

import (
	"context"
	"encoding/json"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/passes"
)

// fallbackDevice runs what another device refuses.
const fallbackDevice = "cpu"

// arrange turns a lowered graph into one that its devices can run.
func (e *Engine) arrange(ctx context.Context, g *ir.Graph) {
	if !e.NoFusion {
		passes.Optimize(g)
	}
	refusal := e.refusal(ctx)
	passes.Unfuse(g, refusal)
	passes.Materialize(g)
	passes.Place(g, refusal, fallbackDevice)
}

// refusal asks each device once about each kind of node. What the fallback refuses is an
// error, which preparing the program reports. So it is asked only about the primitives that
// the first release lacks, since the config may name such a plugin for it.
func (e *Engine) refusal(ctx context.Context) passes.Refusal {
	answers := map[string]string{}
	return func(job *ir.JobTag, node *abi.Node) string {
		if job.Device == fallbackDevice && !isRecent(node.Primitive) {
			return ""
		}
		node.Label = ""
		question, err := json.Marshal([]any{job.Device, abi.NameOf(node.Primitive), node})
		ir.Check(err)
		answer, asked := answers[string(question)]
		if !asked {
			answer, err = e.Device(job.Device).Refusal(ctx, node)
			ir.Check(err)
			answers[string(question)] = answer
		}
		return answer
	}
}

func isRecent(p abi.Primitive) bool {
	switch p.(type) {
	case abi.PackedAttention, abi.ReduceRows:
		return true
	}
	return false
}

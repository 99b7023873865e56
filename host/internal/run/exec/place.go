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

// refusal asks each device once about each kind of node. The fallback is not asked:
// what it refuses is an error, which preparing the program reports.
func (e *Engine) refusal(ctx context.Context) passes.Refusal {
	answers := map[string]string{}
	return func(job *ir.JobTag, node *abi.Node) string {
		if job.Device == fallbackDevice {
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

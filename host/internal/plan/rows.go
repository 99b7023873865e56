package plan

import (
	"github.com/tenon-runtime/tenon/host/internal/ir"
	"github.com/tenon-runtime/tenon/host/internal/rows"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// TraceRows adds the outputs of a run to a trace that has its inputs.
func (p *Plan) TraceRows(trace rows.Trace, inputs, outputs []*value.Tensor) {
	for i, axes := range p.sources() {
		links := make([]rows.Link, len(axes))
		for axis, symbols := range axes {
			for _, s := range symbols {
				link := rows.Unknown
				if !s.Element {
					link = trace.Of(inputs[s.Input], s.Index)
				}
				links[axis] = max(links[axis], link)
			}
		}
		trace[outputs[i]] = links
	}
}

func (p *Plan) findSources() [][][]ir.Symbol {
	sources := make([][][]ir.Symbol, len(p.Outputs))
	for i, out := range p.Outputs {
		sources[i] = make([][]ir.Symbol, len(out.dims))
		for axis, size := range out.dims {
			for _, s := range p.symbols {
				if size.Mentions(s.Expr) {
					sources[i][axis] = append(sources[i][axis], s)
				}
			}
		}
	}
	return sources
}

package jobs

import (
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/rows"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// sources are the symbols that some lengths are made from.
type sources struct {
	outputs   [][][]ir.Symbol // for each axis of each
	fixedRows []ir.Symbol
}

// TraceRows adds the outputs of a run to a trace that has its inputs.
func (p *Schedule) TraceRows(trace *rows.Trace, inputs, outputs []*value.Tensor) {
	linkOf := func(symbols []ir.Symbol) (link rows.Link) {
		for _, s := range symbols {
			if s.Element {
				link = max(link, rows.Unknown)
			} else {
				link = max(link, trace.Of(inputs[s.Input], s.Index))
			}
		}
		return link
	}
	from := p.sources()
	trace.Fixed = trace.Fixed || linkOf(from.fixedRows) != rows.None
	for i, axes := range from.outputs {
		links := make([]rows.Link, len(axes))
		for axis, symbols := range axes {
			links[axis] = linkOf(symbols)
		}
		trace.Add(outputs[i], links)
	}
}

func (p *Schedule) findSources() sources {
	from := sources{outputs: make([][][]ir.Symbol, len(p.Outputs)), fixedRows: p.symbolsIn(p.fixedRows...)}
	for i, out := range p.Outputs {
		for _, size := range out.dims {
			from.outputs[i] = append(from.outputs[i], p.symbolsIn(size))
		}
	}
	return from
}

func (p *Schedule) symbolsIn(sizes ...dim.Expr) (symbols []ir.Symbol) {
	for _, s := range p.symbols {
		if slices.ContainsFunc(sizes, func(size dim.Expr) bool { return size.Mentions(s.Expr) }) {
			symbols = append(symbols, s)
		}
	}
	return symbols
}

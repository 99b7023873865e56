// Package passes rewrites a lowered graph into the one that devices run.
package passes

import "github.com/tenon-runtime/tenon/host/internal/ir"

// Optimize applies the passes that only make a graph faster. Patterns go before
// epilogues, which would hide their parts.
func Optimize(g *ir.Graph) {
	g.Rewrite(mergeViews)
	g.Rewrite(keepChannelsLast())
	g.Rewrite(fuseActivation)
	g.Rewrite(fuseNorm)
	g.Rewrite(fuseAttention)
	g.Rewrite(mergeViews)
	g.Rewrite(fuseEpilogues())
}

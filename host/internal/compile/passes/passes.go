// Package passes takes a lowered graph, fuses its nodes and fits it to what each device
// supports. Package compile calls it, and hands the result to package jobs.
package passes

import "github.com/tenon-runtime/tenon/host/internal/compile/ir"

// Optimize applies the passes that only make a graph faster. Patterns go before
// epilogues, which would hide their parts, and before 16-bit floats are widened, which
// would hide how roughly their constants were rounded.
func Optimize(g *ir.Graph) {
	tidy(g)
	g.Rewrite(useCodes)
	g.Rewrite(sumIntoFloats)
	g.Rewrite(keepChannelsLast())
	g.Rewrite(slideOverFloats)
	g.Rewrite(foldFewWeights)
	g.Rewrite(fuseActivation)
	g.Rewrite(fuseNorm)
	g.Rewrite(fuseAttention)
	g.Rewrite(rotateByStrides)
	g.Rewrite(pickEarly)
	g.Rewrite(computeInFloat32())
	ReadWeights(g)
	g.Rewrite(separatePools)
	tidy(g)
	g.Rewrite(fuseEpilogues())
}

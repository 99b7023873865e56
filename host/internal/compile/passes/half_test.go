package passes_test

import (
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/passes"
)

// optimizeWithout optimises for a device that lacks the named primitives.
func optimizeWithout(names ...string) func(*ir.Graph) {
	return func(g *ir.Graph) {
		passes.Optimize(g)
		passes.Unfuse(g, func(_ *ir.JobTag, node *abi.Node) string {
			if slices.Contains(names, abi.NameOf(node.Primitive)) {
				return "it is unknown"
			}
			return ""
		})
	}
}

func TestADeviceWithoutMixedProductsGetsWeightsWidenedOnce(t *testing.T) {
	build := func(b *builder) *ir.Tensor {
		return b.input(batch, 256).MatMul(b.weights(300, 256).Cast(abi.BFloat16).Cast(abi.Float32).Transpose(1, 0))
	}
	mixed, plain := compile(t, build, optimizeWithout()), compile(t, build, optimizeWithout("MixedMatMul"))
	if got := slices.Concat(mixed.steps(), plain.steps()); !slices.Equal(got, []string{"MixedMatMul", "MatMul"}) {
		t.Errorf("got the steps %v", got)
	}
	expectClose(t, plain.run(t, sizes[1]), mixed.run(t, sizes[1]))
}

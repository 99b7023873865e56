package operators

import (
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// The weights that go with a Fourier transform: windows before it, mel bands after.

func init() {
	define("HannWindow", cosineWindow(0.5, -0.5), "output_datatype", "periodic")
	define("HammingWindow", hammingWindow, "output_datatype", "periodic", "alpha", "beta")
	define("BlackmanWindow", cosineWindow(0.42, -0.5, 0.08), "output_datatype", "periodic")
	define("MelWeightMatrix", melWeightMatrix, "output_datatype")
}

func hammingWindow(n *node) *ir.Tensor {
	if n.Opset < 29 {
		return cosineWindow(25.0/46, -21.0/46)(n)
	}
	return cosineWindow(n.Float("alpha", 0.54), -n.Float("beta", 0.46))(n)
}

// cosineWindow is Σ weights[k]·cos(2πk·i/period).
func cosineWindow(weights ...float64) func(*node) *ir.Tensor {
	return func(n *node) *ir.Tensor {
		size := n.Expr(0)
		period := size
		if !n.Flag("periodic", true) {
			period = size.Plus(-1)
		}
		turns := n.Iota(size).Cast(abi.Float64).Div(sizeAsScalar(n.Graph, period).Cast(abi.Float64))
		y := turns.Like(weights[0])
		for k := 1; k < len(weights); k++ {
			y = y.Add(turns.Times(2 * math.Pi * float64(k)).Unary(abi.Cos).Times(weights[k]))
		}
		return y.Cast(n.DType("output_datatype", abi.Float32))
	}
}

// melWeightMatrix has a triangle in each column, from one edge over the next to a third.
func melWeightMatrix(n *node) *ir.Tensor {
	bands, length, rate, low, high := n.Expr(0), n.Expr(1).Static(), n.StaticFloat(2), n.StaticFloat(3), n.StaticFloat(4)
	if bands.Less(dim.Zero) || length < 0 || !(0 <= low && low <= high && high <= rate/2 && rate > 0) {
		ir.Fail("there are no %v bands from %v Hz to %v Hz in a transform of %d samples at %v Hz", bands, low, high, length, rate)
	}
	mel := func(hertz float64) float64 { return math.Log1p(hertz / 700) }
	// The edges are whole frequency bins, evenly spaced in mels.
	edges := n.Iota(bands.Plus(2)).Cast(abi.Float64).Times((mel(high) - mel(low)) / float64(bands.Static()+2))
	edges = expMinusOne(edges).Times(700 + low).Plus(low).Times(float64(length + 1)).Div(edges.Like(rate)).Unary(abi.Floor)
	edge := func(i int) *ir.Tensor { return edges.Slice(0, dim.Const(i), bands, 1) }
	bin := n.Iota(oneSide(dim.Const(length))).Cast(abi.Float64).Unsqueeze(1)
	slope := func(foot *ir.Tensor) *ir.Tensor {
		return bin.Sub(edge(1)).Unary(abi.Abs).Div(foot.Sub(edge(1)).Unary(abi.Abs).Max(bin.Like(1)))
	}
	drop := bin.Less(edge(1)).Select(slope(edge(0)), slope(edge(2)))
	return bin.Like(1).Sub(drop).Unary(abi.Relu).Cast(n.DType("output_datatype", abi.Float32))
}

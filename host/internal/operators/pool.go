package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/ir"
)

func init() {
	define("MaxPool", pool(abi.Max), windowAttributes("ceil_mode", "storage_order")...)
	define("AveragePool", pool(abi.Mean), windowAttributes("ceil_mode", "count_include_pad")...)
	define("GlobalMaxPool", globalPool(abi.Max))
	define("GlobalAveragePool", globalPool(abi.Mean))
}

func pool(f abi.Func) func(*node) *ir.Value {
	return func(n *node) *ir.Value {
		image := channelsLast(n.In(0))
		return channelsFirst(image.Pool(f, windowOf(n, spatial(image), nil), n.Flag("count_include_pad", false)))
	}
}

func globalPool(f abi.Func) func(*node) *ir.Value {
	return func(n *node) *ir.Value {
		x := n.In(0)
		return x.Reduce(f, ir.Axes(x.Rank())[x.Axis(1)+1:]...)
	}
}

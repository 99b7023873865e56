package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// ONNX Runtime's optimiser writes these. They are taken apart here, and Tenon's own
// passes fuse them again.

func init() {
	define("com.microsoft::Gelu", biased(abi.Gelu))
	define("com.microsoft::BiasGelu", biased(abi.Gelu))
	define("com.microsoft::FastGelu", biased(abi.GeluTanh))
	define("com.microsoft::QuickGelu", quickGelu, "alpha")
	define("com.microsoft::FusedMatMul", fusedMatMul, "alpha", "transA", "transB", "transBatchA", "transBatchB")
	define("com.microsoft::FusedGemm", fusedGemm, "alpha", "beta", "transA", "transB",
		"activation", "activation_alpha", "activation_beta", "activation_gamma")
	define("com.microsoft::FusedConv", fusedConv, windowAttributes("group", "activation", "activation_params")...)
}

func biased(f abi.Func) func(*node) *ir.Tensor {
	return func(n *node) *ir.Tensor { return plusOptional(n.In(0), n.Optional(1)).Unary(f) }
}

func quickGelu(n *node) *ir.Tensor {
	return n.In(0).Times(n.Float("alpha", 1.702)).Unary(abi.Sigmoid).Mul(n.In(0))
}

func fusedMatMul(n *node) *ir.Tensor {
	operand := func(i int, name string) *ir.Tensor {
		x := n.In(i)
		if n.Flag("transBatch"+name, false) {
			x = x.MoveAxis(0, -2)
		}
		if n.Flag("trans"+name, false) && x.Rank() > 1 {
			x = x.MoveAxis(-1, -2)
		}
		return x
	}
	return operand(0, "A").MatMul(operand(1, "B")).Times(n.Float("alpha", 1))
}

func fusedGemm(n *node) *ir.Tensor {
	activation, second := n.Text("activation", "Identity"), "activation_beta"
	if activation == "Selu" {
		second = "activation_gamma"
	}
	parameters := activationParameters{optionalFloat(n, "activation_alpha"), optionalFloat(n, second)}
	return parameters.take(activation)(gemm(n))
}

func fusedConv(n *node) *ir.Tensor {
	var parameters activationParameters
	if list := n.FloatList("activation_params"); len(list) > 0 {
		parameters = activationParameters{list[:1], list[1:]}
	}
	return parameters.take(n.Text("activation", "Identity"))(plusOptional(conv(n), n.Optional(3)))
}

package operators

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

// Tenon's own operators for decoders, whose keys and values are in the pages of a state.

func init() {
	define("tenon::StorePages", storePages, "layer")
	define("tenon::PagedAttention", pagedAttention, "layer", "scale", "causal", "window")
}

func storePages(n *node) *ir.Tensor {
	return n.In(0).StorePages(n.Int("layer", 0), n.In(1), n.In(2), n.In(3))
}

func pagedAttention(n *node) *ir.Tensor {
	p := abi.PagedAttention{PackedAttention: packedAttributes(n), Layer: n.Int("layer", 0)}
	return n.PagedAttention(p, n.In(0), n.In(1), n.In(2), n.In(3), n.In(4), n.Optional(5))
}

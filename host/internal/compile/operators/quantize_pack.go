package operators

import (
	"math"
	"math/bits"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func init() {
	define("Pack", pack, "axis", "bits", "radix", "group_size", "output_type")
	define("Unpack", unpack, "axis", "bits", "radix", "group_size")
}

// packing is how codes make words. A group of codes are the digits of one number, and
// the numbers' bits follow each other. The least significant comes first in both.
type packing struct {
	radix int
	// places are the powers of the radix, one for each code of a group.
	places []int
	// width and word count the bits of a group and of a word.
	width, word int
}

func packingOf(n *node, words abi.DType) packing {
	if words != abi.Uint8 && words != abi.Uint32 {
		ir.Fail("expected words of uint8 or uint32, got %v", words)
	}
	p, size := packing{radix: n.Int("radix", 0), word: words.Bits()}, n.Int("group_size", 0)
	if width := n.Int("bits", 0); width >= 1 && width <= 8 && !n.Has("radix") && !n.Has("group_size") {
		p.radix, size = 1<<width, 1
	} else if n.Has("bits") || p.radix < 2 || p.radix > 256 || size < 1 {
		ir.Fail("expected either bits from 1 to 8, or a radix from 2 to 256 and a positive group_size")
	}
	limit := 1
	for range size {
		if limit > math.MaxInt/p.radix {
			ir.Fail("a group of %d codes of radix %d does not fit an int64", size, p.radix)
		}
		p.places, limit = append(p.places, limit), limit*p.radix
	}
	p.width = bits.Len(uint(limit - 1))
	return p
}

func (p packing) sizes(codes dim.Expr) (groups, words dim.Expr) {
	groups = codes.CeilDiv(dim.Const(len(p.places)))
	return groups, groups.Times(p.width).CeilDiv(dim.Const(p.word))
}

func pack(n *node) *ir.Tensor {
	dtype, axis := n.DType("output_type", abi.Uint8), n.Int("axis", -1)
	p, codes := packingOf(n, dtype), n.In(0).MoveAxis(axis, -1)
	if codes.DType != abi.Uint8 {
		ir.Fail("expected codes of uint8, got %v", n.In(0))
	}
	last, size := codes.Rank()-1, dim.Const(len(p.places))
	groups, words := p.sizes(codes.Dim(last))
	digits := checkedBelow(codes.Cast(abi.Int64), dim.Const(p.radix))
	digits = padAxis(digits, last, dim.Zero, groups.Mul(size).Sub(codes.Dim(last)), digits.Like(0))
	digits = digits.Reshape(append(ir.With(codes.Shape, last, groups), size)...)
	numbers := digits.Mul(n.Ints(p.places...)).Reduce(abi.Add, -1).Squeeze(-1)
	return recutBits(numbers, p.width, p.word, words).Cast(dtype).MoveAxis(-1, axis)
}

func unpack(n *node) *ir.Tensor {
	axis, count := n.Int("axis", -1), n.Expr(1)
	p, x := packingOf(n, n.In(0).DType), n.In(0).MoveAxis(axis, -1)
	groups, words := p.sizes(count)
	if count.Less(dim.Zero) || !x.Dim(-1).Is(words) {
		ir.Fail("%v does not hold %v codes along axis %d", n.In(0), count, axis)
	}
	numbers := recutBits(x, p.word, p.width, groups).Unsqueeze(x.Rank())
	digits := numbers.Div(n.Ints(p.places...).Cast(abi.Uint64)).Binary(abi.Mod, numbers.Like(float64(p.radix)))
	return mergeFrom(digits.Cast(abi.Uint8), x.Rank()-1).Range(-1, dim.Zero, count).MoveAxis(-1, axis)
}

// recutBits reads the last axis as a string of bits, from so many in each element,
// and cuts it into count elements of another width. Bits beyond the end are 0.
func recutBits(x *ir.Tensor, from, to int, count dim.Expr) *ir.Tensor {
	g, last, pieces := x.Graph, x.Rank()-1, (to+from-2)/from+1
	x = padAxis(x, last, dim.Zero, dim.Const(pieces), x.Like(0))
	starts := g.Iota(count).Times(float64(to))
	first, skipped := starts.Div(g.Ints(from)), starts.Binary(abi.Mod, g.Ints(from)).Cast(abi.Uint64)
	piece := func(k int) *ir.Tensor { return x.Gather(last, first.Plus(float64(k))).Cast(abi.Uint64) }
	y := piece(0).Binary(abi.Shr, skipped)
	for k := 1; k < pieces; k++ {
		y = y.Binary(abi.Or, piece(k).Binary(abi.Shl, y.Like(float64(k*from)).Sub(skipped)))
	}
	return y.Binary(abi.And, g.Ints(1<<to-1).Cast(abi.Uint64))
}

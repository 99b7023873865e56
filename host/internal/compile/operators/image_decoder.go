package operators

import (
	"errors"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/format/picture"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func init() { define("ImageDecoder", imageDecoder, "pixel_format") }

func imageDecoder(n *node) *ir.Tensor {
	if x := n.In(0); x.DType != abi.Uint8 || x.Rank() != 1 {
		ir.Fail("expected uint8 of rank 1, got %v", x)
	}
	format := n.Choice("pixel_format", "RGB", "BGR", "Grayscale")
	rgb := onHost(n, n.In(0), decodeImage)
	switch format {
	case "BGR":
		return rgb.Slice(2, dim.Const(2), dim.Const(3), -1)
	case "Grayscale": // the luma of ITU-R 601, in 16-bit fixed point
		luma := rgb.Cast(abi.Int32).Mul(n.Floats(abi.Int32, 19595, 38470, 7471)).Reduce(abi.Add, 2)
		return luma.Plus(1 << 15).Div(luma.Like(1 << 16)).Cast(abi.Uint8)
	}
	return rgb
}

func decodeImage(rt lower.Runtime, file *value.Tensor) *value.Tensor {
	rt.Reserve(picture.Memory(file.Bytes()))
	p, err := picture.Decode(file.Bytes(), rt.Poll)
	if errors.Is(err, errors.ErrUnsupported) {
		ir.Check(err)
	} else if err != nil {
		ir.Fail("%v", err)
	}
	y := rt.New(abi.Uint8, p.Height, p.Width, 3)
	copy(y.Bytes(), p.RGB)
	return y
}

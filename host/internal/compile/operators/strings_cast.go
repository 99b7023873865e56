package operators

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// castText converts x to or from strings.
func castText(n *node, x *ir.Tensor, to abi.DType) *ir.Tensor {
	switch from := x.DType; {
	case from == to:
		return x
	case to == abi.String:
		return elementsOnHost(n, x.Cast(widest(from)), to, func(rt lower.Runtime, x *value.Tensor) *value.Tensor {
			return hostStrings(rt, formatNumbers(x, max(from.Bits(), 32)), x.Dims...)
		})
	}
	return elementsOnHost(n, x, widest(to), func(rt lower.Runtime, x *value.Tensor) *value.Tensor {
		y := rt.New(widest(to), x.Dims...)
		for i, s := range x.Strings {
			abi.Elements[uint64](y.Bytes())[i] = parseNumber(s, y.DType)
		}
		return y
	}).Cast(to)
}

// widest returns the dtype of 64 bits that holds every value of the given one.
func widest(dtype abi.DType) abi.DType {
	switch {
	case dtype == abi.String || dtype == abi.Uint64:
		return dtype
	case dtype.IsFloat():
		return abi.Float64
	}
	return abi.Int64
}

// formatNumbers writes each float with the fewest digits that give it back in the
// given number of bits.
func formatNumbers(x *value.Tensor, bits int) []string {
	texts := make([]string, x.Len())
	for i, word := range abi.Elements[uint64](x.Bytes()) {
		switch f := math.Float64frombits(word); {
		case x.DType == abi.Int64:
			texts[i] = strconv.FormatInt(int64(word), 10)
		case x.DType == abi.Uint64:
			texts[i] = strconv.FormatUint(word, 10)
		case math.IsInf(f, 1):
			texts[i] = "INF"
		case math.IsInf(f, -1):
			texts[i] = "-INF"
		case f == math.Trunc(f) && math.Abs(f) < 1e8: // no exponent, as with C's %.8g
			texts[i] = strconv.FormatFloat(f, 'f', 0, bits)
		default:
			texts[i] = strconv.FormatFloat(f, 'g', -1, bits)
		}
	}
	return texts
}

// parseNumber returns the bits of a number in a dtype of 64 bits.
func parseNumber(text string, dtype abi.DType) uint64 {
	text = strings.TrimSpace(text)
	if dtype != abi.Float64 {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return uint64(n)
		}
		if n, err := strconv.ParseUint(text, 10, 64); err == nil && dtype == abi.Uint64 {
			return n
		}
	}
	f, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil && !errors.Is(err, strconv.ErrRange):
		ir.Fail("%.40q is not a number", text)
	case dtype == abi.Float64:
		return math.Float64bits(f)
	case !(math.Abs(f) < 1<<63):
		ir.Fail("%.40q is out of range for an integer", text)
	}
	return uint64(int64(f))
}

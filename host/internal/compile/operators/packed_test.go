package operators_test

import (
	"math"
	"testing"

	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestPackedAttention(t *testing.T) {
	// With keys of zero, a query takes the mean of the values that it sees.
	zeros, values, offsets := f32(0, 0, 0, 0, 0).shaped(5, 1, 1), f32(3, 6, 12, 1, 2).shaped(5, 1, 1), i64(0, 3, 3, 5)
	gives := func(y ...float64) list { return list{f32(y...).shaped(5, 1, 1)} }
	in := list{zeros, zeros, values, offsets}
	ones, keys := f32(1, 1, 1, 1, 1, 1, 1, 1).shaped(2, 1, 4), f32(0, 0, 0, 0, 2*math.Log(3), 0, 0, 0).shaped(2, 1, 4)
	half := func(a *array) *array { return a.as(tensor.Float16) }
	cases := []opCase{
		{name: "plain", in: in, want: gives(7, 7, 7, 1.5, 1.5)},
		{name: "causal", attrs: attrs{"causal": 1}, in: in, want: gives(3, 4.5, 7, 1, 1.5)},
		{name: "window", attrs: attrs{"window": 1}, in: in, want: gives(4.5, 7, 9, 1.5, 1.5)},
		{name: "bias", in: append(in, f32(math.Inf(-1), 0, math.Log(3)).shaped(1, 3)), want: gives(57.0/7, 10.5, 12, 1.75, 2)},
		{name: "default scale", in: list{ones, keys, f32(0, 4).shaped(2, 1, 1), i64(0, 2)}, want: list{f32(3, 3).shaped(2, 1, 1)}},
		{name: "scale", attrs: attrs{"scale": 1.0}, in: list{ones, keys, f32(0, 10).shaped(2, 1, 1), i64(0, 2)}, want: list{f32(9, 9).shaped(2, 1, 1)}},
		{name: "float16", in: list{half(zeros), half(zeros), half(values), offsets}, want: list{half(gives(7, 7, 7, 1.5, 1.5)[0])}},
		{name: "falling offsets", in: list{zeros, zeros, values, i64(0, 6, 5)}, err: "offset 2 is 5, after 6"},
		{name: "short offsets", in: list{zeros, zeros, values, i64(0, 4)}, err: "from 0 to the 5 tokens, not from 0 to 4"},
		{name: "no offsets", in: list{zeros, zeros, values, i64()}, err: "one more than the rows"},
		{name: "even bias", in: append(in, f32(0, 0).shaped(1, 2)), err: "odd length"},
		{name: "negative window", attrs: attrs{"window": -1}, in: in, err: "window of 0 or more"},
		{name: "other tokens", in: list{zeros, zeros, f32(1).shaped(1, 1, 1), offsets}, err: "do not fit"},
	}
	for i := range cases {
		cases[i].domain, cases[i].op = "tenon", "PackedAttention"
	}
	runCases(t, cases)
}

func TestReduceRows(t *testing.T) {
	in := list{f32(1, -2, 3, -6, 5, -7).shaped(3, 2), i64(0, 2, 2, 3)}
	gives := func(y ...float64) list { return list{f32(y...).shaped(3, 2)} }
	cases := []opCase{
		{name: "sum", in: in, want: gives(4, -8, 0, 0, 5, -7)},
		{name: "mean", attrs: attrs{"reduction": "mean"}, in: in, want: gives(2, -4, 0, 0, 5, -7)},
		{name: "max", attrs: attrs{"reduction": "max"}, in: in, want: gives(3, -2, 0, 0, 5, -7)},
		{name: "only empty rows", in: list{f32().shaped(0, 2), i64(0, 0, 0, 0)}, want: gives(0, 0, 0, 0, 0, 0)},
		{name: "no rows", in: list{f32().shaped(0, 2), i64(0)}, want: list{f32().shaped(0, 2)}},
		{name: "late offsets", in: list{in[0], i64(1, 3)}, err: "not from 1 to 3"},
		{name: "min", attrs: attrs{"reduction": "min"}, in: in, err: `got "min"`},
	}
	for i := range cases {
		cases[i].domain, cases[i].op = "tenon", "ReduceRows"
	}
	runCases(t, cases)
}

func TestRotary(t *testing.T) {
	// The first token turns a quarter in its first pair, and the second a half in its second.
	x, cos, sin := f32(1, 2, 3, 4, 5, 1, 2, 3, 4, 5).shaped(2, 1, 5), f32(0, 1, 1, -1).shaped(2, 2), f32(1, 0, 0, 0).shaped(2, 2)
	in := list{x, cos, sin}
	cases := []opCase{
		{name: "halves", in: in, want: list{f32(-3, 2, 1, 4, 5, 1, -2, 3, -4, 5).shaped(2, 1, 5)}},
		{name: "interleaved", attrs: attrs{"interleaved": 1}, in: in, want: list{f32(-2, 1, 3, 4, 5, 1, 2, -3, -4, 5).shaped(2, 1, 5)}},
	}
	for i := range cases {
		cases[i].domain, cases[i].op = "tenon", "Rotary"
	}
	runCases(t, cases)
}

package operators_test

import (
	"testing"
)

func TestEinsum(t *testing.T) {
	m := counting(2, 2)
	cases := []opCase{
		{name: "ij,jk", in: list{m, counting(2, 3)}, want: list{f32(3, 4, 5, 9, 14, 19).shaped(2, 3)}},
		{name: "ba", in: list{m}, want: list{f32(0, 2, 1, 3).shaped(2, 2)}},
		{name: "ii", in: list{counting(3, 3)}, want: list{f32(12).shaped()}},
		{name: "iji->ji", in: list{counting(2, 2, 2)}, want: list{f32(0, 5, 2, 7).shaped(2, 2)}},
		{name: "i, j -> ji", in: list{i64(1, 2), i64(3, 5, 7)}, want: list{i64(3, 6, 5, 10, 7, 14).shaped(3, 2)}},
		{name: "...i,...i->...", in: list{counting(2, 1, 2), m}, want: list{f32(1, 3, 3, 13).shaped(2, 2)}},
		{name: "i,ij,j->", in: list{f32(1, 2), m, f32(1, 10)}, want: list{f32(74).shaped()}},
		{name: "i,i->", in: list{f32(2), f32(1, 10)}, want: list{f32(22).shaped()}},
		{name: "ij,j->i", in: list{counting(2, 0), f32()}, want: list{f32(0, 0)}},
		{name: ",i->i", in: list{f32(2).shaped(), f32(1, 10)}, want: list{f32(2, 20)}},
		{name: "ij,jk", in: list{m}, err: "is for 2 inputs"},
		{name: "ijk", in: list{m}, err: "does not fit float32[2, 2]"},
		{name: "ij->k", in: list{m}, err: "no input has it"},
		{name: "i.j", in: list{m}, err: "expected letters"},
		{name: "ii", in: list{counting(2, 3)}, err: "axes of two sizes"},
		{name: "ij,jk", in: list{m, counting(3, 2)}, err: "do not broadcast"},
	}
	for i, c := range cases {
		cases[i].op, cases[i].attrs = "Einsum", attrs{"equation": c.name}
	}
	runCases(t, cases)
}

// The fragments of the PTX manual's mma.m16n8. A lane holds, of the result, two neighbouring
// columns in rows lane/4 and lane/4 + 8. Of a it holds those rows, and of b column lane/4, each in
// two registers that cover the lane's share of the depth.
#pragma once

#include "common.cuh"

// MMA adds the product of the uint4 a and the uint2 b to the float4 sums.
#define MMA(shape, type, sums, a, b)                                                                                        \
  asm volatile("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)                                                              \
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y))

// spillFragment stores a warp's 16×8 sums at a row and a column.
template <class Rows> INLINE void spillFragment(Rows& to, int row, int column, float4 y) {
  row += threadIdx.x % 32 / 4, column += threadIdx.x % 4 * 2;
  reinterpret_cast<float2&>(to[row][column]) = {y.x, y.y};
  reinterpret_cast<float2&>(to[row + 8][column]) = {y.z, y.w};
}

// Weights of 16 bits. Each column of a product has a line of them, padded with zeros to a run of 16.
#pragma once

#include "reduction.cuh"

// dotHalves is for few rows, and computes in float32. A warp takes four columns, and each lane
// eight depths at a time. The next weights are on their way while these are multiplied.
template <float widen(Half)> INLINE void dotHalves(const NarrowArgs& args) {
  int tile = blockIdx.x;
  const int lane = threadIdx.x % 32, firstRow = peel(tile, args.rowTiles) * fewRows, rows = min(args.rows - firstRow, fewRows);
  const int firstColumn = (tile * (dotThreads / 32) + threadIdx.x / 32) * 4;
  if (firstColumn >= args.columns) return;

  uint4 next[4];
  const auto fetch = [&](int depth) {
#pragma unroll
    for (int c = 0; c < 4; c++) {
      next[c] = args.lines[min(firstColumn + c, args.columns - 1) * args.lineStride + min(depth, args.depth - 1) / 8];
    }
  };
  const auto widened = [](unsigned a, unsigned b) { return float4{widen(a), widen(a >> 16), widen(b), widen(b >> 16)}; };
  float sums[fewRows][4] = {};
  fetch(8 * lane);
  for (int depth = 8 * lane; depth < args.depth; depth += 8 * 32) {
    float4 w[4][2];
#pragma unroll
    for (int c = 0; c < 4; c++) w[c][0] = widened(next[c].x, next[c].y), w[c][1] = widened(next[c].z, next[c].w);
    fetch(depth + 8 * 32);
#pragma unroll
    for (int r = 0; r < fewRows; r++) {
      if (r >= rows) break;
      const float* row = static_cast<const float*>(args.a) + ((firstRow + r) * args.rowStride + depth);
      const float4 a[2] = {load4(row, args.depth - depth), load4(row + 4, args.depth - depth - 4)};
#pragma unroll
      for (int c = 0; c < 4; c++) sums[r][c] = addProducts(a[1], w[c][1], addProducts(a[0], w[c][0], sums[r][c]));
    }
  }

  float4 y = {};
#pragma unroll
  for (int r = 0; r < fewRows; r++) {
    if (r >= rows) break;
    const auto of = [&](int c) { return acrossLanes<32>(sums[r][c], Sum()); };
    const float4 totals = {of(0), of(1), of(2), of(3)};
    if (lane == r) y = totals;
  }
  if (lane < rows) finishQuad(args.out, args.columns, firstRow + lane, firstColumn, y, args.epilogue);
}

KERNEL(dotThreads, 4) dotFloat16(const NarrowArgs args) { dotHalves<fromFloat16>(args); }
KERNEL(dotThreads, 4) dotBFloat16(const NarrowArgs args) { dotHalves<fromBFloat16>(args); }

// splitRows turns floats into sums of halves, for tensor cores. Each part holds what those before
// it lost. A row is first scaled by the power of two that takes its largest finite element just
// below 2¹⁵, so float16 neither overflows nor runs out of small numbers.
KERNEL(blockThreads) splitRows(const SplitArgs args) {
  const Row row(args.rows);
  if (row.number >= args.rows.rows) return;
  const float largest = row.fold(0, [](float x) { return fabsf(x) < infinity() ? fabsf(x) : 0; }, Largest());
  const int exponent = max(__float_as_int(largest) >> 23, 15) - 127 - 14;
  if (row.lane == 0) args.rows.out[row.number] = __int_as_float(127 + exponent << 23);

  const bool float16 = args.dtype == dtypeFloat16;
  const auto take = [&](float& x) -> unsigned {
    const Half part = float16 ? toFloat16(x) : toBFloat16(x);
    x = fabsf(x) < infinity() ? x - (float16 ? fromFloat16(part) : fromBFloat16(part)) : 0;
    return part;
  };
  for (int column = 4 * row.lane; column < args.depth; column += 4 * row.lanes) {
    float4 x = load4(row.x + column, row.columns - column) * splat(__int_as_float(127 - exponent << 23));
    for (long long part = 0; part < args.parts; part++) {
      const long long at = (part * args.rows.rows + row.number) * args.depth + column;
      args.out[at / 4] = {take(x.x) | take(x.y) << 16, take(x.z) | take(x.w) << 16};
    }
  }
}

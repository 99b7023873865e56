// Products in full float32.
#pragma once

#include "product.cuh"

// Fused gives each thread 4×4 sums of each quadrant. A warp covers 16 rows and 32 columns, so
// each of its reads touches a bank at most once.
template <int n> struct Fused {
  float4 sums[n][4][n] = {};
  const int row = threadIdx.x / 64 * 16 + threadIdx.x % 32 / 8 * 4;
  const int column = threadIdx.x / 32 % 2 * 32 + threadIdx.x % 8 * 4;

  INLINE void multiply(Panel<n * quadrant>& a, Panel<n * quadrant>& b) {
#pragma unroll
    for (int depth = 0; depth < tileDepth; depth++) {
      float4 across[n];
#pragma unroll
      for (int j = 0; j < n; j++) across[j] = quad(b.at(depth, column) + j * quadrant);
#pragma unroll
      for (int i = 0; i < n; i++) {
        const float4 down = quad(a.at(depth, row) + i * quadrant);
#pragma unroll
        for (int j = 0; j < n; j++) {
          sums[i][0][j] = sums[i][0][j] + splat(down.x) * across[j];
          sums[i][1][j] = sums[i][1][j] + splat(down.y) * across[j];
          sums[i][2][j] = sums[i][2][j] + splat(down.z) * across[j];
          sums[i][3][j] = sums[i][3][j] + splat(down.w) * across[j];
        }
      }
    }
  }

  // spill stores the sums of row i of the quadrants.
  template <class Rows> INLINE void spill(int i, Rows& to) const {
#pragma unroll
    for (int r = 0; r < 4; r++) {
#pragma unroll
      for (int j = 0; j < n; j++) quad(&to[row + r][j * quadrant + column]) = sums[i][r][j];
    }
  }
};

PRODUCTS(Float32, Fused)

// finish adds partial sums in a fixed order, so a result is the same on every run.
KERNEL(blockThreads) finish(const FinishArgs args) {
  int row = threadNumber();
  const int column = 4 * peel(row, args.quads);
  if (row >= args.rows) return;
  float4 y = splat(0);
  for (int split = 0; split < args.splits; split++) {
    y = y + load4(args.sums + ((split * args.rows + row) * args.columns + column), args.columns - column);
  }
  finishQuad(args.out, args.columns, row, column, y, args.epilogue);
}

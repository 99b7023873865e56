// Products of float32 on tensor cores. The operands are rounded as they leave shared memory.
#pragma once

#include "fragments.cuh"
#include "product.cuh"

struct TF32 {
  static constexpr int depth = 8;

  // load gives one of the two registers, for row or column i.
  template <class P> static INLINE unsigned load(P& panel, int firstDepth, int half, int i) {
    unsigned rounded;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(*panel.at(firstDepth + 4 * half + threadIdx.x % 4, i)));
    return rounded;
  }

  static INLINE void accumulate(float4& y, uint4 a, uint2 b) { MMA("m16n8k8", "tf32", y, a, b); }
};

struct Float16 {
  static constexpr int depth = 16;

  // The manual pairs neighbouring depths. Any order gives the same sum if a and b share it, and
  // this one has no bank conflicts.
  template <class P> static INLINE unsigned load(P& panel, int firstDepth, int half, int i) {
    const int at = firstDepth + 8 * half + threadIdx.x % 4;
    unsigned pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(*panel.at(at + 4, i)), "f"(*panel.at(at, i)));
    return pair;
  }

  static INLINE void accumulate(float4& y, uint4 a, uint2 b) { MMA("m16n8k16", "f16", y, a, b); }
};

// Cores gives each warp 32 rows and 16 columns of each quadrant: two fragments each way.
template <class Format, int n> struct Cores {
  float4 sums[2 * n][2 * n] = {};

  static INLINE int rowOf(int i) { return i / 2 * quadrant + threadIdx.x / 128 * 32 + i % 2 * 16; }
  static INLINE int columnOf(int j) { return j / 2 * quadrant + threadIdx.x / 32 % 4 * 16 + j % 2 * 8; }

  INLINE void multiply(Panel<n * quadrant>& a, Panel<n * quadrant>& b) {
    const int group = threadIdx.x % 32 / 4;
#pragma unroll
    for (int depth = 0; depth < tileDepth; depth += Format::depth) {
      uint2 across[2 * n];
#pragma unroll
      for (int j = 0; j < 2 * n; j++) {
        across[j] = {Format::load(b, depth, 0, columnOf(j) + group), Format::load(b, depth, 1, columnOf(j) + group)};
      }
#pragma unroll
      for (int i = 0; i < 2 * n; i++) {
        const int row = rowOf(i) + group;
        const uint4 down = {Format::load(a, depth, 0, row), Format::load(a, depth, 0, row + 8),
                            Format::load(a, depth, 1, row), Format::load(a, depth, 1, row + 8)};
#pragma unroll
        for (int j = 0; j < 2 * n; j++) Format::accumulate(sums[i][j], down, across[j]);
      }
    }
  }

  template <class Rows> INLINE void spill(int i, Rows& to) const {
#pragma unroll
    for (int half = 0; half < 2; half++) {
#pragma unroll
      for (int j = 0; j < 2 * n; j++) spillFragment(to, rowOf(half), columnOf(j), sums[2 * i + half][j]);
    }
  }
};

template <int n> using TF32Cores = Cores<TF32, n>;
template <int n> using Float16Cores = Cores<Float16, n>;

PRODUCTS(TF32, TF32Cores)
PRODUCTS(Float16, Float16Cores)

// Products on the tensor cores of compute capability 8.0 and later. The operands are rounded as
// they leave shared memory, and the sums are float32.

#include "product.cuh"

// The fragments are those of the PTX manual's mma.m16n8k8 and mma.m16n8k16. A lane holds, of the
// result, two neighbouring columns in rows lane/4 and lane/4 + 8. Of a it holds those rows, and
// of b column lane/4, each in two registers that cover the lane's share of the depth.

struct TF32 {
  static constexpr int depth = 8;

  // load gives one of the two registers, for row or column i.
  template <class P> static INLINE unsigned load(P& panel, int firstDepth, int half, int i) {
    unsigned rounded;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(*panel.at(firstDepth + 4 * half + threadIdx.x % 4, i)));
    return rounded;
  }

  static INLINE void accumulate(float4& y, uint4 a, uint2 b) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(y.x), "+f"(y.y), "+f"(y.z), "+f"(y.w)
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
  }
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

  static INLINE void accumulate(float4& y, uint4 a, uint2 b) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(y.x), "+f"(y.y), "+f"(y.z), "+f"(y.w)
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
  }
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
      for (int j = 0; j < 2 * n; j++) {
        const int row = rowOf(half) + threadIdx.x % 32 / 4, column = columnOf(j) + threadIdx.x % 4 * 2;
        const float4 y = sums[2 * i + half][j];
        reinterpret_cast<float2&>(to[row][column]) = {y.x, y.y};
        reinterpret_cast<float2&>(to[row + 8][column]) = {y.z, y.w};
      }
    }
  }
};

template <int n> using TF32Cores = Cores<TF32, n>;
template <int n> using Float16Cores = Cores<Float16, n>;

PRODUCTS(TF32, TF32Cores)
PRODUCTS(Float16, Float16Cores)

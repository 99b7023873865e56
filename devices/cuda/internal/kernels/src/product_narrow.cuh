// The tiled product by narrow weights, on tensor cores. Both sides have a line for each row or
// column of the result, in runs of 32 bytes, and the activations come in parts that add up.
//
// Each thread brings one run of either side to shared memory, so the smaller a tile, the deeper it
// goes between barriers. The next runs are on their way while these are multiplied. Math says what
// a run is, and multiplies fragments.
#pragma once

#include "codes.cuh"
#include "fragments.cuh"

struct HalfRun {
  uint4 bytes[2];
};

template <bool float16> struct HalfMath {
  using Run = HalfRun;
  using Sums = float4;

  struct Weights {
    Run run;
    INLINE void fetch(const NarrowArgs& args, int column, int number) {
      run = reinterpret_cast<const Run*>(args.lines + column * args.lineStride)[number];
    }
    INLINE Run unpack(const NarrowArgs&) const { return run; }
  };

  static INLINE float4 factorsOf(const Run&) { return {}; }

  static INLINE void accumulate(float4& y, uint4 a, uint2 b, const float4 (&)[2], const float4 (&)[2]) {
    if constexpr (float16) MMA("m16n8k16", "f16", y, a, b);
    else MMA("m16n8k16", "bf16", y, a, b);
  }
};

template <class Kind> struct CodeMath : Kind {
  using Run = ::Run;

  static INLINE float4 factorsOf(const Run& run) { return run.factors; }

  static INLINE int4 sumsOfHalf(unsigned upper, unsigned lower, unsigned b) {
    int4 y;
    asm volatile("mma.sync.aligned.m16n8k16.row.col.s32.s8.u8.s32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%7,%7,%7,%7};"
        : "=r"(y.x), "=r"(y.y), "=r"(y.z), "=r"(y.w) : "r"(upper), "r"(lower), "r"(b), "r"(emptySum));
    return y;
  }

  static INLINE int4 sumsOfRun(uint4 a, uint2 b) {
    int4 y;
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%10,%10,%10,%10};"
        : "=r"(y.x), "=r"(y.y), "=r"(y.z), "=r"(y.w) : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y), "r"(emptySum));
    return y;
  }

  static INLINE void accumulate(typename Kind::Sums& y, uint4 a, uint2 b, const float4 (&rows)[2], const float4 (&columns)[2]) {
    const int4 first = Kind::groups == 1 ? sumsOfRun(a, b) : sumsOfHalf(a.x, a.y, b.x);
    const int4 second = Kind::groups == 1 ? first : sumsOfHalf(a.z, a.w, b.y);
    y.x += Kind::term(first.x, second.x, rows[0], columns[0]), y.y += Kind::term(first.y, second.y, rows[0], columns[1]);
    y.z += Kind::term(first.z, second.z, rows[1], columns[0]), y.w += Kind::term(first.w, second.w, rows[1], columns[1]);
  }
};

// A fragment is four or two matrices of 8 lines by 16 bytes. Each lane says where one line lies.

INLINE unsigned sharedAddress(const uint4& line) { return __cvta_generic_to_shared(&line); }

INLINE uint4 fragmentOf16(const uint4& line) {
  uint4 y;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
      : "=r"(y.x), "=r"(y.y), "=r"(y.z), "=r"(y.w) : "r"(sharedAddress(line)) : "memory");
  return y;
}

INLINE uint2 fragmentOf8(const uint4& line) {
  uint2 y;
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];" : "=r"(y.x), "=r"(y.y) : "r"(sharedAddress(line)) : "memory");
  return y;
}

// A warp takes half of the tile's rows and a quarter of its columns: n fragments each way.
template <int side, class Math> INLINE void multiplyNarrow(const NarrowArgs& args) {
  using Run = typename Math::Run;
  constexpr int runs = blockThreads / side, n = side / 32;
  // The padding makes a line an odd multiple of 16 bytes, so eight lines meet every bank once.
  struct Line {
    Run at[runs];
    uint4 padding;
  };
  __shared__ union {
    Line lines[2][side];
    alignas(16) float sums[side / 2][side + 8];
  } stage;
  Line(&a)[side] = stage.lines[0], (&b)[side] = stage.lines[1];

  int batch = blockIdx.x;
  const int firstRow = peel(batch, args.rowTiles) * side, firstColumn = peel(batch, args.columnTiles) * side;
  const int lane = threadIdx.x % 32, warpRow = threadIdx.x / 128 * (side / 2), warpColumn = threadIdx.x / 32 % 4 * (side / 4);

  // Lines and runs past the end repeat the last. They reach no sum that is stored.
  const int line = threadIdx.x / runs, own = threadIdx.x % runs;
  Run nextA;
  typename Math::Weights nextB;
  const auto fetch = [&](int firstRun, int part) {
    const int run = min(firstRun + own, args.runs - 1);
    nextA = static_cast<const Run*>(args.a)[((batch * args.parts + part) * args.rows + min(firstRow + line, args.rows - 1)) * args.runs + run];
    if (part == 0) nextB.fetch(args, batch * args.columns + min(firstColumn + line, args.columns - 1), run);
  };

  typename Math::Sums sums[n][n] = {};
  fetch(0, 0);
  for (int firstRun = 0, part = 0; firstRun < args.runs;) {
    __syncthreads();
    a[line].at[own] = nextA;
    if (part == 0) b[line].at[own] = nextB.unpack(args);
    __syncthreads();
    const int count = args.runs - firstRun;
    if (++part == args.parts) part = 0, firstRun += runs;
    if (firstRun < args.runs) fetch(firstRun, part);

#pragma unroll
    for (int r = 0; r < runs; r++) {
      if (r >= count) break;
      uint2 across[n];
      float4 columns[n][2];
#pragma unroll
      for (int j = 0; j < n; j++) {
        const Line* first = &b[warpColumn + 8 * j];
        across[j] = fragmentOf8(first[lane % 8].at[r].bytes[lane / 8 % 2]);
        columns[j][0] = Math::factorsOf(first[lane % 4 * 2].at[r]), columns[j][1] = Math::factorsOf(first[lane % 4 * 2 + 1].at[r]);
      }
#pragma unroll
      for (int i = 0; i < n; i++) {
        const Line* first = &a[warpRow + 16 * i];
        const uint4 down = fragmentOf16(first[lane % 16].at[r].bytes[lane / 16]);
        const float4 rows[2] = {Math::factorsOf(first[lane / 4].at[r]), Math::factorsOf(first[lane / 4 + 8].at[r])};
#pragma unroll
        for (int j = 0; j < n; j++) Math::accumulate(sums[i][j], down, across[j], rows, columns[j]);
      }
    }
  }

#pragma unroll 1
  for (int half = 0; half < side; half += side / 2) {
    __syncthreads();
    if (warpRow == half) {
#pragma unroll
      for (int i = 0; i < n * n; i++) spillFragment(stage.sums, i / n * 16, warpColumn + i % n * 8, resultsOf(args, sums[i / n][i % n]));
    }
    __syncthreads();
    finishTile<side>(stage.sums, args.out, batch, firstRow + half, firstColumn, args);
  }
}

#define NARROW_PRODUCT(side, suffix, Math) \
  KERNEL(blockThreads, 2) multiply##side##suffix(const NarrowArgs args) { multiplyNarrow<side, Math>(args); }

NARROW_PRODUCT(32, ByFloat16, HalfMath<true>)
NARROW_PRODUCT(64, ByFloat16, HalfMath<true>)
NARROW_PRODUCT(128, ByFloat16, HalfMath<true>)
NARROW_PRODUCT(32, ByBFloat16, HalfMath<false>)
NARROW_PRODUCT(64, ByBFloat16, HalfMath<false>)
NARROW_PRODUCT(128, ByBFloat16, HalfMath<false>)

// Scaling each run's sums bounds these, so a larger tile would gain nothing.
NARROW_PRODUCT(32, ByCodes32, CodeMath<ScaledCodes<1>>)
NARROW_PRODUCT(64, ByCodes32, CodeMath<ScaledCodes<1>>)
NARROW_PRODUCT(32, ByCodes16, CodeMath<ScaledCodes<2>>)
NARROW_PRODUCT(64, ByCodes16, CodeMath<ScaledCodes<2>>)
NARROW_PRODUCT(32, ByIntegers, CodeMath<IntegerCodes>)
NARROW_PRODUCT(64, ByIntegers, CodeMath<IntegerCodes>)

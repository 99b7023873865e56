// The tiled product, which serves matmul and, as an implicit GEMM, convolution.
//
// A block computes a square tile made of 64×64 quadrants, of each of which a thread holds 16
// sums. The operands pass through shared memory in panels 16 deep: while one pair is multiplied,
// the next is on its way from global memory. Two types fill in the rest:
//
//   Rows says where the elements of a come from: a matrix, or the patches of an image.
//   Math multiplies two panels, with fused multiply-adds or on tensor cores.
#pragma once

#include "functions.cuh"
#include "window.cuh"

constexpr int quadrant = 64;

// Panel holds `side` rows of a, or columns of b, at each depth. The padding puts four
// successive depths 8 banks apart, as a tensor core's fragment needs. The swizzle does the same
// for every fourth depth, which is what a warp stores at once as it transposes a.
template <int side> struct alignas(16) Panel {
  float elements[tileDepth][side + 8];

  INLINE float* at(int depth, int i) { return &elements[depth][i ^ (depth / 4 * 8)]; }
};

template <int side> union Stage {
  struct {
    Panel<side> a, b;
  } panels[2];
  // The sums come back through here, so that one loop serves the epilogue of every Math.
  alignas(16) float sums[quadrant][side + 8];
};

struct MatrixRow {
  const float* row;
  bool exists;

  INLINE void start(const ProductArgs& args, int batch, int number) {
    exists = number < args.rows;
    row = args.a + (batch * args.aBatchStride + (exists ? number : 0) * args.aRowStride);
  }

  INLINE float4 load(const ProductArgs&, int depth, int count) const { return load4(row + depth, exists ? count : 0); }
};

// The depth of a patch runs over the taps, and within each over the channels. The large tile has
// no registers to spare for fetching them one by one, so it is given only multiples of four.
template <bool inFours> struct PatchRow {
  Corner corner;

  // Rows past the end repeat the last. Their sums are never stored.
  INLINE void start(const ProductArgs& args, int, int number) { corner = Corner(args.window, min(number, args.rows - 1)); }

  INLINE int offset(const Window& w, int depth) const {
    const int channel = peel(depth, w.channels), tapX = peel(depth, w.kernelWidth);
    const int pixel = corner.pixel(w, depth, tapX);
    return pixel < 0 ? -1 : pixel + channel;
  }

  INLINE float4 load(const ProductArgs& args, int depth, int count) const {
    if (inFours || args.window.channels.value % 4 == 0) {  // all four lie in one pixel
      const int at = offset(args.window, depth);
      return load4(args.a + at, at < 0 ? 0 : count);
    }
    const auto one = [&](int i) {
      const int at = offset(args.window, depth + i);
      return i < count && at >= 0 ? args.a[at] : 0;
    };
    return {one(0), one(1), one(2), one(3)};
  }
};

template <int n, class Row, template <int> class Math> INLINE void product(const ProductArgs& args) {
  constexpr int side = n * quadrant;
  __shared__ Stage<side> stage;

  int batch = blockIdx.x;
  const int firstColumn = peel(batch, args.columnTiles) * side, firstRow = peel(batch, args.rowTiles) * side;
  const int split = peel(batch, args.splits);
  const int firstDepth = split * args.splitDepth, endDepth = min(firstDepth + args.splitDepth, args.depth);

  // For each quadrant, a thread fetches four depths of a row of a, and four columns of b.
  const int aRow = threadIdx.x / 4, aDepth = threadIdx.x % 4 * 4;
  const int bDepth = threadIdx.x / 16, bColumn = threadIdx.x % 16 * 4;
  const float* b = args.b + (batch * args.bBatchStride + firstColumn + bColumn);
  Row rows[n];
#pragma unroll
  for (int i = 0; i < n; i++) rows[i].start(args, batch, firstRow + i * quadrant + aRow);

  float4 nextA[n], nextB[n];
  const auto fetch = [&](int depth) {
    const bool inside = depth + bDepth < endDepth;
    const float* bRow = b + (inside ? depth + bDepth : 0) * args.bRowStride;
#pragma unroll
    for (int i = 0; i < n; i++) {
      nextA[i] = rows[i].load(args, depth + aDepth, endDepth - depth - aDepth);
      nextB[i] = load4(bRow + i * quadrant, inside ? args.columns - firstColumn - i * quadrant - bColumn : 0);
    }
  };

  Math<n> math;
  fetch(firstDepth);
  for (int depth = firstDepth, turn = 0; depth < endDepth; depth += tileDepth, turn ^= 1) {
    // One barrier is enough: the slowest thread is at worst reading the other pair.
    auto& panels = stage.panels[turn];
#pragma unroll
    for (int i = 0; i < n; i++) {
      *panels.a.at(aDepth + 0, i * quadrant + aRow) = nextA[i].x;
      *panels.a.at(aDepth + 1, i * quadrant + aRow) = nextA[i].y;
      *panels.a.at(aDepth + 2, i * quadrant + aRow) = nextA[i].z;
      *panels.a.at(aDepth + 3, i * quadrant + aRow) = nextA[i].w;
      quad(panels.b.at(bDepth, i * quadrant + bColumn)) = nextB[i];
    }
    __syncthreads();
    if (depth + tileDepth < endDepth) fetch(depth + tileDepth);
    math.multiply(panels.a, panels.b);
  }

  float* out = args.out + split * args.splitStride;
#pragma unroll
  for (int i = 0; i < n; i++) {
    __syncthreads();
    math.spill(i, stage.sums);
    __syncthreads();
    finishTile<side>(stage.sums, out, batch, firstRow + i * quadrant, firstColumn, args);
  }
}

// PRODUCTS defines the four kernels of a Math. Two blocks of the larger fit on a multiprocessor,
// so that one computes while the other waits at its barrier.
#define PRODUCT(name, n, Row, Math) \
  KERNEL(blockThreads, 2) name(const ProductArgs args) { product<n, Row, Math>(args); }

#define PRODUCTS(suffix, Math)                          \
  PRODUCT(multiply64##suffix, 1, MatrixRow, Math)       \
  PRODUCT(multiply128##suffix, 2, MatrixRow, Math)      \
  PRODUCT(convolve64##suffix, 1, PatchRow<false>, Math) \
  PRODUCT(convolve128##suffix, 2, PatchRow<true>, Math)

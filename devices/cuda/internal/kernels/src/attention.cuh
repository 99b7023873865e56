// Attention that never stores its scores. A block takes the keys 64 at a time, and rescales
// what it has summed so far whenever a row's largest score grows.
//
// The 16 threads of half a warp share four queries. Each has 4×4 scores, and a sixteenth of the
// output's features. Heads wider than `width` are taken in slices.
#pragma once

#include "common.cuh"

constexpr int tileKeys = 64;

// Tile is padded so that eight threads that read down a column meet every bank once.
template <int rows, int width> struct alignas(16) Tile {
  float elements[rows][width + 4];

  // fill copies a corner of a matrix, and has zeros where the matrix ends.
  INLINE void fill(const float* corner, const Heads& strides, int rowsLeft, int columnsLeft) {
#pragma unroll
    for (int pass = 0; pass < rows * width / (4 * attentionThreads); pass++) {
      const unsigned at = 4 * (pass * attentionThreads + threadIdx.x);
      const int row = at / width, column = at % width;
      const float* from = corner + (row * static_cast<long long>(strides.position) + column * static_cast<long long>(strides.feature));
      quad(&elements[row][column]) = load4(from, row < rowsLeft ? columnsLeft - column : 0, strides.feature);
    }
  }
};

INLINE const float* locate(const Heads& x, int batch, int head, int position, int feature) {
  return x.data + (batch * x.batch + head * x.head + position * x.position + feature * x.feature);
}

template <int n> struct alignas(4 * n) Floats {
  float at[n];
};

template <int width> INLINE void attend(const AttentionArgs& args) {
  constexpr int own = width / 16;
  __shared__ Tile<attentionQueries, width> queries;
  __shared__ Tile<tileKeys, width> keysOrValues;
  __shared__ Tile<attentionQueries, tileKeys> weights;

  int batch = blockIdx.x;
  const int firstQuery = peel(batch, args.queryTiles) * attentionQueries, firstValue = peel(batch, args.slices) * width;
  const int head = peel(batch, args.heads), keyHead = head / args.headsPerKeyHead;
  const int lane = threadIdx.x % 16, row = threadIdx.x / 16 * 4;

  float largest[4] = {-infinity(), -infinity(), -infinity(), -infinity()}, total[4] = {}, y[4][own] = {};
  for (int firstKey = 0; firstKey < args.keys; firstKey += tileKeys) {
    float scores[4][4] = {};
    for (int feature = 0; feature < args.features; feature += width) {
      __syncthreads();
      if (firstKey == 0 || args.features > width) {
        queries.fill(locate(args.q, batch, head, firstQuery, feature), args.q, args.queries - firstQuery, args.features - feature);
      }
      keysOrValues.fill(locate(args.k, batch, keyHead, firstKey, feature), args.k, args.keys - firstKey, args.features - feature);
      __syncthreads();
#pragma unroll 4
      for (int at = 0; at < width; at += 4) {
        float4 k[4];
#pragma unroll
        for (int j = 0; j < 4; j++) k[j] = quad(&keysOrValues.elements[lane + 16 * j][at]);
#pragma unroll
        for (int i = 0; i < 4; i++) {
          const float4 q = quad(&queries.elements[row + i][at]);
#pragma unroll
          for (int j = 0; j < 4; j++) {
            scores[i][j] = fmaf(q.w, k[j].w, fmaf(q.z, k[j].z, fmaf(q.y, k[j].y, fmaf(q.x, k[j].x, scores[i][j]))));
          }
        }
      }
    }

    __syncthreads();
    keysOrValues.fill(locate(args.v, batch, keyHead, firstKey, firstValue), args.v, args.keys - firstKey, args.values - firstValue);
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const int query = min(firstQuery + row + i, args.queries - 1);
      float peak = largest[i];
#pragma unroll
      for (int j = 0; j < 4; j++) {
        const int key = firstKey + lane + 16 * j;
        const float mask = args.mask.data && key < args.keys ? *locate(args.mask, batch, head, query, key) : 0;
        scores[i][j] = key < args.keys ? scores[i][j] * args.scale + mask : -infinity();
        peak = fmaxf(peak, scores[i][j]);
      }
      peak = acrossLanes<16>(peak, Largest());
      // A row may be −∞ so far and have finite scores later, so it must not turn to NaN here.
      const float shift = peak == -infinity() ? 0 : peak, rescale = __expf(largest[i] - shift);
      largest[i] = peak;
      total[i] *= rescale;
#pragma unroll
      for (int c = 0; c < own; c++) y[i][c] *= rescale;
#pragma unroll
      for (int j = 0; j < 4; j++) total[i] += weights.elements[row + i][lane + 16 * j] = __expf(scores[i][j] - shift);
    }
    __syncthreads();

    const int keys = min(args.keys - firstKey, tileKeys);
#pragma unroll 2
    for (int key = 0; key < keys; key += 4) {
      Floats<own> v[4];
#pragma unroll
      for (int j = 0; j < 4; j++) v[j] = reinterpret_cast<const Floats<own>&>(keysOrValues.elements[key + j][lane * own]);
#pragma unroll
      for (int i = 0; i < 4; i++) {
        const float4 p = quad(&weights.elements[row + i][key]);
#pragma unroll
        for (int c = 0; c < own; c++) {
          y[i][c] = fmaf(p.w, v[3].at[c], fmaf(p.z, v[2].at[c], fmaf(p.y, v[1].at[c], fmaf(p.x, v[0].at[c], y[i][c]))));
        }
      }
    }
  }

#pragma unroll
  for (int i = 0; i < 4; i++) {
    const float sum = acrossLanes<16>(total[i], Sum()), scale = 1 / sum;
    const float undefined = args.zeroNaN || args.keys == 0 ? 0 : notANumber();
    const int query = firstQuery + row + i, value = firstValue + lane * own;
    if (query >= args.queries) continue;
    float* out = args.out + (((batch * args.queries + query) * args.heads.value + head) * args.values + value);
#pragma unroll
    for (int c = 0; c < own; c++) {
      if (value + c < args.values) out[c] = sum > 0 ? y[i][c] * scale : undefined;
    }
  }
}

KERNEL(attentionThreads, 4) attend32(const AttentionArgs args) { attend<32>(args); }
KERNEL(attentionThreads, 3) attend64(const AttentionArgs args) { attend<64>(args); }

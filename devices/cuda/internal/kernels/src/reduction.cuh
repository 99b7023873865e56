// Softmax, norms and reductions.
#pragma once

#include "functions.cuh"
#include "packed.cuh"

// Row is one thread's share of a row. Each pass reads it again, from the cache.
struct Row {
  int number, lane, lanes, columns;
  const float* x;

  INLINE explicit Row(const RowArgs& args)
      : number(args.lanes == 32 ? blockIdx.x * (blockThreads / 32) + threadIdx.x / 32 : blockIdx.x),
        lane(threadIdx.x & (args.lanes - 1)), lanes(args.lanes), columns(args.columns),
        x(args.x + static_cast<long long>(number) * columns) {}

  // fold joins f(x) over the whole row. Every thread of the row must call it.
  template <class F, class Join> INLINE float fold(float identity, F f, Join join) const {
    float total = identity;
    for (int column = 4 * lane; column < columns; column += 4 * lanes) {
      const int count = columns - column;
      const float4 y = each(load4(x + column, count), f);
      total = join(total, join(join(y.x, count > 1 ? y.y : identity),
                               join(count > 2 ? y.z : identity, count > 3 ? y.w : identity)));
    }
    total = acrossLanes<32>(total, join);
    if (lanes == 32) return total;

    constexpr int warps = blockThreads / 32;
    __shared__ float ofWarp[warps];
    __syncthreads();  // the fold before may still be reading
    if (lane % 32 == 0) ofWarp[lane / 32] = total;
    __syncthreads();
    return acrossLanes<warps>(ofWarp[lane % warps], join);
  }

  template <class F> INLINE void store(const RowArgs& args, F f) const {
    for (int column = 4 * lane; column < columns; column += 4 * lanes) {
      finishQuad(args.out, columns, number, column, each(load4(x + column, columns - column), f), args.epilogue);
    }
  }
};

KERNEL(blockThreads) softmax(const RowArgs args) {
  const Row row(args);
  if (row.number >= args.rows) return;
  const float largest = row.fold(-infinity(), [](float x) { return x; }, Largest());
  const float scale = 1 / row.fold(0, [=](float x) { return expf(x - largest); }, Sum());
  row.store(args, [=](float x) { return expf(x - largest) * scale; });
}

// normalize takes the variance in a pass of its own, which loses no digits to a large mean.
KERNEL(blockThreads) normalize(const RowArgs args) {
  const Row row(args);
  if (row.number >= args.rows) return;
  const float mean = args.rms ? 0 : row.fold(0, [](float x) { return x; }, Sum()) / args.columns;
  const float variance = row.fold(0, [=](float x) { return (x - mean) * (x - mean); }, Sum()) / args.columns;
  const float scale = rsqrtf(variance + args.epsilon);
  row.store(args, [=](float x) { return (x - mean) * scale; });
}

// bounds stores the least and the greatest among zero and each row. The last row may be short.
KERNEL(blockThreads) bounds(const BoundsArgs args) {
  Row row(args.rows);
  row.columns = min(row.columns, args.count - row.number * row.columns);
  const float below = row.fold(0, [](float x) { return -x; }, Largest()), above = row.fold(0, [](float x) { return x; }, Largest());
  if (row.lane == 0) store4(args.rows.out + 2 * row.number, {0 - below, 0 + above}, 2);  // neither is −0
}

// Sums and products of T are taken in Wrapping.
template <class T, class Wrapping> INLINE void reduce(const ReduceArgs& args, T lowest, T highest) {
  const auto join = [&](T a, T b) -> T {
    switch (args.function) {
      case funcMul: return static_cast<Wrapping>(a) * b;
      case funcMin: return least(a, b);
      case funcMax: return greatest(a, b);
    }
    return static_cast<Wrapping>(a) + b;
  };
  const int thread = threadIdx.x, way = thread / args.apart % args.ways;
  const unsigned result = blockIdx.x * (blockThreads / args.ways) +
                          thread / (args.apart * args.ways) * args.apart + thread % args.apart;
  T total = args.function == funcMin ? highest : args.function == funcMax ? lowest : args.function == funcMul;
  if (result < args.count) {
    int outer = result;
    const int inner = peel(outer, args.inner), stride = args.inner.value;
    const T* x = static_cast<const T*>(args.x) + (outer * args.size * stride + inner);
    for (int i = way; i < args.size; i += args.ways) total = join(total, x[i * stride]);
  }

  __shared__ T totals[blockThreads];
  for (int half = args.ways / 2; half > 0; half /= 2) {
    if (way >= half && way < 2 * half) totals[thread] = total;
    __syncthreads();
    if (way < half) total = join(total, totals[thread + half * args.apart]);
  }
  if (way == 0 && result < args.count) {
    static_cast<T*>(args.out)[result] = args.function == funcMean ? total / args.size : total;
  }
}

KERNEL(blockThreads) reduceFloat(const ReduceArgs args) { reduce<float, float>(args, -infinity(), infinity()); }

KERNEL(blockThreads) reduceInteger(const ReduceArgs args) {
  constexpr long long highest = ~0ull >> 1;
  reduce<long long, unsigned long long>(args, -highest - 1, highest);
}

// reduceRows has the warps take a row's tokens by turns, counted from the row's own start.
KERNEL(blockThreads) reduceRows(const ReduceRowsArgs args) {
  constexpr int warps = blockThreads / 32;
  checkOffsets(args.rows);
  int row = blockIdx.x;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, column = peel(row, args.slices) * 32 + lane;
  const int first = startOf(args.rows, row), end = startOf(args.rows, row + 1);
  const auto join = [&](float a, float b) { return args.function == funcMax ? greatest(a, b) : a + b; };

  float total = args.function == funcMax ? -infinity() : 0;
  if (column < args.columns) {
    for (int token = first + warp; token < end; token += warps) total = join(total, args.x[token * args.columns + column]);
  }
  __shared__ float totals[warps][32];
  totals[warp][lane] = total;
  __syncthreads();
  if (warp > 0 || column >= args.columns) return;
  for (int other = 1; other < warps; other++) total = join(total, totals[other][lane]);
  args.out[row * args.columns + column] = end <= first ? 0 : args.function == funcMean ? total / (end - first) : total;
}

// Attention that never stores its scores. A block takes the keys 64 at a time, and rescales
// what it has summed so far whenever a query's largest score grows.
//
// A query's bits must not depend on its company. So tiles and splits start at fixed keys, those
// that it cannot see add exact zeros, and splits are joined in the same way within a block and
// between blocks. The roundings are spelled out, so that no kernel fuses what another does not.
#pragma once

#include "attention_task.cuh"

template <int n> struct alignas(4 * n) Floats {
  float at[n];
};

// Weighted is the softmax of some scores, times n features of their values, before the division.
template <int n> struct Weighted {
  float largest = -infinity(), total = 0, y[n] = {};

  // raiseTo returns what to subtract from scores, none of which is above peak. A query may have
  // only −∞ so far and finite scores later, so it must not turn to NaN here.
  INLINE float raiseTo(float peak) {
    peak = fmaxf(peak, largest);
    const float shift = peak == -infinity() ? 0 : peak, rescale = __expf(largest - shift);
    largest = peak, total = __fmul_rn(total, rescale);
#pragma unroll
    for (int c = 0; c < n; c++) y[c] = __fmul_rn(y[c], rescale);
    return shift;
  }

  INLINE void join(const Weighted& next) {
    if (next.total == 0) return;
    const float weight = __expf(next.largest - raiseTo(next.largest));
    total = fmaf(next.total, weight, total);
#pragma unroll
    for (int c = 0; c < n; c++) y[c] = fmaf(next.y[c], weight, y[c]);
  }

  INLINE float result(int c, bool zeroNaN) const { return total > 0 ? y[c] * (1 / total) : zeroNaN ? 0 : notANumber(); }
};

// The 16 threads of half a warp share `perThread` queries. For every one, a thread has four scores of
// a tile and a sixteenth of the features. Those pass through shared memory in parts of `width`.
template <int perThread, int width, int parts> INLINE void attend(const AttentionArgs& args) {
  constexpr int slots = attentionThreads / 16 * perThread, laneWidth = width / 16, span = parts * width;
  __shared__ Tile<slots, span> queries;
  __shared__ Tile<tileKeys, width> keysOrValues;
  __shared__ Tile<slots, tileKeys> weights;
  __shared__ long long valuePlaces[tileKeys];

  Task task;
  if (!task.find(args, slots)) return;
  const int lane = threadIdx.x % 16, slot = threadIdx.x / 16 * perThread, firstValue = task.slice * span;
  const bool paged = args.lengths.data, busy = threadIdx.x / 32 * 2 * perThread < task.slots;  // a whole warp is, or is not

  Weighted<parts * laneWidth> whole[perThread], split[perThread];
  for (int firstKey = task.firstKey / tileKeys * tileKeys; max(firstKey, task.firstKey) < task.endKey; firstKey += tileKeys) {
    const Place place = paged ? task.placeOf(args, firstKey + threadIdx.x % tileKeys) : Place(args.pages, 0, 0, 0);
    float scores[perThread][4] = {};
    for (int feature = 0; feature < max(args.features, 1); feature += width) {
      __syncthreads();
      if (feature % span == 0 && (firstKey <= task.firstKey || args.features > span)) {
        queries.fill([&](int i, int j) {
          const Query query = task.query(args, i);
          const float* from = locate(args.q, task.batch, task.start + query.token, query.head, feature + j);
          return load4(from, args.features - feature - j, args.q.feature);
        });
      }
      if (paged) {
        fillFromPages<true>(keysOrValues, args.pages, feature, [&](int) { return place.key; });
        if (threadIdx.x < tileKeys) valuePlaces[threadIdx.x] = place.value;
      } else {
        task.fillInLine(keysOrValues, args.k, firstKey, feature, args.features);
      }
      __syncthreads();
      if (!busy) continue;
#pragma unroll 4
      for (int at = 0; at < width; at += 4) {
        float4 k[4];
#pragma unroll
        for (int j = 0; j < 4; j++) k[j] = quad(&keysOrValues.elements[lane + 16 * j][at]);
#pragma unroll
        for (int i = 0; i < perThread; i++) {
          const float4 q = quad(&queries.elements[slot + i][feature % span + at]);
#pragma unroll
          for (int j = 0; j < 4; j++) scores[i][j] = addProducts(q, k[j], scores[i][j]);
        }
      }
    }

#pragma unroll
    for (int i = 0; busy && i < perThread; i++) {
      const Query query = task.query(args, slot + i);
      float peak = -infinity();
#pragma unroll
      for (int j = 0; j < 4; j++) {
        const int key = firstKey + lane + 16 * j, distance = key - (task.firstPosition + query.token);
        const bool seen = task.sees(key) && distance <= args.ahead && -distance <= args.behind;
        const int column = args.radius < 0 ? key : min(max(distance, -args.radius), args.radius) + args.radius;
        const float mask = seen && args.mask.data ? *locate(args.mask, task.batch, query.token, query.head, column) : 0;
        scores[i][j] = seen ? fmaf(scores[i][j], args.scale, mask) : -infinity();
        peak = fmaxf(peak, scores[i][j]);
      }
      const float shift = split[i].raiseTo(acrossLanes<16>(peak, Largest()));
#pragma unroll
      for (int j = 0; j < 4; j++) split[i].total += weights.elements[slot + i][lane + 16 * j] = __expf(scores[i][j] - shift);
    }

    const int keys = busy ? min(task.endKey - firstKey, tileKeys) : 0;
#pragma unroll
    for (int part = 0; part < parts; part++) {
      const int feature = firstValue + part * width;
      __syncthreads();
      if (paged) fillFromPages<false>(keysOrValues, args.pages, feature, [&](int i) { return valuePlaces[i]; });
      else task.fillInLine(keysOrValues, args.v, firstKey, feature, args.values);
      __syncthreads();
#pragma unroll 2
      for (int key = 0; key < keys; key += 4) {
        Floats<laneWidth> v[4];
#pragma unroll
        for (int j = 0; j < 4; j++) v[j] = reinterpret_cast<const Floats<laneWidth>&>(keysOrValues.elements[key + j][lane * laneWidth]);
#pragma unroll
        for (int i = 0; i < perThread; i++) {
          const float4 p = quad(&weights.elements[slot + i][key]);
#pragma unroll
          for (int c = 0; c < laneWidth; c++) {
            float& y = split[i].y[part * laneWidth + c];
            y = addProducts(p, {v[0].at[c], v[1].at[c], v[2].at[c], v[3].at[c]}, y);
          }
        }
      }
    }

    if ((firstKey + tileKeys) % splitKeys == 0 || firstKey + tileKeys >= task.endKey) {
#pragma unroll
      for (int i = 0; i < perThread; i++) {
        split[i].total = acrossLanes<16>(split[i].total, Sum());
        whole[i].join(split[i]);
        split[i] = {};
      }
    }
  }

#pragma unroll
  for (int i = 0; i < perThread; i++) {
    if (slot + i >= task.slots) break;
    const Query query = task.query(args, slot + i);
    const int result = task.split * args.results + (task.batch * args.queries + task.start + query.token) * args.heads + query.head;
    if (args.peaks && lane == 0 && task.slice == 0) args.peaks[result] = {whole[i].largest, whole[i].total};
    if (args.peaks && whole[i].total == 0) continue;
#pragma unroll
    for (int c = 0; c < parts * laneWidth; c++) {
      const int value = firstValue + c / laneWidth * width + lane * laneWidth + c % laneWidth;
      if (value < args.values) args.out[result * args.values + value] = args.peaks ? whole[i].y[c] : whole[i].result(c, args.zeroNaN);
    }
  }
}

KERNEL(attentionThreads, 3) attend32(const AttentionArgs args) { attend<4, 32, 1>(args); }
KERNEL(attentionThreads, 3) attend64(const AttentionArgs args) { attend<4, 64, 1>(args); }
KERNEL(attentionThreads, 2) attend128(const AttentionArgs args) { attend<4, 64, 2>(args); }

// A decoder's step has few queries for each key, and waits for memory.
KERNEL(attentionThreads, 3) attendFew64(const AttentionArgs args) { attend<1, 64, 1>(args); }
KERNEL(attentionThreads, 3) attendFew128(const AttentionArgs args) { attend<1, 64, 2>(args); }

KERNEL(blockThreads) joinSplits(const JoinArgs args) {
  int result = threadNumber();
  const int value = peel(result, args.values);
  if (result >= args.results) return;
  Weighted<1> whole;
#pragma unroll 4
  for (int split = 0; split < args.splits; split++, result += args.results) {
    const float2 peak = args.peaks[result];
    whole.join({peak.x, peak.y, {args.sums[result * args.values.value + value]}});
  }
  args.out[threadNumber()] = whole.result(0, args.zeroNaN);
}

// Quantised weights, and the arithmetic that their products share. Both sides of a product come in
// runs of 32 bytes along the depth, so the sum over a run is an exact integer.
#pragma once

#include "functions.cuh"

// The bytes of activations are signed, and those of weights are not.
struct Run {
  uint4 bytes[2];
  float4 factors;
};

template <int n> struct alignas(4 * n) Words {
  unsigned at[n];
};

// PackedRun is a run of weights as it lies in memory. Fetching and unpacking are apart, so that
// other work can go between. A run has one group of weights, or two that differ in their factors.
template <int groups> struct PackedRun {
  Words<4> low = {}, high = {};
  Words<2> pairs = {};
  Words<1> singles = {};
  // These are by scale or offset, and then by group.
  unsigned units[2][groups] = {};
  int multiples[2][groups] = {};

  template <class Args> INLINE void fetch(const Args& args, int column, int run) {
    const Codes& w = args.codes;
    const int number = column * w.runs + run;
    const auto from = [&](auto& words, const void* plane) {
      if (plane) words = static_cast<decltype(&words)>(const_cast<void*>(plane))[number];
    };
    from(low, w.planes[0]), from(high, w.planes[1]), from(pairs, w.planes[2]), from(singles, w.planes[3]);
#pragma unroll
    for (int g = 0; g < groups; g++) {
      const int block = column * w.blocks + (run * groups + g) / w.blockGroups;
#pragma unroll
      for (int f = 0; f < 2; f++) {
        if (w.units[f] && w.wideUnits) units[f][g] = static_cast<const unsigned*>(w.units[f])[block];
        if (w.units[f] && !w.wideUnits) units[f][g] = static_cast<const Half*>(w.units[f])[block];
        multiples[f][g] = w.multiples[f] ? w.multiples[f][number * groups + g] : 1;
      }
    }
  }

  // addPlane gives word j of the codes its fields, which are number j / width in each byte of word
  // j % width of the plane.
  template <int width> static INLINE void addPlane(unsigned (&codes)[8], const Words<width>& plane, int shift) {
#pragma unroll
    for (int j = 0; j < 8; j++) codes[j] |= (plane.at[j % width] >> j / width * width & 0x01010101u * ((1 << width) - 1)) << shift;
  }

  template <class Args> INLINE Run unpack(const Args& args) const {
    const Codes& w = args.codes;
    unsigned codes[8] = {};
    addPlane(codes, low, 0);
    if (w.planes[1]) addPlane(codes, high, 4);
    if (w.planes[2]) addPlane(codes, pairs, w.bits & 4);
    if (w.planes[3]) addPlane(codes, singles, w.bits & 6);
    const auto factor = [&](int f, int g) {
      return __fmul_rn(w.wideUnits ? __uint_as_float(units[f][g]) : fromFloat16(units[f][g]), multiples[f][g]);
    };
    const auto offset = [&](int g) { return w.units[1] ? factor(1, g) : __fmul_rn(factor(0, g), -w.zero); };
    return {{{codes[0], codes[1], codes[2], codes[3]}, {codes[4], codes[5], codes[6], codes[7]}},
            {factor(0, 0), offset(0), factor(0, groups - 1), offset(groups - 1)}};
  }
};

// A sum of codes that starts from emptySum has the bits of a float whose last place is 1. So
// a subtraction converts it, which on many GPUs is four times as quick as the instruction for that.
constexpr int emptySum = 0x4b400000;

INLINE int dot(uint4 weights, uint4 a, int sum) {
  const auto add = [&](unsigned w, unsigned x) { asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(w), "r"(x)); };
  add(weights.x, a.x), add(weights.y, a.y), add(weights.z, a.z), add(weights.w, a.w);
  return sum;
}

// There are two kinds of product. In each, `term` is what a run adds to a result, given the sums of
// its groups. Every kernel adds the terms one by one in the order of the depth, so a row's bits do
// not depend on how many rows there are.

// ScaledCodes is for rounded activations and packed weights. The factors of a run of activations are
// its scale, and the sums of the codes of its first half, its second half and the whole. Those of
// weights are a scale and an offset for each half.
template <int groupsOfRun> struct ScaledCodes {
  static constexpr int groups = groupsOfRun;
  using Weights = PackedRun<groups>;
  using Sums = float4;

  static INLINE float term(int first, int second, float4 a, float4 w) {
    const auto value = [](int sum) { return __int_as_float(sum) - __int_as_float(emptySum); };
    float y = fmaf(value(first), w.x, __fmul_rn(groups == 1 ? a.w : a.y, w.y));
    if (groups == 2) y = fmaf(value(second), w.z, fmaf(a.z, w.w, y));
    return __fmul_rn(y, a.x);
  }
};

// IntegerCodes is IntegerMatMul, whose sums wrap. The factors of a run of activations are minus its
// zero, and the sum of its codes less that zero. Those of weights are their sum, and minus their zero.
struct IntegerCodes {
  static constexpr int groups = 1;
  using Sums = uint4;

  struct Weights {
    uint4 bytes[2];
    unsigned zero;

    INLINE void fetch(const NarrowArgs& args, int column, int run) {
      const uint4* from = args.lines + (column * args.lineStride + 2 * run);
      bytes[0] = from[0], bytes[1] = from[1], zero = args.zeros.data[column * args.zeros.stride];
    }

    INLINE Run unpack(const NarrowArgs& args) const {
      constexpr unsigned ones = 0x01010101;
      const unsigned flips = args.zeros.flip * ones;
      Run run;
      int sum = 0;
#pragma unroll
      for (int i = 0; i < 2; i++) {
        run.bytes[i] = {bytes[i].x ^ flips, bytes[i].y ^ flips, bytes[i].z ^ flips, bytes[i].w ^ flips};
        sum = dot(run.bytes[i], {ones, ones, ones, ones}, sum);
      }
      run.factors = {static_cast<float>(sum), -static_cast<float>(zero ^ args.zeros.flip)};
      return run;
    }
  };

  // No step takes the sum as far as 2²² from emptySum, so none rounds.
  static INLINE unsigned term(int sum, int, float4 a, float4 w) {
    return __float_as_int(fmaf(a.x, w.x, fmaf(a.y, w.y, __int_as_float(sum)))) - emptySum;
  }
};

// resultsOf gives Int32 results as floats with the same bits. They have no epilogue, and are only moved.
INLINE float4 resultsOf(const NarrowArgs& args, uint4 sums) {
  const auto one = [&](int sum) { return args.integral ? __int_as_float(sum) : static_cast<float>(sum); };
  return {one(sums.x), one(sums.y), one(sums.z), one(sums.w)};
}

INLINE float4 resultsOf(const NarrowArgs&, float4 sums) { return sums; }

// Quantised weights, on any GPU that has dp4a.

#include "codes.cuh"

// roundRuns has eight threads round a run. Each part after the first holds what those before it lost.
KERNEL(blockThreads) roundRuns(const RoundArgs args) {
  const int number = threadNumber() / 8, word = threadIdx.x % 8;
  const bool exists = number < args.count;
  int row = exists ? number : 0;
  const int first = peel(row, args.runs) * 32 + 4 * word;
  float4 x = load4(args.x + (row * args.rowStride + first), args.depth - first);
  for (int part = 0; part < args.parts; part++) {
    const auto larger = [](float a, float b) { return greatest(a, b); };
    const float4 size = each(x, [](float v) { return fabsf(v); });
    const float largest = larger(acrossLanes<8>(larger(larger(size.x, size.y), larger(size.z, size.w)), larger), 0x1p-119f);
    const float scale = largest / 127, inverse = 127 / largest;
    const float4 codes = each(x, [=](float v) { return rintf(v * inverse); });
    x = each(x, codes, [=](float v, float code) { return fmaf(-code, scale, v); });

    const float own = acrossLanes<4>(codes.x + codes.y + codes.z + codes.w, Sum()), other = __shfl_xor_sync(wholeWarp, own, 4);
    if (!exists) continue;
    Run& run = static_cast<Run*>(args.out)[part * args.count + number];
    const auto byte = [](float code) { return static_cast<int>(code) & 0xffu; };
    reinterpret_cast<unsigned*>(run.bytes)[word] = byte(codes.x) | byte(codes.y) << 8 | byte(codes.z) << 16 | byte(codes.w) << 24;
    if (word == 0) run.factors = {scale, own, other, own + other};
  }
}

INLINE int dot(uint4 weights, uint4 a, int sum) {
  const auto add = [&](unsigned w, unsigned x) { asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(w), "r"(x)); };
  add(weights.x, a.x), add(weights.y, a.y), add(weights.z, a.z), add(weights.w, a.w);
  return sum;
}

// dotCodes is for few rows, where all that counts is to read the weights once, and side by side.
// A warp takes four columns. Its lanes find the terms of 32 runs, and then each adds up those of
// one row and column.
template <int groups> INLINE void dotCodes(const NarrowArgs& args) {
  static_assert(fewRows * 4 == 32);
  __shared__ alignas(16) float termsOfWarps[dotThreads / 32][32][32 + 4];
  auto& terms = termsOfWarps[threadIdx.x / 32];
  int tile = blockIdx.x;
  const int lane = threadIdx.x % 32, firstRow = peel(tile, args.rowTiles) * fewRows, rows = min(args.rows - firstRow, fewRows);
  const int firstColumn = (tile * (dotThreads / 32) + threadIdx.x / 32) * 4;
  if (firstColumn >= args.columns) return;

  float total = 0;
  for (int firstRun = 0; firstRun < args.runs; firstRun += 32) {
    const int run = min(firstRun + lane, args.runs - 1);
    PackedRun<groups> packed[4];
    Run w[4];
#pragma unroll
    for (int c = 0; c < 4; c++) packed[c].fetch(args.codes, min(firstColumn + c, args.columns - 1), run);
#pragma unroll
    for (int c = 0; c < 4; c++) w[c] = packed[c].unpack(args.codes);

#pragma unroll 1
    for (int part = 0; part < args.parts; part++) {
#pragma unroll 1
      for (int r = 0; r < rows; r++) {
        const Run a = static_cast<const Run*>(args.a)[(part * args.rows + firstRow + r) * args.runs + run];
#pragma unroll
        for (int c = 0; c < 4; c++) {
          const int second = dot(w[c].bytes[1], a.bytes[1], emptySum);
          const int first = dot(w[c].bytes[0], a.bytes[0], groups == 1 ? second : emptySum);
          terms[4 * r + c][lane] = firstRun + lane < args.runs ? termOf<groups>(first, second, a.factors, w[c].factors) : 0;
        }
      }
      __syncwarp();
      if (lane < 4 * rows) {
#pragma unroll
        for (int i = 0; i < 32; i += 4) {
          const float4 t = quad(&terms[lane][i]);
          total = total + t.x + t.y + t.z + t.w;
        }
      }
      __syncwarp();
    }
  }
  const auto of = [&](int c) { return __shfl_sync(wholeWarp, total, c, 4); };
  const float4 y = {of(0), of(1), of(2), of(3)};
  if (lane % 4 == 0 && lane < 4 * rows) finishQuad(args.out, args.columns, firstRow + lane / 4, firstColumn, y, args.epilogue);
}

// A thread decodes one run.
template <int groups> INLINE void gatherCodes(const GatherCodesArgs& args) {
  int number = threadNumber();
  if (number >= args.count) return;
  const int run = peel(number, args.runs);
  long long pick = at(args.picks, number);
  if (pick < 0) pick += args.rows;
  if (pick < 0 || pick >= args.rows) return raise(args.fault);
  PackedRun<groups> packed;
  packed.fetch(args.codes, pick, run);
  const Run w = packed.unpack(args.codes);
#pragma unroll
  for (int j = 0; j < 8; j++) {
    const unsigned codes = reinterpret_cast<const unsigned*>(w.bytes)[j];
    const float scale = j < 4 ? w.factors.x : w.factors.z, offset = j < 4 ? w.factors.y : w.factors.w;
    const auto one = [&](int i) { return fmaf(codes >> 8 * i & 0xff, scale, offset); };
    store4(args.out + (threadNumber() * 32 + 4 * j), {one(0), one(1), one(2), one(3)}, 4);
  }
}

// A kernel's name ends in the size of a group.
KERNEL(dotThreads, 4) dotCodes32(const NarrowArgs args) { dotCodes<1>(args); }
KERNEL(dotThreads, 4) dotCodes16(const NarrowArgs args) { dotCodes<2>(args); }
KERNEL(blockThreads) gatherCodes32(const GatherCodesArgs args) { gatherCodes<1>(args); }
KERNEL(blockThreads) gatherCodes16(const GatherCodesArgs args) { gatherCodes<2>(args); }

// Products of codes, on any GPU that has dp4a.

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

// cutRuns has eight threads copy a run of codes. It pads a row with its zero, so whatever lies past
// the depth of the weights adds nothing.
KERNEL(blockThreads) cutRuns(const CutArgs args) {
  const int number = threadNumber() / 8, word = threadIdx.x % 8;
  int row = min(number, args.count - 1);
  const int first = peel(row, args.runs) * 32 + 4 * word;
  const auto asSigned = [&](unsigned char code) -> int { return static_cast<signed char>(code ^ args.zeros.flip); };
  const int zero = asSigned(args.zeros.data[row * args.zeros.stride]);
  unsigned codes = 0;
  int sum = 0;
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const int code = first + i < args.depth ? asSigned(args.x[row * args.rowStride + first + i]) : zero;
    codes |= (code & 0xffu) << 8 * i, sum += code - zero;
  }
  const float total = acrossLanes<8>(sum, Sum());
  if (number >= args.count) return;
  Run& run = static_cast<Run*>(args.out)[number];
  reinterpret_cast<unsigned*>(run.bytes)[word] = codes;
  if (word == 0) run.factors = {-static_cast<float>(zero), total};
}

// dotCodes is for few rows, where all that counts is to read the weights once, and side by side.
// A warp takes four columns. Its lanes find the terms of 32 runs, and then each adds up those of
// one row and column.
template <class Kind> INLINE void dotCodes(const NarrowArgs& args) {
  using Sums = typename Kind::Sums;
  using Term = decltype(Sums::x);
  static_assert(fewRows * 4 == 32);
  __shared__ alignas(16) Term termsOfWarps[dotThreads / 32][32][32 + 4];
  auto& terms = termsOfWarps[threadIdx.x / 32];
  int batch = blockIdx.x;
  const int lane = threadIdx.x % 32, firstRow = peel(batch, args.rowTiles) * fewRows, rows = min(args.rows - firstRow, fewRows);
  const int firstColumn = (peel(batch, args.columnTiles) * (dotThreads / 32) + threadIdx.x / 32) * 4;
  if (firstColumn >= args.columns) return;

  Term total = 0;
  for (int firstRun = 0; firstRun < args.runs; firstRun += 32) {
    const int run = min(firstRun + lane, args.runs - 1);
    typename Kind::Weights packed[4];
    Run w[4];
#pragma unroll
    for (int c = 0; c < 4; c++) packed[c].fetch(args, batch * args.columns + min(firstColumn + c, args.columns - 1), run);
#pragma unroll
    for (int c = 0; c < 4; c++) w[c] = packed[c].unpack(args);

#pragma unroll 1
    for (int part = 0; part < args.parts; part++) {
#pragma unroll 1
      for (int r = 0; r < rows; r++) {
        const Run a = static_cast<const Run*>(args.a)[((batch * args.parts + part) * args.rows + firstRow + r) * args.runs + run];
#pragma unroll
        for (int c = 0; c < 4; c++) {
          const int second = dot(w[c].bytes[1], a.bytes[1], emptySum);
          const int first = dot(w[c].bytes[0], a.bytes[0], Kind::groups == 1 ? second : emptySum);
          terms[4 * r + c][lane] = firstRun + lane < args.runs ? Kind::term(first, second, a.factors, w[c].factors) : 0;
        }
      }
      __syncwarp();
      if (lane < 4 * rows) {
#pragma unroll
        for (int i = 0; i < 32; i += 4) {
          const Sums t = reinterpret_cast<const Sums&>(terms[lane][i]);
          total = total + t.x + t.y + t.z + t.w;
        }
      }
      __syncwarp();
    }
  }
  const auto of = [&](int c) { return __shfl_sync(wholeWarp, total, c, 4); };
  const float4 y = resultsOf(args, Sums{of(0), of(1), of(2), of(3)});
  if (lane % 4 == 0 && lane < 4 * rows) finishQuad(args.out, args.columns, batch * args.rows + firstRow + lane / 4, firstColumn, y, args.epilogue);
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
  packed.fetch(args, pick, run);
  const Run w = packed.unpack(args);
#pragma unroll
  for (int j = 0; j < 8; j++) {
    const unsigned codes = reinterpret_cast<const unsigned*>(w.bytes)[j];
    const float scale = j < 4 ? w.factors.x : w.factors.z, offset = j < 4 ? w.factors.y : w.factors.w;
    const auto one = [&](int i) { return fmaf(codes >> 8 * i & 0xff, scale, offset); };
    store4(args.out + (threadNumber() * 32 + 4 * j), {one(0), one(1), one(2), one(3)}, 4);
  }
}

KERNEL(dotThreads, 4) dotIntegers(const NarrowArgs args) { dotCodes<IntegerCodes>(args); }

// These names end in the size of a group.
KERNEL(dotThreads, 4) dotCodes32(const NarrowArgs args) { dotCodes<ScaledCodes<1>>(args); }
KERNEL(dotThreads, 4) dotCodes16(const NarrowArgs args) { dotCodes<ScaledCodes<2>>(args); }
KERNEL(blockThreads) gatherCodes32(const GatherCodesArgs args) { gatherCodes<1>(args); }
KERNEL(blockThreads) gatherCodes16(const GatherCodesArgs args) { gatherCodes<2>(args); }

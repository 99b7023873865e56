// Code generated from arguments.go and functions.go by gen. DO NOT EDIT.
#pragma once

// NVRTC has no offsetof.
#define OFFSET(type, member) ((unsigned long long)__INTADDR__(&((type*)0)->member))

constexpr int maxElements = 2147418111, maxRank = 8, blockThreads = 256, tileDepth = 16;
constexpr int attentionThreads = 128, splitKeys = 128, dotThreads = 128, fewRows = 8;

enum {
  funcAbs = 0,
  funcAdd = 1,
  funcAnd = 2,
  funcCeil = 3,
  funcCos = 4,
  funcDiv = 5,
  funcEqual = 6,
  funcErf = 7,
  funcExp = 8,
  funcFloor = 9,
  funcGelu = 10,
  funcGeluTanh = 11,
  funcLess = 12,
  funcLessEqual = 13,
  funcLog = 14,
  funcMax = 15,
  funcMean = 16,
  funcMin = 17,
  funcMod = 18,
  funcMul = 19,
  funcNeg = 20,
  funcNot = 21,
  funcOr = 22,
  funcPow = 23,
  funcReciprocal = 24,
  funcRelu = 25,
  funcRem = 26,
  funcRound = 27,
  funcSigmoid = 28,
  funcSign = 29,
  funcSilu = 30,
  funcSin = 31,
  funcSqrt = 32,
  funcSub = 33,
  funcTanh = 34,
  funcXor = 35,
};

enum {
  dtypeFloat32 = 1,
  dtypeFloat16 = 10,
  dtypeBfloat16 = 16,
  dtypeBool = 9,
  dtypeInt8 = 3,
  dtypeUint8 = 2,
  dtypeInt16 = 5,
  dtypeUint16 = 4,
  dtypeInt32 = 6,
  dtypeUint32 = 12,
  dtypeInt64 = 7,
};

struct Divisor {
  int value;
  unsigned multiplier;
  unsigned shift;
};
static_assert(sizeof(Divisor) == 12);
static_assert(OFFSET(Divisor, value) == 0);
static_assert(OFFSET(Divisor, multiplier) == 4);
static_assert(OFFSET(Divisor, shift) == 8);

struct Walk {
  int count;
  int rank;
  Divisor dims[8];
};
static_assert(sizeof(Walk) == 104);
static_assert(OFFSET(Walk, count) == 0);
static_assert(OFFSET(Walk, rank) == 4);
static_assert(OFFSET(Walk, dims) == 8);

struct Strided {
  void* data;
  int dtype;
  int strides[8];
};
static_assert(sizeof(Strided) == 48);
static_assert(OFFSET(Strided, data) == 0);
static_assert(OFFSET(Strided, dtype) == 8);
static_assert(OFFSET(Strided, strides) == 12);

struct MapStep {
  int function;
  int swap;
  Strided z;
};
static_assert(sizeof(MapStep) == 56);
static_assert(OFFSET(MapStep, function) == 0);
static_assert(OFFSET(MapStep, swap) == 4);
static_assert(OFFSET(MapStep, z) == 8);

struct MapArgs {
  Walk walk;
  int width;
  int count;
  Strided out;
  Strided x;
  MapStep steps[5];
};
static_assert(sizeof(MapArgs) == 488);
static_assert(OFFSET(MapArgs, walk) == 0);
static_assert(OFFSET(MapArgs, width) == 104);
static_assert(OFFSET(MapArgs, count) == 108);
static_assert(OFFSET(MapArgs, out) == 112);
static_assert(OFFSET(MapArgs, x) == 160);
static_assert(OFFSET(MapArgs, steps) == 208);

struct Fault {
  int* word;
  int code;
};
static_assert(sizeof(Fault) == 16);
static_assert(OFFSET(Fault, word) == 0);
static_assert(OFFSET(Fault, code) == 8);

struct ElementArgs {
  Walk walk;
  int function;
  int axisSize;
  int axisStride;
  int blockAxis;
  Divisor block;
  float lowest;
  float highest;
  Strided out;
  Strided a;
  Strided b;
  Strided c;
  Fault fault;
};
static_assert(sizeof(ElementArgs) == 352);
static_assert(OFFSET(ElementArgs, walk) == 0);
static_assert(OFFSET(ElementArgs, function) == 104);
static_assert(OFFSET(ElementArgs, axisSize) == 108);
static_assert(OFFSET(ElementArgs, axisStride) == 112);
static_assert(OFFSET(ElementArgs, blockAxis) == 116);
static_assert(OFFSET(ElementArgs, block) == 120);
static_assert(OFFSET(ElementArgs, lowest) == 132);
static_assert(OFFSET(ElementArgs, highest) == 136);
static_assert(OFFSET(ElementArgs, out) == 144);
static_assert(OFFSET(ElementArgs, a) == 192);
static_assert(OFFSET(ElementArgs, b) == 240);
static_assert(OFFSET(ElementArgs, c) == 288);
static_assert(OFFSET(ElementArgs, fault) == 336);

struct LiteralArgs {
  long long* out;
  int count;
  long long values[32];
};
static_assert(sizeof(LiteralArgs) == 272);
static_assert(OFFSET(LiteralArgs, out) == 0);
static_assert(OFFSET(LiteralArgs, count) == 8);
static_assert(OFFSET(LiteralArgs, values) == 16);

struct Window {
  int height;
  int width;
  int kernelHeight;
  Divisor channels;
  Divisor kernelWidth;
  Divisor outHeight;
  Divisor outWidth;
  int strideY;
  int strideX;
  int dilationY;
  int dilationX;
  int padTop;
  int padLeft;
  int padBottom;
  int padRight;
};
static_assert(sizeof(Window) == 92);
static_assert(OFFSET(Window, height) == 0);
static_assert(OFFSET(Window, width) == 4);
static_assert(OFFSET(Window, kernelHeight) == 8);
static_assert(OFFSET(Window, channels) == 12);
static_assert(OFFSET(Window, kernelWidth) == 24);
static_assert(OFFSET(Window, outHeight) == 36);
static_assert(OFFSET(Window, outWidth) == 48);
static_assert(OFFSET(Window, strideY) == 60);
static_assert(OFFSET(Window, strideX) == 64);
static_assert(OFFSET(Window, dilationY) == 68);
static_assert(OFFSET(Window, dilationX) == 72);
static_assert(OFFSET(Window, padTop) == 76);
static_assert(OFFSET(Window, padLeft) == 80);
static_assert(OFFSET(Window, padBottom) == 84);
static_assert(OFFSET(Window, padRight) == 88);

struct Step {
  int function;
  int swap;
  const float* z;
  int rowStride;
  int columnStride;
};
static_assert(sizeof(Step) == 24);
static_assert(OFFSET(Step, function) == 0);
static_assert(OFFSET(Step, swap) == 4);
static_assert(OFFSET(Step, z) == 8);
static_assert(OFFSET(Step, rowStride) == 16);
static_assert(OFFSET(Step, columnStride) == 20);

struct Epilogue {
  int count;
  Step steps[5];
};
static_assert(sizeof(Epilogue) == 128);
static_assert(OFFSET(Epilogue, count) == 0);
static_assert(OFFSET(Epilogue, steps) == 8);

struct ProductArgs {
  const float* a;
  const float* b;
  float* out;
  int rows;
  int columns;
  int depth;
  int aRowStride;
  int bRowStride;
  int aBatchStride;
  int bBatchStride;
  int splitDepth;
  int splitStride;
  Divisor rowTiles;
  Divisor columnTiles;
  Divisor splits;
  Window window;
  Epilogue epilogue;
};
static_assert(sizeof(ProductArgs) == 320);
static_assert(OFFSET(ProductArgs, a) == 0);
static_assert(OFFSET(ProductArgs, b) == 8);
static_assert(OFFSET(ProductArgs, out) == 16);
static_assert(OFFSET(ProductArgs, rows) == 24);
static_assert(OFFSET(ProductArgs, columns) == 28);
static_assert(OFFSET(ProductArgs, depth) == 32);
static_assert(OFFSET(ProductArgs, aRowStride) == 36);
static_assert(OFFSET(ProductArgs, bRowStride) == 40);
static_assert(OFFSET(ProductArgs, aBatchStride) == 44);
static_assert(OFFSET(ProductArgs, bBatchStride) == 48);
static_assert(OFFSET(ProductArgs, splitDepth) == 52);
static_assert(OFFSET(ProductArgs, splitStride) == 56);
static_assert(OFFSET(ProductArgs, rowTiles) == 60);
static_assert(OFFSET(ProductArgs, columnTiles) == 72);
static_assert(OFFSET(ProductArgs, splits) == 84);
static_assert(OFFSET(ProductArgs, window) == 96);
static_assert(OFFSET(ProductArgs, epilogue) == 192);

struct FinishArgs {
  const float* sums;
  float* out;
  int rows;
  int columns;
  int splits;
  Divisor quads;
  Epilogue epilogue;
};
static_assert(sizeof(FinishArgs) == 168);
static_assert(OFFSET(FinishArgs, sums) == 0);
static_assert(OFFSET(FinishArgs, out) == 8);
static_assert(OFFSET(FinishArgs, rows) == 16);
static_assert(OFFSET(FinishArgs, columns) == 20);
static_assert(OFFSET(FinishArgs, splits) == 24);
static_assert(OFFSET(FinishArgs, quads) == 28);
static_assert(OFFSET(FinishArgs, epilogue) == 40);

struct SlideArgs {
  const float* image;
  const float* weights;
  float* out;
  int function;
  int countPadding;
  int windows;
  int outChannels;
  int groupChannels;
  Divisor quads;
  Divisor groupFilters;
  Window window;
  Epilogue epilogue;
};
static_assert(sizeof(SlideArgs) == 288);
static_assert(OFFSET(SlideArgs, image) == 0);
static_assert(OFFSET(SlideArgs, weights) == 8);
static_assert(OFFSET(SlideArgs, out) == 16);
static_assert(OFFSET(SlideArgs, function) == 24);
static_assert(OFFSET(SlideArgs, countPadding) == 28);
static_assert(OFFSET(SlideArgs, windows) == 32);
static_assert(OFFSET(SlideArgs, outChannels) == 36);
static_assert(OFFSET(SlideArgs, groupChannels) == 40);
static_assert(OFFSET(SlideArgs, quads) == 44);
static_assert(OFFSET(SlideArgs, groupFilters) == 56);
static_assert(OFFSET(SlideArgs, window) == 68);
static_assert(OFFSET(SlideArgs, epilogue) == 160);

struct RowArgs {
  const float* x;
  float* out;
  int rows;
  int columns;
  int lanes;
  int rms;
  float epsilon;
  Epilogue epilogue;
};
static_assert(sizeof(RowArgs) == 168);
static_assert(OFFSET(RowArgs, x) == 0);
static_assert(OFFSET(RowArgs, out) == 8);
static_assert(OFFSET(RowArgs, rows) == 16);
static_assert(OFFSET(RowArgs, columns) == 20);
static_assert(OFFSET(RowArgs, lanes) == 24);
static_assert(OFFSET(RowArgs, rms) == 28);
static_assert(OFFSET(RowArgs, epsilon) == 32);
static_assert(OFFSET(RowArgs, epilogue) == 40);

struct ReduceArgs {
  void* x;
  void* out;
  int function;
  int count;
  int size;
  int ways;
  int apart;
  Divisor inner;
};
static_assert(sizeof(ReduceArgs) == 48);
static_assert(OFFSET(ReduceArgs, x) == 0);
static_assert(OFFSET(ReduceArgs, out) == 8);
static_assert(OFFSET(ReduceArgs, function) == 16);
static_assert(OFFSET(ReduceArgs, count) == 20);
static_assert(OFFSET(ReduceArgs, size) == 24);
static_assert(OFFSET(ReduceArgs, ways) == 28);
static_assert(OFFSET(ReduceArgs, apart) == 32);
static_assert(OFFSET(ReduceArgs, inner) == 36);

struct Indices {
  const long long* data;
  int stride;
};
static_assert(sizeof(Indices) == 16);
static_assert(OFFSET(Indices, data) == 0);
static_assert(OFFSET(Indices, stride) == 8);

struct PackedRows {
  Indices offsets;
  int count;
  int tokens;
  Fault fault;
};
static_assert(sizeof(PackedRows) == 40);
static_assert(OFFSET(PackedRows, offsets) == 0);
static_assert(OFFSET(PackedRows, count) == 16);
static_assert(OFFSET(PackedRows, tokens) == 20);
static_assert(OFFSET(PackedRows, fault) == 24);

struct ReduceRowsArgs {
  const float* x;
  float* out;
  int function;
  int columns;
  Divisor slices;
  PackedRows rows;
};
static_assert(sizeof(ReduceRowsArgs) == 80);
static_assert(OFFSET(ReduceRowsArgs, x) == 0);
static_assert(OFFSET(ReduceRowsArgs, out) == 8);
static_assert(OFFSET(ReduceRowsArgs, function) == 16);
static_assert(OFFSET(ReduceRowsArgs, columns) == 20);
static_assert(OFFSET(ReduceRowsArgs, slices) == 24);
static_assert(OFFSET(ReduceRowsArgs, rows) == 40);

struct Heads {
  const float* data;
  int batch;
  int position;
  int head;
  int feature;
};
static_assert(sizeof(Heads) == 24);
static_assert(OFFSET(Heads, data) == 0);
static_assert(OFFSET(Heads, batch) == 8);
static_assert(OFFSET(Heads, position) == 12);
static_assert(OFFSET(Heads, head) == 16);
static_assert(OFFSET(Heads, feature) == 20);

struct RotateArgs {
  Heads x;
  Heads cos;
  Heads sin;
  float* out;
  int count;
  int pairs;
  int interleaved;
  Divisor features;
  Divisor heads;
};
static_assert(sizeof(RotateArgs) == 120);
static_assert(OFFSET(RotateArgs, x) == 0);
static_assert(OFFSET(RotateArgs, cos) == 24);
static_assert(OFFSET(RotateArgs, sin) == 48);
static_assert(OFFSET(RotateArgs, out) == 72);
static_assert(OFFSET(RotateArgs, count) == 80);
static_assert(OFFSET(RotateArgs, pairs) == 84);
static_assert(OFFSET(RotateArgs, interleaved) == 88);
static_assert(OFFSET(RotateArgs, features) == 92);
static_assert(OFFSET(RotateArgs, heads) == 104);

struct Pages {
  void* data;
  long long stride;
  int dtype;
  int count;
  int features;
  Divisor tokens;
};
static_assert(sizeof(Pages) == 40);
static_assert(OFFSET(Pages, data) == 0);
static_assert(OFFSET(Pages, stride) == 8);
static_assert(OFFSET(Pages, dtype) == 16);
static_assert(OFFSET(Pages, count) == 20);
static_assert(OFFSET(Pages, features) == 24);
static_assert(OFFSET(Pages, tokens) == 28);

struct StoreArgs {
  Pages pages;
  Heads k;
  Heads v;
  Indices slots;
  int count;
  Divisor features;
  Divisor groups;
  Fault fault;
};
static_assert(sizeof(StoreArgs) == 152);
static_assert(OFFSET(StoreArgs, pages) == 0);
static_assert(OFFSET(StoreArgs, k) == 40);
static_assert(OFFSET(StoreArgs, v) == 64);
static_assert(OFFSET(StoreArgs, slots) == 88);
static_assert(OFFSET(StoreArgs, count) == 104);
static_assert(OFFSET(StoreArgs, features) == 108);
static_assert(OFFSET(StoreArgs, groups) == 120);
static_assert(OFFSET(StoreArgs, fault) == 136);

struct AttentionArgs {
  Heads q;
  Heads k;
  Heads v;
  Heads mask;
  int radius;
  PackedRows rows;
  Pages pages;
  Indices table;
  Indices lengths;
  int tableStride;
  float* out;
  float2* peaks;
  int queries;
  int keys;
  int behind;
  int ahead;
  int features;
  int values;
  int heads;
  int results;
  int zeroNaN;
  float scale;
  Divisor tiles;
  Divisor rowTiles;
  Divisor slices;
  Divisor groups;
  Divisor headsOfOneGroup;
};
static_assert(sizeof(AttentionArgs) == 344);
static_assert(OFFSET(AttentionArgs, q) == 0);
static_assert(OFFSET(AttentionArgs, k) == 24);
static_assert(OFFSET(AttentionArgs, v) == 48);
static_assert(OFFSET(AttentionArgs, mask) == 72);
static_assert(OFFSET(AttentionArgs, radius) == 96);
static_assert(OFFSET(AttentionArgs, rows) == 104);
static_assert(OFFSET(AttentionArgs, pages) == 144);
static_assert(OFFSET(AttentionArgs, table) == 184);
static_assert(OFFSET(AttentionArgs, lengths) == 200);
static_assert(OFFSET(AttentionArgs, tableStride) == 216);
static_assert(OFFSET(AttentionArgs, out) == 224);
static_assert(OFFSET(AttentionArgs, peaks) == 232);
static_assert(OFFSET(AttentionArgs, queries) == 240);
static_assert(OFFSET(AttentionArgs, keys) == 244);
static_assert(OFFSET(AttentionArgs, behind) == 248);
static_assert(OFFSET(AttentionArgs, ahead) == 252);
static_assert(OFFSET(AttentionArgs, features) == 256);
static_assert(OFFSET(AttentionArgs, values) == 260);
static_assert(OFFSET(AttentionArgs, heads) == 264);
static_assert(OFFSET(AttentionArgs, results) == 268);
static_assert(OFFSET(AttentionArgs, zeroNaN) == 272);
static_assert(OFFSET(AttentionArgs, scale) == 276);
static_assert(OFFSET(AttentionArgs, tiles) == 280);
static_assert(OFFSET(AttentionArgs, rowTiles) == 292);
static_assert(OFFSET(AttentionArgs, slices) == 304);
static_assert(OFFSET(AttentionArgs, groups) == 316);
static_assert(OFFSET(AttentionArgs, headsOfOneGroup) == 328);

struct JoinArgs {
  const float* sums;
  const float2* peaks;
  float* out;
  int results;
  int splits;
  int zeroNaN;
  Divisor values;
};
static_assert(sizeof(JoinArgs) == 48);
static_assert(OFFSET(JoinArgs, sums) == 0);
static_assert(OFFSET(JoinArgs, peaks) == 8);
static_assert(OFFSET(JoinArgs, out) == 16);
static_assert(OFFSET(JoinArgs, results) == 24);
static_assert(OFFSET(JoinArgs, splits) == 28);
static_assert(OFFSET(JoinArgs, zeroNaN) == 32);
static_assert(OFFSET(JoinArgs, values) == 36);

struct Codes {
  const void* planes[4];
  const void* units[2];
  const signed char* multiples[2];
  int bits;
  int wideUnits;
  int runs;
  int blocks;
  float zero;
  Divisor blockGroups;
};
static_assert(sizeof(Codes) == 96);
static_assert(OFFSET(Codes, planes) == 0);
static_assert(OFFSET(Codes, units) == 32);
static_assert(OFFSET(Codes, multiples) == 48);
static_assert(OFFSET(Codes, bits) == 64);
static_assert(OFFSET(Codes, wideUnits) == 68);
static_assert(OFFSET(Codes, runs) == 72);
static_assert(OFFSET(Codes, blocks) == 76);
static_assert(OFFSET(Codes, zero) == 80);
static_assert(OFFSET(Codes, blockGroups) == 84);

struct ZeroPoints {
  const unsigned char* data;
  int stride;
  unsigned flip;
};
static_assert(sizeof(ZeroPoints) == 16);
static_assert(OFFSET(ZeroPoints, data) == 0);
static_assert(OFFSET(ZeroPoints, stride) == 8);
static_assert(OFFSET(ZeroPoints, flip) == 12);

struct NarrowArgs {
  const void* a;
  const uint4* lines;
  Codes codes;
  ZeroPoints zeros;
  float* out;
  int rows;
  int columns;
  int depth;
  int runs;
  int parts;
  int rowStride;
  int lineStride;
  int integral;
  Divisor rowTiles;
  Divisor columnTiles;
  Epilogue epilogue;
};
static_assert(sizeof(NarrowArgs) == 320);
static_assert(OFFSET(NarrowArgs, a) == 0);
static_assert(OFFSET(NarrowArgs, lines) == 8);
static_assert(OFFSET(NarrowArgs, codes) == 16);
static_assert(OFFSET(NarrowArgs, zeros) == 112);
static_assert(OFFSET(NarrowArgs, out) == 128);
static_assert(OFFSET(NarrowArgs, rows) == 136);
static_assert(OFFSET(NarrowArgs, columns) == 140);
static_assert(OFFSET(NarrowArgs, depth) == 144);
static_assert(OFFSET(NarrowArgs, runs) == 148);
static_assert(OFFSET(NarrowArgs, parts) == 152);
static_assert(OFFSET(NarrowArgs, rowStride) == 156);
static_assert(OFFSET(NarrowArgs, lineStride) == 160);
static_assert(OFFSET(NarrowArgs, integral) == 164);
static_assert(OFFSET(NarrowArgs, rowTiles) == 168);
static_assert(OFFSET(NarrowArgs, columnTiles) == 180);
static_assert(OFFSET(NarrowArgs, epilogue) == 192);

struct SplitArgs {
  RowArgs rows;
  uint2* out;
  int parts;
  int depth;
  int dtype;
};
static_assert(sizeof(SplitArgs) == 192);
static_assert(OFFSET(SplitArgs, rows) == 0);
static_assert(OFFSET(SplitArgs, out) == 168);
static_assert(OFFSET(SplitArgs, parts) == 176);
static_assert(OFFSET(SplitArgs, depth) == 180);
static_assert(OFFSET(SplitArgs, dtype) == 184);

struct RoundArgs {
  const float* x;
  void* out;
  int count;
  int depth;
  int rowStride;
  int parts;
  Divisor runs;
};
static_assert(sizeof(RoundArgs) == 48);
static_assert(OFFSET(RoundArgs, x) == 0);
static_assert(OFFSET(RoundArgs, out) == 8);
static_assert(OFFSET(RoundArgs, count) == 16);
static_assert(OFFSET(RoundArgs, depth) == 20);
static_assert(OFFSET(RoundArgs, rowStride) == 24);
static_assert(OFFSET(RoundArgs, parts) == 28);
static_assert(OFFSET(RoundArgs, runs) == 32);

struct GatherCodesArgs {
  Codes codes;
  Indices picks;
  float* out;
  int count;
  int rows;
  Divisor runs;
  Fault fault;
};
static_assert(sizeof(GatherCodesArgs) == 160);
static_assert(OFFSET(GatherCodesArgs, codes) == 0);
static_assert(OFFSET(GatherCodesArgs, picks) == 96);
static_assert(OFFSET(GatherCodesArgs, out) == 112);
static_assert(OFFSET(GatherCodesArgs, count) == 120);
static_assert(OFFSET(GatherCodesArgs, rows) == 124);
static_assert(OFFSET(GatherCodesArgs, runs) == 128);
static_assert(OFFSET(GatherCodesArgs, fault) == 144);

struct CutArgs {
  const unsigned char* x;
  void* out;
  ZeroPoints zeros;
  int count;
  int depth;
  int rowStride;
  Divisor runs;
};
static_assert(sizeof(CutArgs) == 56);
static_assert(OFFSET(CutArgs, x) == 0);
static_assert(OFFSET(CutArgs, out) == 8);
static_assert(OFFSET(CutArgs, zeros) == 16);
static_assert(OFFSET(CutArgs, count) == 32);
static_assert(OFFSET(CutArgs, depth) == 36);
static_assert(OFFSET(CutArgs, rowStride) == 40);
static_assert(OFFSET(CutArgs, runs) == 44);

struct BoundsArgs {
  RowArgs rows;
  int count;
};
static_assert(sizeof(BoundsArgs) == 176);
static_assert(OFFSET(BoundsArgs, rows) == 0);
static_assert(OFFSET(BoundsArgs, count) == 168);

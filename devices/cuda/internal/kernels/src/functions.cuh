// The element-wise functions of float32, and the epilogues that are made of them.
#pragma once

#include "common.cuh"

// Unlike fminf and fmaxf, these pass NaN on.
template <class T> INLINE T least(T a, T b) { return a < b || a != a ? a : b; }
template <class T> INLINE T greatest(T a, T b) { return a > b || a != a ? a : b; }

template <class T> INLINE T sign(T x) { return x > 0 ? 1 : x < 0 ? -1 : x; }

// towardsDivisor turns the remainder that has the dividend's sign into the other one.
template <class T> INLINE T towardsDivisor(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

INLINE float sigmoid(float x) { return 1 / (1 + expf(-x)); }

// applyLong is a real call, so that a kernel does not hold four copies of the maths library.
__device__ __noinline__ float applyLong(int function, float a, float b) {
  switch (function) {
    case funcGelu: return 0.5f * a * erfcf(-0.70710678f * a);
    case funcGeluTanh: return a * sigmoid(1.59576912f * (a + 0.044715f * a * a * a));
    case funcSigmoid: return sigmoid(a);
    case funcSilu: return a * sigmoid(a);
    case funcTanh: return tanhf(a);
    case funcNeg: return -a;
    case funcAbs: return fabsf(a);
    case funcSign: return sign(a);
    case funcFloor: return floorf(a);
    case funcCeil: return ceilf(a);
    case funcRound: return rintf(a);
    case funcSqrt: return sqrtf(a);
    case funcReciprocal: return 1 / a;
    case funcExp: return expf(a);
    case funcLog: return logf(a);
    case funcErf: return erff(a);
    case funcSin: return sinf(a);
    case funcCos: return cosf(a);
    case funcDiv: return a / b;
    case funcPow: return powf(a, b);
    case funcMin: return least(a, b);
    case funcMax: return greatest(a, b);
  }
  return notANumber();
}

INLINE float4 apply(int function, bool swap, float4 y, float4 z) {
  switch (function) {
    case funcAdd: return y + z;
    case funcMul: return y * z;
    case funcSub: return swap ? z - y : y - z;
    case funcRelu: return each(y, [](float x) { return x < 0 ? 0 : x; });
  }
  return each(swap ? z : y, swap ? y : z, [=](float a, float b) { return applyLong(function, a, b); });
}

// finishQuad carries y, which starts at a row and column of the result, through an epilogue
// and stores it.
INLINE void finishQuad(float* out, int columns, int row, int column, float4 y, const Epilogue& epilogue) {
#pragma unroll 1
  for (int i = 0; i < epilogue.count; i++) {
    const Step& step = epilogue.steps[i];
    const float* z = step.z + (row * step.rowStride + column * step.columnStride);
    y = apply(step.function, step.swap, y, load4(z, step.z ? columns - column : 0, step.columnStride));
  }
  store4(out + (row * columns + column), y, columns - column);
}

// finishTile has a block finish the sums in shared memory, where they lie within a product's result.
template <int side, int rows, class Args>
INLINE void finishTile(const float (&sums)[rows][side + 8], float* out, int batch, int firstRow, int firstColumn, const Args& args) {
#pragma unroll 1
  for (int at = 4 * threadIdx.x; at < rows * side; at += 4 * blockThreads) {
    const int row = firstRow + at / side, column = firstColumn + at % side;
    if (row < args.rows && column < args.columns) {
      finishQuad(out, args.columns, batch * args.rows + row, column, quad(&sums[at / side][at % side]), args.epilogue);
    }
  }
}

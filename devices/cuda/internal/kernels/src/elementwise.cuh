// Kernels that walk over the elements of their result. Neighbouring threads take neighbouring
// elements of it, and the inputs may have any strides.
#pragma once

#include "functions.cuh"

// Index is a thread's place in a walk. Its loops are unrolled to keep it in registers.
struct Index {
  int at[maxRank];

  INLINE explicit Index(const Walk& walk) {
    int rest = threadNumber();
#pragma unroll
    for (int axis = 0; axis < maxRank; axis++) {
      at[axis] = axis < walk.rank ? peel(rest, walk.dims[axis]) : 0;
    }
  }

  INLINE int in(const Strided& operand) const {
    int offset = 0;
#pragma unroll
    for (int axis = 0; axis < maxRank; axis++) offset += at[axis] * operand.strides[axis];
    return offset;
  }
};

template <class T> INLINE T& element(const Strided& operand, int offset) {
  return static_cast<T*>(operand.data)[offset];
}

KERNEL(blockThreads) mapFloat(const MapArgs args) {
  if (threadNumber() >= args.walk.count) return;
  Index index(args.walk);
  index.at[0] *= 4;
  const int count = args.width - index.at[0];
  float4 y = load4(&element<float>(args.x, index.in(args.x)), count, args.x.strides[0]);
#pragma unroll 1
  for (int i = 0; i < args.count; i++) {
    const Strided& z = args.steps[i].z;
    const float4 other = load4(static_cast<float*>(z.data) + index.in(z), z.data ? count : 0, z.strides[0]);
    y = apply(args.steps[i].function, args.steps[i].swap, y, other);
  }
  store4(&element<float>(args.out, index.in(args.out)), y, count, args.out.strides[0]);
}

// Integers are computed in 64 bits and wrap as they are stored. Kernels that only move
// elements see them as integers of their width.

INLINE long long loadInteger(const Strided& x, int offset) {
  switch (x.dtype) {
    case dtypeInt64: return element<long long>(x, offset);
    case dtypeInt32: return element<int>(x, offset);
    case dtypeUint32: return element<unsigned>(x, offset);
    case dtypeInt16: return element<short>(x, offset);
    case dtypeUint16: return element<unsigned short>(x, offset);
    case dtypeInt8: return element<signed char>(x, offset);
  }
  return element<unsigned char>(x, offset);
}

INLINE void storeInteger(const Strided& out, int offset, long long y) {
  switch (out.dtype) {
    case dtypeInt64: element<long long>(out, offset) = y; break;
    case dtypeInt32: case dtypeUint32: element<unsigned>(out, offset) = y; break;
    case dtypeInt16: case dtypeUint16: element<unsigned short>(out, offset) = y; break;
    case dtypeBool: element<unsigned char>(out, offset) = y != 0; break;
    default: element<unsigned char>(out, offset) = y;
  }
}

INLINE bool isFloat(const Strided& x) { return x.dtype == dtypeFloat32 || x.dtype == dtypeFloat16 || x.dtype == dtypeBfloat16; }

INLINE float loadFloat(const Strided& x, int offset) {
  if (x.dtype == dtypeFloat32) return element<float>(x, offset);
  const Half bits = element<Half>(x, offset);
  return x.dtype == dtypeFloat16 ? fromFloat16(bits) : fromBFloat16(bits);
}

INLINE void storeFloat(const Strided& out, int offset, float y) {
  if (out.dtype == dtypeFloat32) {
    element<float>(out, offset) = y;
  } else {
    element<Half>(out, offset) = out.dtype == dtypeFloat16 ? toFloat16(y) : toBFloat16(y);
  }
}

// wholePart is modulo 2⁶⁴, and 0 for NaN and ±∞. The hardware's conversion would saturate.
INLINE long long wholePart(float x) {
  if (fabsf(x) < 0x1p63f) return static_cast<long long>(x);
  const unsigned bits = __float_as_uint(x), shift = (bits >> 23 & 0xff) - 150;
  const unsigned long long magnitude = shift < 64 ? (bits & 0x7fffff | 0x800000ull) << shift : 0;
  return x < 0 ? -magnitude : magnitude;
}

KERNEL(blockThreads) cast(const ElementArgs args) {
  if (threadNumber() >= args.walk.count) return;
  const Index index(args.walk);
  const int from = index.in(args.a), to = index.in(args.out);
  if (isFloat(args.out)) {
    storeFloat(args.out, to, isFloat(args.a) ? loadFloat(args.a, from) : loadInteger(args.a, from));
  } else if (isFloat(args.a)) {
    const float x = loadFloat(args.a, from);
    storeInteger(args.out, to, args.out.dtype == dtypeBool ? x != 0 : wholePart(x));
  } else {
    storeInteger(args.out, to, loadInteger(args.a, from));
  }
}

INLINE long long applyInteger(const ElementArgs& args, long long a, long long b) {
  const unsigned long long wrapping = a;  // signed overflow is undefined
  switch (args.function) {
    case funcAdd: return wrapping + b;
    case funcSub: return wrapping - b;
    case funcMul: return wrapping * b;
    case funcNeg: return -wrapping;
    case funcAbs: return a < 0 ? -wrapping : a;
    case funcSign: return sign(a);
    case funcRelu: return greatest(a, 0ll);
    case funcMin: return least(a, b);
    case funcMax: return greatest(a, b);
    case funcNot: return args.out.dtype == dtypeBool ? !a : ~a;
    case funcAnd: return a & b;
    case funcOr: return a | b;
    case funcXor: return a ^ b;
  }
  if (b == 0) {
    raise(args.fault);
    return 0;
  }
  const unsigned long long quotient = b == -1 ? -wrapping : a / b;
  const long long remainder = wrapping - quotient * b;
  return args.function == funcDiv ? quotient : args.function == funcRem ? remainder : towardsDivisor(remainder, b);
}

KERNEL(blockThreads) mapInteger(const ElementArgs args) {
  if (threadNumber() >= args.walk.count) return;
  const Index index(args.walk);
  const long long a = loadInteger(args.a, index.in(args.a));
  const long long b = args.b.data ? loadInteger(args.b, index.in(args.b)) : 0;
  storeInteger(args.out, index.in(args.out), applyInteger(args, a, b));
}

template <class T> INLINE bool holds(int predicate, T a, T b) {
  return predicate == funcEqual ? a == b : predicate == funcLess ? a < b : a <= b;
}

KERNEL(blockThreads) compare(const ElementArgs args) {
  if (threadNumber() >= args.walk.count) return;
  const Index index(args.walk);
  const int a = index.in(args.a), b = index.in(args.b);
  element<bool>(args.out, index.in(args.out)) =
      isFloat(args.a) ? holds(args.function, loadFloat(args.a, a), loadFloat(args.b, b))
                      : holds(args.function, loadInteger(args.a, a), loadInteger(args.b, b));
}

KERNEL(blockThreads) choose(const ElementArgs args) {
  if (threadNumber() >= args.walk.count) return;
  const Index index(args.walk);
  const long long y = element<unsigned char>(args.a, index.in(args.a)) ? loadInteger(args.b, index.in(args.b))
                                                                       : loadInteger(args.c, index.in(args.c));
  storeInteger(args.out, index.in(args.out), y);
}

// gather picks from a by the indices b. a has no stride along the axis that they stand for.
KERNEL(blockThreads) gather(const ElementArgs args) {
  if (threadNumber() >= args.walk.count) return;
  const Index index(args.walk);
  long long pick = element<long long>(args.b, index.in(args.b));
  if (pick < 0) pick += args.axisSize;
  if (pick < 0 || pick >= args.axisSize) return raise(args.fault);
  const int from = index.in(args.a) + static_cast<int>(pick) * args.axisStride;
  storeInteger(args.out, index.in(args.out), loadInteger(args.a, from));
}

// quantize takes the floats a, the scales b and the zeros c. fmaxf turns NaN into the lowest code.
KERNEL(blockThreads) quantize(const ElementArgs args) {
  if (threadNumber() >= args.walk.count) return;
  const Index index(args.walk);
  const float steps = rintf(element<float>(args.a, index.in(args.a)) / element<float>(args.b, index.in(args.b)));
  const float code = steps + static_cast<int>(loadInteger(args.c, index.in(args.c)));
  storeInteger(args.out, index.in(args.out), static_cast<int>(fminf(fmaxf(code, args.lowest), args.highest)));
}

// dequantize takes the codes a, the scales b and the zeros c.
KERNEL(blockThreads) dequantize(const ElementArgs args) {
  if (threadNumber() >= args.walk.count) return;
  const Index index(args.walk);
  Index block = index;
#pragma unroll
  for (int axis = 0; axis < maxRank; axis++) block.at[axis] = axis == args.blockAxis ? index.at[axis] / args.block : index.at[axis];
  const float code = loadInteger(args.a, index.in(args.a)) - loadInteger(args.c, block.in(args.c));
  element<float>(args.out, threadNumber()) = code * element<float>(args.b, block.in(args.b));
}

KERNEL(blockThreads) rotate(const RotateArgs args) {
  int token = threadNumber();
  if (token >= args.count) return;
  const int feature = peel(token, args.features), head = peel(token, args.heads);
  float y = *locate(args.x, 0, token, head, feature);
  if (feature < 2 * args.pairs) {
    const bool second = args.interleaved ? feature % 2 : feature >= args.pairs;
    const int pair = args.interleaved ? feature / 2 : feature - second * args.pairs, apart = args.interleaved ? 1 : args.pairs;
    const float other = second ? *locate(args.x, 0, token, head, feature - apart) : -*locate(args.x, 0, token, head, feature + apart);
    y = y * *locate(args.cos, 0, token, 0, pair) + other * *locate(args.sin, 0, token, 0, pair);
  }
  args.out[threadNumber()] = y;
}

KERNEL(blockThreads) iota(const ElementArgs args) {
  if (threadNumber() < args.walk.count) element<long long>(args.out, threadNumber()) = threadNumber();
}

KERNEL(blockThreads) literal(const LiteralArgs args) {
  if (threadIdx.x < args.count) args.out[threadIdx.x] = args.values[threadIdx.x];
}

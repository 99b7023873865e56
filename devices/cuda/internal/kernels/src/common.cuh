// Indexing and memory access. Indices fit 32 bits, since the planner refuses larger tensors.
#pragma once

#include "arguments.cuh"

// KERNEL takes the threads of a block and, to bound their registers, how many blocks must fit on
// a multiprocessor.
#define KERNEL(...) extern "C" __global__ __launch_bounds__(__VA_ARGS__) void
#define INLINE __device__ __forceinline__

constexpr unsigned wholeWarp = 0xffffffff;

INLINE float infinity() { return __int_as_float(0x7f800000); }
INLINE float notANumber() { return __int_as_float(0x7fffffff); }

INLINE unsigned threadNumber() { return blockIdx.x * blockThreads + threadIdx.x; }

INLINE int operator/(int n, const Divisor& d) {
  return (__umulhi(n, d.multiplier) + n) >> d.shift;
}

// peel divides n in place, and returns the remainder.
INLINE int peel(int& n, const Divisor& d) {
  const int whole = n;
  n = whole / d;
  return whole - n * d.value;
}

INLINE void raise(const Fault& fault) { *fault.word = fault.code; }

INLINE long long at(const Indices& list, int i) { return list.data[i * list.stride]; }

INLINE const float* locate(const Heads& x, int batch, int position, int head, int feature) {
  return x.data + (batch * x.batch + position * x.position + head * x.head + feature * x.feature);
}

// Half is the bits of a 16-bit float. Narrowing rounds to the nearest.
using Half = unsigned short;

INLINE float fromFloat16(Half x) {
  float y;
  asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x));
  return y;
}

INLINE Half toFloat16(float x) {
  Half y;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x));
  return y;
}

INLINE float fromBFloat16(Half x) { return __uint_as_float(x << 16); }

// The instruction for this came only with compute capability 8.0.
INLINE Half toBFloat16(float x) {
  const unsigned bits = __float_as_uint(x);
  return x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

INLINE float4 splat(float x) { return {x, x, x, x}; }

template <class F> INLINE float4 each(float4 a, F f) { return {f(a.x), f(a.y), f(a.z), f(a.w)}; }

template <class F> INLINE float4 each(float4 a, float4 b, F f) {
  return {f(a.x, b.x), f(a.y, b.y), f(a.z, b.z), f(a.w, b.w)};
}

INLINE float4 operator+(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }
INLINE float4 operator-(float4 a, float4 b) { return {a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w}; }
INLINE float4 operator*(float4 a, float4 b) { return {a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w}; }

INLINE float addProducts(float4 a, float4 b, float sum) { return fmaf(a.w, b.w, fmaf(a.z, b.z, fmaf(a.y, b.y, fmaf(a.x, b.x, sum)))); }

// quad is four floats at an address that is known to be aligned for them.
INLINE float4& quad(float* p) { return *reinterpret_cast<float4*>(p); }
INLINE const float4& quad(const float* p) { return *reinterpret_cast<const float4*>(p); }

INLINE bool isQuad(const float* p, int count, int stride) {
  return count >= 4 && stride == 1 && reinterpret_cast<unsigned long long>(p) % 16 == 0;
}

// load4 reads up to four of the count elements at p, in one access if it can.
INLINE float4 load4(const float* p, int count, int stride = 1, float missing = 0) {
  if (isQuad(p, count, stride)) return quad(p);
  return {count > 0 ? p[0] : missing, count > 1 ? p[stride] : missing,
          count > 2 ? p[2 * stride] : missing, count > 3 ? p[3 * stride] : missing};
}

INLINE void store4(float* p, float4 y, int count, int stride = 1) {
  if (isQuad(p, count, stride)) {
    quad(p) = y;
    return;
  }
  if (count > 0) p[0] = y.x;
  if (count > 1) p[stride] = y.y;
  if (count > 2) p[2 * stride] = y.z;
  if (count > 3) p[3 * stride] = y.w;
}

// acrossLanes joins a value over each group of neighbouring lanes, and gives all the result.
template <int lanes, class F> INLINE float acrossLanes(float x, F join) {
#pragma unroll
  for (int apart = lanes / 2; apart > 0; apart /= 2) {
    x = join(x, __shfl_xor_sync(wholeWarp, x, apart));
  }
  return x;
}

struct Sum {
  INLINE float operator()(float a, float b) const { return a + b; }
};

// Largest passes over NaN. A softmax meets it again when it subtracts the result.
struct Largest {
  INLINE float operator()(float a, float b) const { return fmaxf(a, b); }
};

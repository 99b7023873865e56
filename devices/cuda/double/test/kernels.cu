// Kernels with known answers, and kernels with deliberate mistakes.
#define KERNEL extern "C" __global__ void

constexpr unsigned everyone = ~0u;

KERNEL put(int* to, int value) { *to = value; }
KERNEL increment(int* to, const int* from) { *to = *from + 1; }
KERNEL copy4(float4* to, const float4* from) { *to = *from; }
KERNEL __launch_bounds__(64) bounded() {}

KERNEL coordinates(int* out) {
  int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  int i = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[i] = i;
}

// libdevice's functions use a great many instructions, tables and calls, and the C library knows their answers.
template <class T>
void evaluate(T* out, const T* in) {
  T x = in[threadIdx.x];
  T results[] = {sin(x),         cos(x),  exp(-x), log(x), erf(x),          tanh(x),
                 pow(x, T(1.7)), atan(x), sqrt(x), 1 / x,  fmod(x, T(0.3)), cbrt(x)};
  for (T y : results) out[threadIdx.x] = y, out += blockDim.x;
}
KERNEL math32(float* out, const float* in) { evaluate(out, in); }
KERNEL math64(double* out, const double* in) { evaluate(out, in); }

__constant__ int primes[] = {2, 3, 5, 7};

__noinline__ int collatz_steps(int n) {
  int steps = 0;
  for (; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
  return steps;
}

// The lanes part ways in a call, index a local array, and meet again for the shuffle.
KERNEL diverge(int* out) {
  int history[8];
  for (int i = 0; i < 8; i++) history[(i + threadIdx.x) % 8] = collatz_steps(threadIdx.x + 1 + i);
  int value = history[(threadIdx.x + threadIdx.x / 8) % 8] * primes[threadIdx.x % 4];
  out[threadIdx.x] = __shfl_xor_sync(everyone, value, 1);
}

KERNEL collectives(int* out) {
  int t = threadIdx.x;
  int results[] = {
      __shfl_up_sync(everyone, t, 3, 8),        __shfl_down_sync(everyone, t, 3, 16), __shfl_sync(everyone, t, 5, 4),
      int(__ballot_sync(everyone, t % 3 == 0)), __all_sync(everyone, t < 40),         __any_sync(everyone, t == 40),
      __reduce_add_sync(everyone, t),           __syncthreads_count(t % 5 == 0),      __syncthreads_or(t == 63)};
  for (int y : results) out[t] = y, out += blockDim.x;
}

KERNEL atomics(int* counts, float* sum) {
  __shared__ int local;
  if (threadIdx.x == 0) local = 0;
  __syncthreads();
  atomicAdd(&local, 1);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(&counts[0], local);
  atomicMin(&counts[1], -int(threadIdx.x));
  atomicAdd(&counts[2], atomicCAS(&counts[3], 0, 1) == 0);
  atomicAdd(sum, 0.5f);
}

// Each bit of omitted leaves out one barrier.
KERNEL exchange(int* out, int distance, int omitted) {
  __shared__ volatile int cells[64];
  int value = threadIdx.x;
  for (int round = 0; round < 2; round++) {
    cells[threadIdx.x] = value;
    if (!(omitted & 1)) __syncthreads();
    if (omitted & 4) __syncwarp();
    value = cells[threadIdx.x ^ distance] + 1;
    if (!(omitted & 2)) __syncthreads();
  }
  out[threadIdx.x] = value;
}

KERNEL read_shared(int* out, int index) {
  __shared__ volatile int before[4], cells[4], after[4];
  before[0] = after[0] = 0;
  *out = cells[index];
}

KERNEL use_dynamic(int* out, int index) {
  extern __shared__ int dynamic[];
  volatile int* volatile cell = &dynamic[index];  // a generic address
  *cell = 7;
  *out = *cell;
}

KERNEL read_local(int* out, int index) {
  volatile int cells[4] = {1, 2, 3, 4};
  *out = cells[index];
}

KERNEL split_barrier(int* out, int boundary) {
  if (threadIdx.x < boundary) asm volatile("bar.sync 0; // one" ::: "memory");
  else asm volatile("bar.sync 0; // another" ::: "memory");
  *out = 0;
}

KERNEL last_block(int* out) { *out = blockIdx.x; }

KERNEL copy_async(int* out, const int* in, int waits) {
  __shared__ alignas(16) int cells[4];
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, 8; cp.async.commit_group;" ::"r"(
                   unsigned(__cvta_generic_to_shared(cells))),
               "l"(in)
               : "memory");
  if (waits) asm volatile("cp.async.wait_group 0;" ::: "memory");
  for (int i = 0; i < 4; i++) out[i] = cells[i];
}

void store_tile(float* c, const float (&d)[4]) {
  int group = threadIdx.x / 4, member = threadIdx.x % 4;
  for (int i = 0; i < 4; i++) c[(group + (i >= 2 ? 8 : 0)) * 8 + member * 2 + (i & 1)] = d[i];
}

// In all three, c[16][8] = a[16][k] × b[k][8] + 1.
KERNEL mma_tf32(float* c, const unsigned* a, const unsigned* b) {
  int g = threadIdx.x / 4, m = threadIdx.x % 4;
  float d[4] = {1, 1, 1, 1};
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a[g * 8 + m]), "r"(a[(g + 8) * 8 + m]), "r"(a[g * 8 + m + 4]), "r"(a[(g + 8) * 8 + m + 4]),
        "r"(b[m * 8 + g]), "r"(b[(m + 4) * 8 + g]));
  store_tile(c, d);
}

// The bytes of b are unsigned, so they are moved up, and a second product takes that off again.
KERNEL mma_bytes(float* c, const float* a, const float* b) {
  int g = threadIdx.x / 4, m = threadIdx.x % 4, d[4] = {1, 1, 1, 1};
  unsigned left[4] = {}, moved[2] = {}, step = 200 * 0x01010101u;
  for (int i = 0; i < 16; i++) left[i / 4] |= (int(a[(g + i / 4 % 2 * 8) * 32 + i / 8 * 16 + m * 4 + i % 4]) & 255) << i % 4 * 8;
  for (int i = 0; i < 8; i++) moved[i / 4] |= (int(b[(i / 4 * 16 + m * 4 + i % 4) * 8 + g]) + 200u) << i % 4 * 8;
  int excess[4] = {};
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(moved[0]), "r"(moved[1]));
  for (int half = 0; half < 2; half++)
    asm("mma.sync.aligned.m16n8k16.row.col.s32.s8.u8.s32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+r"(excess[0]), "+r"(excess[1]), "+r"(excess[2]), "+r"(excess[3])
        : "r"(left[2 * half]), "r"(left[2 * half + 1]), "r"(step));
  float sums[4];
  for (int i = 0; i < 4; i++) sums[i] = d[i] - excess[i];
  store_tile(c, sums);
}

KERNEL mma_f16(float* c, const float* a, const float* b) {
  __shared__ alignas(16) unsigned short halves[32][16];  // a above b
  int t = threadIdx.x;
  for (int i = t; i < 256; i += 32) asm("cvt.rn.f16.f32 %0, %1;" : "=h"(halves[i / 16][i % 16]) : "f"(a[i]));
  for (int i = t; i < 128; i += 32) asm("cvt.rn.f16.f32 %0, %1;" : "=h"(halves[16 + i / 8][i % 8]) : "f"(b[i]));
  __syncwarp();
  unsigned x[4], y[2];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
               : "l"(&halves[t % 16][t / 16 * 8])
               : "memory");
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.b16 {%0,%1}, [%2];"
               : "=r"(y[0]), "=r"(y[1])
               : "l"(&halves[16 + t % 16][0])
               : "memory");
  float d[4] = {1, 1, 1, 1};
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]));
  store_tile(c, d);
}

// The kernels of kernels.cu: their answers, and their mistakes.
#include <cmath>

#include "harness.h"

namespace {

template <class T>
void check_math(const char* name, double tolerance) {
  std::vector<T> in;
  for (double x = 1e-3; in.size() < 70; x *= 1.45) in.push_back(x);  // the largest need the slow reduction of sin
  CUdeviceptr out = allocate(12 * in.size() * sizeof(T));
  OK(run(name, 1, in.size(), {out, upload(in)}));
  std::vector<T> got = download<T>(out, 12 * in.size());
  for (size_t i = 0; i < in.size(); i++) {
    double x = in[i];
    const double want[] = {sin(x),         cos(x),  exp(-x), log(x), erf(x),          tanh(x),
                           pow(x, T(1.7)), atan(x), sqrt(x), 1 / x,  fmod(x, T(0.3)), cbrt(x)};
    for (size_t f = 0; f < 12; f++)
      CHECK(std::abs(got[f * in.size() + i] - want[f]) <= tolerance * std::abs(want[f]) + 1e-40);
  }
}

void check_mma(const char* name, int depth) {
  std::vector<float> a(16 * depth), b(depth * 8), want(16 * 8, 1);
  for (float& x : a) x = rand() % 31 - 15;
  for (float& x : b) x = rand() % 31 - 15;
  for (int i = 0; i < 16 * 8; i++)
    for (int k = 0; k < depth; k++) want[i] += a[i / 8 * depth + k] * b[k * 8 + i % 8];
  CUdeviceptr c = allocate(want.size() * 4);
  OK(run(name, 1, 32, {c, upload(a), upload(b)}));
  CHECK(download<float>(c, want.size()) == want);
}

// faults runs a kernel whose first argument is 256 bytes, and expects an error that stays.
void faults(CUresult code, const char* reason, const char* name, unsigned threads, std::vector<u64> more) {
  in_process([&] {
    start();
    CUdeviceptr first = allocate(256);
    more.insert(more.begin(), first);
    RETURNS(code, run(name, 1, threads, more));
    CHECK(said(reason) && said(name));
    RETURNS(code, cuMemAlloc(&first, 4));
  });
}

}  // namespace

TEST(every_thread_of_a_grid_runs) {
  start();
  constexpr int count = 2 * 3 * 4 * 5 * 3 * 3;
  CUdeviceptr out = allocate(count * 4);
  void* params[] = {&out};
  OK(cuLaunchKernel(kernel("coordinates"), 2, 3, 4, 5, 3, 3, 0, stream, params, nullptr));
  std::vector<int> got = download<int>(out, count);
  for (int i = 0; i < count; i++) CHECK(got[i] == i);
}

TEST(libdevice_agrees_with_the_c_library) {
  start();
  check_math<float>("math32", 5e-7);
  check_math<double>("math64", 1e-15);
}

TEST(lanes_part_and_meet) {
  start();
  CUdeviceptr out = allocate(64 * 4);
  OK(run("diverge", 1, 64, {out}));
  std::vector<int> got = download<int>(out, 64);
  for (int t = 0; t < 64; t++) {
    int steps = 0, primes[] = {2, 3, 5, 7};
    for (int n = t + 1 + t / 8; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    CHECK(got[t ^ 1] == steps * primes[t % 4]);
  }
}

TEST(shuffles_votes_and_counting_barriers) {
  start();
  CUdeviceptr out = allocate(9 * 64 * 4);
  OK(run("collectives", 1, 64, {out}));
  std::vector<int> got = download<int>(out, 9 * 64);
  for (int t = 0; t < 64; t++) {
    bool first = t < 32;
    const int want[] = {t % 8 < 3 ? t : t - 3,
                        t % 16 > 12 ? t : t + 3,
                        t / 4 * 4 + 1,
                        int(first ? 0x49249249 : 0x92492492),
                        first,
                        !first,
                        first ? 496 : 1520,
                        13,
                        1};
    for (int i = 0; i < 9; i++) CHECK(got[i * 64 + t] == want[i]);
  }
}

TEST(atomics_add_up) {
  start();
  CUdeviceptr counts = upload<int>({0, 0, 0, 0}), sum = upload<float>({0});
  OK(run("atomics", 3, 100, {counts, sum}));
  CHECK(download<int>(counts, 4) == std::vector{300, -99, 1, 1});
  CHECK(download<float>(sum, 1)[0] == 150);
}

TEST(tensor_cores_multiply) {
  start();
  check_mma("mma_tf32", 8);
  check_mma("mma_f16", 16);
  check_mma("mma_bytes", 32);
}

TEST(an_asynchronous_copy_arrives_when_awaited) {
  start();
  CUdeviceptr out = allocate(16), in = upload<int>({1, 2});
  OK(run("copy_async", 1, 1, {out, in, 1}));
  CHECK(download<int>(out, 4) == std::vector{1, 2, 0, 0});
  OK(run("copy_async", 1, 1, {out, in, 0}));
  CHECK(word_at(out) == -1);
}

TEST(fresh_memory_is_poison) {
  start();
  CUdeviceptr out = allocate(4);
  CHECK(std::isnan(download<float>(out, 1)[0]));
  OK(run("put", 1, 1, {out, 0}));
  OK(run("read_shared", 1, 1, {out, 3}));
  CHECK(word_at(out) == -1);
}

TEST(accesses_stay_in_bounds) {
  faults(CUDA_ERROR_ILLEGAL_ADDRESS, "shared address", "read_shared", 1, {4});
  faults(CUDA_ERROR_ILLEGAL_ADDRESS, "shared address", "read_shared", 1, {-1ull});
  faults(CUDA_ERROR_ILLEGAL_ADDRESS, "shared address", "use_dynamic", 1, {0});
  faults(CUDA_ERROR_ILLEGAL_ADDRESS, "local address", "read_local", 1, {4});
  faults(CUDA_ERROR_ILLEGAL_ADDRESS, "global address", "increment", 1, {u64(&stream)});
  for (s64 offset : {-4, 256}) {
    in_process([&] {
      start();
      CUdeviceptr out = allocate(256);
      OK(run("put", 1, 1, {out + 252, 0}));
      RETURNS(CUDA_ERROR_ILLEGAL_ADDRESS, run("put", 1, 1, {out + offset, 0}));
    });
  }
}

TEST(freed_memory_is_out_of_bounds) {
  start();
  CUdeviceptr freed = allocate(4);
  OK(cuMemFree(freed));
  allocate(4);
  RETURNS(CUDA_ERROR_ILLEGAL_ADDRESS, run("put", 1, 1, {freed, 0}));
}

TEST(vectors_must_be_aligned) {
  start();
  CUdeviceptr memory = allocate(64);
  OK(run("copy4", 1, 1, {memory, memory + 16}));
  RETURNS(CUDA_ERROR_MISALIGNED_ADDRESS, run("copy4", 1, 1, {memory, memory + 24}));
}

TEST(a_missing_barrier_is_a_race) {
  constexpr u64 no_first = 1, no_second = 2, warp_barrier = 4;
  faults(CUDA_ERROR_LAUNCH_FAILED, "race", "exchange", 64, {32, no_first});
  faults(CUDA_ERROR_LAUNCH_FAILED, "race", "exchange", 64, {32, no_second});
  faults(CUDA_ERROR_LAUNCH_FAILED, "race", "exchange", 64, {1, no_first});
  faults(CUDA_ERROR_LAUNCH_FAILED, "race", "exchange", 64, {32, no_first | warp_barrier});
  start();
  CUdeviceptr out = allocate(256);
  OK(run("exchange", 2, 64, {out, 1, no_first | warp_barrier}));
  OK(run("exchange", 2, 64, {out, 32, 0}));
  CHECK(word_at(out + 5 * 4) == 7);
}

TEST(a_barrier_in_a_branch_is_a_deadlock) {
  faults(CUDA_ERROR_LAUNCH_FAILED, "deadlock", "split_barrier", 64, {7});
  faults(CUDA_ERROR_LAUNCH_FAILED, "deadlock", "split_barrier", 64, {32});
}

TEST(blocks_run_in_no_fixed_order) {
  start();
  CUdeviceptr out = allocate(4);
  int seen = 0;
  for (int i = 0; i < 32; i++) OK(run("last_block", 3, 1, {out})), seen |= 1 << word_at(out);
  CHECK(seen == 0b111);
}

TEST(launches_keep_to_limits) {
  start();
  CUfunction bounded = kernel("bounded"), dynamic = kernel("use_dynamic");
  CUdeviceptr out = allocate(4);
  OK(launch(bounded, 1, 64, {}));
  RETURNS(CUDA_ERROR_INVALID_VALUE, launch(bounded, 1, 65, {}));
  RETURNS(CUDA_ERROR_INVALID_VALUE, launch(bounded, 0, 1, {}));
  RETURNS(CUDA_ERROR_INVALID_VALUE, launch(kernel("put"), 1, 1025, {out, 0}));
  RETURNS(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(bounded, 1, 65536, 1, 1, 1, 1, 0, stream, nullptr, nullptr));
  RETURNS(CUDA_ERROR_INVALID_VALUE, launch(dynamic, 1, 1, {out, 16383}, stream, 65536));
  RETURNS(CUDA_ERROR_INVALID_VALUE,
          cuFuncSetAttribute(dynamic, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 100 << 10));
  OK(cuFuncSetAttribute(dynamic, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 65536));
  OK(launch(dynamic, 1, 1, {out, 16383}, stream, 65536));
  CHECK(word_at(out) == 7);
}

// Host memory, and copies.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness.h"

namespace {

constexpr size_t segment_size = 1 << 17;

struct Segment {
  int file = memfd_create("segment", 0);
  int* words;

  explicit Segment(int rights = PROT_READ | PROT_WRITE, void* over = nullptr) {
    OK(ftruncate(file, segment_size));
    words = static_cast<int*>(mmap(over, segment_size, rights, MAP_SHARED | (over ? MAP_FIXED : 0), file, 0));
    CHECK(words != MAP_FAILED);
  }
};

// spoils_copy does something to a registered segment while a copy from it is queued.
void spoils_copy(const char* reason, const std::function<void(Segment&)>& mistake) {
  in_process([&] {
    start();
    Segment segment;
    OK(cuMemHostRegister(segment.words, segment_size, 0));
    OK(cuMemcpyHtoDAsync(allocate(4), segment.words, 4, stream));
    mistake(segment);
    segment.words[0] = 1;
    RETURNS(CUDA_ERROR_ILLEGAL_ADDRESS, cuStreamSynchronize(stream));
    CHECK(said(reason));
  });
}

}  // namespace

TEST(the_host_cannot_read_device_memory) {
  start();
  int ends[2];
  OK(pipe(ends));
  CHECK(write(ends[1], reinterpret_cast<void*>(allocate(4)), 4) < 0 && errno == EFAULT);
}

TEST(copies_stay_in_bounds) {
  start();
  int words[2] = {};
  CUdeviceptr x = allocate(4);
  RETURNS(CUDA_ERROR_INVALID_VALUE, cuMemcpyHtoDAsync(x, words, 8, stream));
  RETURNS(CUDA_ERROR_INVALID_VALUE, cuMemcpyDtoHAsync(words, x + 1, 4, stream));
  RETURNS(CUDA_ERROR_INVALID_VALUE, cuMemcpyHtoDAsync(x, reinterpret_cast<void*>(x), 4, stream));
  RETURNS(CUDA_ERROR_INVALID_VALUE, cuMemFree(x + 1));
  OK(cuMemsetD32Async(x, 9, 1, stream));
  CUdeviceptr y = allocate(4);
  OK(cuMemcpyDtoDAsync(y, x, 4, stream));
  CHECK(word_at(y) == 9);
}

TEST(pinned_memory_is_touched_when_the_copy_runs) {
  start();
  Segment segment;
  int* words = segment.words;
  CUdeviceptr x = allocate(4);
  OK(cuMemHostRegister(words, segment_size, 0));
  OK(cuMemcpyHtoDAsync(x, &words[0], 4, stream));
  OK(cuMemcpyDtoHAsync(&words[1], x, 4, stream));
  words[0] = 7;
  CHECK(words[1] == 0);
  OK(cuStreamSynchronize(stream));
  CHECK(words[1] == 7);
  OK(cuMemHostUnregister(words));
  OK(cuMemcpyHtoDAsync(x, &words[0], 4, stream));
  words[0] = 8;
  CHECK(word_at(x) == 7);
}

TEST(kernels_reach_mapped_memory) {
  start();
  void* host;
  CUdeviceptr mapped;
  OK(cuMemHostAlloc(&host, 4, CU_MEMHOSTALLOC_DEVICEMAP));
  OK(cuMemHostGetDevicePointer(&mapped, host, 0));
  OK(run("put", 1, 1, {mapped, 3}));
  CHECK(*static_cast<int*>(host) == 3);
  OK(cuMemFreeHost(host));
  RETURNS(CUDA_ERROR_ILLEGAL_ADDRESS, run("put", 1, 1, {mapped, 3}));
}

TEST(registration_has_its_rules) {
  start();
  Segment writable, read_only(PROT_READ);
  CUdeviceptr x = allocate(16);
  OK(cuMemHostRegister(writable.words, 8, 0));
  RETURNS(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, cuMemHostRegister(writable.words + 1, 8, 0));
  RETURNS(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, cuMemHostUnregister(writable.words + 1));
  RETURNS(CUDA_ERROR_INVALID_VALUE, cuMemcpyHtoDAsync(x, writable.words, 16, stream));
  RETURNS(CUDA_ERROR_INVALID_VALUE, cuMemHostRegister(read_only.words, segment_size, 0));
  OK(cuMemHostRegister(read_only.words, segment_size, CU_MEMHOSTREGISTER_READ_ONLY));
  RETURNS(CUDA_ERROR_INVALID_VALUE, cuMemcpyDtoHAsync(read_only.words, x, 4, stream));
  OK(munmap(writable.words, segment_size));
  RETURNS(CUDA_ERROR_INVALID_VALUE, cuMemHostUnregister(writable.words));
}

TEST(registered_pages_must_stay) {
  spoils_copy("no longer pinned", [](Segment& s) { OK(cuMemHostUnregister(s.words)); });
  spoils_copy("unmapped", [](Segment& s) { Segment(PROT_READ | PROT_WRITE, s.words); });
  if (access("/proc/self/pagemap", R_OK))
    std::puts("skipped: holes cannot be seen without /proc/self/pagemap"), std::fflush(stdout);
  else
    spoils_copy("hole",
                [](Segment& s) { OK(fallocate(s.file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, segment_size)); });
}

// Device memory, and copies.
#include <cstring>

#include "driver.h"

namespace driver {
namespace {

// Each allocation has a range of addresses to itself for ever, and no process can map any of them. It starts 256 bytes
// before a multiple of 4 GiB, so that neither greater alignment nor 32-bit arithmetic works by luck.
constexpr u64 first_address = 1ull << 62, range_bits = 36, start_in_range = (1ull << 32) - 256;

struct Allocation {
  CUcontext context;
  ptx::Region region;
};

std::vector<Allocation> allocations;

Allocation* allocation_at(u64 address) {
  u64 index = (address - first_address) >> range_bits;
  return index < allocations.size() && allocations[index].region.holds(address, 1) ? &allocations[index] : nullptr;
}

// A copy is checked when it is submitted, and again when it runs, since the memory may be gone by then.
std::function<u8*()> device_range(u64 address, u64 size) {
  CUctx_st& context = current_context();
  device_bytes(context, address, size, CUDA_ERROR_INVALID_VALUE);
  return [&context, address, size] { return device_bytes(context, address, size, CUDA_ERROR_ILLEGAL_ADDRESS); };
}

bool is_pinned(const void* host, u64 size, bool written, CUstream_st& stream) {
  require(host && u64(host) < first_address, "the host address is null or a device's");
  ptx::Region pinned = pinned_region(u64(host));
  if (!pinned.size) {
    forbid_if_capturing(stream, "a copy of pageable memory");
    return false;
  }
  require(pinned.holds(u64(host), size), "the copy runs past the end of pinned memory");
  require(pinned.writable || !written, "the memory was registered read-only");
  return true;
}

// Pageable memory is read at once, but even a synchronous call may return before the bytes reach the device.
void copy_to_device(u64 to, const void* from, u64 size, CUstream handle, bool synchronous) {
  auto stream = stream_of(handle);
  if (!size) return;
  auto target = device_range(to, size);
  if (is_pinned(from, size, false, *stream)) {
    Mark done = submit(stream, [=] { check_pinned(u64(from), size), std::memcpy(target(), from, size); });
    if (synchronous) wait(done);
  } else {
    auto staged = std::make_shared<std::string>(static_cast<const char*>(from), size);
    submit(stream, [=] { std::memcpy(target(), staged->data(), size); });
  }
}

// A copy to pageable memory is always synchronous, and the log shows that wait.
void copy_to_host(void* to, u64 from, u64 size, CUstream handle, bool synchronous) {
  auto stream = stream_of(handle);
  if (!size) return;
  auto source = device_range(from, size);
  bool pinned = is_pinned(to, size, true, *stream);
  Mark done = submit(stream, [=] {
    if (pinned) check_pinned(u64(to), size);
    std::memcpy(to, source(), size);
  });
  if (!synchronous && !pinned) log_call("hidden wait", "for a copy to pageable memory");
  if (synchronous || !pinned) wait(done);
}

void copy_on_device(u64 to, u64 from, u64 size, CUstream handle) {
  auto stream = stream_of(handle);
  if (!size) return;
  require(to - from >= size && from - to >= size, "the ranges overlap");
  submit(stream, [size, target = device_range(to, size), source = device_range(from, size)] {
    std::memcpy(target(), source(), size);
  });
}

template <class T>
void fill(u64 to, T value, u64 count, CUstream handle) {
  auto stream = stream_of(handle);
  if (!count) return;
  require(to % sizeof(T) == 0, "the address is misaligned");
  submit(stream, [=, target = device_range(to, count * sizeof(T))] {
    std::fill_n(reinterpret_cast<T*>(target()), count, value);
  });
}

}  // namespace

ptx::Region allocate(CUctx_st& context, u64 size) {
  require(size > 0, "an allocation of no bytes");
  bool fits = size <= settings().memory - context.allocated && size < (1ull << range_bits) - start_in_range;
  u8* bytes = fits ? new (std::nothrow) u8[size] : nullptr;
  if (!bytes) throw Error{CUDA_ERROR_OUT_OF_MEMORY, ""};
  std::memset(bytes, poison, size);
  context.allocated += size;
  allocations.push_back({&context, {first_address + (allocations.size() << range_bits) + start_in_range, size, bytes}});
  return allocations.back().region;
}

void release(u64 address) {
  Allocation* allocation = allocation_at(address);
  require(allocation && allocation->region.address == address, "the address is not the start of a live allocation");
  allocation->context->allocated -= allocation->region.size;
  delete[] allocation->region.bytes;
  *allocation = {};
}

void release_all(CUctx_st& context) {
  for (Allocation& allocation : allocations)
    if (allocation.context == &context) release(allocation.region.address);
}

ptx::Region device_region(const CUctx_st& context, u64 address) {
  Allocation* allocation = allocation_at(address);
  return allocation && allocation->context == &context ? allocation->region : mapped_region(context, address);
}

u8* device_bytes(const CUctx_st& context, u64 address, u64 size, CUresult otherwise) {
  ptx::Region region = device_region(context, address);
  if (!region.holds(address, size))
    fail(otherwise, "%lu bytes at %#lx are not within an allocation of this GPU", size, address);
  return region.bytes + (address - region.address);
}

}  // namespace driver

using namespace driver;
using std::to_string;

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  LOGGED_ENTRY(to_string(size), {
    forbid_unsafe_call();
    *address = allocate(current_context(), size).address;
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  ENTRY(context, {
    forbid_unsafe_call();
    wait_for_context();
    if (address) release(address);
  });
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  ENTRY(context, { *total = settings().memory, *free = *total - current_context().allocated; });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  LOGGED_ENTRY(to_string(size), { copy_to_device(to, from, size, nullptr, true); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  LOGGED_ENTRY(to_string(size), { copy_to_device(to, from, size, stream, false); });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  LOGGED_ENTRY(to_string(size), { copy_to_host(to, from, size, nullptr, true); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  LOGGED_ENTRY(to_string(size), { copy_to_host(to, from, size, stream, false); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  LOGGED_ENTRY(to_string(size), { copy_on_device(to, from, size, stream); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, u8 value, size_t count, CUstream stream) {
  LOGGED_ENTRY(to_string(count), { fill(to, value, count, stream); });
}

CUresult cuMemsetD32Async(CUdeviceptr to, u32 value, size_t count, CUstream stream) {
  LOGGED_ENTRY(to_string(count * 4), { fill(to, value, count, stream); });
}

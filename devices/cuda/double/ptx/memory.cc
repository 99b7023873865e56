// The checks on every access that a kernel makes.
#include <cstring>

#include "machine.h"

namespace ptx {
namespace {

const char* const access_names[] = {"read", "write", "atomic update"};

[[noreturn]] void bad_access(CUresult code, const char* problem, u32 thread, Space space, u64 address, u32 size,
                             Access access) {
  static const char* const spaces[] = {"generic", "global", "shared", "local", "param"};
  fail(code, "thread %u: %s of %u bytes at %s address %#lx is %s", thread, access_names[int(access)], size,
       spaces[int(space)], address, problem);
}

}  // namespace

SharedMemory::SharedMemory(const Kernel& kernel, u32 dynamic_bytes)
    : extents(kernel.shared), granule_shift(std::countr_zero(kernel.shared_granule)) {
  if (dynamic_bytes) extents.push_back({dynamic_shared_address, dynamic_bytes});
  if (extents.empty()) return;
  bytes.resize(extents.back().offset + extents.back().size);
  cells.resize(bytes.size() >> granule_shift);
  for (auto [offset, size] : extents)
    for (u32 i = offset >> granule_shift; i < (offset + size) >> granule_shift; i++) cells[i].mapped = true;
}

void SharedMemory::start_block() {
  for (auto [offset, size] : extents) std::memset(&bytes[offset], poison, size);
  synchronize_block();
}

// ordered says whether the touches are sure to have happened before what the thread does now.
inline bool SharedMemory::ordered(const Touches& past, u32 thread) const {
  if (past.time < block_epoch || (past.lowest == thread && past.highest == thread)) return true;
  u32 warp = thread / warp_size;
  return past.time < warp_epochs[warp] && past.lowest / warp_size == warp && past.highest / warp_size == warp;
}

inline u8* SharedMemory::touch(u32 thread, u32 address, u32 size, Access access, const u8* stored) {
  for (u64 i = address >> granule_shift, end = (u64(address) + size) >> granule_shift; i < end; i++) {
    if (i >= cells.size() || !cells[i].mapped)
      bad_access(CUDA_ERROR_ILLEGAL_ADDRESS, "out of bounds", thread, Space::shared, address, size, access);
    Cell& cell = cells[i];
#pragma GCC unroll 3
    for (int kind = 0; kind < 3; kind++) {
      const Touches& past = cell.by[kind];
      bool alike = Access(kind) == access;
      if ((alike && access != Access::write) || ordered(past, thread)) continue;
      u64 start = i << granule_shift;
      if (alike && stored && !std::memcmp(&bytes[start], stored + (start - address), 1 << granule_shift)) continue;
      fail(CUDA_ERROR_LAUNCH_FAILED,
           "race at shared address %#x: no barrier between a %s by thread %u and a %s by thread %u", address,
           access_names[kind], past.lowest == thread ? past.highest : past.lowest, access_names[int(access)], thread);
    }
    Touches& own = cell.by[int(access)];
    if (ordered(own, thread)) own = {clock, u16(thread), u16(thread)};
    else own = {clock, std::min(own.lowest, u16(thread)), std::max(own.highest, u16(thread))};
  }
  return &bytes[address];
}

u8* Warp::locate(int lane, Space space, u64 address, u32 size, Access access, const u8* stored) {
  u32 thread = index * warp_size + lane;
  if (space == Space::generic) {
    space = Space::global;
    for (Space other : {Space::shared, Space::local, Space::param})
      if (address >> 32 == window(other) >> 32) space = other;
  }
  if (space != Space::global) address = u32(address);
  if (address & (size - 1))
    bad_access(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned", thread, space, address, size, access);
  if (space == Space::shared) return block.shared.touch(thread, address, size, access, stored);

  Region region;
  if (space == Space::global) {
    if (!block.recent.holds(address, size)) block.recent = block.memory(address);
    region = block.recent;
  } else if (space == Space::local) {
    region = {0, block.kernel.local_bytes, block.local.data() + thread * block.kernel.local_bytes};
  } else {
    region = {0, block.launch.params.size(), const_cast<u8*>(block.launch.params.data()), false};
  }
  if (!region.holds(address, size))
    bad_access(CUDA_ERROR_ILLEGAL_ADDRESS, "out of bounds", thread, space, address, size, access);
  if (access != Access::read && !region.writable)
    bad_access(CUDA_ERROR_ILLEGAL_ADDRESS, "to read-only memory", thread, space, address, size, access);
  return region.bytes + (address - region.address);
}

}  // namespace ptx

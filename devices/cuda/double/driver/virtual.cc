// Virtual memory management: reserved addresses, and the memory that is mapped to them.
#include "driver.h"

namespace driver {
namespace {

// Physical memory lasts until its handle is released and it is unmapped. It is an allocation whose address nobody learns.
struct Physical {
  CUcontext context;
  ptx::Region region;
  ~Physical() {
    if (device_region(*context, region.address).size) release(region.address);  // or else it went with its context
  }
};

struct Mapped {
  std::shared_ptr<Physical> memory;
  bool accessible = false;
};

// These are never destroyed, since the allocations may be gone by then.
auto& handles = *new std::map<u64, std::shared_ptr<Physical>>;
auto& mappings = *new std::map<u64, Mapped>;
std::map<u64, u64> reservations;
u64 next_reservation = 3ull << 61, last_handle;

u64 granule() {
  if (!settings().granularity) throw Error{CUDA_ERROR_NOT_SUPPORTED, ""};
  return settings().granularity;
}

void require_granules(u64 size) { require(size > 0 && size % granule() == 0, "the size is not a number of granules"); }

void require_own(const CUmemLocation& location) {
  require(location.type == CU_MEM_LOCATION_TYPE_DEVICE && location.id == current_context().device,
          "the location is not the current GPU");
}

bool is_reserved(u64 address, u64 size) {
  for (auto [start, length] : reservations)
    if (ptx::Region{start, length}.holds(address, size)) return true;
  return false;
}

bool any_mapped(u64 address, u64 size) {
  auto after = mappings.lower_bound(address + size);
  if (after == mappings.begin()) return false;
  auto& [start, mapped] = *--after;
  return start + mapped.memory->region.size > address;
}

Mapped& whole_mapping(u64 address, u64 size) {
  auto found = mappings.find(address);
  require(found != mappings.end() && found->second.memory->region.size == size, "the range is not one whole mapping");
  return found->second;
}

}  // namespace

ptx::Region mapped_region(const CUctx_st& context, u64 address) {
  auto after = mappings.upper_bound(address);
  if (after == mappings.begin()) return {};
  auto& [start, mapped] = *--after;
  ptx::Region region{start, mapped.memory->region.size, mapped.memory->region.bytes};
  return mapped.accessible && mapped.memory->context == &context && region.holds(address, 1) ? region : ptx::Region{};
}

}  // namespace driver

using namespace driver;

CUresult cuMemGetAllocationGranularity(size_t* size, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags) {
  ENTRY(context, { require_own(properties->location), *size = granule(); });
}

CUresult cuMemAddressReserve(CUdeviceptr* address, size_t size, size_t alignment, CUdeviceptr at,
                             unsigned long long flags) {
  ENTRY(context, {
    require_granules(size);
    require(!alignment && !at && !flags, "the double takes no alignment, address or flags");
    *address = next_reservation;
    reservations[next_reservation] = size;
    next_reservation += size + granule();
  });
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
  ENTRY(context, {
    require(reservations.contains(address) && reservations[address] == size, "the range is not one whole reservation");
    require(!any_mapped(address, size), "part of the range is still mapped");
    reservations.erase(address);
  });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t size, const CUmemAllocationProp* properties,
                     unsigned long long flags) {
  LOGGED_ENTRY(std::to_string(size), {
    forbid_unsafe_call();
    require_granules(size);
    require_own(properties->location);
    require(properties->type == CU_MEM_ALLOCATION_TYPE_PINNED && !flags, "unknown type or flags");
    std::shared_ptr<Physical> memory(new Physical{&current_context(), allocate(current_context(), size)});
    *handle = ++last_handle;
    handles[last_handle] = memory;
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  ENTRY(context, { require(handles.erase(handle), "the handle is not a live one"); });
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
  ENTRY(context, {
    require(handles.contains(handle) && handles[handle]->region.size == size && !offset && !flags,
            "a mapping takes the whole of a live handle");
    require(is_reserved(address, size), "the range is not reserved");
    require(address % granule() == 0 && !any_mapped(address, size), "the range is misaligned, or mapped already");
    mappings[address] = {handles[handle]};
  });
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc* list, size_t count) {
  ENTRY(context, {
    require(count == 1 && list->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE, "the double grants only full access");
    require_own(list->location);
    whole_mapping(address, size).accessible = true;
  });
}

// It waits for nothing, so queued work that needs the range faults.
CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
  LOGGED_ENTRY(std::to_string(size), {
    forbid_unsafe_call();
    whole_mapping(address, size);
    mappings.erase(address);
  });
}

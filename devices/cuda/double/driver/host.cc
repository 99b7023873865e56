// Pinned host memory.
//
// A real driver holds the physical pages. If the process maps something else at the address, or a hole is punched in
// the file, the GPU goes on using the old pages without a word. Here that is an error.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "driver.h"

namespace driver {
namespace {

const u64 page = sysconf(_SC_PAGESIZE);

u64 page_start(u64 address) { return address & -page; }
u64 page_end(u64 address) { return page_start(address + page - 1); }

// Mapping is what /proc/self/maps says of a range.
struct Mapping {
  bool readable = false, writable = true, shared = false;
  u64 inode = 0, offset = 0;  // at its start
};

Mapping mapping_of(u64 address, u64 size) {
  Mapping mapping;
  FILE* maps = std::fopen("/proc/self/maps", "re");
  if (!maps) fail(CUDA_ERROR_OPERATING_SYSTEM, "/proc/self/maps: %s", std::strerror(errno));
  u64 start, end, offset, inode, covered = address;
  char rights[5];
  while (!mapping.readable &&
         std::fscanf(maps, "%lx-%lx %4s %lx %*s %lu%*[^\n]", &start, &end, rights, &offset, &inode) == 5) {
    if (end <= covered) continue;
    if (start > covered || rights[0] != 'r') break;
    if (covered == address && inode) mapping.inode = inode, mapping.offset = offset + address - start;
    mapping.writable &= rights[1] == 'w';
    mapping.shared = rights[3] == 's';
    covered = end;
    mapping.readable = covered >= address + size;
  }
  std::fclose(maps);
  return mapping;
}

struct Pin {
  ptx::Region region;
  bool registered;  // and not allocated by the driver
  Mapping mapping{};
  // A second mapping of shared pages, touched once. A hole empties its page table, and nothing fills it again.
  u8* witness = nullptr;

  u64 first_page() const { return page_start(region.address); }
  u64 span() const { return page_end(region.address + region.size) - first_page(); }
};

std::map<u64, Pin> pins;

const Pin* pin_at(u64 address) {
  auto after = pins.upper_bound(address);
  return after != pins.begin() && (--after)->second.region.holds(address, 1) ? &after->second : nullptr;
}

u8* map_witness(const Pin& pin) {
  void* mapped = mremap(reinterpret_cast<void*>(pin.first_page()), 0, pin.span(), MREMAP_MAYMOVE);
  if (mapped == MAP_FAILED) return nullptr;
  for (u64 offset = 0; offset < pin.span(); offset += page) static_cast<volatile u8*>(mapped)[offset];
  mlock(mapped, pin.span());  // so that reclaim is not taken for a hole; beyond the limit it merely may be
  return static_cast<u8*>(mapped);
}

// Where there is no pagemap, holes go unseen.
bool has_hole(const u8* start, u64 size) {
  static const int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  std::vector<u64> entries((page_end(u64(start) + size) - page_start(u64(start))) / page);
  if (pread(pagemap, entries.data(), entries.size() * 8, u64(start) / page * 8) != s64(entries.size() * 8))
    return false;
  for (u64 entry : entries)
    if (entry >> 62 == 0) return true;  // neither present nor swapped
  return false;
}

void check_still_mapped(const Pin& pin, CUresult otherwise) {
  Mapping now = mapping_of(pin.region.address, pin.region.size);
  if (!now.readable || now.inode != pin.mapping.inode || now.offset != pin.mapping.offset)
    fail(otherwise, "host memory at %#lx was unmapped while it was registered", pin.region.address);
}

void* allocate_host(u64 size) {
  forbid_unsafe_call();
  require(size > 0, "an allocation of no bytes");
  void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (bytes == MAP_FAILED) throw Error{CUDA_ERROR_OUT_OF_MEMORY, ""};
  std::memset(bytes, poison, size);
  pins[u64(bytes)] = {{u64(bytes), size, static_cast<u8*>(bytes)}, false};
  return bytes;
}

void register_host(void* bytes, u64 size, unsigned flags) {
  forbid_unsafe_call();
  require(bytes && size, "an empty range");
  require(!(flags & ~(CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_READ_ONLY)),
          "unknown flags");
  if (settings().refuse_register) throw Error{CUDA_ERROR_NOT_SUPPORTED, ""};
  bool writable = !(flags & CU_MEMHOSTREGISTER_READ_ONLY);
  Pin pin{{u64(bytes), size, static_cast<u8*>(bytes), writable}, true, mapping_of(u64(bytes), size)};
  for (auto& [address, other] : pins)
    if (pin.first_page() < other.first_page() + other.span() && other.first_page() < pin.first_page() + pin.span())
      fail(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "the range shares a page with the one pinned at %#lx", address);
  require(pin.mapping.readable, "the range is not mapped");
  require(pin.mapping.writable || !writable, "a read-only mapping needs CU_MEMHOSTREGISTER_READ_ONLY");
  if (pin.mapping.shared) pin.witness = map_witness(pin);
  pins[u64(bytes)] = pin;
}

Pin remove_pin(void* start, bool registered, CUresult otherwise) {
  auto found = pins.find(u64(start));
  if (found == pins.end() || found->second.registered != registered)
    fail(otherwise, "no such range starts at %p", start);
  return pins.extract(found).mapped();
}

}  // namespace

ptx::Region pinned_region(u64 address) {
  const Pin* pin = pin_at(address);
  return pin ? pin->region : ptx::Region{};
}

void check_pinned(u64 address, u64 size) {
  const Pin* pin = pin_at(address);
  if (!pin || !pin->region.holds(address, size))
    fail(CUDA_ERROR_ILLEGAL_ADDRESS, "host memory at %#lx is no longer pinned when its copy runs", address);
  if (pin->registered) check_still_mapped(*pin, CUDA_ERROR_ILLEGAL_ADDRESS);
  if (pin->witness && has_hole(pin->witness + (address - pin->first_page()), size))
    fail(CUDA_ERROR_ILLEGAL_ADDRESS, "a hole was punched in host memory at %#lx while it was registered", address);
}

}  // namespace driver

using namespace driver;

CUresult cuMemAllocHost(void** bytes, size_t size) {
  LOGGED_ENTRY(std::to_string(size), { *bytes = allocate_host(size); });
}

CUresult cuMemHostAlloc(void** bytes, size_t size, unsigned flags) {
  LOGGED_ENTRY(std::to_string(size), {
    require(flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED, "unknown flags");
    *bytes = allocate_host(size);
  });
}

CUresult cuMemFreeHost(void* bytes) {
  ENTRY(context, {
    forbid_unsafe_call();
    wait_for_context();
    munmap(bytes, remove_pin(bytes, false, CUDA_ERROR_INVALID_VALUE).span());
  });
}

CUresult cuMemHostRegister(void* bytes, size_t size, unsigned flags) {
  LOGGED_ENTRY(std::to_string(size), { register_host(bytes, size, flags); });
}

CUresult cuMemHostUnregister(void* bytes) {
  ENTRY(context, {
    forbid_unsafe_call();
    Pin pin = remove_pin(bytes, true, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    if (pin.witness) munmap(pin.witness, pin.span());
    check_still_mapped(pin, CUDA_ERROR_INVALID_VALUE);
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* bytes, unsigned flags) {
  ENTRY(context, {
    require(flags == 0 && pin_at(u64(bytes)), "the memory is not pinned, or the flags are not 0");
    *address = u64(bytes);
  });
}

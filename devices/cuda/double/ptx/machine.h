// The state of a running block, as the handlers of instructions see it.
#pragma once

#include <bit>
#include <utility>

#include "ptx.h"

namespace ptx {

constexpr Mask all_lanes = ~0u;

using Register = std::array<u64, warp_size>;

// The first slots. The sink takes results that nobody reads; tid, ntid, ctaid and nctaid are three slots each.
enum Special : Slot {
  sink,
  tid,
  ntid = tid + 3,
  ctaid = ntid + 3,
  nctaid = ctaid + 3,
  laneid = nctaid + 3,
  warpid,
  lanemask_eq,
  lanemask_lt,
  lanemask_le,
  lanemask_gt,
  lanemask_ge,
  dynamic_smem_size,
  carry,
  first_free_slot
};

// Dynamic shared memory starts here, after all static variables, and is aligned to no more than it need be.
constexpr u32 dynamic_shared_address = (64 << 10) + 16;

// window is where a space appears among generic addresses.
constexpr u64 window(Space space) { return space <= Space::global ? 0 : (0x20ull + u64(space)) << 56; }

enum class Access : u8 { read, write, atomic };

// SharedMemory finds races: two threads touch a cell with no barrier between them, and one of them changes it.
class SharedMemory {
 public:
  SharedMemory(const Kernel&, u32 dynamic_bytes);
  void start_block();
  void synchronize_block() { block_epoch = ++clock; }
  void synchronize_warp(u32 warp) { warp_epochs[warp] = ++clock; }
  // stored is what a write will store: threads may race to store the same value.
  u8* touch(u32 thread, u32 address, u32 size, Access, const u8* stored);

 private:
  struct Touches {
    u32 time = 0;
    u16 lowest = 0, highest = 0;  // of the threads
  };
  struct Cell {
    std::array<Touches, 3> by;  // Access
    bool mapped = false;
  };
  bool ordered(const Touches&, u32 thread) const;

  std::vector<Extent> extents;
  std::vector<u8> bytes;
  std::vector<Cell> cells;
  int granule_shift;
  u32 clock = 0, block_epoch = 0;
  std::array<u32, 32> warp_epochs{};
};

struct Block {
  const Kernel& kernel;
  const Launch& launch;
  const Memory& memory;
  SharedMemory shared;
  Region recent{};  // the last one used, which is likely to be the next
  std::vector<u8> local{};
  struct Tally {
    u32 threads = 0, ayes = 0;
  } tally{}, last_tally{};  // of bar.red, before and after the barrier
};

// Path is the lanes of a warp that are at the same instruction.
struct Path {
  u32 pc;
  Mask lanes;
};

// AsyncCopy is a cp.async that has not been waited for.
struct AsyncCopy {
  u32 lane, group, address, size;
  std::array<u8, 16> bytes;
};

struct Warp {
  Block& block;
  u32 index;
  Register* registers;
  std::vector<Path> paths{};
  std::vector<AsyncCopy> copies{};
  std::array<u32, warp_size> committed_groups{};

  Register& operator[](Slot slot) { return registers[slot]; }
  [[gnu::noinline]] void write(Slot, const Register& values, Mask);
  Mask true_lanes(Slot predicate);
  // locate checks an access and returns the bytes.
  u8* locate(int lane, Space, u64 address, u32 size, Access, const u8* stored = nullptr);
};

template <class F>
void for_lanes(Mask lanes, F visit) {
  for (; lanes; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

// lanewise is the handler that sets r[0] to F(form, r[1], … r[arity]). F sees idle lanes too, so it must not trap.
template <class F, int arity>
void lanewise(Warp& warp, const Instruction& in, Mask lanes) {
  [&]<int... i>(std::integer_sequence<int, i...>) {
    const Form form = in.form;
    const u64* sources[] = {warp[in.r[i + 1]].data()...};
    Register partial;
    u64* result = lanes == all_lanes ? warp[in.r[0]].data() : partial.data();
#pragma GCC ivdep
    for (int lane = 0; lane < warp_size; lane++) result[lane] = F{}(form, sources[i][lane]...);
    if (lanes != all_lanes) warp.write(in.r[0], partial, lanes);
  }(std::make_integer_sequence<int, arity>{});
}

}  // namespace ptx

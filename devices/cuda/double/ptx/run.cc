// The scheduler. Blocks run one after another, and each warp runs alone from barrier to barrier.
#include <cstring>

#include "machine.h"

namespace ptx {

void Warp::write(Slot slot, const Register& values, Mask lanes) {
  Register& result = registers[slot];
  for_lanes(lanes, [&](int lane) { result[lane] = values[lane]; });
}

Mask Warp::true_lanes(Slot predicate) {
  u64 lanes = 0;
  for (u64 lane = 0; lane < warp_size; lane++) lanes |= (registers[predicate][lane] & 1) << lane;
  return lanes;
}

namespace {

Mask guarded(Warp& warp, const Instruction& in, Mask lanes) {
  return in.guard ? lanes & (warp.true_lanes(in.guard) ^ -Mask(in.guard_negated)) : lanes;
}

// add_path keeps the paths in descending order, and joins those that meet.
void add_path(Warp& warp, Path path) {
  if (!path.lanes) return;
  auto place = warp.paths.begin();
  while (place != warp.paths.end() && place->pc > path.pc) ++place;
  if (place != warp.paths.end() && place->pc == path.pc) place->lanes |= path.lanes;
  else warp.paths.insert(place, path);
}

// awaited is the lanes that must reach an instruction before the given ones can execute it.
Mask awaited(Warp& warp, const Instruction& in, Mask lanes) {
  if (in.flow == Flow::barrier) return all_lanes;
  Mask members = 0;
  if (in.flow == Flow::collective)
    for_lanes(guarded(warp, in, lanes), [&](int lane) { members |= warp[in.members][lane]; });
  return members;
}

// take_path removes the hindmost path that can go on: running it first makes paths meet again.
Path take_path(Warp& warp, const Instruction*& current) {
  Mask live = 0;
  for (Path path : warp.paths) live |= path.lanes;
  for (size_t i = warp.paths.size(); i--;) {
    Path path = warp.paths[i];
    current = &warp.block.kernel.code[path.pc];
    if (awaited(warp, *current, path.lanes) & live & ~path.lanes) continue;
    warp.paths.erase(warp.paths.begin() + i);
    return path;
  }
  fail(CUDA_ERROR_LAUNCH_FAILED, "deadlock: lanes of warp %u wait for lanes that wait elsewhere", warp.index);
}

// advance runs a warp past its next barrier, which it returns, or to its end.
const Instruction* advance(Warp& warp, const Instruction*& current) {
  const Instruction* code = warp.block.kernel.code.data();
  while (!warp.paths.empty()) {
    auto [pc, lanes] = take_path(warp, current);
    u32 meeting = ~0u;
    for (Path other : warp.paths)
      if (other.pc > pc) meeting = other.pc;
    do {
      const Instruction& in = *(current = &code[pc++]);
      Mask active = guarded(warp, in, lanes);
      if (!active) continue;
      if (in.run) in.run(warp, in, active);
      if (in.flow == Flow::next || in.flow == Flow::collective) continue;
      if (in.flow == Flow::barrier) {
        if (active != lanes) fail(CUDA_ERROR_LAUNCH_FAILED, "deadlock: only some lanes of a warp reach a barrier");
        add_path(warp, {pc, lanes});
        return &in;
      }
      if (in.flow == Flow::branch) add_path(warp, {u32(in.offset), active});
      lanes &= ~active;
      break;
    } while (pc != meeting && (code[pc].flow < Flow::barrier || warp.paths.empty()));
    add_path(warp, {pc, lanes});
  }
  return nullptr;
}

Dim position(u64 index, Dim within) {
  return {u32(index % within.x), u32(index / within.x % within.y), u32(index / within.x / within.y)};
}

void set_dim(Warp& warp, Slot first, int lane, Dim dim) {
  warp[first][lane] = dim.x, warp[first + 1][lane] = dim.y, warp[first + 2][lane] = dim.z;
}

void set_fixed_registers(Warp& warp) {
  const Launch& launch = warp.block.launch;
  for (auto [value, slot] : warp.block.kernel.constants) warp[slot].fill(value);
  warp[warpid].fill(warp.index);
  warp[dynamic_smem_size].fill(launch.dynamic_shared);
  for (int lane = 0; lane < warp_size; lane++) {
    set_dim(warp, tid, lane, position(warp.index * warp_size + lane, launch.block));
    set_dim(warp, ntid, lane, launch.block);
    set_dim(warp, nctaid, lane, launch.grid);
    Mask self = 1u << lane, below = self - 1;
    warp[laneid][lane] = lane;
    warp[lanemask_eq][lane] = self;
    warp[lanemask_lt][lane] = below, warp[lanemask_le][lane] = below | self;
    warp[lanemask_ge][lane] = ~below, warp[lanemask_gt][lane] = ~(below | self);
  }
}

class Grid {
 public:
  Grid(const Kernel& kernel, const Launch& launch, const Memory& memory, u32 seed)
      : block{kernel, launch, memory, SharedMemory(kernel, launch.dynamic_shared)}, random(seed) {
    u32 count = (launch.block.volume() + warp_size - 1) / warp_size;
    static thread_local std::vector<Register> registers;  // megabytes, so kept from launch to launch
    if (registers.size() < count * kernel.slots) registers.resize(count * kernel.slots);
    std::memset(registers.data(), poison, count * kernel.slots * sizeof(Register));
    for (u32 i = 0; i < count; i++) set_fixed_registers(warps.emplace_back(block, i, &registers[i * kernel.slots]));
  }

  void run() {
    u64 count = block.launch.grid.volume(), first = draw() % count;
    bool backwards = draw() & 1;
    for (u64 i = 0; i < count; i++) {
      Dim id = position((first + (backwards ? count - i : i)) % count, block.launch.grid);
      try {
        run_block(id);
      } catch (const Error& error) {
        fail(error.code, "kernel %s, line %d, block (%u,%u,%u): %s", block.kernel.name.c_str(), current->line, id.x,
             id.y, id.z, error.reason.c_str());
      }
    }
  }

 private:
  u32 draw() { return (random = random * 6364136223846793005 + 1442695040888963407) >> 33; }

  void run_block(Dim id) {
    u32 threads = block.launch.block.volume();
    block.shared.start_block();
    block.local.assign(threads * block.kernel.local_bytes, poison);
    for (Warp& warp : warps) {
      for (int lane = 0; lane < warp_size; lane++) set_dim(warp, ctaid, lane, id);
      u32 rest = threads - warp.index * warp_size;
      warp.paths = {{0, rest < warp_size ? (1u << rest) - 1 : all_lanes}};
      warp.copies.clear();
    }
    while (run_to_barrier()) {
      block.shared.synchronize_block();
      block.last_tally = std::exchange(block.tally, {});
    }
  }

  bool run_to_barrier() {
    const Instruction* barrier = nullptr;
    size_t count = warps.size(), first = draw() % count;
    bool backwards = draw() & 1;
    for (size_t i = 0; i < count; i++) {
      const Instruction* reached = advance(warps[(first + (backwards ? count - i : i)) % count], current);
      if (reached && barrier && reached != barrier)
        fail(CUDA_ERROR_LAUNCH_FAILED, "deadlock: another warp waits at the barrier in line %d", barrier->line);
      if (reached) barrier = reached;
    }
    return barrier;
  }

  Block block;
  std::vector<Warp> warps;
  const Instruction* current = nullptr;
  u64 random;
};

}  // namespace

void run(const Kernel& kernel, const Launch& launch, const Memory& memory, u32 seed) {
  Grid(kernel, launch, memory, seed).run();
}

}  // namespace ptx

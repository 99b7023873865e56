// Loads, stores, atomics and asynchronous copies.
#include <cstring>

#include "statement.h"

namespace ptx {
namespace {

// In all of these r[0] is the base of the address.

template <class T>
void load_vector(Warp& warp, const Instruction& in, Mask lanes) {
  for_lanes(lanes, [&](int lane) {
    const u8* from = warp.locate(lane, in.space, warp[in.r[0]][lane] + in.offset, sizeof(T) * in.count, Access::read);
    for (int i = 0; i < in.count; i++) {
      T value;
      std::memcpy(&value, from + i * sizeof(T), sizeof(T));
      warp[in.r[1 + i]][lane] = in.form.type.extend(value);
    }
  });
}

template <class T>
void store_vector(Warp& warp, const Instruction& in, Mask lanes) {
  for_lanes(lanes, [&](int lane) {
    T values[4];
    for (int i = 0; i < in.count; i++) values[i] = warp[in.r[1 + i]][lane];
    u8* to = warp.locate(lane, in.space, warp[in.r[0]][lane] + in.offset, sizeof(T) * in.count, Access::write,
                         reinterpret_cast<u8*>(values));
    for (int i = 0; i < in.count; i++) std::memcpy(to + i * sizeof(T), &values[i], sizeof(T));
  });
}

enum Atomic : u8 { atom_add, atom_min, atom_max, atom_and, atom_or, atom_xor, atom_exch, atom_cas, atom_inc, atom_dec };

u64 combine(Form form, u64 old, u64 b, u64 c) {
  Type t = form.type;
  switch (Atomic(form.mode)) {
    case atom_add: return t.is_float() ? encode_float(t, decode_float(t, old) + decode_float(t, b)) : old + b;
    case atom_min: return t.rank(b) < t.rank(old) ? b : old;
    case atom_max: return t.rank(b) > t.rank(old) ? b : old;
    case atom_and: return old & b;
    case atom_or: return old | b;
    case atom_xor: return old ^ b;
    case atom_exch: return b;
    case atom_cas: return t.rank(old) == t.rank(b) ? c : old;
    case atom_inc: return t.rank(old) >= t.rank(b) ? 0 : old + 1;
    case atom_dec: return old == 0 || t.rank(old) > t.rank(b) ? b : old - 1;
  }
  __builtin_unreachable();
}

void update_atomically(Warp& warp, const Instruction& in, Mask lanes) {
  for_lanes(lanes, [&](int lane) {
    u32 size = in.form.type.bytes();
    u8* place = warp.locate(lane, in.space, warp[in.r[0]][lane] + in.offset, size, Access::atomic);
    u64 old = 0;
    std::memcpy(&old, place, size);
    u64 updated = combine(in.form, old, warp[in.r[2]][lane], warp[in.r[3]][lane]);
    std::memcpy(place, &updated, size);
    warp[in.r[1]][lane] = old;
  });
}

// The destination holds poison until the thread has waited for the copy.
void start_copy(Warp& warp, const Instruction& in, Mask lanes) {
  for_lanes(lanes, [&](int lane) {
    AsyncCopy copy{u32(lane), warp.committed_groups[lane], u32(warp[in.r[0]][lane] + in.offset), in.count, {}};
    u64 from = warp[in.r[1]][lane] + warp[in.r[2]][lane];
    u32 wanted = warp[in.r[3]][lane];
    if (wanted > copy.size) fail(CUDA_ERROR_ILLEGAL_INSTRUCTION, "cp.async reads %u bytes into %u", wanted, copy.size);
    if (from % copy.size) fail(CUDA_ERROR_MISALIGNED_ADDRESS, "cp.async from %#lx is misaligned", from);
    if (wanted) {
      warp.locate(lane, Space::global, from + wanted - 1, 1, Access::read);
      std::memcpy(copy.bytes.data(), warp.locate(lane, Space::global, from, 1, Access::read), wanted);
    }
    std::memset(warp.locate(lane, Space::shared, copy.address, copy.size, Access::write), poison, copy.size);
    warp.copies.push_back(copy);
  });
}

void commit_copies(Warp& warp, const Instruction&, Mask lanes) {
  for_lanes(lanes, [&](int lane) { warp.committed_groups[lane]++; });
}

void await_copies(Warp& warp, const Instruction& in, Mask lanes) {
  std::erase_if(warp.copies, [&](const AsyncCopy& copy) {
    if (!(lanes >> copy.lane & 1) || warp.committed_groups[copy.lane] - copy.group <= in.offset) return false;
    std::memcpy(warp.locate(copy.lane, Space::shared, copy.address, copy.size, Access::write), &copy.bytes, copy.size);
    return true;
  });
}

// Constants live in global memory here.
Space take_space(Statement& s) {
  constexpr Space spaces[] = {Space::generic, Space::global, Space::global, Space::shared,
                              Space::shared,  Space::local,  Space::param};
  return spaces[1 + s.take_any({"global", "const", "shared", "shared::cta", "local", "param"})];
}

// With one thread running at a time, orderings and cache hints change nothing.
void take_hints(Statement& s) {
  while (s.take_any({"nc",
                     "volatile",
                     "weak",
                     "relaxed",
                     "acquire",
                     "release",
                     "acq_rel",
                     "sc",
                     "cta",
                     "gpu",
                     "gl",
                     "sys",
                     "ca",
                     "cg",
                     "cs",
                     "lu",
                     "cv",
                     "wb",
                     "wt",
                     "L2::64B",
                     "L2::128B",
                     "L2::256B",
                     "L1::evict_first",
                     "L1::evict_last",
                     "L1::no_allocate"}) >= 0) {}
}

void emit_access(Statement& s, Handler run, Form form, u8 count, const Operand& address, std::vector<Slot> slots) {
  Space space = take_space(s);
  if (address.space != Space::generic) space = address.space;
  take_hints(s);
  if (space == Space::shared || space == Space::generic)
    s.kernel.shared_granule = std::min(s.kernel.shared_granule, form.type.bytes() * count);
  slots.insert(slots.begin(), s.base(address));
  Instruction& in = s.emit(run, form, slots);
  in.space = space, in.count = count, in.offset = address.value;
}

void decode_transfer(Statement& s, bool store) {
  constexpr Handler handlers[2][4] = {{load_vector<u8>, load_vector<u16>, load_vector<u32>, load_vector<u64>},
                                      {store_vector<u8>, store_vector<u16>, store_vector<u32>, store_vector<u64>}};
  Type type = s.take_type();
  if (type == pred || type.pair) s.unknown();
  u8 count = 1 << (1 + s.take_any({"v2", "v4"}));
  std::vector<Slot> slots;
  for (const Operand& each : s.elements(store, count)) slots.push_back(store ? s.source(each, type) : s.result(each));
  emit_access(s, handlers[store][std::countr_zero(type.bytes())], {type}, count, s.operand(!store), slots);
}

void decode_atomic(Statement& s, bool returns) {
  Type type = s.take_type();
  u8 mode = s.take_one({"add", "min", "max", "and", "or", "xor", "exch", "cas", "inc", "dec"});
  if (type.pair || type.bits < 16 || (type.is_float() && mode != atom_add)) s.unknown();
  s.take("noftz");
  emit_access(s, update_atomically, {.type = type, .mode = mode}, 1, s.operand(returns),
              {returns ? s.result() : sink, s.source(returns + 1, type), mode == atom_cas ? s.source(3, type) : sink});
}

void decode_copy(Statement& s) {
  s.take_one({"async"});
  if (s.take("commit_group")) {
    s.emit(commit_copies, {}, {});
  } else if (s.take("wait_group")) {
    s.emit(await_copies, {}, {}).offset = s.operand(0).value;
  } else if (s.take("wait_all")) {
    s.emit(commit_copies, {}, {});
    s.emit(await_copies, {}, {});
  } else {
    s.take_one({"global"});
    s.take_one({"shared", "shared::cta"});
    take_hints(s);
    const Operand &to = s.operand(0), &from = s.operand(1);
    u64 size = s.operand(2).value;
    if (size != 4 && size != 8 && size != 16) s.unknown();
    Slot wanted = s.source(s.operands.size() > 3 ? 3 : 2, b32);
    Instruction& in = s.emit(start_copy, {}, {s.base(to), s.base(from), s.constant(from.value), wanted});
    in.count = size, in.offset = to.value;
  }
}

void decode_address_conversion(Statement& s) {
  s.take_one({"u64"});
  u64 base = window(take_space(s));
  s.compute([](Form, u64 a, u64 b) { return a + b; }, {}, s.result(), s.source(1, b64),
            s.constant(s.take("to") ? -base : base));
}

}  // namespace

bool decode_access(Statement& s) {
  if (s.name == "ld" || s.name == "ldu" || s.name == "st") decode_transfer(s, s.name == "st");
  else if (s.name == "atom" || s.name == "red") decode_atomic(s, s.name == "atom");
  else if (s.name == "cp") decode_copy(s);
  else if (s.name == "cvta") decode_address_conversion(s);
  else if (s.name == "membar" || s.name == "fence") take_hints(s);
  else return false;
  return true;
}

}  // namespace ptx

// What threads do together: barriers, shuffles, votes and reductions.
#include "statement.h"

namespace ptx {
namespace {

// peers is the lanes that execute a collective with this one.
Mask peers(Warp& warp, const Instruction& in, Mask lanes, int lane) {
  Mask members = warp[in.members][lane];
  if (!(members >> lane & 1)) fail(CUDA_ERROR_ILLEGAL_INSTRUCTION, "lane %d is not in its own mask %#x", lane, members);
  return members & lanes;
}

enum Shuffle : u8 { shuffle_up, shuffle_down, shuffle_butterfly, shuffle_index };

// A value from a lane that takes no part is undefined, so it is poison.
void shuffle(Warp& warp, const Instruction& in, Mask lanes) {
  Register values = warp[in.r[2]];
  for_lanes(lanes, [&](int lane) {
    int b = warp[in.r[3]][lane] & 31, c = warp[in.r[4]][lane], segment = c >> 8 & 31;
    int first = lane & segment, bound = first | (c & 31 & ~segment);
    const int sources[] = {lane - b, lane + b, lane ^ b, first | (b & ~segment)};
    int from = sources[in.form.mode];
    bool in_range = in.form.mode == shuffle_up ? from >= bound : from <= bound;
    if (!in_range) from = lane;
    warp[in.r[0]][lane] = peers(warp, in, lanes, lane) >> from & 1 ? values[from] : ~0ull;
    warp[in.r[1]][lane] = in_range;
  });
}

void vote(Warp& warp, const Instruction& in, Mask lanes) {
  Mask true_lanes = warp.true_lanes(in.r[1]);
  for_lanes(lanes, [&](int lane) {
    Mask voters = peers(warp, in, lanes, lane), ayes = true_lanes & voters;
    const Mask outcomes[] = {ayes == voters, ayes != 0, ayes == voters || !ayes, ayes};
    warp[in.r[0]][lane] = outcomes[in.form.mode];
  });
}

void reduce_lanes(Warp& warp, const Instruction& in, Mask lanes) {
  Register values = warp[in.r[1]];
  Type t = in.form.type;
  for_lanes(lanes, [&](int lane) {
    u64 a = values[lane];
    for_lanes(peers(warp, in, lanes, lane) & ~(1u << lane), [&](int other) {
      u64 b = values[other];
      bool lower = t.rank(a) < t.rank(b);
      const u64 outcomes[] = {a + b, lower ? a : b, lower ? b : a, a & b, a | b, a ^ b};
      a = outcomes[in.form.mode];
    });
    warp[in.r[0]][lane] = a;
  });
}

void synchronize_warp(Warp& warp, const Instruction&, Mask) { warp.block.shared.synchronize_warp(warp.index); }

void add_to_tally(Warp& warp, const Instruction& in, Mask lanes) {
  warp.block.tally.threads += std::popcount(lanes);
  warp.block.tally.ayes += std::popcount(lanes & warp.true_lanes(in.r[0]));
}

void read_tally(Warp& warp, const Instruction& in, Mask lanes) {
  auto [threads, ayes] = warp.block.last_tally;
  const u32 outcomes[] = {ayes, ayes == threads, ayes != 0};
  for_lanes(lanes, [&](int lane) { warp[in.r[0]][lane] = outcomes[in.form.mode]; });
}

void read_active_mask(Warp& warp, const Instruction& in, Mask lanes) {
  for_lanes(lanes, [&](int lane) { warp[in.r[0]][lane] = lanes; });
}

void trap(Warp&, const Instruction&, Mask) { fail(CUDA_ERROR_LAUNCH_FAILED, "trap"); }

// The last operand names the members.
void emit_collective(Statement& s, Handler run, Form form, const std::vector<Slot>& slots) {
  s.take_one({"sync"});
  Slot members = s.source(s.operands.size() - 1, b32);
  Instruction& in = s.emit(run, form, slots);
  in.flow = Flow::collective, in.members = members;
}

// Barriers are for the whole block: the forms with a count of threads are unknown.
void decode_barrier(Statement& s) {
  if (s.take("warp")) return emit_collective(s, synchronize_warp, {}, {});
  s.take("cta"), s.take("aligned");
  if (s.take("sync") && s.operands.size() == 1) {
    s.emit(nullptr, {}, {}).flow = Flow::barrier;
  } else if (s.take("red") && s.operands.size() == 3) {
    Form form{.type = s.take_type(), .mode = u8(s.take_one({"popc", "and", "or"}))};
    s.emit(add_to_tally, {}, {s.source(2, pred)}).flow = Flow::barrier;
    s.emit(read_tally, form, {s.result()});
  } else {
    s.unknown();
  }
}

}  // namespace

bool decode_collective(Statement& s) {
  auto form = [&](std::initializer_list<Word> modes) {
    return Form{.type = s.take_type(), .mode = u8(s.take_one(modes))};
  };
  if (s.name == "bar" || s.name == "barrier") {
    decode_barrier(s);
  } else if (s.name == "shfl") {
    std::vector<Operand> results = s.elements(0, s.operand(0).kind == Operand::list ? 2 : 1);
    emit_collective(s, shuffle, form({"up", "down", "bfly", "idx"}),
                    {s.result(results[0]), results.size() > 1 ? s.result(results[1]) : sink, s.source(1, b32),
                     s.source(2, b32), s.source(3, b32)});
  } else if (s.name == "vote") {
    emit_collective(s, vote, form({"all", "any", "uni", "ballot"}), {s.result(), s.source(1, pred)});
  } else if (s.name == "redux") {
    emit_collective(s, reduce_lanes, form({"add", "min", "max", "and", "or", "xor"}), {s.result(), s.source(1, b32)});
  } else if (s.name == "activemask") {
    s.emit(read_active_mask, {s.take_type()}, {s.result()});
  } else if (s.name == "trap") {
    s.emit(trap, {}, {});
  } else {
    return false;
  }
  return true;
}

}  // namespace ptx

// Tensor cores: mma of floats and of bytes, and ldmatrix.
//
// A fragment is made of tiles of 8 rows by 16 bytes, one for each register. Lane l holds word l%4 of row l/4. The tiles
// of A go down its 16 rows and then along k; those of B, whose rows here are its columns, go along k.
#include <cstring>

#include "statement.h"

namespace ptx {
namespace {

void require_whole_warp(Mask lanes) {
  if (lanes != all_lanes) fail(CUDA_ERROR_ILLEGAL_INSTRUCTION, "only lanes %#x execute a matrix instruction", lanes);
}

double number(Type t, u64 bits) { return t.is_float() ? decode_float(t, bits) : s64(t.extend(bits)); }

// The operands are four of D, four of C, then 2×count of A and count of B. B's type is the form's source.
void multiply_fragments(Warp& warp, const Instruction& in, Mask lanes) {
  require_whole_warp(lanes);
  Type type = in.form.type, sum = type.is_float() ? f32 : Type{Type::signed_int, 32};
  int per_word = 32 / type.bits, tile_depth = 4 * per_word;
  double a[16][32], b[32][8];
  for (int tile = 0; tile < in.count; tile++) {
    for (int lane = 0; lane < warp_size; lane++) {
      for (int i = 0; i < per_word; i++) {
        auto element = [&](Type t, int operand) { return number(t, warp[in.r[operand]][lane] >> t.bits * i); };
        int k = tile * tile_depth + lane % 4 * per_word + i;
        a[lane / 4][k] = element(type, 8 + 2 * tile);
        a[lane / 4 + 8][k] = element(type, 8 + 2 * tile + 1);
        b[k][lane / 4] = element(in.form.source, 8 + 2 * in.count + tile);
      }
    }
  }
  double product[16][8] = {};
  for (int row = 0; row < 16; row++)
    for (int k = 0; k < in.count * tile_depth; k++)
      for (int column = 0; column < 8; column++) product[row][column] += a[row][k] * b[k][column];
  for (int lane = 0; lane < warp_size; lane++) {
    double sums[4];
    for (int i = 0; i < 4; i++)
      sums[i] = product[lane / 4 + i / 2 * 8][lane % 4 * 2 + i % 2] + number(sum, warp[in.r[4 + i]][lane]);
    for (int i = 0; i < 4; i++) warp[in.r[i]][lane] = sum == f32 ? encode_float(f32, sums[i]) : s64(sums[i]);
  }
}

// Lane 8×t+r gives the address of row r of tile t. The mode says whether to transpose.
void load_fragments(Warp& warp, const Instruction& in, Mask lanes) {
  require_whole_warp(lanes);
  u16 rows[warp_size][8];
  for (int row = 0; row < 8 * in.count; row++)
    std::memcpy(rows[row], warp.locate(row, in.space, warp[in.r[0]][row] + in.offset, 16, Access::read), 16);
  for (int tile = 0; tile < in.count; tile++) {
    auto at = [&](int row, int column) -> u32 {
      return in.form.mode ? rows[8 * tile + column][row] : rows[8 * tile + row][column];
    };
    for (int lane = 0; lane < warp_size; lane++)
      warp[in.r[1 + tile]][lane] = at(lane / 4, lane % 4 * 2) | at(lane / 4, lane % 4 * 2 + 1) << 16;
  }
}

Instruction& emit_for_warp(Statement& s, Handler run, Form form, int count, const std::vector<Slot>& slots) {
  s.take_one({"sync"}), s.take_one({"aligned"});
  Instruction& in = s.emit(run, form, slots);
  in.flow = Flow::collective, in.members = s.constant(all_lanes), in.count = count;
  return in;
}

void decode_multiply(Statement& s) {
  int depth = 4 << s.take_one({"m16n8k4", "m16n8k8", "m16n8k16", "m16n8k32"});
  s.take_one({"row"}), s.take_one({"col"});
  Type d = s.take_type(), a = s.take_type(), b = s.take_type(), c = s.take_type();
  int tiles = depth * a.bits / 128;
  bool floats = d == f32 && a == b && a.is_float() && a != f32 && a != f64;
  bool bytes = d == Type{Type::signed_int, 32} && a.bits == 8 && b.bits == 8;
  if (c != d || !(floats || bytes) || tiles < 1 || tiles > 2) s.unknown();
  std::vector<Slot> slots;
  for (const Operand& each : s.elements(0, 4)) slots.push_back(s.result(each));
  for (auto [operand, length] : {std::pair{3, 4}, {1, 2 * tiles}, {2, tiles}})
    for (const Operand& each : s.elements(operand, length)) slots.push_back(s.source(each, f32));
  emit_for_warp(s, multiply_fragments, {a, b}, tiles, slots);
}

void decode_fragment_load(Statement& s) {
  s.take_one({"m8n8"}), s.take_one({"b16"});
  int tiles = 1 << s.take_one({"x1", "x2", "x4"});
  const Operand& address = s.operand(1);
  std::vector<Slot> slots{s.base(address)};
  for (const Operand& each : s.elements(0, tiles)) slots.push_back(s.result(each));
  Instruction& in = emit_for_warp(s, load_fragments, {.mode = s.take("trans")}, tiles, slots);
  in.space = s.take_any({"shared", "shared::cta"}) < 0 ? Space::generic : Space::shared;
  in.offset = address.value;
}

}  // namespace

bool decode_matrix(Statement& s) {
  if (s.name == "mma") decode_multiply(s);
  else if (s.name == "ldmatrix") decode_fragment_load(s);
  else return false;
  return true;
}

}  // namespace ptx

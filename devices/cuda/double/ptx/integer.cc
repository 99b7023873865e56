// Moves, and arithmetic on integers, bits and predicates.
#include "statement.h"

namespace ptx {
namespace {

using s128 = __int128;

s128 widen(Type t, u64 a) { return t.sign() ? s128(s64(t.extend(a))) : s128(t.extend(a)); }
u64 high_product(Type t, u64 a, u64 b) { return (unsigned __int128)widen(t, a) * widen(t, b) >> t.bits; }
u64 low_bits(u64 count) { return count < 64 ? (1ull << count) - 1 : ~0ull; }

// A GPU does not trap on a zero divisor, or on overflow.
u64 quotient(Type t, u64 a, u64 b) {
  a = t.extend(a), b = t.extend(b);
  if (!b) return ~0ull;
  if (!t.sign()) return a / b;
  return s64(b) == -1 ? -a : s64(a) / s64(b);
}

u64 shift_right(Type t, u64 a, u32 count) {
  if (t.sign()) return s64(t.extend(a)) >> std::min(count, 63u);
  return count < 64 ? t.extend(a) >> count : 0;
}

u64 extract_field(Type t, u64 a, u8 start, u8 length) {
  u64 field = shift_right(t, a, start) & low_bits(length);
  bool negative = t.sign() && length && shift_right(t, a, start + length - 1) & 1;
  return negative ? field | ~low_bits(length) : field;
}

u64 permute_bytes(u32 a, u32 b, u32 selectors) {
  u64 bytes = u64(b) << 32 | a, result = 0;
  for (int i = 0; i < 4; i++, selectors >>= 4) {
    u8 byte = bytes >> (selectors & 7) * 8;
    result |= u64(selectors & 8 ? u8(-(byte >> 7)) : byte) << i * 8;
  }
  return result;
}

// The bytes of a have the form's type, and those of b its source.
u64 dot_bytes(Form f, u32 a, u32 b, u32 sum) {
  auto byte = [](Type t, u32 word) { return t.sign() ? int(std::int8_t(word)) : int(u8(word)); };
  for (int i = 0; i < 32; i += 8) sum += byte(f.type, a >> i) * byte(f.source, b >> i);
  return sum;
}

u64 look_up_bits(u64 a, u64 b, u64 c, u64 table) {
  u64 result = 0;
  for (int row = 0; row < 8; row++)
    if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
}

u64 reverse_bits(Type t, u64 a) {
  u64 result = 0;
  for (int i = 0; i < t.bits; i++) result = result << 1 | (a >> i & 1);
  return result;
}

u64 find_top_bit(Form f, u64 a) {
  a = f.type.extend(a);
  int width = std::bit_width(f.type.sign() && s64(a) < 0 ? ~a : a);
  return f.mode && width ? f.type.bits - width : width - 1;
}

Slot emit_product(Statement& s, Form f, Slot result, Slot addend) {
  auto emit = [&](auto op) { return s.compute(op, f, result, s.source(1, f.type), s.source(2, f.type), addend); };
  if (s.take("hi")) return emit([](Form f, u64 a, u64 b, u64 c) { return high_product(f.type, a, b) + c; });
  s.take_one({"lo", "wide"});
  return emit([](Form f, u64 a, u64 b, u64 c) { return f.type.extend(a) * f.type.extend(b) + c; });
}

// The mode says whether to subtract, and then the carry is a borrow.
void add_with_carry(Warp& warp, const Instruction& in, Mask lanes) {
  Type t = in.form.type;
  for_lanes(lanes, [&](int lane) {
    s128 a = warp[in.r[2]][lane] & t.ones(), b = s128(warp[in.r[3]][lane] & t.ones()) + (warp[in.r[4]][lane] & 1);
    s128 sum = in.form.mode ? a - b : a + b;
    warp[in.r[0]][lane] = sum;
    warp[in.r[1]][lane] = sum >> t.bits;
  });
}

bool decode_carry(Statement& s, Type type) {
  Word n = s.name;
  bool takes = n == "addc" || n == "subc" || n == "madc", product = n.starts_with("mad");
  bool gives = (takes || n == "add" || n == "sub" || n == "mad") && s.take("cc");
  if (!takes && !gives) return false;
  Slot first = product ? emit_product(s, {type}, s.temporary(), s.constant(0)) : s.source(1, type);
  s.emit(add_with_carry, {.type = type, .mode = n.starts_with("sub")},
         {s.result(), gives ? carry : sink, first, s.source(2 + product, type), takes ? carry : s.constant(0)});
  return true;
}

void decode_funnel_shift(Statement& s, Form f) {
  f.mode = s.take_one({"l", "r"}) | s.take_one({"wrap", "clamp"}) << 1;
  s.map<3>(f, [](Form f, u32 low, u32 high, u32 count) {
    count = f.mode & 2 ? std::min(count, 32u) : count & 31;
    return (u64(high) << 32 | low) >> (f.mode & 1 ? count : 32 - count);
  });
}

}  // namespace

Slot emit_copy(Statement& s, Slot result, Slot source) {
  return s.compute([](Form, u64 a) { return a; }, {}, result, source);
}

Slot emit_field(Statement& s, Slot result, Slot source, u32 first_bit) {
  return s.compute([](Form f, u64 a) { return a >> f.mode; }, {.mode = u8(first_bit)}, result, source);
}

Slot emit_join(Statement& s, Slot low, Slot high, u8 low_bits) {
  return s.compute([](Form f, u64 a, u64 b) { return (a & f.type.ones()) | b << f.type.bits; },
                   {{Type::untyped, low_bits}}, s.temporary(), low, high);
}

bool decode_move(Statement& s) {
  if (s.name == "selp") {
    s.map<3>({s.take_type()}, [](Form, u64 a, u64 b, u64 choice) { return choice & 1 ? a : b; });
    return true;
  }
  if (s.name != "mov") return false;
  Type type = s.take_type();
  const std::vector<Operand>&to = s.operand(0).elements, &from = s.operand(1).elements;
  if (!to.empty()) {
    Slot whole = emit_copy(s, s.temporary(), s.source(1, type));
    for (size_t i = 0; i < to.size(); i++) emit_field(s, s.result(to[i]), whole, i * type.bits / to.size());
  } else if (!from.empty()) {
    Type part{Type::untyped, u8(type.bits / from.size())};
    Slot whole = s.source(from[0], part);
    for (size_t i = 1; i < from.size(); i++) whole = emit_join(s, whole, s.source(from[i], part), i * part.bits);
    emit_copy(s, s.result(), whole);
  } else {
    emit_copy(s, s.result(), s.source(1, type));
  }
  return true;
}

bool decode_integer(Statement& s, Type type) {
  if (decode_carry(s, type)) return true;
  Form f{type};
  Word n = s.name;
  if (n == "add") s.map<2>(f, [](Form, u64 a, u64 b) { return a + b; });
  else if (n == "sub") s.map<2>(f, [](Form, u64 a, u64 b) { return a - b; });
  else if (n == "mul") emit_product(s, f, s.result(), s.constant(0));
  else if (n == "mad") emit_product(s, f, s.result(), s.source(3, type));
  else if (n == "div") s.map<2>(f, [](Form f, u64 a, u64 b) { return quotient(f.type, a, b); });
  else if (n == "rem")
    s.map<2>(f, [](Form f, u64 a, u64 b) { return b & f.type.ones() ? a - quotient(f.type, a, b) * b : ~0ull; });
  else if (n == "neg") s.map<1>(f, [](Form, u64 a) { return -a; });
  else if (n == "abs") s.map<1>(f, [](Form f, u64 a) { return a & f.type.sign() ? -a : a; });
  else if (n == "min") s.map<2>(f, [](Form f, u64 a, u64 b) { return f.type.rank(a) < f.type.rank(b) ? a : b; });
  else if (n == "max") s.map<2>(f, [](Form f, u64 a, u64 b) { return f.type.rank(a) > f.type.rank(b) ? a : b; });
  else if (n == "and") s.map<2>(f, [](Form, u64 a, u64 b) { return a & b; });
  else if (n == "or") s.map<2>(f, [](Form, u64 a, u64 b) { return a | b; });
  else if (n == "xor") s.map<2>(f, [](Form, u64 a, u64 b) { return a ^ b; });
  else if (n == "not") s.map<1>(f, [](Form, u64 a) { return ~a; });
  else if (n == "shl") s.map<2>(f, [](Form, u64 a, u32 count) { return count < 64 ? a << count : 0; });
  else if (n == "shr") s.map<2>(f, [](Form f, u64 a, u32 count) { return shift_right(f.type, a, count); });
  else if (n == "shf") decode_funnel_shift(s, f);
  else if (n == "popc") s.map<1>(f, [](Form f, u64 a) { return std::popcount(a & f.type.ones()); });
  else if (n == "clz") s.map<1>(f, [](Form f, u64 a) { return f.type.bits - std::bit_width(a & f.type.ones()); });
  else if (n == "brev") s.map<1>(f, [](Form f, u64 a) { return reverse_bits(f.type, a); });
  else if (n == "bfind")
    s.map<1>({.type = type, .mode = s.take("shiftamt")}, [](Form f, u64 a) { return find_top_bit(f, a); });
  else if (n == "bfe")
    s.map<3>(f, [](Form f, u64 a, u8 start, u8 length) { return extract_field(f.type, a, start, length); });
  else if (n == "prmt") s.map<3>(f, [](Form, u32 a, u32 b, u32 selectors) { return permute_bytes(a, b, selectors); });
  else if (n == "dp4a")
    s.map<3>({type, s.take_type()}, [](Form f, u32 a, u32 b, u32 sum) { return dot_bytes(f, a, b, sum); });
  else if (n == "lop3") s.map<4>(f, [](Form, u64 a, u64 b, u64 c, u64 table) { return look_up_bits(a, b, c, table); });
  else if (n == "bfi")
    s.map<4>(f, [](Form, u64 field, u64 into, u8 start, u8 length) {
      return start < 64 ? into ^ ((into ^ field << start) & low_bits(length) << start) : into;
    });
  else return false;
  return true;
}

}  // namespace ptx

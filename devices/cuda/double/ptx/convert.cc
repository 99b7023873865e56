// Float formats, and cvt.
#include <cmath>

#include "statement.h"

namespace ptx {
namespace {

// Wide holds every integer and every double exactly, so a conversion rounds once.
using Wide = long double;

template <class T>
T round_to_integer(T x, Rounding rounding) {
  switch (rounding) {
    case Rounding::nearest: return std::rint(x);
    case Rounding::zero: return std::trunc(x);
    case Rounding::down: return std::floor(x);
    case Rounding::up: return std::ceil(x);
    case Rounding::away: return std::round(x);
  }
  __builtin_unreachable();
}

struct Format {
  int fraction, max_exponent, padding;  // padding is the unused low bits of a tf32
};

Format format_of(Type t) {
  if (t.kind == Type::tfloat) return {10, 127, 13};
  if (t.kind == Type::bfloat) return {7, 127, 0};
  return t.bits == 16 ? Format{10, 15, 0} : t.bits == 32 ? Format{23, 127, 0} : Format{52, 1023, 0};
}

template <class T>
u64 encode(Type t, T x, Rounding rounding) {
  auto [fraction, max_exponent, padding] = format_of(t);
  u64 sign = u64(std::signbit(x)) << (t.bits - 1), infinity = u64(2 * max_exponent + 1) << fraction;
  if (x != x) return t.ones() >> 1;
  if (x == 0) return sign;
  if (std::isinf(x)) return sign | infinity << padding;
  int exponent = std::max(std::ilogb(x), 1 - max_exponent);
  // A significand that rounds up to the next power of two carries into the exponent.
  u64 significand = std::abs(round_to_integer(std::scalbn(x, fraction - exponent), rounding));
  u64 magnitude = (u64(exponent + max_exponent - 1) << fraction) + significand;
  bool inward = rounding == Rounding::zero || rounding == (sign ? Rounding::up : Rounding::down);
  return sign | std::min(magnitude, infinity - inward) << padding;
}

Wide integer_value(Type t, u64 bits) { return t.sign() ? Wide(s64(t.extend(bits))) : Wide(t.extend(bits)); }

u64 clamp_to_integer(Type t, Wide x) {
  u64 lowest = t.extend(t.sign()), highest = t.ones() ^ t.sign();
  if (x <= integer_value(t, lowest)) return lowest;
  if (x >= integer_value(t, highest)) return highest;
  return t.sign() ? u64(s64(x)) : u64(x);
}

u64 float_to_integer(Form f, u64 bits) {
  double x = decode_float(f.source, bits);
  if (x != x) return f.source == f64 || f.type.bits == 64 ? f.type.extend(1ull << (f.type.bits - 1)) : 0;
  return clamp_to_integer(f.type, round_to_integer(x, Rounding(f.mode)));
}

Slot convert_one(Statement& s, Form f, bool to_integral, bool flush, bool saturate, Slot value) {
  if (flush && f.source == f32) value = emit_flush(s, value);
  auto step = [&](auto op) { return s.compute(op, f, s.temporary(), value); };
  if (!f.type.is_float()) {
    if (f.source.is_float()) return step([](Form f, u64 a) { return float_to_integer(f, a); });
    return step([](Form f, u64 a) { return clamp_to_integer(f.type, integer_value(f.source, a)); });
  }
  if (!f.source.is_float())
    value = step([](Form f, u64 a) { return encode(f.type, integer_value(f.source, a), Rounding(f.mode)); });
  else if (to_integral)
    value = step([](Form f, u64 a) {
      return encode_float(f.type, round_to_integer(decode_float(f.source, a), Rounding(f.mode)));
    });
  else value = emit_convert(s, f.type, f.source, value, Rounding(f.mode));
  if (flush && f.type == f32) value = emit_flush(s, value);
  return saturate ? emit_saturate(s, f.type, value) : value;
}

}  // namespace

double decode_float(Type t, u64 bits) {
  if (t.bits == 64) return std::bit_cast<double>(bits);
  if (t.bits == 32) return std::bit_cast<float>(u32(t == tf32 ? bits & ~0x1fff : bits));
  if (t.kind == Type::bfloat) return std::bit_cast<float>(u32(bits << 16));
  u32 magnitude = bits & 0x7fff;
  double size = magnitude > 0x7c00    ? NAN
                : magnitude == 0x7c00 ? INFINITY
                                      : std::bit_cast<float>(magnitude << 13) * 0x1p112;
  return bits & 0x8000 ? -size : size;
}

u64 encode_float(Type t, double x, Rounding rounding) {
  if (t == f64) return std::bit_cast<u64>(x);
  if (t == f32 && rounding == Rounding::nearest && x == x) return std::bit_cast<u32>(float(x));
  return encode(t, x, rounding);
}

Slot emit_convert(Statement& s, Type to, Type from, Slot source, Rounding rounding) {
  return s.compute([](Form f, u64 a) { return encode_float(f.type, decode_float(f.source, a), Rounding(f.mode)); },
                   {to, from, u8(rounding)}, s.temporary(), source);
}

Slot emit_flush(Statement& s, Slot source) {
  return s.compute([](Form, u64 a) { return a & 0x7f800000 ? a : a & 0x80000000; }, {}, s.temporary(), source);
}

Slot emit_saturate(Statement& s, Type type, Slot source) {
  auto saturate = [](Form f, u64 a) {
    double x = decode_float(f.type, a);
    return encode_float(f.type, x > 1 ? 1 : x > 0 ? x : 0);
  };
  return s.compute(saturate, {type}, s.temporary(), source);
}

bool decode_conversion(Statement& s) {
  if (s.name != "cvt") return false;
  Form f{s.take_type(), s.take_type()};
  int integral = s.take_any({"rni", "rzi", "rmi", "rpi"});
  f.mode = integral >= 0 ? integral : std::max(0, s.take_any({"rn", "rz", "rm", "rp", "rna"}));
  bool flush = s.take("ftz"), saturate = s.take("sat");
  if (!f.type.is_float() && !f.source.is_float() && !saturate) {
    s.map<1>(f, [](Form f, u64 a) { return f.type.extend(f.source.extend(a)); });
    return true;
  }
  auto convert = [&](size_t i) { return convert_one(s, f, integral >= 0, flush, saturate, s.source(i, f.source)); };
  emit_copy(s, s.result(), f.type.pair ? emit_join(s, convert(2), convert(1), 16) : convert(1));
  return true;
}

}  // namespace ptx

// Arithmetic on floats, and comparisons. The 16-bit types are computed in double and rounded once more.
#include <cfenv>
#include <cmath>

#include "statement.h"

namespace ptx {
namespace {

template <class T>
T number(u64 bits) {
  if constexpr (sizeof(T) == 4) return std::bit_cast<float>(u32(bits));
  else return std::bit_cast<double>(bits);
}

// A GPU has one NaN for float results, and it is not the CPU's.
u64 bits_of(float x) { return x != x ? 0x7fffffff : std::bit_cast<u32>(x); }
u64 bits_of(double x) { return std::bit_cast<u64>(x); }

template <class T, class F>
struct OnBits {
  u64 operator()(Form, auto... sources) const { return bits_of(T(F{}(number<T>(sources)...))); }
};

struct Operation {
  size_t arity = 0;
  Handler in_float = nullptr, in_double = nullptr;
};

template <int arity, class F>
Operation operation(F) {
  return {arity, lanewise<OnBits<float, F>, arity>, lanewise<OnBits<double, F>, arity>};
}

// lesser ignores a NaN, and puts -0 before +0.
template <class T>
T lesser(T a, T b) {
  return b != b || a < b || (a == b && std::signbit(a)) ? a : b;
}

// The hardware's tanh is good to 11 bits. The other approximations are within an ulp or two, and exact here.
double rough_tanh(double x) { return decode_float(tf32, encode_float(tf32, std::tanh(x))); }

Operation operation_of(Statement& s) {
  Word n = s.name;
  bool approximate = s.take("approx");
  if (n == "add") return operation<2>([](auto a, auto b) { return a + b; });
  if (n == "sub") return operation<2>([](auto a, auto b) { return a - b; });
  if (n == "mul") return operation<2>([](auto a, auto b) { return a * b; });
  if (n == "fma" || n == "mad") return operation<3>([](auto a, auto b, auto c) { return std::fma(a, b, c); });
  if (n == "div" && approximate)
    return operation<2>([](auto a, auto b) { return a * (std::abs(b) > 0x1p126f ? 0 / b : 1 / b); });
  if (n == "div") return s.take("full"), operation<2>([](auto a, auto b) { return a / b; });
  if (n == "neg") return operation<1>([](auto a) { return -a; });
  if (n == "abs") return operation<1>([](auto a) { return std::abs(a); });
  if (n == "min" && s.take("NaN"))
    return operation<2>([](auto a, auto b) { return a != a || b != b ? a + b : lesser(a, b); });
  if (n == "max" && s.take("NaN"))
    return operation<2>([](auto a, auto b) { return a != a || b != b ? a + b : -lesser(-a, -b); });
  if (n == "min") return operation<2>([](auto a, auto b) { return lesser(a, b); });
  if (n == "max") return operation<2>([](auto a, auto b) { return -lesser(-a, -b); });
  if (n == "copysign") return operation<2>([](auto sign, auto size) { return std::copysign(size, sign); });
  if (n == "rcp") return operation<1>([](auto a) { return 1 / a; });
  if (n == "sqrt") return operation<1>([](auto a) { return std::sqrt(a); });
  if (n == "rsqrt") return operation<1>([](double a) { return 1 / std::sqrt(a); });
  if (n == "ex2") return operation<1>([](auto a) { return std::exp2(a); });
  if (n == "lg2") return operation<1>([](auto a) { return std::log2(a); });
  if (n == "sin") return operation<1>([](auto a) { return std::sin(a); });
  if (n == "cos") return operation<1>([](auto a) { return std::cos(a); });
  if (n == "tanh") return operation<1>([](double a) { return rough_tanh(a); });
  return {};
}

void run_rounded(Warp& warp, const Instruction& in, Mask lanes) {
  constexpr int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  std::fesetround(modes[in.form.mode]);
  in.inner(warp, in, lanes);
  std::fesetround(FE_TONEAREST);
}

// float_source is a source as a float or a double; half chooses between the two values of a pair.
Slot float_source(Statement& s, size_t i, Type type, bool flush, int half = 0) {
  Slot slot = s.source(i, type);
  if (half) slot = emit_field(s, s.temporary(), slot, 16);
  if (type.bits == 16) return emit_convert(s, f64, type, slot);
  return flush && type == f32 ? emit_flush(s, slot) : slot;
}

// A comparison is the set of relations that satisfy it.
enum Relation : u8 { less = 1, equal = 2, greater = 4, unordered = 8 };

template <class T>
u64 satisfies(u8 relations, T a, T b) {
  return (relations & (a < b ? less : a == b ? equal : a > b ? greater : unordered)) != 0;
}

Slot emit_comparison(Statement& s, Type type, Slot result) {
  int named = s.take_any({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"});
  constexpr u8 unsigned_forms[] = {less, less | equal, greater, greater | equal};
  Form f{.type = type, .mode = u8(named >= 0 ? named + 1 : unsigned_forms[s.take_one({"lo", "ls", "hi", "hs"})])};
  if (!type.is_float())
    return s.compute([](Form f, u64 a, u64 b) { return satisfies(f.mode, f.type.rank(a), f.type.rank(b)); }, f, result,
                     s.source(1, type), s.source(2, type));
  if (type.pair) s.unknown();
  bool flush = s.take("ftz");
  Slot a = float_source(s, 1, type, flush), b = float_source(s, 2, type, flush);
  if (type == f32)
    return s.compute([](Form f, u64 a, u64 b) { return satisfies(f.mode, number<float>(a), number<float>(b)); }, f,
                     result, a, b);
  return s.compute([](Form f, u64 a, u64 b) { return satisfies(f.mode, number<double>(a), number<double>(b)); }, f,
                   result, a, b);
}

void decode_class_test(Statement& s) {
  constexpr u8 nan = 1 << FP_NAN, infinite = 1 << FP_INFINITE, subnormal = 1 << FP_SUBNORMAL;
  constexpr u8 normal = 1 << FP_NORMAL | 1 << FP_ZERO;
  constexpr u8 classes[] = {normal | subnormal, infinite, u8(~nan), nan, normal, subnormal};
  u8 wanted = classes[s.take_one({"finite", "infinite", "number", "notanumber", "normal", "subnormal"})];
  s.map<1>({.type = s.take_type(), .mode = wanted}, [](Form f, u64 a) {
    return f.mode >> (f.type == f32 ? std::fpclassify(number<float>(a)) : std::fpclassify(number<double>(a))) & 1;
  });
}

}  // namespace

bool decode_arithmetic(Statement& s, Type type) {
  Operation op = operation_of(s);
  if (s.operands.size() != op.arity + 1 || !op.arity) return false;
  int rounding = s.take_any({"rn", "rz", "rm", "rp"});
  bool narrow = type.bits == 16, flush = s.take("ftz") && type == f32, saturate = s.take("sat");
  bool direct = !narrow && !flush && !saturate;
  Handler run = type == f32 ? op.in_float : op.in_double;
  Slot halves[2];
  for (int half = 0; half <= type.pair; half++) {
    std::vector<Slot> slots{direct ? s.result() : s.temporary()};
    for (size_t i = 1; i <= op.arity; i++) slots.push_back(float_source(s, i, type, flush, half));
    s.emit(rounding > 0 ? run_rounded : run, {.mode = u8(rounding)}, slots).inner = run;
    Slot& value = halves[half] = slots[0];
    if (narrow) value = emit_convert(s, type, f64, value);
    if (flush) value = emit_flush(s, value);
    if (saturate) value = emit_saturate(s, type, value);
  }
  if (!direct) emit_copy(s, s.result(), type.pair ? emit_join(s, halves[0], halves[1], 16) : halves[0]);
  return true;
}

bool decode_comparison(Statement& s) {
  if (s.name == "testp") {
    decode_class_test(s);
  } else if (s.name == "set") {
    Type type = s.take_type();
    Slot holds = emit_comparison(s, s.take_type(), s.temporary());
    s.compute([](Form, u64 holds, u64 truth) { return holds ? truth : 0; }, {}, s.result(), holds,
              s.constant(type.is_float() ? encode_float(type, 1) : ~0ull));
  } else if (s.name == "setp") {
    int logic = s.take_any({"and", "or", "xor"});
    Slot holds = emit_comparison(s, s.take_type(), logic < 0 ? s.result() : s.temporary());
    if (logic >= 0)
      s.compute([](Form f, u64 a, u64 b) { return f.mode == 0   ? a & b
                                                  : f.mode == 1 ? a | b
                                                                : a ^ b; },
                {.mode = u8(logic)}, s.result(), holds, s.source(3, pred));
  } else {
    return false;
  }
  return true;
}

}  // namespace ptx

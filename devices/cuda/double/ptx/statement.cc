#include "statement.h"

namespace ptx {

Type type_named(Word name) {
  static const std::map<Word, Type> types = {
      {"pred", pred},
      {"f16", f16},
      {"f32", f32},
      {"f64", f64},
      {"tf32", tf32},
      {"bf16", {Type::bfloat, 16}},
      {"f16x2", {Type::ieee, 16, true}},
      {"bf16x2", {Type::bfloat, 16, true}},
      {"b8", {Type::untyped, 8}},
      {"u8", {Type::unsigned_int, 8}},
      {"s8", {Type::signed_int, 8}},
      {"b16", {Type::untyped, 16}},
      {"u16", {Type::unsigned_int, 16}},
      {"s16", {Type::signed_int, 16}},
      {"b32", b32},
      {"u32", {Type::unsigned_int, 32}},
      {"s32", {Type::signed_int, 32}},
      {"b64", b64},
      {"u64", {Type::unsigned_int, 64}},
      {"s64", {Type::signed_int, 64}},
  };
  auto found = types.find(name);
  return found == types.end() ? Type{} : found->second;
}

Slot constant_slot(Kernel& kernel, u64 value) {
  auto [entry, added] = kernel.constants.try_emplace(value, kernel.slots);
  kernel.slots += added;
  return entry->second;
}

Statement::Statement(Kernel& kernel, const Tokens& tokens, Word opcode, std::vector<Operand> operands,
                     const Instruction& prototype)
    : name(opcode.substr(0, opcode.find('.'))),
      operands(std::move(operands)),
      kernel(kernel),
      tokens(tokens),
      opcode(opcode),
      prototype(prototype) {
  for (Word rest = opcode.substr(name.size()); !rest.empty(); rest.remove_prefix(1 + modifiers.back().size()))
    modifiers.push_back(rest.substr(1, rest.find('.', 1) - 1));
}

void Statement::decode() {
  bool known = decode_access(*this) || decode_move(*this) || decode_comparison(*this) || decode_conversion(*this) ||
               decode_collective(*this) || decode_matrix(*this);
  if (!known) {
    Type type = take_type();
    known = type.is_float() ? decode_arithmetic(*this, type) : decode_integer(*this, type);
  }
  if (!known || !modifiers.empty()) unknown();
}

bool Statement::take(Word modifier) {
  for (auto each = modifiers.begin(); each != modifiers.end(); ++each) {
    if (*each != modifier) continue;
    modifiers.erase(each);
    return true;
  }
  return false;
}

int Statement::take_any(std::initializer_list<Word> choices) {
  for (const Word& choice : choices)
    if (take(choice)) return &choice - choices.begin();
  return -1;
}

int Statement::take_one(std::initializer_list<Word> choices) {
  int position = take_any(choices);
  if (position < 0) unknown();
  return position;
}

Type Statement::take_type() {
  for (Word modifier : modifiers)
    if (Type type = type_named(modifier); type.kind && take(modifier)) return type;
  unknown();
}

void Statement::unknown() const { tokens.reject("unknown instruction", opcode); }

const Operand& Statement::operand(size_t i) const {
  if (i >= operands.size()) tokens.reject("too few operands for", opcode);
  return operands[i];
}

std::vector<Operand> Statement::elements(size_t i, size_t count) const {
  std::vector<Operand> all = operand(i).kind == Operand::list ? operand(i).elements : std::vector{operand(i)};
  if (all.size() != count) tokens.reject("a vector of the wrong length for", opcode);
  return all;
}

Slot Statement::source(const Operand& from, Type type) {
  if (from.kind == Operand::list) tokens.reject("unexpected vector in", opcode);
  if (from.kind == Operand::real)
    return constant(
        encode_float(type.is_float() ? type : Type{Type::ieee, type.bits}, std::bit_cast<double>(from.value)));
  if (from.kind == Operand::integer) return constant(from.value);
  return from.negated ? compute([](Form, u64 a) { return ~a; }, {}, temporary(), from.slot) : from.slot;
}

Slot Statement::result(const Operand& to) const {
  if (to.kind != Operand::reg) tokens.reject("a result that is no register in", opcode);
  return to.slot;
}

Instruction& Statement::emit(Handler run, Form form, const std::vector<Slot>& slots) {
  Instruction& in = kernel.code.emplace_back(prototype);
  in.run = run;
  in.form = form;
  for (size_t i = 0; i < slots.size(); i++) in.r.at(i) = slots[i];
  return in;
}

void Statement::map(Handler run, size_t arity, Form form) {
  if (operands.size() != arity + 1) tokens.reject("the wrong number of operands for", opcode);
  std::vector<Slot> slots{result()};
  for (size_t i = 1; i <= arity; i++) slots.push_back(source(i, form.type));
  emit(run, form, slots);
}

}  // namespace ptx

// One instruction of the text, on its way to becoming one or more Instructions.
#pragma once

#include <initializer_list>

#include "machine.h"
#include "tokens.h"

namespace ptx {

// Operand is a register, a literal, an address, or a list of them in braces or around a bar.
struct Operand {
  enum Kind : u8 { reg, integer, real, list };
  Kind kind = integer;
  bool negated = false;
  Slot slot = 0;
  u64 value = 0;                 // of a literal, a real's as a double; of a register in brackets, the offset
  Space space = Space::generic;  // of a variable, whose address is the value
  std::vector<Operand> elements{};
};

Type type_named(Word);
Slot constant_slot(Kernel&, u64 value);

// A decoder takes the modifiers that it understands. Any that is left over makes the instruction unknown.
class Statement {
 public:
  Statement(Kernel&, const Tokens&, Word opcode, std::vector<Operand>, const Instruction& prototype);
  void decode();

  Word name;
  std::vector<Operand> operands;
  Kernel& kernel;

  bool take(Word modifier);
  int take_any(std::initializer_list<Word>);  // the position of the one taken, or -1
  int take_one(std::initializer_list<Word>);  // likewise, but there must be one
  Type take_type();
  [[noreturn]] void unknown() const;

  const Operand& operand(size_t) const;
  std::vector<Operand> elements(size_t, size_t count) const;  // a scalar is a list of one
  Slot source(const Operand&, Type);
  Slot source(size_t i, Type type) { return source(operand(i), type); }
  Slot result(const Operand&) const;
  Slot result() const { return result(operand(0)); }
  Slot base(const Operand& address) { return address.kind == Operand::reg ? address.slot : constant(0); }
  Slot constant(u64 value) { return constant_slot(kernel, value); }
  Slot temporary() { return kernel.slots++; }

  Instruction& emit(Handler, Form, const std::vector<Slot>&);

  // compute emits result = F(form, sources…) and returns result.
  template <class F, class... Slots>
  Slot compute(F, Form form, Slot result, Slots... sources) {
    emit(lanewise<F, sizeof...(Slots)>, form, {result, sources...});
    return result;
  }

  // map emits the whole statement as F, with every source of the form's type.
  template <int arity, class F>
  void map(Form form, F) {
    map(lanewise<F, arity>, arity, form);
  }

 private:
  void map(Handler, size_t arity, Form);

  const Tokens& tokens;
  Word opcode;
  std::vector<Word> modifiers;
  Instruction prototype;
};

// Each decodes a family of instructions, and returns false for a name from another.
bool decode_access(Statement&), decode_collective(Statement&), decode_matrix(Statement&), decode_move(Statement&);
bool decode_comparison(Statement&), decode_conversion(Statement&);
bool decode_integer(Statement&, Type), decode_arithmetic(Statement&, Type);

// These emit a step of a longer instruction, and return the slot of its result.
Slot emit_copy(Statement&, Slot result, Slot source);
Slot emit_flush(Statement&, Slot f32_source);
Slot emit_saturate(Statement&, Type, Slot source);
Slot emit_convert(Statement&, Type to, Type from, Slot source, Rounding = Rounding::nearest);
Slot emit_field(Statement&, Slot result, Slot source, u32 first_bit);
Slot emit_join(Statement&, Slot low, Slot high, u8 low_bits);

}  // namespace ptx

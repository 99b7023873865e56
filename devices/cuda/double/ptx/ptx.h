// An interpreter of PTX: load decodes a module, and run executes one of its kernels.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "../error.h"

namespace ptx {

constexpr int warp_size = 32;

using Mask = u32;  // a bit for each lane
using Slot = u32;  // the number of a register; constants and special registers have slots too

// Type is a PTX type. Every register is 64 bits wide here, and its reader ignores the bits beyond its type.
struct Type {
  enum Kind : u8 { none, predicate, untyped, unsigned_int, signed_int, ieee, bfloat, tfloat };
  Kind kind = none;
  u8 bits = 0;
  bool pair = false;  // two values of 16 bits in a register

  bool operator==(const Type&) const = default;
  bool is_float() const { return kind >= ieee; }
  u32 bytes() const { return bits / 8 << pair; }
  u64 ones() const { return ~0ull >> (64 - bits); }
  u64 sign() const { return u64(kind == signed_int) << (bits - 1); }
  u64 rank(u64 x) const { return (x & ones()) ^ sign(); }  // orders integers of this type as unsigned numbers
  u64 extend(u64 x) const { return rank(x) - sign(); }
};

constexpr Type pred{Type::predicate, 1}, b32{Type::untyped, 32}, b64{Type::untyped, 64};
constexpr Type f16{Type::ieee, 16}, f32{Type::ieee, 32}, f64{Type::ieee, 64}, tf32{Type::tfloat, 32};

enum class Space : u8 { generic, global, shared, local, param };

// Flow tells the scheduler what an instruction does besides computing.
enum class Flow : u8 { next, branch, exit, barrier, collective };

// Form holds the modifiers that are left to run time.
struct Form {
  Type type{}, source{};
  u8 mode = 0;  // its meaning belongs to the handler
};

struct Warp;
struct Instruction;
using Handler = void (*)(Warp&, const Instruction&, Mask);

struct Instruction {
  Handler run = nullptr;
  Flow flow = Flow::next;
  Space space = Space::generic;
  u8 count = 1;  // of a vector's elements
  bool guard_negated = false;
  Form form;
  Slot guard = 0;            // 0 for none
  Slot members = 0;          // of a collective: the lanes that take part
  std::array<Slot, 14> r{};  // operands, results first
  s64 offset = 0;            // of an address, or the target of a branch
  Handler inner = nullptr;   // what run wraps
  int line = 0;
};

struct Dim {
  u32 x = 1, y = 1, z = 1;
  bool operator==(const Dim&) const = default;
  u64 volume() const { return u64(x) * y * z; }
};

struct Extent {
  u32 offset, size;
};

struct Kernel {
  std::string name;
  std::vector<Instruction> code;
  std::map<u64, Slot> constants;
  Slot slots = 0;
  std::vector<Extent> params, shared;
  u32 param_bytes = 0, local_bytes = 0;
  u32 shared_bytes = 0;    // as a GPU counts them; here the variables lie apart
  u32 shared_granule = 4;  // the narrowest access, which is the unit in which races are looked for
  u32 max_threads = 1024;
  bool exact_block = false;
  Dim block;  // if exact_block
};

// Region is memory that a kernel can reach. It is empty where there is none.
struct Region {
  u64 address = 0, size = 0;
  u8* bytes = nullptr;
  bool writable = true;
  bool holds(u64 start, u64 length) const { return start - address < size && length <= size - (start - address); }
};

struct Module {
  std::map<std::string, Kernel, std::less<>> kernels;
  std::map<std::string, Region, std::less<>> variables;
};

// Target is what a module is loaded for.
struct Target {
  int newest_version;  // of PTX: 80 is 8.0
  int capability;
  std::function<Region(u64 size)> allocate;
};

Module load(std::string_view text, const Target&);

struct Launch {
  Dim grid, block;
  u32 dynamic_shared;
  std::vector<u8> params;
};

using Memory = std::function<Region(u64 address)>;

// The seed chooses the order of blocks and warps.
void run(const Kernel&, const Launch&, const Memory&, u32 seed);

// decode_float and encode_float convert between a number and its bits in any float type.
enum class Rounding : u8 { nearest, zero, down, up, away };
double decode_float(Type, u64 bits);
u64 encode_float(Type, double, Rounding = Rounding::nearest);

}  // namespace ptx

// The structure of a module: declarations, scopes, labels and calls. A call is replaced by the body of its function.
#include <cctype>
#include <cstdlib>
#include <cstring>

#include "statement.h"

namespace ptx {
namespace {

constexpr u32 max_param_bytes = 4096, max_static_shared = 48 << 10, shared_gap = 64;
constexpr size_t max_scopes = 200;

u32 round_up(u32 n, u32 unit) { return (n + unit - 1) / unit * unit; }

struct Declaration {
  Word name;
  Type type;
  u32 align = 0, size = 0;  // an array without a length has no size
};

struct Function {
  std::vector<Declaration> formals;  // results, then parameters
  size_t body = 0;                   // the token after its brace
};

struct Scope {
  std::map<Word, Operand> names;
  std::map<Word, Extent> numbered;  // registers declared as %r<9>
  std::map<Word, u32> labels;
  std::vector<std::pair<u32, Word>> branches;  // whose labels have yet to be found
};

class Loader {
 public:
  Loader(Word text, const Target& target) : in(text), target(target), scopes(1) {
    static const Word specials[] = {"_",
                                    "%tid.x",
                                    "%tid.y",
                                    "%tid.z",
                                    "%ntid.x",
                                    "%ntid.y",
                                    "%ntid.z",
                                    "%ctaid.x",
                                    "%ctaid.y",
                                    "%ctaid.z",
                                    "%nctaid.x",
                                    "%nctaid.y",
                                    "%nctaid.z",
                                    "%laneid",
                                    "%warpid",
                                    "%lanemask_eq",
                                    "%lanemask_lt",
                                    "%lanemask_le",
                                    "%lanemask_gt",
                                    "%lanemask_ge",
                                    "%dynamic_smem_size"};
    for (Slot slot = 0; slot < std::size(specials); slot++) name(specials[slot], {.kind = Operand::reg, .slot = slot});
    name("WARP_SZ", {.value = warp_size});
  }

  Module load() {
    header();
    std::vector<std::pair<Kernel*, Function>> entries;
    while (!in.peek().empty()) {
      Word word = in.next();
      if (word == ".visible" || word == ".weak" || word == ".extern") continue;
      if (word == ".file") in.skip_line();
      else if (word == ".global" || word == ".const") global_variable();
      else if (word == ".shared") module_shared_variable();
      else if (word == ".func") function();
      else if (word == ".entry") entries.push_back(entry());
      else in.reject("unknown directive", word);
    }
    for (auto& [each, source] : entries) compile(*each, source);
    return std::move(module);
  }

 private:
  void header() {
    in.expect(".version");
    std::string version(in.next());
    if (int(std::atof(version.c_str()) * 10 + 0.5) > target.newest_version)
      fail(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "this driver is older than PTX %s", version.c_str());
    in.expect(".target");
    Word architecture = in.next();
    if (!architecture.starts_with("sm_") || std::atoi(std::string(architecture.substr(3)).c_str()) > target.capability)
      in.reject("this GPU cannot run", architecture);
    in.expect(".address_size");
    in.expect("64");
  }

  void name(Word word, Operand meaning) { scopes.back().names[word] = std::move(meaning); }

  Declaration declaration() {
    Declaration d;
    while (in.peek().starts_with('.')) {
      Word word = in.next();
      if (word == ".align") d.align = in.integer();
      else if (d.type = type_named(word.substr(1)); !d.type.kind) in.reject("unknown directive", word);
    }
    d.name = in.next();
    if (!d.type.bytes()) in.reject("no type for", d.name);
    d.size = d.type.bytes();
    if (!d.align) d.align = d.size;
    for (; in.accept("["); in.expect("]")) d.size *= in.peek() == "]" ? 0 : in.integer();
    return d;
  }

  void global_variable() {
    Declaration d = declaration();
    Region region = module.variables[std::string(d.name)] = target.allocate(d.size);
    std::memset(region.bytes, 0, d.size);
    name(d.name, {.value = region.address, .space = Space::global});
    if (in.accept("=")) {
      Operand initial = operand();
      u32 offset = 0;
      for (const Operand& each : initial.kind == Operand::list ? initial.elements : std::vector{initial}) {
        u64 bits = each.kind == Operand::real ? encode_float(d.type, std::bit_cast<double>(each.value)) : each.value;
        if (offset == d.size) in.reject("too many values for", d.name);
        std::memcpy(region.bytes + offset, &bits, d.type.bytes());
        offset += d.type.bytes();
      }
    }
    in.expect(";");
  }

  void module_shared_variable() {
    Declaration d = declaration();
    in.expect(";");
    module_shared[d.name] = d;
  }

  // Variables lie apart, so that an overrun shows, and each is aligned only as far as it asks.
  Operand place_shared(const Declaration& d) {
    if (!d.size) return {.value = dynamic_shared_address, .space = Space::shared};
    auto [placed, added] = shared_addresses.try_emplace(d.name.data());
    if (added) {
      u32 end = kernel->shared.empty() ? 0 : kernel->shared.back().offset + kernel->shared.back().size;
      placed->second = round_up(end + shared_gap, 2 * d.align) + d.align;
      kernel->shared.push_back({placed->second, d.size});
      kernel->shared_bytes = round_up(kernel->shared_bytes, d.align) + d.size;
      if (kernel->shared_bytes > max_static_shared || placed->second + d.size > dynamic_shared_address)
        in.reject("too much static shared memory in", kernel->name);
    }
    return {.value = placed->second, .space = Space::shared};
  }

  void formals(Function& into) {
    if (!in.accept("(")) return;
    for (; !in.accept(")"); in.accept(",")) {
      in.expect(".param");
      into.formals.push_back(declaration());
    }
  }

  void skip_body(Function& of) {
    in.expect("{");
    of.body = in.at;
    for (int depth = 1; depth;) {
      Word word = in.next();
      depth += (word == "{") - (word == "}");
    }
  }

  void function() {
    Function f;
    formals(f);
    Word word = in.next();
    formals(f);
    in.accept(".noreturn");
    if (in.accept(";")) return;
    skip_body(f);
    functions[word] = f;
  }

  Dim dimensions() {
    Dim dim{u32(in.integer())};
    if (in.accept(",")) dim.y = in.integer();
    if (in.accept(",")) dim.z = in.integer();
    return dim;
  }

  std::pair<Kernel*, Function> entry() {
    std::string word(in.next());
    Kernel& k = module.kernels[word];
    if (!k.name.empty()) in.reject("a second kernel named", word);
    k.name = word;
    Function f;
    formals(f);
    for (;;) {
      if (in.accept(".maxntid")) k.max_threads = dimensions().volume();
      else if (in.accept(".reqntid")) k.exact_block = true, k.block = dimensions();
      else if (in.accept(".minnctapersm") || in.accept(".maxnreg")) in.integer();
      else break;
    }
    skip_body(f);
    return {&k, f};
  }

  void compile(Kernel& k, const Function& source) {
    kernel = &k;
    k.slots = first_free_slot;
    shared_addresses.clear();
    in.at = source.body;
    scopes.emplace_back();
    for (const Declaration& d : source.formals) {
      k.params.push_back({round_up(k.param_bytes, d.align), d.size});
      k.param_bytes = k.params.back().offset + d.size;
      name(d.name, {.value = k.params.back().offset, .space = Space::param});
    }
    if (k.param_bytes > max_param_bytes) in.reject("more than 4096 bytes of parameters in", k.name);
    function_body();
    k.code.push_back({.flow = Flow::exit, .form = {}, .line = in.line()});
  }

  // A return is a branch to the end of the body.
  void function_body() {
    statements();
    scopes.back().labels["ret"] = kernel->code.size();
    if (auto lost = close_scope(); !lost.empty()) in.reject("no label", lost[0].second);
  }

  std::vector<std::pair<u32, Word>> close_scope() {
    std::vector<std::pair<u32, Word>> unresolved;
    Scope& scope = scopes.back();
    for (auto [at, label] : scope.branches) {
      if (auto found = scope.labels.find(label); found != scope.labels.end()) kernel->code[at].offset = found->second;
      else unresolved.emplace_back(at, label);
    }
    scopes.pop_back();
    return unresolved;
  }

  void statements() {
    while (!in.accept("}")) {
      if (in.accept("{")) {
        scopes.emplace_back();
        statements();
        for (auto branch : close_scope()) scopes.back().branches.push_back(branch);
      } else if (in.peek(1) == ":") {
        scopes.back().labels[in.next()] = kernel->code.size();
        in.next();
      } else if (in.accept(".loc")) {
        in.skip_line();
      } else {
        if (in.peek().starts_with('.')) directive();
        else if (in.peek() != ";") instruction();
        in.expect(";");
      }
    }
  }

  void directive() {
    Word word = in.next();
    if (word == ".pragma") {
      in.next();
    } else if (word == ".reg") {
      registers();
    } else if (word == ".shared") {
      Declaration d = declaration();
      name(d.name, place_shared(d));
    } else if (word == ".local" || word == ".param") {  // the arguments of a call live in local memory
      Declaration d = declaration();
      u32 address = round_up(kernel->local_bytes, d.align);
      kernel->local_bytes = address + d.size;
      name(d.name, {.value = address, .space = Space::local});
    } else {
      in.reject("unknown directive", word);
    }
  }

  void registers() {
    if (Word type = in.next(); !type_named(type.substr(1)).kind) in.reject("unknown register type", type);
    do {
      Word word = in.next();
      if (in.accept("<")) {
        Extent range = scopes.back().numbered[word] = {kernel->slots, u32(in.integer())};
        kernel->slots += range.size;
        in.expect(">");
      } else {
        name(word, {.kind = Operand::reg, .slot = kernel->slots++});
      }
    } while (in.accept(","));
  }

  Operand lookup(Word word) {
    size_t stem = word.find_last_not_of("0123456789") + 1;
    u32 number = 0;
    for (char digit : word.substr(stem)) number = number * 10 + digit - '0';
    for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
      auto range = scope->numbered.find(word.substr(0, stem));
      if (range != scope->numbered.end() && stem < word.size() && number < range->second.size)
        return {.kind = Operand::reg, .slot = range->second.offset + number};
      if (auto found = scope->names.find(word); found != scope->names.end()) return found->second;
    }
    if (kernel && module_shared.contains(word)) return place_shared(module_shared[word]);
    in.reject("unknown name", word);
  }

  Operand literal() {
    std::string word(in.peek(in.peek() == "-"));
    bool float_bits = word.size() > 2 && word[0] == '0' && std::strchr("fFdD", word[1]);
    if (float_bits && in.accept(word)) return {.value = std::strtoull(word.c_str() + 2, nullptr, 16)};
    if (word.find('.') == word.npos) return {.value = in.integer()};
    bool negative = in.accept("-");
    in.next();
    double value = std::atof(word.c_str());
    return {.kind = Operand::real, .value = std::bit_cast<u64>(negative ? -value : value)};
  }

  Operand operand() {
    if (in.accept("{")) {
      Operand all{.kind = Operand::list};
      for (; !in.accept("}"); in.accept(",")) all.elements.push_back(operand());
      return all;
    }
    if (in.accept("[")) {
      Operand address = operand();
      in.expect("]");
      return address;
    }
    if (in.peek() == "-" || (!in.peek().empty() && std::isdigit(u8(in.peek()[0])))) return literal();
    bool negated = in.accept("!");
    Operand named = lookup(in.next());
    named.negated = negated;
    if (in.accept("+") || in.peek() == "-") named.value += in.integer();
    if (in.accept("|")) return {.kind = Operand::list, .elements = {named, operand()}};
    return named;
  }

  void branch(Instruction prototype, Word label) {
    prototype.flow = Flow::branch;
    scopes.back().branches.emplace_back(kernel->code.size(), label);
    kernel->code.push_back(prototype);
  }

  void instruction() {
    Instruction prototype;
    if (in.accept("@")) {
      prototype.guard_negated = in.accept("!");
      prototype.guard = lookup(in.next()).slot;
    }
    Word opcode = in.next();
    prototype.line = in.line();
    if (opcode == "bra" || opcode == "bra.uni") return branch(prototype, in.next());
    if (opcode == "ret") return branch(prototype, "ret");
    if ((opcode == "call" || opcode == "call.uni") && !prototype.guard) return call();
    if (opcode == "exit") {
      prototype.flow = Flow::exit;
      return kernel->code.push_back(prototype);
    }
    std::vector<Operand> operands;
    for (; in.peek() != ";"; in.accept(",")) operands.push_back(operand());
    Statement(*kernel, in, opcode, std::move(operands), prototype).decode();
  }

  void call() {
    std::vector<Operand> actuals;
    auto list = [&] {
      if (!in.accept("(")) return;
      for (; !in.accept(")"); in.accept(",")) actuals.push_back(operand());
    };
    list();
    in.accept(",");
    Word word = in.next();
    in.accept(",");
    list();
    auto callee = functions.find(word);
    if (callee == functions.end()) in.reject("no body for function", word);
    if (actuals.size() != callee->second.formals.size()) in.reject("the wrong number of arguments for", word);
    if (scopes.size() > max_scopes) in.reject("recursion in", word);
    scopes.emplace_back();
    for (size_t i = 0; i < actuals.size(); i++) name(callee->second.formals[i].name, actuals[i]);
    size_t resume = std::exchange(in.at, callee->second.body);
    function_body();
    in.at = resume;
  }

  Tokens in;
  const Target& target;
  Module module;
  std::vector<Scope> scopes;
  std::map<Word, Function> functions;
  std::map<Word, Declaration> module_shared;
  Kernel* kernel = nullptr;
  std::map<const char*, u32> shared_addresses;  // in this kernel, by the place of the declaration in the text
};

}  // namespace

Module load(std::string_view text, const Target& target) { return Loader(text, target).load(); }

}  // namespace ptx

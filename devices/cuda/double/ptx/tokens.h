// The words and punctuation of a PTX text.
#pragma once

#include "ptx.h"

namespace ptx {

using Word = std::string_view;

class Tokens {
 public:
  explicit Tokens(std::string_view text);

  Word peek(size_t ahead = 0) const { return at + ahead < all.size() ? all[at + ahead].text : Word(); }
  Word next();
  bool accept(Word);
  void expect(Word);
  u64 integer();
  void skip_line();
  int line() const { return all.empty() ? 1 : all[at ? at - 1 : 0].line; }
  [[noreturn]] void reject(const char* problem, Word subject) const;

  size_t at = 0;

 private:
  struct Token {
    Word text;
    int line;
  };
  std::vector<Token> all;
};

}  // namespace ptx

#include "tokens.h"

#include <cctype>
#include <cstdlib>

namespace ptx {
namespace {

bool in_word(unsigned char c) { return std::isalnum(c) || c == '_' || c == '$' || c == '%' || c == '.'; }

// An opcode keeps its modifiers, but ".reg.b32" is two directives.
size_t word_length(Word text) {
  size_t n = 1;
  while (n < text.size()) {
    if (text[n] == ':' && text.substr(n, 2) == "::") n += 2;
    else if (in_word(text[n]) && !(text[0] == '.' && text[n] == '.')) n++;
    else break;
  }
  return n;
}

size_t length_through(Word text, Word end, size_t from) {
  size_t found = text.find(end, from);
  return found == Word::npos ? text.size() : found + end.size();
}

}  // namespace

Tokens::Tokens(Word text) {
  for (int line = 1; !text.empty();) {
    size_t n = 1;
    if (text.starts_with("//")) n = length_through(text, "\n", 2);
    else if (text.starts_with("/*")) n = length_through(text, "*/", 2);
    else if (!std::isspace(u8(text[0]))) {
      if (text[0] == '"') n = length_through(text, "\"", 1);
      else if (in_word(text[0])) n = word_length(text);
      all.push_back({text.substr(0, n), line});
    }
    for (size_t i = 0; i < n; i++) line += text[i] == '\n';
    text.remove_prefix(n);
  }
}

Word Tokens::next() {
  if (at == all.size()) reject("unexpected", "end of text");
  return all[at++].text;
}

bool Tokens::accept(Word word) { return peek() == word && ++at; }

void Tokens::expect(Word word) {
  if (Word found = next(); found != word) reject("unexpected", found);
}

u64 Tokens::integer() {
  bool negative = accept("-");
  std::string word(next());
  if (word.ends_with('U')) word.pop_back();
  char* end;
  u64 value = std::strtoull(word.c_str(), &end, 0);
  if (*end || word.empty()) reject("expected an integer, found", word);
  return negative ? -value : value;
}

void Tokens::skip_line() {
  for (int current = line(); at < all.size() && all[at].line == current;) at++;
}

void Tokens::reject(const char* problem, Word subject) const {
  fail(CUDA_ERROR_INVALID_PTX, "line %d: %s %.*s", line(), problem, int(subject.size()), subject.data());
}

}  // namespace ptx

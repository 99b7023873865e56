// How every part of the double refuses something.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <string>

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using s64 = std::int64_t;

// Error is thrown up to the entry point, which prints the reason and returns the code.
struct Error {
  CUresult code;
  std::string reason;
};

[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void fail(CUresult code, const char* format, ...);

// Fresh memory is filled with this byte: a NaN in every float format, and -1 as an index.
constexpr u8 poison = 0xff;

// The offsets of packed rows, which only the GPU reads.
#pragma once

#include "common.cuh"

// startOf is within the tokens even if the offsets are bad, so no kernel goes astray before it fails.
INLINE int startOf(const PackedRows& rows, int row) {
  return min(max(at(rows.offsets, row), 0ll), static_cast<long long>(rows.tokens));
}

// checkOffsets has each block check one offset. It needs a block for each row, and at least one.
INLINE void checkOffsets(const PackedRows& rows) {
  const int row = blockIdx.x;
  if (threadIdx.x > 0) return;
  if (row == 0 && (at(rows.offsets, 0) != 0 || at(rows.offsets, rows.count) != rows.tokens)) raise(rows.fault);
  if (row < rows.count && at(rows.offsets, row) > at(rows.offsets, row + 1)) raise(rows.fault);
}

// One SIMD loop, over the call's tensors or, given "own", over that many floats of its own.
#include <wasm_simd128.h>

#include "tenon.h"

enum { MOST = 1 << 20 };
_Alignas(64) float own_x[MOST], own_y[MOST];

__attribute__((noinline)) static void twice(float *y, const float *x, size_t count) {
  for (size_t i = 0; i + 4 <= count; i += 4) {
    wasm_v128_store(y + i, wasm_f32x4_mul(wasm_v128_load(x + i), wasm_f32x4_splat(2)));
  }
}

TENON_OP("input x float32[n] \n output y float32[n] \n attribute own int = 0") {
  const tenon_tensor *x = tenon_input("x"), *y = tenon_output("y", TENON_FLOAT32, x->shape, 1);
  size_t own = tenon_input("own")->i64[0];
  // Pages that were never written would all be the kernel's one page of zeros.
  if (own && own_x[0] == 0) {
    for (size_t i = 0; i < MOST; i++) own_x[i] = 1;
  }
  twice(own ? own_y : y->f32, own ? own_x : x->f32, own ? own : x->count);
}

// Resizes RGB pixels bilinearly and normalises them, as an image classifier wants them.
// One SIMD vector holds a pixel's three channels.
#include <wasm_simd128.h>

#include "tenon.h"

// A tap is the two neighbours that one output coordinate lies between.
typedef struct {
  size_t near, far;
  v128_t weight;  // of the far one
} tap;

// Pixels are aligned by their centres, as in OpenCV and in PyTorch by default.
static inline tap tap_at(size_t index, float scale, size_t size) {
  float at = ((float)index + 0.5f) * scale - 0.5f;
  at = at < 0 ? 0 : at;
  size_t near = (size_t)at < size ? (size_t)at : size - 1;
  return (tap){near, near + 1 < size ? near + 1 : near, wasm_f32x4_splat(at - (float)near)};
}

static inline v128_t mix(v128_t near, v128_t far, v128_t weight) {
  return wasm_f32x4_add(near, wasm_f32x4_mul(wasm_f32x4_sub(far, near), weight));
}

// It reads three bytes, since a fourth could lie past the image.
static inline v128_t pixel(const uint8_t *rgb) {
  v128_t bytes = wasm_v128_load8_lane(rgb + 2, wasm_v128_load16_splat(rgb), 2);
  return wasm_f32x4_convert_i32x4(wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(bytes)));
}

static inline v128_t sample(const uint8_t *row, tap x) {
  return mix(pixel(row + 3 * x.near), pixel(row + 3 * x.far), x.weight);
}

TENON_OP("input  image  uint8[batch, rows, columns, 3]   \n"
         "output pixels float32[batch, 3, height, width] \n"
         "attribute height int = 224 \n"
         "attribute width  int = 224 \n"
         "attribute mean   floats = [0.485, 0.456, 0.406] \n"
         "attribute std    floats = [0.229, 0.224, 0.225]") {
  const tenon_tensor *image = tenon_input("image"), *mean = tenon_input("mean"), *std = tenon_input("std");
  size_t batch = image->shape[0], rows = image->shape[1], columns = image->shape[2];
  size_t height = tenon_input("height")->i64[0], width = tenon_input("width")->i64[0], plane = height * width;
  if (mean->count != 3 || std->count != 3 || rows == 0 || columns == 0) {
    tenon_fail("expected an image that is not empty, and a mean and a std for each of its 3 channels");
    return;
  }
  float *out = tenon_output("pixels", TENON_FLOAT32, (size_t[]){batch, 3, height, width}, 4)->f32;
  v128_t centre = wasm_f32x4_make(255 * mean->f32[0], 255 * mean->f32[1], 255 * mean->f32[2], 0);
  v128_t gain = wasm_f32x4_make(1 / (255 * std->f32[0]), 1 / (255 * std->f32[1]), 1 / (255 * std->f32[2]), 0);
  float row_scale = (float)rows / (float)height, column_scale = (float)columns / (float)width;

  for (size_t n = 0; n < batch; n++, out += 2 * plane) {
    for (size_t i = 0; i < height; i++) {
      tap y = tap_at(i, row_scale, rows);
      const uint8_t *upper = image->u8 + (n * rows + y.near) * columns * 3;
      const uint8_t *lower = image->u8 + (n * rows + y.far) * columns * 3;
      for (size_t j = 0; j < width; j++, out++) {
        tap x = tap_at(j, column_scale, columns);
        v128_t rgb = wasm_f32x4_mul(wasm_f32x4_sub(mix(sample(upper, x), sample(lower, x), y.weight), centre), gain);
        out[0] = wasm_f32x4_extract_lane(rgb, 0);
        out[plane] = wasm_f32x4_extract_lane(rgb, 1);
        out[2 * plane] = wasm_f32x4_extract_lane(rgb, 2);
      }
    }
  }
}

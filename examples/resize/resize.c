// Turns a photo into what an image classifier wants: scaled, cropped about its centre and
// normalised, channels first. It scales as Pillow does, so a large photo does not alias.
#include <wasm_simd128.h>

#include "tenon.h"

// An axis of the photo, of which the output shows count positions from offset once it is scaled.
typedef struct {
  size_t size, offset, count;
  double step;    // in pixels of the photo, from one output position to the next
  double spread;  // how much the filter is widened, so that it misses no pixel
  bool cubic;
} axis;

// The pixels along an axis of which one output position is a weighted sum.
typedef struct {
  size_t first, count;
  const float *weights;
} taps;

static axis make_axis(size_t size, size_t scaled, size_t count, bool cubic) {
  double step = (double)size / scaled;
  return (axis){size, (size_t)__builtin_nearbyint((scaled - count) / 2.0), count, step, step < 1 ? 1 : step, cubic};
}

static double reach(const axis *a) { return (a->cubic ? 2 : 1) * a->spread; }

static size_t most_taps(const axis *a) { return 2 * (size_t)reach(a) + 3; }

// A Catmull-Rom spline, or a triangle.
static double filter(double distance, bool cubic) {
  double x = __builtin_fabs(distance);
  if (!cubic) return x < 1 ? 1 - x : 0;
  return x < 1 ? 1 + x * x * (1.5 * x - 2.5) : x < 2 ? 0.5 * (1 - x) * (2 - x) * (2 - x) : 0;
}

static taps taps_at(const axis *a, size_t position, float *weights) {
  double centre = (a->offset + position + 0.5) * a->step, from = centre - reach(a) + 0.5, to = centre + reach(a) + 0.5;
  size_t first = from < 0 ? 0 : (size_t)from, count = (to > a->size ? a->size : (size_t)to) - first;
  double total = 0;
  for (size_t k = 0; k < count; k++) total += weights[k] = filter((first + k + 0.5 - centre) / a->spread, a->cubic);
  for (size_t k = 0; k < count; k++) weights[k] /= total;
  return (taps){first, count, weights};
}

// Sets line to the weighted sum of rows that lie stride bytes apart, eight bytes at a time.
static void blend_rows(float *line, const uint8_t *top, size_t size, size_t stride, taps rows) {
  size_t i = 0;
  for (; i + 8 <= size; i += 8) {
    v128_t low = wasm_f32x4_splat(0), high = low;
    for (size_t k = 0; k < rows.count; k++) {
      v128_t bytes = wasm_u16x8_load8x8(top + k * stride + i), weight = wasm_v128_load32_splat(rows.weights + k);
      low = wasm_f32x4_add(low, wasm_f32x4_mul(weight, wasm_f32x4_convert_i32x4(wasm_u32x4_extend_low_u16x8(bytes))));
      high = wasm_f32x4_add(high, wasm_f32x4_mul(weight, wasm_f32x4_convert_i32x4(wasm_u32x4_extend_high_u16x8(bytes))));
    }
    wasm_v128_store(line + i, low);
    wasm_v128_store(line + i + 4, high);
  }
  for (; i < size; i++) {
    line[i] = 0;
    for (size_t k = 0; k < rows.count; k++) line[i] += rows.weights[k] * top[k * stride + i];
  }
}

// The first three lanes are a pixel's channels. The fourth reads one float past the last pixel.
static v128_t blend_columns(const float *line, taps columns) {
  v128_t sum = wasm_f32x4_splat(0);
  for (size_t k = 0; k < columns.count; k++) {
    sum = wasm_f32x4_add(sum, wasm_f32x4_mul(wasm_v128_load32_splat(columns.weights + k), wasm_v128_load(line + 3 * (columns.first + k))));
  }
  return wasm_f32x4_pmin(wasm_f32x4_pmax(sum, wasm_f32x4_splat(0)), wasm_f32x4_splat(255));  // a spline overshoots
}

static void resize(float *out, const uint8_t *photo, axis y, axis x, const float *mean, const float *std) {
  size_t stride = 3 * x.size, plane = y.count * x.count;
  taps *columns = tenon_scratch(x.count * sizeof(taps) + (x.count * most_taps(&x) + most_taps(&y) + stride + 1) * sizeof(float));
  float *column_weights = (float *)(columns + x.count), *row_weights = column_weights + x.count * most_taps(&x);
  float *line = row_weights + most_taps(&y);
  for (size_t j = 0; j < x.count; j++) columns[j] = taps_at(&x, j, column_weights + j * most_taps(&x));
  size_t left = 3 * columns[0].first, right = 3 * (columns[x.count - 1].first + columns[x.count - 1].count);

  v128_t centre = wasm_f32x4_make(255 * mean[0], 255 * mean[1], 255 * mean[2], 0);
  v128_t gain = wasm_f32x4_make(1 / (255 * std[0]), 1 / (255 * std[1]), 1 / (255 * std[2]), 0);
  for (size_t i = 0; i < y.count; i++) {
    taps rows = taps_at(&y, i, row_weights);
    blend_rows(line + left, photo + rows.first * stride + left, right - left, stride, rows);
    for (size_t j = 0; j < x.count; j++, out++) {
      v128_t rgb = wasm_f32x4_mul(wasm_f32x4_sub(blend_columns(line, columns[j]), centre), gain);
      out[0] = wasm_f32x4_extract_lane(rgb, 0);
      out[plane] = wasm_f32x4_extract_lane(rgb, 1);
      out[2 * plane] = wasm_f32x4_extract_lane(rgb, 2);
    }
  }
}

// The defaults are those of most models that were trained on ImageNet.
TENON_OP("input  image  uint8[rows, columns, 3]      \n"
         "output pixels float32[1, 3, height, width] \n"
         "attribute height int = 224 \n"
         "attribute width  int = 224 \n"
         "# What the shorter side is scaled to before the crop. 0 stretches the whole photo. \n"
         "attribute shorter_side int = 256 \n"
         "attribute bicubic bool = false \n"
         "attribute mean floats = [0.485, 0.456, 0.406] \n"
         "attribute std  floats = [0.229, 0.224, 0.225]") {
  const tenon_tensor *image = tenon_input("image"), *mean = tenon_input("mean"), *std = tenon_input("std");
  int64_t rows = image->shape[0], columns = image->shape[1], shorter = rows < columns ? rows : columns;
  int64_t height = tenon_input("height")->i64[0], width = tenon_input("width")->i64[0], side = tenon_input("shorter_side")->i64[0];
  bool cubic = tenon_input("bicubic")->flags[0];
  const int64_t largest = 1 << 16;  // so that no size below overflows
  if (shorter == 0 || rows > largest || columns > largest) {
    tenon_fail("expected an image of 1 to 65536 rows and columns");
  } else if (mean->count != 3 || std->count != 3) {
    tenon_fail("expected a mean and a std for each of the 3 channels");
  } else if (height == 0 || width == 0 || side >= largest || (side != 0 && (side < height || side < width))) {
    tenon_fail("expected a height and a width of 1 or more, and a shorter_side of 0, or from the larger of them to 65535");
  } else {
    float *out = tenon_output("pixels", TENON_FLOAT32, (size_t[]){1, 3, height, width}, 4)->f32;
    axis y = make_axis(rows, side ? side * rows / shorter : height, height, cubic);
    axis x = make_axis(columns, side ? side * columns / shorter : width, width, cubic);
    resize(out, image->u8, y, x, mean->f32, std->f32);
  }
}

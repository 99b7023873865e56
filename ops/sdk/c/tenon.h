// The SDK for writing a Tenon op in C. It needs no C library.
//
//   TENON_OP("input x float32[...] \n output y float32[...]") {
//     const tenon_tensor *x = tenon_input("x");
//     const tenon_tensor *y = tenon_output("y", TENON_FLOAT32, x->shape, x->rank);
//     for (size_t i = 0; i < x->count; i++) y->f32[i] = 2 * x->f32[i];
//   }
//
// Tensors are valid until the op returns, and inputs must not be written to.
// Compiled for anything but WebAssembly, it has what a test needs: see tenon_native.h.
#ifndef TENON_H
#define TENON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The numbers are those of ONNX, whose other types an op can take and make too.
enum {
  TENON_FLOAT32 = 1, TENON_UINT8, TENON_INT8, TENON_UINT16, TENON_INT16, TENON_INT32, TENON_INT64,
  TENON_STRING, TENON_BOOL, TENON_FLOAT16, TENON_FLOAT64, TENON_UINT32, TENON_UINT64, TENON_BFLOAT16 = 16,
};

typedef struct {
  uint32_t dtype;
  size_t rank;
  const size_t *shape;
  size_t count;  // of elements
  union {        // aligned to 64 bytes
    void *data;
    float *f32;
    double *f64;
    int8_t *i8;
    int16_t *i16;
    int32_t *i32;
    int64_t *i64;
    uint8_t *u8;
    uint16_t *u16;
    uint32_t *u32;
    uint64_t *u64;
    bool *flags;
  };
  size_t size;  // in bytes
} tenon_tensor;

// Text has no terminating zero.
typedef struct {
  const char *bytes;
  size_t size;
} tenon_text;

#ifdef __wasm__

#define TENON_IMPORT(name) __attribute__((import_module("tenon"), import_name(#name))) tenon_abi_##name
void TENON_IMPORT(declare)(const char *, size_t);
const tenon_tensor *TENON_IMPORT(input)(const char *, size_t);
const tenon_tensor *TENON_IMPORT(file)(const char *, size_t);
const tenon_tensor *TENON_IMPORT(output)(const char *, size_t, uint32_t, const size_t *, size_t, size_t);
void TENON_IMPORT(print)(const char *, size_t);
void TENON_IMPORT(fail)(const char *, size_t);

// TENON_OP starts the definition of the module's op, with its signature.
#define TENON_EXPORT(name) __attribute__((export_name(#name))) name
#define TENON_OP(signature)                                                                  \
  void TENON_EXPORT(tenon_abi_1)(void) {}                                                    \
  void TENON_EXPORT(tenon_describe)(void) { tenon_abi_declare(signature, sizeof signature - 1); } \
  size_t TENON_EXPORT(tenon_reserve)(size_t size) {                                          \
    size_t page = __builtin_wasm_memory_grow(0, (size + 0xFFFF) >> 16);                      \
    return page == SIZE_MAX ? 0 : page << 16;                                                \
  }                                                                                          \
  void TENON_EXPORT(tenon_run)(void)

// Working memory of at least size bytes, aligned to 64 and with any content. It is one
// buffer, so asking again ends the use of what was given before.
static inline void *tenon_scratch(size_t size) {
  static size_t first_page, pages;
  size_t needed = size / 0x10000 + 1;
  if (needed > pages) {
    if (first_page + pages != __builtin_wasm_memory_size(0)) first_page = __builtin_wasm_memory_size(0), pages = 0;
    if (__builtin_wasm_memory_grow(0, needed - pages) == SIZE_MAX) __builtin_trap();
    pages = needed;
  }
  return (void *)(first_page << 16);
}

#else
#include "tenon_native.h"
#endif

static inline size_t tenon_length(const char *text) {
  size_t n = 0;
  while (text[n]) n++;
  return n;
}

// An input or an attribute, or NULL for an optional input that is left out. An attribute
// of the kind int is i64[0], a float is f32[0] and a bool is flags[0].
static inline const tenon_tensor *tenon_input(const char *name) { return tenon_abi_input(name, tenon_length(name)); }

// One of the files that the config grants, as TENON_UINT8.
static inline const tenon_tensor *tenon_file(const char *name) { return tenon_abi_file(name, tenon_length(name)); }

// Makes an output of zeros, of any dtype but TENON_STRING.
static inline const tenon_tensor *tenon_output(const char *name, uint32_t dtype, const size_t *shape, size_t rank) {
  return tenon_abi_output(name, tenon_length(name), dtype, shape, rank, 0);
}

// An element of a tensor of strings.
static inline tenon_text tenon_string(const tenon_tensor *t, size_t index) {
  uint32_t start = index ? t->u32[index - 1] : 0;
  return (tenon_text){(const char *)(t->u32 + t->count) + start, t->u32[index] - start};
}

// Makes an output of as many strings as the shape holds.
static inline void tenon_output_strings(const char *name, const tenon_text *strings, const size_t *shape, size_t rank) {
  size_t count = 1, size = 0;
  for (size_t axis = 0; axis < rank; axis++) count *= shape[axis];
  for (size_t i = 0; i < count; i++) size += strings[i].size;
  const tenon_tensor *t = tenon_abi_output(name, tenon_length(name), TENON_STRING, shape, rank, size);
  for (size_t i = 0, end = 0; i < count; i++) {
    __builtin_memcpy((char *)(t->u32 + count) + end, strings[i].bytes, strings[i].size);
    t->u32[i] = (uint32_t)(end += strings[i].size);
  }
}

// Writes a line to the host's log.
static inline void tenon_log(const char *line) { tenon_abi_print(line, tenon_length(line)); }

// Fails the call with a message, once the op returns.
static inline void tenon_fail(const char *message) { tenon_abi_fail(message, tenon_length(message)); }

#endif

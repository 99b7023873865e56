// What stands in for the sandbox in a test, which includes the op's source file, gives
// it tensors, calls tenon_run() and reads the results. The signature plays no part, so
// give the attributes that have defaults too. Nothing is freed.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TENON_OP(signature) void tenon_run(void)

// The message of tenon_fail, or NULL.
static const char *tenon_failure;

static struct tenon_entry {
  const char *name;
  tenon_tensor tensor;
  struct tenon_entry *earlier;
} *tenon_entries;

static inline void *tenon_copy(const void *bytes, size_t size) {
  void *copy = calloc(size + 1, 1);
  return size ? memcpy(copy, bytes, size) : copy;
}

// The latest tensor of a name, or NULL.
static inline const tenon_tensor *tenon_result(const char *name) {
  for (struct tenon_entry *e = tenon_entries; e; e = e->earlier) {
    if (strcmp(e->name, name) == 0) return &e->tensor;
  }
  return NULL;
}

static inline const tenon_tensor *tenon_abi_output(const char *name, size_t name_size, uint32_t dtype, const size_t *shape,
                                                   size_t rank, size_t text_size) {
  // The width of each dtype, by number. That of a string is the width of its offset.
  static const int bits[] = {0, 32, 8, 8, 16, 16, 32, 64, 32, 8, 16, 64, 32, 64, 0, 0, 16, 8, 8, 8, 8, 4, 4, 4, 8, 2, 2};
  tenon_tensor t = {.dtype = dtype, .rank = rank, .shape = tenon_copy(shape, rank * sizeof *shape), .count = 1};
  for (size_t axis = 0; axis < rank; axis++) t.count *= shape[axis];
  t.size = (t.count * bits[dtype] + 7) / 8 + text_size;
  t.data = memset(aligned_alloc(64, t.size / 64 * 64 + 64), 0, t.size);
  struct tenon_entry entry = {tenon_copy(name, name_size), t, tenon_entries};
  tenon_entries = tenon_copy(&entry, sizeof entry);
  return &tenon_entries->tensor;
}

// Adds an input, an attribute or a file. tenon_output_strings adds one of strings.
static inline void tenon_give(const char *name, uint32_t dtype, const void *elements, const size_t *shape, size_t rank) {
  const tenon_tensor *t = tenon_abi_output(name, strlen(name), dtype, shape, rank, 0);
  memcpy(t->data, elements, t->size);
}

static inline void *tenon_scratch(size_t size) { return aligned_alloc(64, size / 64 * 64 + 64); }

#define tenon_abi_input(name, size) tenon_result(name)
#define tenon_abi_file(name, size) tenon_result(name)
#define tenon_abi_print(line, size) fprintf(stderr, "%s\n", line)
static inline void tenon_abi_fail(const char *message, size_t size) { tenon_failure = tenon_copy(message, size); }

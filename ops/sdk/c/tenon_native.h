// What stands in for the sandbox in a test, which includes the op's source file, gives
// it tensors, calls tenon_run() and reads the results. Attributes start with the defaults
// of the signature. Nothing is freed.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TENON_OP(signature)                                                                    \
  __attribute__((constructor)) static void tenon_start(void) { tenon_give_defaults(signature); } \
  void tenon_run(void)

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

static inline void tenon_output_strings(const char *, const tenon_text *, const size_t *, size_t);

// Appends a code point as UTF-8.
static inline char *tenon_put_utf8(char *out, unsigned code) {
  int more = (code > 0x7F) + (code > 0x7FF) + (code > 0xFFFF);
  *out++ = (char)((more ? 0xFF80 >> more : 0) | code >> 6 * more);
  while (more--) *out++ = (char)(0x80 | (code >> 6 * more & 0x3F));
  return out;
}

// Decodes the JSON string at *at where it lies, and moves *at past it.
static inline tenon_text tenon_unquote(char **at) {
  static const char escapes[] = "b\bf\fn\nr\rt\t";
  char *start = *at + 1, *in = start, *out = start;
  for (unsigned code, low; *in && *in != '"'; in++) {
    if (sscanf(in, "\\u%4x", &code) == 1) {
      in += 5;
      if (code >> 10 == 0x36 && sscanf(in + 1, "\\u%4x", &low) == 1) {  // a surrogate pair
        code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF)), in += 6;
      }
      out = tenon_put_utf8(out, code);
    } else if (*in == '\\' && in[1]) {
      const char *escape = strchr(escapes, *++in);
      *out++ = escape ? escape[1] : *in;
    } else {
      *out++ = *in;
    }
  }
  *at = in + (*in == '"');
  return (tenon_text){start, (size_t)(out - start)};
}

static inline void tenon_give_default(const char *name, const char *kind, char *json) {
  static const char separators[] = "[], \t\r";
  size_t count = 0, room = strlen(json) + 1, rank = kind[strlen(kind) - 1] == 's';
  int64_t ints[room];
  float floats[room];
  tenon_text strings[room];
  for (; *(json += strspn(json, separators)); count++) {
    ints[count] = *json == 't' ? 1 : strtoll(json, NULL, 10);
    floats[count] = strtof(json, NULL);
    if (*json == '"') strings[count] = tenon_unquote(&json);
    json += strcspn(json, separators);
  }
  if (*kind == 'i') tenon_give(name, TENON_INT64, ints, &count, rank);
  if (*kind == 'f') tenon_give(name, TENON_FLOAT32, floats, &count, rank);
  if (*kind == 'b') tenon_give(name, TENON_BOOL, &(bool){ints[0]}, &count, 0);
  if (*kind == 's') tenon_output_strings(name, strings, &count, rank);
}

static inline void tenon_give_defaults(const char *signature) {
  size_t size = strlen(signature) + 1;
  char name[size], kind[size];
  for (char *line = strtok(tenon_copy(signature, size), "\n"); line; line = strtok(NULL, "\n")) {
    int json = 0;
    if (sscanf(line, " attribute %s %[a-z] =%n", name, kind, &json) == 2 && json) tenon_give_default(name, kind, line + json);
  }
}

#include "tenon.h"

static char *append(char *end, const void *bytes, size_t size) { return (char *)__builtin_memcpy(end, bytes, size) + size; }

TENON_OP("input text string[n] \n input any T[...] \n output prefixed string[n] \n output copy T[...] \n"
         "attribute separator string = \"-\"") {
  const tenon_tensor *text = tenon_input("text"), *any = tenon_input("any"), *prefix = tenon_file("prefix");
  tenon_text separator = tenon_string(tenon_input("separator"), 0);
  if (text->count == 0) {
    tenon_fail("no text for C");
    return;
  }
  tenon_log("a line from C");
  tenon_text *prefixed = tenon_scratch(text->count * (sizeof(tenon_text) + prefix->size + separator.size) + text->size);
  char *end = (char *)(prefixed + text->count);
  for (size_t i = 0; i < text->count; i++) {
    tenon_text item = tenon_string(text, i);
    char *start = end;
    end = append(append(append(end, prefix->data, prefix->size), separator.bytes, separator.size), item.bytes, item.size);
    prefixed[i] = (tenon_text){start, end - start};
  }
  tenon_output_strings("prefixed", prefixed, text->shape, text->rank);
  append(tenon_output("copy", any->dtype, any->shape, any->rank)->data, any->data, any->size);
}

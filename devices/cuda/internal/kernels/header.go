package kernels

import (
	"fmt"
	"reflect"
	"strings"
)

// Header returns src/arguments.cuh: this package's constants and argument structs, in C++.
func Header() string {
	h := header{declared: map[reflect.Type]bool{}}
	h.printf("// Code generated from arguments.go and functions.go by gen. DO NOT EDIT.\n#pragma once\n\n")
	h.printf("// NVRTC has no offsetof.\n#define OFFSET(type, member) ((unsigned long long)__INTADDR__(&((type*)0)->member))\n\n")
	h.printf("constexpr int maxElements = %d, maxRank = %d, blockThreads = %d, tileDepth = %d;\n", maxElements, maxRank, blockThreads, tileDepth)
	h.printf("constexpr int attentionThreads = %d, splitKeys = %d, dotThreads = %d, fewRows = %d;\n\nenum {\n", attentionThreads, splitKeys, dotThreads, fewRows)
	for _, f := range functions {
		h.printf("  func%s = %d,\n", capitalized(string(f)), numberOf(f))
	}
	h.printf("};\n\nenum {\n")
	for _, dtype := range numbers {
		h.printf("  dtype%s = %d,\n", capitalized(dtype.String()), dtype)
	}
	h.printf("};\n")
	for _, args := range []any{
		mapArgs{}, elementArgs{}, literalArgs{}, productArgs{}, finishArgs{}, slideArgs{}, rowArgs{}, reduceArgs{},
		reduceRowsArgs{}, rotateArgs{}, storeArgs{}, attentionArgs{}, joinArgs{}, narrowArgs{}, splitArgs{}, roundArgs{}, gatherCodesArgs{},
		cutArgs{}, boundsArgs{},
	} {
		h.declare(reflect.TypeOf(args))
	}
	return h.String()
}

type header struct {
	strings.Builder
	declared map[reflect.Type]bool
}

func (h *header) printf(format string, args ...any) { fmt.Fprintf(h, format, args...) }

var scalars = map[reflect.Kind]string{
	reflect.Int32: "int", reflect.Uint32: "unsigned", reflect.Int64: "long long", reflect.Float32: "float",
}

// declare returns the C++ name of a type, and writes its definition if it is a new struct.
func (h *header) declare(t reflect.Type) string {
	if t.Kind() != reflect.Struct {
		return scalars[t.Kind()]
	}
	name := capitalized(t.Name())
	if h.declared[t] {
		return name
	}
	h.declared[t] = true
	var members, offsets string
	for field := range t.Fields() {
		element, length := field.Type, ""
		if element.Kind() == reflect.Array {
			element, length = element.Elem(), fmt.Sprintf("[%d]", element.Len())
		}
		kind := h.declare(element)
		if pointee := field.Tag.Get("c"); pointee != "" {
			kind = pointee + "*"
		}
		members += fmt.Sprintf("  %s %s%s;\n", kind, field.Name, length)
		offsets += fmt.Sprintf("static_assert(OFFSET(%s, %s) == %d);\n", name, field.Name, field.Offset)
	}
	h.printf("\nstruct %s {\n%s};\nstatic_assert(sizeof(%[1]s) == %[3]d);\n%s", name, members, t.Size(), offsets)
	return name
}

// capitalized turns less_equal into LessEqual.
func capitalized(name string) (joined string) {
	for word := range strings.SplitSeq(name, "_") {
		joined += strings.ToUpper(word[:1]) + word[1:]
	}
	return joined
}

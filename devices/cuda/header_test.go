package cuda

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/devices/cuda/internal/cublas"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
)

const prelude = `#include <cuda.h>
#include <cublasLt.h>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>
#define QUOTE(x) #x
#define SYMBOL(name) std::string_view(QUOTE(name))
template <class> struct Signature;
template <class R, class... A> struct Signature<R(A...)> { using Result = R; using Arguments = std::tuple<A...>; };
#define ARGUMENTS(f) Signature<decltype(f)>::Arguments
#define ARGUMENT(f, i) std::tuple_element_t<i, ARGUMENTS(f)>
#define POINTEE(f, i) std::remove_pointer_t<ARGUMENT(f, i)>
`

// The bindings become assertions in C++, which a compiler checks against NVIDIA's headers.
func TestBindingsMatchTheHeaders(t *testing.T) {
	toolkit := os.Getenv("TENON_CUDA_TOOLKIT")
	if toolkit == "" {
		t.Skip("it needs NVIDIA's headers and g++: .ci/cuda.sh runs it")
	}
	var claims assertions
	claims.aboutFunctions(reflect.TypeFor[driver.API]())
	claims.aboutFunctions(reflect.TypeFor[cublas.API]())
	for _, file := range []string{"driver/driver.go", "driver/errors.go", "cublas/api.go"} {
		source, err := os.ReadFile(filepath.Join("internal", file))
		named := namedConstant.FindAllStringSubmatch(string(source), -1)
		if err != nil || len(named) == 0 {
			t.Fatalf("%s has no constants: %v", file, err)
		}
		for _, match := range named {
			claims.add("%s == %s", match[2], match[1])
		}
	}
	// The sizes that package cublas gives the values of attributes.
	claims.add("sizeof(cublasLtEpilogue_t) == 4")

	compiler := exec.Command("g++", "-std=c++17", "-fsyntax-only", "-isystem", filepath.Join(toolkit, "targets/x86_64-linux/include"), "-xc++", "-")
	compiler.Stdin = strings.NewReader(prelude + strings.Join(claims, "\n"))
	if output, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Logf("%d assertions hold", len(claims))
}

var namedConstant = regexp.MustCompile(`= (\d+) +// (CU\w+)\n`)

type assertions []string

func (a *assertions) add(format string, args ...any) {
	claim := fmt.Sprintf(format, args...)
	*a = append(*a, fmt.Sprintf("static_assert(%s, %q);", claim, claim))
}

func (a *assertions) aboutFunctions(table reflect.Type) {
	for field := range table.Fields() {
		// The header's macros turn a plain name into that of the current ABI.
		symbol := field.Tag.Get("symbol")
		a.add("SYMBOL(%s) == %q", strings.TrimSuffix(symbol, "_v2"), symbol)
		a.add("sizeof(Signature<decltype(%s)>::Result) == 4", symbol)
		a.add("std::tuple_size_v<ARGUMENTS(%s)> == %d", symbol, field.Type.NumIn())
		for i := range field.Type.NumIn() {
			a.aboutArgument(fmt.Sprintf("(%s, %d)", symbol, i), field.Type.In(i))
		}
	}
}

func (a *assertions) aboutArgument(which string, t reflect.Type) {
	switch t.Kind() {
	case reflect.String:
		a.add("std::is_pointer_v<ARGUMENT%s>", which)
	case reflect.Pointer:
		a.add("std::is_pointer_v<ARGUMENT%s> && sizeof(POINTEE%[1]s) == %d", which, t.Elem().Size())
		a.add("std::is_floating_point_v<POINTEE%s> == %v", which, t.Elem().Kind() == reflect.Float32)
		if t.Elem().Kind() == reflect.Struct {
			for member := range t.Elem().Fields() {
				a.add("offsetof(POINTEE%s, %s) == %d", which, cmp.Or(member.Tag.Get("c"), member.Name), member.Offset)
			}
		}
	default:
		a.add("!std::is_floating_point_v<ARGUMENT%s> && sizeof(ARGUMENT%[1]s) == %d", which, t.Size())
	}
}

package signature

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func parse(t *testing.T, lines ...string) *Signature {
	t.Helper()
	s, err := Parse(strings.Join(lines, "\n"))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestMalformedSignatures(t *testing.T) {
	for text, cause := range map[string]string{
		"# nothing\ninput x float32":      "no output",
		"result y float32":                "expected \"[optional] input",
		"optional output y float32":       "expected \"[optional] input",
		"output y real":                   `got "real"`,
		"output y T[n m]":                 `got "n m"`,
		"output y T[..., 2, ...]":         `one "..."`,
		"output y T[1,]":                  `got ""`,
		"input x T\noutput x T":           `"x" is taken`,
		"attribute a double":              `got "double"`,
		"attribute a int = 1.5":           "of the kind int",
		"attribute a string = unquoted":   "invalid character",
		"attribute a ints = [1, \"two\"]": "of the kind ints",
		"attribute a int = 1 2":           "more text",
		"attribute a tensor = 1":          "of the kind tensor",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gives the error %v, want one with %q", text, err, cause)
		}
	}
}

func TestWhatInputsSettle(t *testing.T) {
	const unsettled = "unsettled"
	for _, c := range []struct {
		input  string
		dims   []int
		output string
		want   string
	}{
		{"T[...]", []int{2, 3}, "T[...]", "int8[2, 3]"},
		{"T[]", nil, "bool[k]", "bool[5]"},
		{"int8[a, ..., b]", []int{2, 3, 4, 6}, "int8[b, ..., a]", "int8[6, 3, 4, 2]"},
		{"int8[..., n]", []int{7}, "int8[..., 2*n + 1, n/2, n - k*2]", "int8[15, 3, 0]"},
		{"int8[?, ?]", []int{1, 2}, "int8[n]", unsettled},
		{"int8", []int{1}, "int8[...]", unsettled},
		{"int8[n]", []int{1}, "T[n]", unsettled},
		{"int8[n]", []int{0}, "int8[k/n]", unsettled},
		{"int8[n, n]", []int{1, 2}, "int8", `"x" is declared int8[n, n] with n = 1, and is int8[1, 2]`},
		{"int8[2*n, n]", []int{4, 2}, "int8[n]", "int8[2]"},
		{"int8[2*n, n]", []int{5, 2}, "int8", `"x" is declared int8[2*n, n] with 2*n = 4, n = 2, and is int8[5, 2]`},
		{"int8[k]", []int{4}, "int8", `"x" is declared int8[k] with k = 5, and is int8[4]`},
		{"int8[..., 3]", nil, "int8", `"x" is declared int8[..., 3], and is int8[]`},
		{"float32", nil, "int8", `"x" is declared float32, and is int8[]`},
	} {
		s := parse(t, "input x "+c.input, "output y "+c.output, "attribute k int = 5")
		settings, err := s.Settle(nil)
		if err != nil {
			t.Fatal(err)
		}
		var b Binding
		got := unsettled
		if err := b.Start(settings, []value.Value{&value.Tensor{DType: abi.Int8, Dims: c.dims}}); err != nil {
			got = err.Error()
		} else if dtype, dims, ok := b.Foresee(&s.Outputs[0]); ok {
			got = value.Describe(dtype, dims)
		}
		if got != c.want {
			t.Errorf("%s of %v to %s gives %s, want %s", c.input, c.dims, c.output, got, c.want)
		}
	}
}

func TestAttributes(t *testing.T) {
	s := parse(t, "output y int8[n]", "attribute n int", "attribute on bool = true", `attribute names strings = ["a", "bc"]`, "attribute gain floats = []")
	settings, err := s.Settle(map[string]any{"n": 258, "on": int64(0), "gain": []any{2}})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, a := range settings.Tensors {
		got = append(got, fmt.Sprintf("%s %s %x", a.Name, value.Describe(a.DType, a.Dims), a.Region.Data))
	}
	want := "n int64[] 0201000000000000; on bool[] 00; names string[2] 0100000003000000616263; gain float32[1] 00000040"
	if strings.Join(got, "; ") != want {
		t.Errorf("got %q", got)
	}
	for cause, given := range map[string]map[string]any{
		`needs the int attribute "n"`: nil,
		`"n" is a size, and is -1`:    {"n": -1},
		`no attribute "m"`:            {"n": 1, "m": 1},
		"of the kind bool":            {"n": 1, "on": 2},
		"of the kind floats":          {"n": 1, "gain": 1.0},
	} {
		if _, err := s.Settle(given); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%v gives the error %v, want one with %q", given, err, cause)
		}
	}
}

package datafile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/element"
	"github.com/tenon-runtime/tenon/host/internal/format/literal"
	"github.com/tenon-runtime/tenon/host/internal/format/onnxvalue"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func valueIn(name, file string, port Port) (tensor.Value, error) {
	content, err := decode(extension(name), io.NewSectionReader(strings.NewReader(file), 0, int64(len(file))))
	if err != nil {
		return nil, err
	}
	return (&Inputs{Ports: []Port{port}}).valueFor(content, port)
}

func vector[T tensor.Element](elements ...T) *tensor.Tensor {
	t, _ := tensor.From(elements, len(elements)) // the shape fits
	return t
}

// contents lists a value, so that two can be compared.
func contents(v tensor.Value) (parts []any) {
	switch v := v.(type) {
	case tensor.Sequence:
		for _, item := range v {
			parts = append(parts, contents(item))
		}
	case tensor.Dict:
		parts = []any{"dict", contents(v.Keys), contents(v.Values)}
	case *tensor.Tensor:
		parts = []any{v.String(), element.Show(v, 0, v.Len(), 17)}
	}
	return parts
}

func floatsOf(shape ...int) Port { return Port{Name: "x", DType: abi.Float32, Shape: shape} }

var stringPort = Port{Name: "text", DType: abi.String, Shape: []int{-1}}

var savedMatrices = map[string]string{
	"savetxt.txt":    "# a b\n1.500000e+00 -2.0e+00\n3 4\n",
	"aligned.txt":    "\n  1.5   -2\n\n   +3    4.  \n\x1a",
	"excel.csv":      "\ufeffsep=,\r\nSales report,\r\n,\r\nwidth (cm),x2\r\n1.5,-2,\r\n\"3\", 4,\r\n,,\r\n",
	"european.csv":   "a;b\r1,5;\u22122\r3;4",
	"quoted.csv":     "\"1,5\",-2\n3,4\n",
	"unicode.txt":    "\xff\xfe1\x00.\x005\x00\t\x00-\x002\x00\n\x003\x00\t\x004\x00",
	"lines.jsonl":    "[1.5, -2]\n\n[3, 4]\n",
	"records.jsonl":  `{"x": [1.5, -2], "id": "a"}` + "\n" + `{"id": "b", "x": [3, 4]}`,
	"records.json":   `[{"x": [1.5, -2]}, {"x": [3, 4]}]`,
	"pandas.csv":     ",a,b\n0,1.5,-2\n1,3,4\n",
	"units.csv":      "Sales 2024\n# Source: us\nwidth,height\n,cm\n1.5,-2\n3,4\n",
	"spaces.csv":     "1.5 -2\n3 4\n",
	"keyed.json":     `{"y": [[1.5, -2], [3, 4]]}`,
	"a pipe of JSON": " [[1.5, -2], [3, 4]]",
	"a pipe of rows": "1.5 -2\n3 4",
}

func TestTextFiles(t *testing.T) {
	check := func(name, file string, port Port, want string) {
		t.Helper()
		if got, err := valueIn(name, file, port); err != nil || fmt.Sprint(contents(got)) != "["+want+"]" {
			t.Errorf("%s %q: got %v, %v, want %s", name, file, contents(got), err, want)
		}
	}
	for name, file := range savedMatrices {
		check(name, file, floatsOf(-1, 2), "float32[2, 2] [1.5 -2 3 4]")
	}
	check("gaps.csv", "NA,\n#N/A,1\n", floatsOf(-1, -1), "float32[2, 2] [NaN NaN NaN 1]")
	check("ids.txt", "101 202 102", Port{DType: abi.Int64, Shape: []int{-1, -1}}, "int64[1, 3] [101 202 102]")
	check("named.csv", "x,y\n1,2\n", floatsOf(-1, -1), "float32[1, 2] [1 2]")
	check("named.csv", "y,X\n1,2\n", floatsOf(-1, 1), "float32[1, 1] [2]")
	check("zero.csv", "my count\n0\n1\n", floatsOf(-1), "float32[2] [0 1]")
	check("column.txt", "nan\n-Inf\n", floatsOf(-1), "float32[2] [NaN -Inf]")
	check("column.txt", "1\n2\n", floatsOf(-1, -1), "float32[2, 1] [1 2]")
	check("row.txt", "1 2\n", floatsOf(-1), "float32[2] [1 2]")
	check("scalar.txt", "7\n", floatsOf([]int{}...), "float32[] [7]")
	check("flattened.csv", "1,2\n3,4\n", floatsOf(-1, 1, 2), "float32[2, 1, 2] [1 2 3 4]")
	check("picture.txt", "1 2\n3 4\n", floatsOf(-1, 1, 2, 2), "float32[1, 1, 2, 2] [1 2 3 4]")
	check("ids.txt", "9007199254740993 1.0e+00", Port{DType: abi.Int64}, "int64[1, 2] [9007199254740993 1]")
	check("mask.csv", "TRUE,0", Port{DType: abi.Bool}, "bool[1, 2] [true false]")
	check("lines.txt", "\ufeff# a, \"b\"\r\n\r\n é \r\n \r\n", stringPort, `string[3] ["# a, \"b\"" "" " é "]`)
	check("one.tsv", "text\nyes, and; no\n", stringPort, `string[1] ["yes, and; no"]`)
	check("table.csv", "Report, May\nid;Text\n1;\"a;\nb \"\n;\n \n2; 5\" nail ;\n;\n", stringPort, `string[3] ["a;\nb " "" "5\" nail"]`)
}

func TestRefusedFiles(t *testing.T) {
	for want, c := range map[string][2]string{
		"line 2: expected 3 values, got 2": {"a.csv", "a,b,c\n1,2\n"},
		"line 2: expected 2 values, got 4": {"a.csv", "a,b\n1,5,2,5\n"},
		"save its sheet as CSV":            {"a.xlsx", "PK\x03\x04"},
		`item 1 and the first differ`:      {"a.json", `[{"x": 1}, {}]`},
		`got "#DIV/0!"`:                    {"a.csv", "a,b\n#DIV/0!,2\n3,4\n"},
		"JSON has no comments":             {"a.json", "// a\n[1]"},
		"the comma after the last":         {"a.json", "[1,\n]"},
		"Markdown fence":                   {"a.json", "```json\n[1]"},
		"straight double quotes":           {"a.json", "{'x': 1}"},
		"line 3: expected 2 values, got 1": {"a.csv", "1,2\n\n3\n"},
		`got "$1"`:                         {"a.txt", "$1\n2\n"},
		`got "total"`:                      {"a.csv", "1,2\ntotal,2\n"},
		`the mark in "1,234"`:              {"a.tsv", "1,234\t2\n"},
		`the mark in "1.234"`:              {"a.csv", "1,5;1.234\n"},
		"no rows of numbers":               {"a.csv", "a,b\n"},
		"line 2 is not UTF-8":              {"a.txt", "1\n\xe9\n"},
		"invalid JSON at line 2":           {"a.jsonl", "[1]\n[1 2]\n"},
		"line 2 is not one whole value":    {"a.jsonl", "[1]\n[1\n"},
		`have the key "x"`:                 {"a.jsonl", `{"x": 1}` + "\n{}"},
		"must end in .jsonl":               {"a.json", "[1]\n[2]\n"},
		`the key "x" twice`:                {"a.json", `{"x": 1, "x": 2}`},
		"got a Git LFS pointer":            {"a.safetensors", "version https://git-lfs.github.com/spec/v1\n"},
		"got an HTML page":                 {"a.csv", "<!DOCTYPE html><html>"},
		"the file is empty":                {"a.npy", ""},
		"got a HEIC":                       {"a.jpg", "\x00\x00\x00\x18ftypheic"},
		"got a gzip archive":               {"a.csv.gz", "\x1f\x8b\x08"},
		"is not one of .npy":               {"a.bin", "\x01\x02\x03\xff"},
	} {
		if _, err := valueIn(c[0], c[1], floatsOf(-1, -1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", c[1], err, want)
		}
	}
	for want, file := range map[string]string{`names a column "text"`: "one\ntwo\n", "line 3: expected 1 values, got 2": "title\ntext\na, b\n", "line 2: a quote is not closed": "text\n\"a\" b\nc\n"} {
		if _, err := valueIn("a.csv", file, stringPort); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", file, err, want)
		}
	}
	for name, limit := range map[string]int64{"a.txt": maxTextBytes, "a.json": maxTextBytes, "a.pb": onnxvalue.MaxBytes} {
		_, err := decode(extension(name), io.NewSectionReader(strings.NewReader(strings.Repeat("1\n", 512)), 0, limit+1))
		if err == nil || !strings.Contains(err.Error(), "passes the limit") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzTextFile(f *testing.F) {
	for name, file := range savedMatrices {
		f.Add(name, file, uint8(abi.Float32), uint8(2))
		f.Add(name, file, uint8(abi.String), uint8(1))
	}
	f.Fuzz(func(t *testing.T, name, file string, dtype, rank uint8) {
		port := Port{Name: "x", DType: abi.DType(dtype), Shape: []int{-1, 2, 1, 2}[:rank%5]}
		if extension(name) == ".pb" || dtype == 0 {
			return
		}
		value, err := valueIn(name, file, port)
		if err != nil {
			return
		}
		defer value.Release()
		if got := value.(*tensor.Tensor); got.DType() != port.DType {
			t.Errorf("got %v, want %v", got, port.DType)
		}
	})
}

func FuzzJSONInput(f *testing.F) {
	for _, seed := range []string{"[[1, 2], [3, 4]]", "[[], []]", "1e3", `[["a"], 1]`, "[1 2"} {
		f.Add(seed, uint8(abi.Int8))
	}
	f.Fuzz(func(t *testing.T, text string, dtype uint8) {
		parsed, err := literal.ParseJSON(text)
		if err != nil {
			return
		}
		value, err := literal.Value(parsed, Port{DType: abi.DType(dtype), Shape: []int{-1, 2}})
		if err == nil && value.(*tensor.Tensor).DType() != abi.DType(dtype) {
			t.Errorf("got %v, want %v", value, abi.DType(dtype))
		}
	})
}

func TestEveryOutputReadsBack(t *testing.T) {
	matrix, _ := tensor.From([]float32{0.1, -3e38, 1e-45, float32(math.NaN()), float32(math.Inf(1)), float32(math.Inf(-1))}, 2, 3)
	for _, x := range []*tensor.Tensor{matrix, vector[int64](math.MinInt64, 1<<53+1), vector[uint64](math.MaxUint64), vector(true, false)} {
		port := Port{Name: "x", DType: x.DType(), Shape: x.Shape()}
		for kind, format := range formats {
			var file strings.Builder
			out := Outputs{Format: format, To: &file, Ports: []Port{port}}
			if err := errors.Join(out.Add(tensor.Map{"x": x.Clone()}), out.Finish()); err != nil {
				t.Fatal(err)
			}
			if y, err := valueIn(kind, file.String(), port); err != nil || !reflect.DeepEqual(contents(y), contents(x)) {
				t.Errorf("%s: got %v, %v, want %v", kind, contents(y), err, contents(x))
			}
		}
	}
}

func TestOutputsThatAreNotTensors(t *testing.T) {
	labels := tensor.Dict{Keys: vector("a", "b"), Values: vector[float32](1, 2)}
	ids := tensor.Dict{Keys: vector[int64](-7), Values: vector("\"")}
	for _, c := range []struct {
		kind, json string
		value      tensor.Value
	}{
		{"sequence<", `[{"keys": ["a", "b"], "values": [1, 2]}]`, tensor.Sequence{labels}},
		{"sequence<", `[[[1]], []]`, tensor.Sequence{tensor.Sequence{vector(1.0)}, tensor.Sequence{}}},
		{"map<", `{"keys": [-7], "values": ["\""]}`, ids},
		{"optional<", `["a"]`, vector("a")},
		{"optional<", "null", nil},
	} {
		ports, outputs := []Port{{Name: "y", Type: c.kind}}, tensor.Map{"y": c.value}
		var text, message bytes.Buffer
		if err := errors.Join(literal.WriteJSON(&text, ports, outputs), writeONNX(&message, ports, outputs)); err != nil {
			t.Fatal(err)
		}
		if want := "{\n  \"y\": " + c.json + "\n}\n"; text.String() != want {
			t.Errorf("got %s, want %s", &text, want)
		}
		if got, err := onnxvalue.Decode(message.Bytes(), declaredKind(ports[0])); err != nil || !reflect.DeepEqual(contents(got), contents(c.value)) {
			t.Errorf("%s came back as %v, %v", c.json, contents(got), err)
		}
	}
}

func TestTableRefusesAnOutputThatIsNoTensor(t *testing.T) {
	file := Outputs{Format: formats[".csv"], To: io.Discard, Ports: []Port{{Name: "odds", Type: "sequence"}}}
	const want = `"odds" sequence is not one: write -o FILE.npz, or give --output with each output to keep`
	if err := file.Add(tensor.Map{"odds": tensor.Sequence{}}); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v", err)
	}
}

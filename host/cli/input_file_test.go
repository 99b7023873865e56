package cli

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func valueIn(name, file string, port host.Port) (tensor.Value, error) {
	content, err := readContent(name, io.NewSectionReader(strings.NewReader(file), 0, int64(len(file))))
	if err != nil {
		return nil, err
	}
	return valueFor(content, port)
}

func floatsOf(shape ...int) host.Port { return host.Port{Name: "x", DType: abi.Float32, Shape: shape} }

var stringPort = host.Port{Name: "text", DType: abi.String, Shape: []int{-1}}

var savedMatrices = map[string]string{
	"savetxt.txt":    "# a b\n1.500000e+00 -2.0e+00\n3 4\n",
	"aligned.txt":    "\n  1.5   -2\n\n   +3    4.  \n\x1a",
	"excel.csv":      "\ufeffsep=,\r\nSales report,\r\n,\r\nwidth (cm),x2\r\n1.5,-2,\r\n\"3\", 4,\r\n,,\r\n",
	"european.csv":   "a;b\r1,5;\u22122\r3;4",
	"quoted.csv":     "\"1,5\",-2\n3,4\n",
	"unicode.txt":    "\xff\xfe1\x00.\x005\x00\t\x00-\x002\x00\n\x003\x00\t\x004\x00",
	"lines.jsonl":    "[1.5, -2]\n\n[3, 4]\n",
	"records.jsonl":  `{"x": [1.5, -2], "id": "a"}` + "\n" + `{"id": "b", "x": [3, 4]}`,
	"keyed.json":     `{"y": [[1.5, -2], [3, 4]]}`,
	"a pipe of JSON": " [[1.5, -2], [3, 4]]",
	"a pipe of rows": "1.5 -2\n3 4",
}

func TestTextFiles(t *testing.T) {
	check := func(name, file string, port host.Port, want string) {
		t.Helper()
		if got, err := valueIn(name, file, port); err != nil || fmt.Sprint(contents(got)) != "["+want+"]" {
			t.Errorf("%s %q: got %v, %v, want %s", name, file, contents(got), err, want)
		}
	}
	for name, file := range savedMatrices {
		check(name, file, floatsOf(-1, 2), "float32[2, 2] [1.5 -2 3 4]")
	}
	check("column.txt", "nan\n-Inf\n", floatsOf(-1), "float32[2] [NaN -Inf]")
	check("column.txt", "1\n2\n", floatsOf(-1, -1), "float32[2, 1] [1 2]")
	check("row.txt", "1 2\n", floatsOf(-1), "float32[2] [1 2]")
	check("scalar.txt", "7\n", floatsOf([]int{}...), "float32[] [7]")
	check("flattened.csv", "1,2\n3,4\n", floatsOf(-1, 1, 2), "float32[2, 1, 2] [1 2 3 4]")
	check("picture.txt", "1 2\n3 4\n", floatsOf(-1, 1, 2, 2), "float32[1, 1, 2, 2] [1 2 3 4]")
	check("ids.txt", "9007199254740993 1.0e+00", host.Port{DType: abi.Int64}, "int64[1, 2] [9007199254740993 1]")
	check("mask.csv", "TRUE,0", host.Port{DType: abi.Bool}, "bool[1, 2] [true false]")
	check("lines.txt", "\ufeff# a, \"b\"\r\n\r\n é \r\n \r\n", stringPort, `string[3] ["# a, \"b\"" "" " é "]`)
	check("table.csv", "Report, May\nid;Text\n1;\"a;\nb\"\n;\n \n2; c;\n", stringPort, `string[2] ["a;\nb" "c"]`)
}

func TestRefusedFiles(t *testing.T) {
	for want, c := range map[string][2]string{
		"line 2: expected 2 values, got 1":                  {"a.csv", "a,b\n1,\n"},
		`got "#DIV/0!"`:                                     {"a.csv", "a,b\n#DIV/0!,2\n3,4\n"},
		"JSON has no comments":                              {"a.json", "// a\n[1]"},
		"the comma after the last":                          {"a.json", "[1,\n]"},
		"Markdown fence":                                    {"a.json", "```json\n[1]"},
		"straight double quotes":                            {"a.json", "{'x': 1}"},
		"line 3: expected 2 values, got 1":                  {"a.csv", "1,2\n\n3\n"},
		"line 1, column 1: the value is missing":            {"a.csv", ",2\n"},
		`line 1, column 1: expected a plain number, got "N`: {"a.csv", "NA,NA\n1,2\n"},
		`got "#N/A"`:                                        {"a.csv", "1\n#N/A\n"},
		`got "$1"`:                                          {"a.txt", "$1\n2\n"},
		`got "total"`:                                       {"a.csv", "1,2\ntotal,2\n"},
		"index=False":                                       {"a.csv", ",a,b\n0,1,2\n"},
		"may mark decimals or thousands":                    {"a.tsv", "1,234\t2\n"},
		`both "1,5" and "1.234"`:                            {"a.csv", "1,5;1.234\n"},
		"no rows of numbers":                                {"a.csv", "a,b\n"},
		"a.txt:2: the text is not UTF-8":                    {"a.txt", "1\n\xe9\n"},
		"invalid JSON at line 2":                            {"a.jsonl", "[1]\n[1 2]\n"},
		"line 2 is not one whole value":                     {"a.jsonl", "[1]\n[1\n"},
		`have the key "x"`:                                  {"a.jsonl", `{"x": 1}` + "\n{}"},
		"must end in .jsonl":                                {"a.json", "[1]\n[2]\n"},
		`the key "x" twice`:                                 {"a.json", `{"x": 1, "x": 2}`},
		"got a Git LFS pointer":                             {"a.safetensors", "version https://git-lfs.github.com/spec/v1\n"},
		"got an HTML page":                                  {"a.csv", "<!DOCTYPE html><html>"},
		"the file is empty":                                 {"a.npy", ""},
		"got a HEIC":                                        {"a.jpg", "\x00\x00\x00\x18ftypheic"},
		"got a gzip archive":                                {"a.csv.gz", "\x1f\x8b\x08"},
		"neither UTF-8 or UTF-16 text":                      {"a.bin", "\x01\x02\x03\xff"},
	} {
		if _, err := valueIn(c[0], c[1], floatsOf(-1, -1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", c[1], err, want)
		}
	}
	for want, file := range map[string]string{`names a column "text"`: "one\ntwo\n", "line 3: expected 1 values, got 2": "title\ntext\na, b\n"} {
		if _, err := valueIn("a.csv", file, stringPort); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", file, err, want)
		}
	}
	for name, limit := range map[string]int64{"a.txt": maxTextBytes, "a.json": maxTextBytes, "a.pb": maxWholeBytes} {
		_, err := readContent(name, io.NewSectionReader(strings.NewReader(strings.Repeat("1\n", 512)), 0, limit+1))
		if err == nil || !strings.Contains(err.Error(), "passes the limit") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestFilesOnTheCommandLine(t *testing.T) {
	inWorkshop(t)
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	write(t, home+"/mes données.txt", "one\ntwo\n")
	tenon(t, "run", "string.onnx", "-i", "x=~/mes données.txt", "--output=~/y.txt").prints()
	if got := string(must(os.ReadFile(home + "/y.txt"))); got != "one\ntwo\n" {
		t.Errorf("got %q", got)
	}

	var file bytes.Buffer
	if err := png.Encode(&file, &image.Gray{Pix: []byte{5, 9}, Stride: 2, Rect: image.Rect(0, 0, 2, 1)}); err != nil {
		t.Fatal(err)
	}
	write(t, "misnamed.JPG", file.Bytes())
	write(t, "photo.onnx", oneNode("Identity", typeOf(abi.Uint8, 3), "x"))
	write(t, "photos.onnx", oneNode("Identity", typeOf(abi.Uint8, 4), "x"))
	runWith(t, []string{"photo", "misnamed.JPG"}).prints("uint8[1, 2, 3]\n  values   5 5 5 9 9 9\n")
	runWith(t, []string{"photos", "x=misnamed.JPG"}).prints("uint8[1, 1, 2, 3]")
	runWith(t, []string{"matrix", "misnamed.JPG"}).fails(exitFailure, "got a picture, which is uint8[1, 2, 3]", "examples/resize")
}

func FuzzTextFile(f *testing.F) {
	for name, file := range savedMatrices {
		f.Add(name, file, uint8(abi.Float32), uint8(2))
		f.Add(name, file, uint8(abi.String), uint8(1))
	}
	f.Fuzz(func(t *testing.T, name, file string, dtype, rank uint8) {
		port := host.Port{Name: "x", DType: abi.DType(dtype), Shape: []int{-1, 2, 1, 2}[:rank%5]}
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

package cli

import (
	"bytes"
	"image"
	"image/png"
	"math"
	"os"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func inputFiles(t *testing.T) {
	inWorkshop(t)
	save(t, "wide.npy", vector(0.5, 2))
	save(t, "lr=1.npy", vector[float32](4))
	save(t, "huge.npy", vector(1, 1e300))
	save(t, "ints.npy", vector[int32](-1, 300))
	save(t, "top.npy", vector[uint64](math.MaxUint64))
	save(t, "words.npy", vector("a", "é"))
	save(t, "ab.npz", tensor.Map{"a": vector(1.0), "b": vector[float32](2)})
	save(t, "unnamed.npz", tensor.Map{"arr_0": vector(6.0)})
	write(t, "x.pb", floatsProto(8, 9))
	write(t, "x.json", "\ufeff[1,\r\n2]\r\n")
	write(t, "ab.json", `{"a": [1], "b": [4]}`)
	write(t, "pickle.npy", "\x80\x04")
}

func runWith(t *testing.T, modelAndInputs []string) result {
	args := []string{"run", modelAndInputs[0] + ".onnx"}
	for _, input := range modelAndInputs[1:] {
		args = append(args, "-i", input)
	}
	return tenon(t, args...)
}

func TestInputs(t *testing.T) {
	inputFiles(t)
	for want, line := range map[string][]string{
		"values   0.5 2\n":              {"float32", "wide.npy"},
		"values   4\n":                  {"float32", "lr=1.npy"},
		"values   6\n":                  {"float32", "unnamed.npz"},
		"values   8 9\n":                {"float32", "x=x.pb"},
		"values   1 2\n":                {"float32", "x=x.json"},
		"values   3\n":                  {"add", "ab.npz"},
		"values   5\n":                  {"add", "ab.json"},
		"values   1.5 3\n":              {"add", "a=wide.npy", "b=[1, 1]"},
		"values   -1 300\n":             {"int64", "ints.npy"},
		"values   9007199254740993 2\n": {"int64", "x=[9007199254740993, 2.0]"},
		"values   18446744073709551615": {"uint64", "x=[18446744073709551615]"},
		"values   true false\n":         {"bool", "x=[true, 0]"},
		"float32[1, 1]\n  values   -25": {"matrix", "x=-2.5e1"},
		"float32[0, 0]\n":               {"matrix", "x=[]"},
		`values   "a" "é"`:              {"string", "x=words.npy"},
		`values   "a,b" "\x1b"`:         {"string", `x=["a,b", "\u001b"]`},
		`values   "[CLS] a=1"`:          {"string", "x=[CLS] a=1"},
	} {
		runWith(t, line).prints(want)
	}
}

func TestBadInputs(t *testing.T) {
	inputFiles(t)
	for want, line := range map[string][]string{
		`missing input "a" float32[?], "b" float32[?]`:      {"add"},
		`no input "z": the model takes "x" float32[?]`:      {"float32", "z=1"},
		`ab.npz: there is no input "a"`:                     {"float32", "ab.npz"},
		`open none.npy`:                                     {"float32", "x=none.npy"},
		`if that is the text itself, write '["see a.txt"]'`: {"string", "x=see a.txt"},
		`pickle.npy: the file is a Python pickle`:           {"float32", "pickle.npy"},
		`input "x": expected float32, got int32[2]`:         {"float32", "ints.npy"},
		`input "x": expected int64, got float64[2]`:         {"int64", "wide.npy"},
		`input "x": 1e+300 at [1] does not fit in float32`:  {"float32", "huge.npy"},
		`input "x": 300 at [1] does not fit in int8`:        {"int8", "ints.npy"},
		`input "x": -1 at [0] does not fit in uint64`:       {"uint64", "ints.npy"},
		`18446744073709551615 at [0] does not fit in int64`: {"int64", "top.npy"},
		`expected int64 at [0], got 1.5`:                    {"int64", "x=[1.5]"},
		`expected int64 at [0], got 9223372036854775808`:    {"int64", "x=[9223372036854775808]"},
		`expected float32 at [1], got null`:                 {"float32", "x=[1, null]"},
		`ragged: expected an array of 2 at [1], like the`:   {"matrix", "x=[[1, 2], [3]]"},
		`ragged: expected a single value at [0, 1]`:         {"matrix", "x=[[1, [2]]]"},
		`input "x": invalid JSON at line 1, column 4`:       {"float32", "x=[1 2]"},
		`JSON has no NaN or infinity`:                       {"float32", "x=[1, -Infinity]"},
		`input "x": more text follows`:                      {"float32", "x=[1],[2]"},
		`input "x": the JSON is empty or ends early`:        {"string", `x=["a", "b"`},
		`float32[2]`: {"matrix", "x=[1, 2]"},
	} {
		runWith(t, line).fails(exitFailure, want)
	}
	runWith(t, []string{"add", "wide.npy"}).fails(exitUsage, "NAME=FILE")
	runWith(t, []string{"add", "ab.npz", "a=1"}).fails(exitUsage, `"a" is given twice`)
}

func TestFilesOnTheCommandLine(t *testing.T) {
	inWorkshop(t)
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	write(t, home+"/mes données.txt", "one\ntwo\n")
	tenon(t, "run", "string.onnx", "-i", "x=~/mes données.txt", "--output-file=~/y.txt").prints()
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

package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// contents spells out a value, so that two can be compared.
func contents(v tensor.Value) (parts []any) {
	switch v := v.(type) {
	case tensor.Sequence:
		for _, item := range v {
			parts = append(parts, contents(item))
		}
	case tensor.Dict:
		parts = []any{"dict", contents(v.Keys), contents(v.Values)}
	case *tensor.Tensor:
		parts = []any{v.String(), formatElements(v, 0, v.Len(), 17)}
	}
	return parts
}

func TestEveryOutputReadsBack(t *testing.T) {
	inWorkshop(t)
	matrix := must(tensor.From([]float32{0.1, -3e38, 1e-45, float32(math.NaN()), float32(math.Inf(1)), float32(math.Inf(-1))}, 2, 3))
	for model, x := range map[string]*tensor.Tensor{
		"matrix": matrix, "int64": vector[int64](math.MinInt64, 1<<53+1), "uint64": vector[uint64](math.MaxUint64), "bool": vector(true, false),
	} {
		save(t, "x.npy", x)
		for kind := range outputFormats {
			if r := tenon(t, "run", model+".onnx", "-i", "x.npy", "-o", "y"+kind).prints(); r.stdout != "" {
				t.Errorf("printed %q", r.stdout)
			}
			y, err := valueFor(must(readFile("y"+kind)), host.Port{DType: x.DType(), Shape: x.Shape()})
			if err != nil || !reflect.DeepEqual(contents(y), contents(x)) {
				t.Errorf("%s: got %v, %v, want %v", kind, contents(y), err, contents(x))
			}
		}
	}
}

func TestOutputText(t *testing.T) {
	inWorkshop(t)
	for path, c := range map[string]struct{ model, x, want string }{
		"y.json":  {"matrix", `[[0.1, 2], ["NaN", 4]]`, "{\n  \"y\": [[0.1, 2], [\"NaN\", 4]]\n}\n"},
		"y.csv":   {"matrix", "[[0.1, 2], [3, 4]]", "0.1,2\n3,4\n"},
		"y.txt":   {"string", `["a b", "", "é"]`, "a b\n\né\n"},
		"é 1.TSV": {"int8", "[1, 2]", "1\n2\n"},
	} {
		tenon(t, "run", c.model+".onnx", "-i", "x="+c.x, "-o", path).prints()
		if got := string(must(os.ReadFile(path))); got != c.want {
			t.Errorf("%s: got %q, want %q", path, got, c.want)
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
		ports, outputs := []host.Port{{Name: "y", Type: c.kind}}, tensor.Map{"y": c.value}
		var text, message bytes.Buffer
		if err := errors.Join(writeJSON(&text, ports, outputs), writeONNX(&message, ports, outputs)); err != nil {
			t.Fatal(err)
		}
		if want := "{\n  \"y\": " + c.json + "\n}\n"; text.String() != want {
			t.Errorf("got %s, want %s", &text, want)
		}
		if got, err := decodeONNX(message.Bytes(), declaredKind(ports[0])); err != nil || !reflect.DeepEqual(contents(got), contents(c.value)) {
			t.Errorf("%s came back as %v, %v", c.json, contents(got), err)
		}
	}
}

func TestUnwritableOutputs(t *testing.T) {
	inWorkshop(t)
	save(t, "bytes.npy", vector("\xff"))
	for want, line := range map[string][3]string{
		"cannot write none/y.npz":   {"float32", "x=1", "none/y.npz"},
		"no dtype for bfloat16":     {"bfloat16", "x=1", "y.npz"},
		"no dtype for string":       {"string", "x=a", "y.safetensors"},
		"string 0 is not UTF-8":     {"string", "bytes.npy", "y.json"},
		"string 0 has a line break": {"string", "x=a\nb", "y.txt"},
		"strings to a .json":        {"string", "x=a", "y.csv"},
	} {
		tenon(t, "run", line[0]+".onnx", "-i", line[1], "-o", line[2]).fails(exitFailure, want)
		if exists(line[2]) {
			t.Errorf("%s was left behind", line[2])
		}
	}
	tenon(t, "run", "bfloat16.onnx", "-i", "x=1.5", "-o", "y.safetensors").prints()
	if y := must(readFile("y.safetensors")).(tensor.Map).Tensor("y"); y.DType() != abi.BFloat16 {
		t.Errorf("got %v", y)
	}
}

func TestFailedWriteLeavesTheOldFile(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "y.npz", "old")
	ctx, cancel := context.WithCancel(t.Context())
	for _, mishap := range []func() error{
		func() error { return syscall.ENOSPC },
		func() error { cancel(); return nil },
	} {
		if err := writeFile(ctx, "y.npz", func(w io.Writer) error {
			must(io.WriteString(w, strings.Repeat("new", 1<<16)))
			return mishap()
		}); err == nil {
			t.Error("got no error")
		}
		if content, files := must(os.ReadFile("y.npz")), must(os.ReadDir(".")); string(content) != "old" || len(files) != 1 {
			t.Errorf("got the content %.9q and the files %v", content, files)
		}
	}
}

func TestInterruptEndsALongWrite(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_ = writeFile(ctx, t.TempDir()+"/y.npy", func(w io.Writer) error {
		cancel()
		if _, err := w.Write(make([]byte, 1<<20)); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		return nil
	})
}

func TestFailedWriteEndsTheJSON(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	out, spelled := jsonWriter{bufio.NewWriterSize(interruptible{ctx, io.Discard}, 16)}, 0
	out.nested([]int{100, 100}, 0, func(int) string { spelled++; return "1" })
	if err := out.Flush(); spelled > 16 || !errors.Is(err, context.Canceled) {
		t.Errorf("spelled %d elements, and got %v", spelled, err)
	}
}

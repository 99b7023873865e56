package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/wire"
)

func TestOutputText(t *testing.T) {
	inWorkshop(t)
	for path, c := range map[string]struct{ model, x, want string }{
		"y.json":  {"matrix", `[[0.1, 2], ["NaN", 4]]`, "{\n  \"y\": [[0.1, 2], [\"NaN\", 4]]\n}\n"},
		"y.csv":   {"matrix", "[[0.1, 2], [3, 4]]", "0.1,2\n3,4\n"},
		"y.txt":   {"string", `["a b", "", "é"]`, "a b\n\né\n"},
		"s.csv":   {"string", `["a,\"", "", "-1"]`, "\"a,\"\"\"\n\"\"\n\"-1\"\n"},
		"é 1.TSV": {"int8", "[1, 2]", "1\n2\n"},
	} {
		tenon(t, "run", c.model+".onnx", "-i", "x="+c.x, "-o", path).prints()
		if got := string(must(os.ReadFile(path))); got != c.want {
			t.Errorf("%s: got %q, want %q", path, got, c.want)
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
		"as a formula":              {"string", "x==1+1", "y.csv"},
	} {
		tenon(t, "run", line[0]+".onnx", "-i", line[1], "-o", line[2]).fails(exitFailure, want)
		if exists(line[2]) {
			t.Errorf("%s was left behind", line[2])
		}
	}
	tenon(t, "run", "bfloat16.onnx", "-i", "x=1.5", "-o", "y.safetensors").prints()
	file := must(os.ReadFile("y.safetensors"))
	if y := must(wire.ReadSafetensors(bytes.NewReader(file), int64(len(file)))).Tensor("y"); y.DType() != abi.BFloat16 {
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

package cli

import (
	"context"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestDefaultRunShowsTheDigitAndTheAnswer(t *testing.T) {
	t.Chdir("../..")
	tenon(t, "run").prints("|      @@@@@@@@@@        |", "output probabilities: float32[1, 10]", "largest  index 3 (")
}

func TestSummary(t *testing.T) {
	inWorkshop(t)
	tenon(t, "run", "matrix.onnx", "-i", "x=[[1, 3, 2], [-4, 0, 9]]").prints(
		"output y: float32[2, 3]\n  values   1 3 2 -4 0 9\n  range    -4 to 9\n",
		"row 0: index 1 (3), index 2 (2), index 0 (1)\n", "row 1: index 2 (9)")
	save(t, "nan.npy", vector(float32(math.NaN()), 2, 1))
	tenon(t, "run", "float32.onnx", "-i", "nan.npy").prints("1 to 2, and 1 NaN", "largest  index 1 (2)")
	tenon(t, "run", "int8.onnx", "-i", "x=[0,1,2,3,4,5,6,7,8,9,10]").prints("8 9 ...\n", "0 to 10")
}

func TestOutputFiles(t *testing.T) {
	inWorkshop(t)
	for _, path := range []string{"y.npy", "y.npz"} {
		if r := tenon(t, "run", "add.onnx", "-i", "a=[1, 2]", "-i", "b=[10, 20]", "-o", path).prints(); r.stdout != "" {
			t.Errorf("printed %q", r.stdout)
		}
		y, ok := must(readFile(path)).(*tensor.Tensor)
		if !ok {
			y = must(readFile(path)).(tensor.Map).Tensor("y")
		}
		if got := must(tensor.Read[float32](y)); !slices.Equal(got, []float32{11, 22}) {
			t.Errorf("%s holds %v", path, got)
		}
	}
	tenon(t, "run", "float32.onnx", "-i", "x=1", "-o", "none/y.npz").fails(exitFailure, "cannot write none/y.npz")
	tenon(t, "run", "bfloat16.onnx", "-i", "x=1", "-o", "y.npz").fails(exitFailure, `"y"`, "no dtype for bfloat16")
}

func TestFailedWriteLeavesTheOldFile(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "y.npz", "old")
	ctx, cancel := context.WithCancel(t.Context())
	for _, mishap := range []func() error{
		func() error { return syscall.ENOSPC },
		func() error { cancel(); return nil },
	} {
		err := writeFile(ctx, "y.npz", func(w io.Writer) error {
			must(io.WriteString(w, strings.Repeat("new", 1<<12)))
			return mishap()
		})
		if content, files := must(os.ReadFile("y.npz")), must(os.ReadDir(".")); err == nil || string(content) != "old" || len(files) != 1 {
			t.Errorf("got %v, the content %.9q and the files %v", err, content, files)
		}
	}
}

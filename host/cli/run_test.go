package cli

import (
	"math"
	"testing"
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

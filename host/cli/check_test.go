package cli

import (
	"math"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
	"github.com/tenon-runtime/tenon/host/internal/format/onnxvalue"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestCheck(t *testing.T) {
	t.Chdir(t.TempDir())
	writeCase := func(name, op string, outputs ...float32) {
		write(t, "cases/"+name+"/model.onnx", oneNode(op, typeOf(abi.Float32, 1), "x"))
		for i, output := range outputs {
			set := "cases/" + name + "/test_data_set_" + string(rune('0'+i))
			write(t, set+"/input_0.pb", floatsProto(-1, 2))
			write(t, set+"/output_0.pb", floatsProto(0, output))
		}
	}
	writeCase("close", "Relu", 2.001)
	writeCase("far", "Relu", 2, 2.5)
	writeCase("nested/bare", "Relu")
	writeCase("odd", "Odd", 2)
	write(t, "cases/no_model/test_data_set_0/input_0.pb", "")

	lines := strings.Split(tenon(t, "check", "cases").fails(exitFailure, "1 passed, 3 failed, 1 unsupported").stdout, "\n")
	for i, want := range []string{
		"pass close",
		`FAIL far test_data_set_1: output "y": expected 2.5 at [1], got 2`,
		"FAIL bare there is no test_data_set_",
		"FAIL no_model ",
		"unsupported odd ",
	} {
		if len(lines) != 6 || !strings.HasPrefix(lines[i], want) {
			t.Errorf("line %d of %q: want %q", i, lines, want)
		}
	}
	tenon(t, "check", "cases/close").prints("pass close\n")
	tenon(t, "check", "cases/close", "--rtol", "1e-6").fails(exitFailure, "1 failed")
	tenon(t, "check", "cases/close", "cases/far", "--atol", "0.5").prints("pass far\n")
	tenon(t, "check", "cases/odd").fails(exitFailure, "1 unsupported")
	tenon(t, "check", "cases/close", t.TempDir()).fails(exitFailure, "no test case")
}

func TestCompare(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	one := vector[float32](1)
	pair := must(onnxvalue.Decode(onnxtest.Message{}.Bytes(3, floatsProto(1)).Bytes(3, floatsProto(2)), &onnx.Type{Kind: onnx.SequenceKind}))
	for _, c := range []struct {
		got, want tensor.Value
		problem   string
	}{
		{vector(nan, inf, 1000.5), vector(nan, inf, 1000), ""},
		{nil, nil, ""},
		{tensor.Sequence{one, vector[float32](2)}, pair, ""},
		{tensor.Sequence{one, one}, pair, "item 1: expected 2 at [0], got 1"},
		{tensor.Sequence{one}, pair, "expected a sequence of 2, got a sequence of 1"},
		{vector(nan), vector(1.0), "expected 1 at [0], got NaN"},
		{vector(1.0), vector(inf), "expected +Inf at [0], got 1"},
		{vector[int64](1 << 60), vector[int64](1<<60 + 1), "expected 1152921504606846977 at [0], got 1152921504606846976"},
		{vector[uint64](1 << 63), vector[uint64](1<<63 + 1), "expected 9223372036854775809 at [0], got 9223372036854775808"},
		{vector(true), vector(false), "expected false at [0], got true"},
		{vector("a"), vector("b"), `expected "b" at [0], got "a"`},
		{vector(1.0), one, "expected float32[1], got float64[1]"},
		{must(one.Reshape()), one, "expected float32[1], got float32[]"},
		{one, nil, "expected none, got float32[1]"},
		{tensor.Dict{Keys: vector("a"), Values: one}, tensor.Dict{Keys: vector("b"), Values: one}, `keys: expected "b" at [0], got "a"`},
	} {
		problem := ""
		if err := (tolerance{1e-3, 1e-7}).compare(c.got, c.want); err != nil {
			problem = err.Error()
		}
		if problem != c.problem {
			t.Errorf("got %q, want %q", problem, c.problem)
		}
	}
}

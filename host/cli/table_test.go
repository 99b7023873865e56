package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
)

// echoModel writes a model that returns each input NAME, of the given dtype and width, as NAME_out.
func echoModel(t *testing.T, path string, inputs ...onnx.ValueInfo) {
	g := &onnx.Graph{Inputs: inputs}
	for _, input := range inputs {
		g.Nodes = append(g.Nodes, &onnx.Node{Op: "Identity", Inputs: []string{input.Name}, Outputs: []string{input.Name + "_out"}})
		g.Outputs = append(g.Outputs, onnx.ValueInfo{Name: input.Name + "_out", Type: input.Type})
	}
	write(t, path, onnxtest.Encode(&onnx.Model{Opsets: map[string]int{"": 21}, Graph: g}))
}

func columns(name string, dtype abi.DType, width int) onnx.ValueInfo {
	t := typeOf(dtype, 2)
	t.Shape[1].Size = width
	return onnx.ValueInfo{Name: name, Type: t}
}

// runTable runs a model on a CSV file, and writes its outputs to y.json.
func runTable(t *testing.T, model, table string, flags ...string) result {
	write(t, "t.csv", table)
	return tenon(t, append([]string{"run", model + ".onnx", "-i", "t.csv", "-o", "y.json"}, flags...)...)
}

func (r result) wrote(want string) {
	r.t.Helper()
	if r.prints().status != exitSuccess {
		return
	}
	if got := strings.Join(strings.Fields(string(must(os.ReadFile("y.json")))), " "); got != "{ "+want+" }" {
		r.t.Errorf("%q %q: got %s, want %s", must(os.ReadFile("t.csv")), r.args, got, want)
	}
}

func TestColumnsGoToTheInputsOfTheirNames(t *testing.T) {
	inWorkshop(t)
	echoModel(t, "pipeline.onnx", columns("age__y_", abi.Float32, 1), columns("class", abi.Int64, 1), columns("city", abi.String, 1))
	for _, table := range []string{
		"age__y_,class,city\n1.5,3,Oslo\n,1,\"a, b\"\n",
		",CITY,note,Class,Age (y)\n0,Oslo,x,3,1.5\n1,\"a, b\",y,1,\n",
		"Passengers, May\n\ncity ;class ;age (y) \n Oslo ;3.0;1,5\n\na, b;1;NA\n;;\n",
	} {
		runTable(t, "pipeline", table).wrote(`"age__y__out": [[1.5], ["NaN"]], "class_out": [[3], [1]], "city_out": [["Oslo"], ["a, b"]]`)
	}
	for want, table := range map[string]string{
		`missing input "city" string[?, 1]: give a column`: "age__y_,class\n1,2\n",
		`line 3, column "class": the value is missing`:     "age__y_,class,city\n1,2,a\n,,\n1,2,b\n",
		`columns 3 and 4 are both named "city"`:            "age__y_,class,City,CITY\n1,2,a,b\n",
		"line 4 holds the totals":                          "city,class,age__y_\na,1,2\nb,2,3\nTotal,3,5\n",
	} {
		runTable(t, "pipeline", table).fails(exitFailure, want)
	}
	runTable(t, "pipeline", "1,2,3\n").fails(exitUsage, "no column has an input's name")
}

func TestColumnsFlagPicksAndOrders(t *testing.T) {
	inWorkshop(t)
	echoModel(t, "pair.onnx", columns("x", abi.Float32, 2))
	echoModel(t, "mixed.onnx", columns("x", abi.Float32, 2), columns("name", abi.String, 1))
	const table = "name,B,a\nu,1,2\nv,3,4\n"
	runTable(t, "pair", table, "--columns", "a, b").wrote(`"x_out": [[2, 1], [4, 3]]`)
	runTable(t, "mixed", table, "--columns", "a,b").wrote(`"x_out": [[2, 1], [4, 3]], "name_out": [["u"], ["v"]]`)
	runTable(t, "string", table, "--columns", "name").wrote(`"y": ["u", "v"]`)
	runTable(t, "pair", "2020,2021\n1,2\n", "--columns", "2021,2020").wrote(`"x_out": [[2, 1]]`)
	runTable(t, "pair", "b,a\n1,2\n").fails(exitSuccess, `in the file's order, ["b" "a"]; --columns`).wrote(`"x_out": [[1, 2]]`)
	runTable(t, "pair", table).fails(exitFailure, `got 2 rows of 3 columns: choose among ["name" "B" "a"] with --columns`)
	runTable(t, "pair", table, "--columns", "a,c").fails(exitFailure, `no column "c"`)
	runTable(t, "pair", "1,2\n", "--columns", "a,b").fails(exitFailure, `header that names a column "a"`)
	runTable(t, "pair", "x1,x0\n1,2\n").fails(exitFailure, "numbered out of order")
	tenon(t, "run", "pair.onnx", "-i", "x=[[1, 2]]", "--columns", "a,b").fails(exitUsage, "--columns has no effect")
}

func TestPandasHeaderAndIndexAreNoData(t *testing.T) {
	inWorkshop(t)
	for _, table := range []string{"0,1\n5.0,6.0\n7.0,8.0\n", ",0,1\n0,5,6\n1,7,8\n", "Unnamed: 0,a,b\n0,5,6\n1,7,8\n"} {
		runTable(t, "matrix", table).wrote(`"y": [[5, 6], [7, 8]]`)
	}
	runTable(t, "matrix", "1,0\n5.0,6.0\n").fails(exitFailure, "numbered out of order")
	runTable(t, "matrix", "0\n5.5\n").fails(exitFailure, "line 1", "--header yes")
	runTable(t, "matrix", "0,1\n5,6\n").fails(exitFailure, "line 1", "--header yes")
	runTable(t, "matrix", "0,1\n5,6\n", "--header", "yes").wrote(`"y": [[5, 6]]`)
	runTable(t, "matrix", "0,1\n5,6\n", "--header", "no").wrote(`"y": [[0, 1], [5, 6]]`)
}

func TestRowOfMissingCellsKeepsItsPlace(t *testing.T) {
	inWorkshop(t)
	runTable(t, "matrix", "a,b\n,\n1,2\n,\n3,4\n").wrote(`"y": [["NaN", "NaN"], [1, 2], ["NaN", "NaN"], [3, 4]]`)
	runTable(t, "float32", "a\n1\n\"\"\n3\n\"\"\n").wrote(`"y": [1, "NaN", 3, "NaN"]`)
	runTable(t, "string", "x\na\n\"\"\nb\n").wrote(`"y": ["a", "", "b"]`)
	runTable(t, "float32", "a\n1\n\n3\n").fails(exitFailure, "line 3 is blank")
}

func TestGroupedNumberIsNotSplit(t *testing.T) {
	inWorkshop(t)
	for _, table := range []string{
		"1 200\n3 400\n", "net amount\n\"1 200\"\n", "1\u00a0200\n", "amount\n1,200\n3,400\n", "a;b\n1 200;3\n", "1 200,5\n",
	} {
		runTable(t, "matrix", table).fails(exitFailure, "line", "thousands separator")
	}
}

func TestOutputFlagSelects(t *testing.T) {
	inWorkshop(t)
	echoModel(t, "two.onnx", columns("a", abi.Float32, 1), columns("b", abi.Float32, 1))
	runTable(t, "two", "a,b\n1,2\n", "--output", "b_out").wrote(`"b_out": [[2]]`)
	tenon(t, "run", "two.onnx", "-i", "t.csv", "--output", "b_out", "-o", "y.npy").prints()
	tenon(t, "run", "two.onnx", "-i", "t.csv", "--output", "b_out", "-o", "y.npz").prints()
	for _, file := range []string{"y.npy", "y.npz"} {
		runWith(t, []string{"matrix", "x=" + file}).prints("values   2\n")
	}
	if r := tenon(t, "run", "two.onnx", "-i", "t.csv", "--output", "a_out").prints("a_out"); strings.Contains(r.stdout, "b_out") {
		t.Errorf("printed %s", r.stdout)
	}
	tenon(t, "run", "two.onnx", "-i", "t.csv", "-o", "y.npy").fails(exitUsage, "--output NAME")
	tenon(t, "run", "two.onnx", "-i", "t.csv", "--output", "y.npz").fails(exitUsage, `no output "y.npz"`, "-o FILE")
}

package host_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const tableRows = 2048

// lookupFiles returns a model that gathers from the table 0·k, 1·k, 2·k…, which lies
// in a file of external data.
func lookupFiles(k float32) fstest.MapFS {
	table := make([]float32, tableRows)
	for i := range table {
		table[i] = k * float32(i)
	}
	model := onnxtest.Encode(&onnx.Model{Opsets: map[string]int{"": 17}, Graph: &onnx.Graph{
		Nodes:   []*onnx.Node{{Name: "lookup", Op: "Gather", Inputs: []string{"table", "ids"}, Outputs: []string{"y"}}},
		Inputs:  []onnx.ValueInfo{{Name: "ids", Type: &onnx.Type{DType: abi.Int64, Ranked: true, Shape: []onnx.Dim{{Size: -1, Name: "n"}}}}},
		Outputs: []onnx.ValueInfo{{Name: "y"}},
		Initializers: []*onnx.Tensor{{
			Name: "table", DType: abi.Float32, Dims: []int{tableRows}, Extent: &onnx.Extent{Location: "table.bin", Size: 4 * tableRows},
		}},
	}})
	return fstest.MapFS{"m/lookup.onnx": {Data: model}, "m/table.bin": {Data: abi.Bytes(table)}}
}

func ids(list ...int64) tensor.Map { return tensor.Map{"ids": must(tensor.From(list, len(list)))} }

func TestOpenFileRunsAModelWithExternalData(t *testing.T) {
	files, dir := lookupFiles(2), t.TempDir()
	files["config.toml"] = &fstest.MapFile{Data: []byte("[models.twice]\npath = \"m/lookup.onnx\"\n")}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	h := must(host.OpenFile(t.Context(), filepath.Join(dir, "config.toml")))
	defer h.Close()
	m := must(h.Load(t.Context(), "twice"))
	wantFloats(t, runModel(t, m, ids(3, -1))["y"], 6, 2*(tableRows-1))
	if pid := h.Stats().Devices["cpu"].PID; pid == 0 || pid == os.Getpid() {
		t.Errorf("the device's process is %d, want another than this one", pid)
	}
	_, err := h.Load(t.Context(), "thrice")
	wantError(t, err, "thrice", `"twice"`)
}

func TestModelsWithTheSameWeightsShareThem(t *testing.T) {
	h := openHost(t, host.Config{})
	load := func(k float32) *host.Model {
		return must(h.Load(t.Context(), "m/lookup.onnx", host.FromFS(lookupFiles(k))))
	}
	first, second := load(2), load(2)
	if got := h.Stats().WeightBytes; got != 4*tableRows {
		t.Errorf("two loads hold %d bytes of weights, want %d", got, 4*tableRows)
	}
	changed := load(3)
	first.Close()
	wantFloats(t, runModel(t, second, ids(5))["y"], 10)
	wantFloats(t, runModel(t, changed, ids(5))["y"], 15)
	second.Close()
	changed.Close()
	if got := h.Stats().WeightBytes; got != 0 {
		t.Errorf("closed models hold %d bytes of weights", got)
	}
}

func TestBadInputsAreNamed(t *testing.T) {
	g := graph.New()
	g.Output("y", g.Input("a", tensor.Float32, graph.Any, 2).Add(g.Input("b", tensor.Float32, graph.Any, 2)))
	m := loadGraph(t, openHost(t, host.Config{}), g)
	good, released := noise(0, 3, 2), noise(0, 3, 2)
	released.Release()
	for _, c := range []struct {
		inputs tensor.Map
		want   []string
	}{
		{tensor.Map{"a": good}, []string{`"b"`, "missing", "float32[?, 2]"}},
		{tensor.Map{"a": good, "c": good}, []string{`no input "c"`, `["a" "b"]`}},
		{tensor.Map{"a": good, "b": must(tensor.Zeros(tensor.Int64, 3, 2))}, []string{`"b"`, "float32[?, 2]", "int64[3, 2]"}},
		{tensor.Map{"a": good, "b": noise(0, 6)}, []string{`"b"`, "float32[?, 2]", "float32[6]"}},
		{tensor.Map{"a": good, "b": noise(0, 3, 5)}, []string{`"b"`, "float32[?, 2]", "float32[3, 5]"}},
		{tensor.Map{"a": good, "b": noise(0, 4, 2)}, []string{"Add", "do not broadcast", `"b" is float32[4, 2]`}},
		{tensor.Map{"a": good, "b": released}, []string{`"b"`, "released"}},
		{tensor.Map{"a": good, "b": (*tensor.Tensor)(nil)}, []string{`"b"`, "nil"}},
		{tensor.Map{"a": good, "b": tensor.Sequence{good}}, []string{`"b"`, "a sequence of 1"}},
	} {
		_, err := m.Run(t.Context(), c.inputs)
		wantError(t, err, c.want...)
		if !errors.Is(err, host.ErrBadInput) {
			t.Errorf("%v is not ErrBadInput", err)
		}
	}
	wantFloats(t, runModel(t, m, tensor.Map{"a": floats([]float32{1, 2}, 1, 2), "b": floats([]float32{3, 4}, 1, 2)})["y"], 4, 6)
}

func TestEverythingUnsupportedIsListedAtOnce(t *testing.T) {
	h := openHost(t, host.Config{})
	_, err := h.LoadGraph(t.Context(), mapping(func(g *graph.Graph, x graph.Value) graph.Value {
		return g.Op("Relu", graph.Attributes{"slope": 1}, x.Apply("Frobnicate").Apply("com.example::Twiddle"))
	}, 2))
	wantError(t, err, "Frobnicate", "com.example::Twiddle", "slope of Relu")
	if !errors.Is(err, host.ErrUnsupported) {
		t.Errorf("%v is not ErrUnsupported", err)
	}
	if pid := h.Stats().Devices["cpu"].PID; pid != 0 {
		t.Error("a model that cannot run started a device")
	}
}

func TestNewShapesMakeNoRPC(t *testing.T) {
	g := graph.New()
	a, b := g.Input("a", tensor.Float32, graph.Any, graph.Any), g.Input("b", tensor.Float32, graph.Any, graph.Any)
	sum := a.Add(b)
	g.Output("y", sum.Apply("Softmax").Reshape(graph.Any).Apply("Reshape", sum.Apply("Shape")).Sum(1))
	h := openHost(t, host.Config{})
	m := loadGraph(t, h, g)
	runModel(t, m, tensor.Map{"a": noise(1, 9, 70), "b": noise(2, 9, 70)})
	before := h.Stats().Devices["cpu"].Calls
	// Either side may turn out to be the one that is broadcast.
	for _, s := range [][4]int{{9, 70, 9, 70}, {3, 5, 3, 5}, {1, 1, 1, 1}, {3, 5, 1, 5}, {3, 1, 3, 5}, {1, 4, 2, 1}} {
		y := runModel(t, m, tensor.Map{"a": noise(1, s[0], s[1]), "b": noise(2, s[2], s[3])}).Tensor("y")
		rows := max(s[0], s[2])
		wantClose(t, y, floats(slices.Repeat([]float32{1}, rows), rows, 1))
	}
	if calls := h.Stats().Devices["cpu"].Calls - before; calls != 0 {
		t.Errorf("warm runs made %d RPCs", calls)
	}
}

func TestAValueThatChoosesStructureGetsAVariantOfItsOwn(t *testing.T) {
	g := graph.New()
	g.Output("y", g.Input("x", tensor.Float32, 2, 2).Apply("ReduceSum", g.Input("axes", tensor.Int64, 1)))
	h := openHost(t, host.Config{})
	m := loadGraph(t, h, g)
	var calls int64
	for round := range 2 {
		calls = h.Stats().Devices["cpu"].Calls
		for axis, want := range [][]float32{{4, 6}, {3, 7}} {
			in := tensor.Map{"x": floats([]float32{1, 2, 3, 4}, 2, 2), "axes": must(tensor.From([]int64{int64(axis)}, 1))}
			wantFloats(t, runModel(t, m, in)["y"], want...)
		}
		if made := h.Stats().Devices["cpu"].Calls > calls; made != (round == 0) {
			t.Errorf("round %d: made RPCs is %v", round, made)
		}
	}
}

func TestOutputsAreIndependentOfInputsAndOfEachOther(t *testing.T) {
	g := graph.New()
	x := g.Input("x", tensor.Float32, 2)
	doubled := x.Add(x)
	g.Output("same", x)
	g.Output("first", doubled)
	g.Output("second", doubled.Reshape(1, 2))
	g.Output("constant", g.Constant(floats([]float32{7}, 1)))
	m := loadGraph(t, openHost(t, host.Config{}), g)
	in := floats([]float32{1, 2}, 2)
	for range 2 {
		out := runModel(t, m, tensor.Map{"x": in})
		wantFloats(t, out["constant"], 7)
		for _, name := range []string{"same", "first", "constant"} {
			must(0, tensor.Update(out.Tensor(name), func(e []float32) { e[0] = -1 }))
		}
		wantFloats(t, in, 1, 2)
		wantFloats(t, out["second"], 2, 4)
	}
}

func TestAFailedStreamIsNeverLentAgain(t *testing.T) {
	h := openHost(t, host.Config{})
	m := must(h.Load(t.Context(), "m/lookup.onnx", host.FromFS(lookupFiles(1))))
	runModel(t, m, ids(1))
	_, err := m.Run(t.Context(), ids(tableRows))
	wantError(t, err, `Gather "lookup"`, fmt.Sprint(tableRows))
	wantFloats(t, runModel(t, m, ids(4))["y"], 4)
	if s := h.Stats().Devices["cpu"]; s.Streams.Opened != 2 || s.Streams.Destroyed != 1 || s.Streams.Idle != 1 || s.Restarts != 0 {
		t.Errorf("got %+v, want a second stream in place of the first, on the same process", s)
	}
}

func TestGoroutinesShareAModel(t *testing.T) {
	m := loadGraph(t, openHost(t, host.Config{}), mapping(func(_ *graph.Graph, x graph.Value) graph.Value {
		return x.MatMul(x.Transpose()).Sum(1).Add(x.Max(1))
	}, graph.Any, 1))
	var group sync.WaitGroup
	for id := range 64 {
		group.Go(func() {
			for round := range 20 {
				rows, x := 1+(id+round)%7, float32(id)
				in := tensor.Map{"x": floats(slices.Repeat([]float32{x}, rows), rows, 1)}
				out, err := m.Run(t.Context(), in, host.WithPriority(host.Priority(id%3-1)))
				if err != nil {
					t.Error(err)
					return
				}
				wantFloats(t, out["y"], slices.Repeat([]float32{x*x*float32(rows) + x}, rows)...)
			}
		})
	}
	group.Wait()
}

func TestClosing(t *testing.T) {
	h := openHost(t, host.Config{})
	closedEarly, m := loadGraph(t, h, doubling(1)), loadGraph(t, h, doubling(1))
	in := tensor.Map{"x": floats([]float32{4}, 1)}
	out := runModel(t, m, in)
	closedEarly.Close()
	_, afterModel := closedEarly.Run(t.Context(), in)
	h.Close()
	h.Close()
	_, afterHost := m.Run(t.Context(), in)
	_, loading := h.LoadGraph(t.Context(), doubling(1))
	for _, err := range []error{afterModel, afterHost, loading} {
		if !errors.Is(err, host.ErrClosed) {
			t.Errorf("got %v, want ErrClosed", err)
		}
	}
	wantFloats(t, out["y"], 8)
}

func TestNilOptionsChangeNothing(t *testing.T) {
	m := loadGraph(t, openHost(t, host.Config{}), doubling(1), nil)
	wantFloats(t, runModel(t, m, tensor.Map{"x": floats([]float32{1}, 1)}, nil)["y"], 2)
}

func TestWhatAFailedCallReturnedCanBeClosed(t *testing.T) {
	h, _ := host.OpenFile(t.Context(), "missing.toml")
	m, _ := openHost(t, host.Config{}).Load(t.Context(), "missing.onnx")
	_, err := m.Run(t.Context(), nil)
	wantError(t, err, "the model is nil")
	if err := errors.Join(m.Close(), h.Close()); err != nil {
		t.Error(err)
	}
}

package host_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
)

func filledWith(x float32, rows, width int) *tensor.Tensor {
	return floats(slices.Repeat([]float32{x}, rows*width), rows, width)
}

func rowIDs(ids ...int64) tensor.Map { return tensor.Map{"ids": must(tensor.From(ids, len(ids)))} }

// lookUp returns the model y = table[ids], whose table is a variable.
func lookUp(table *tensor.Tensor) host.ModelConfig {
	g := graph.New()
	g.Output("y", g.Weight("table", table).Apply("Gather", g.Input("ids", tensor.Int64, graph.Any)))
	return host.ModelConfig{Graph: g, Variables: []string{"table"}}
}

// loadTable's "cpu" is the reference device if there are limits, since it takes none of them.
func loadTable(t testing.TB, table *tensor.Tensor, limits host.Limits) (*host.Host, *host.Model) {
	config := host.Config{Models: map[string]host.ModelConfig{"m": lookUp(table)}, Limits: limits}
	if limits.Memory > 0 {
		config.Devices = map[string]host.DeviceConfig{"cpu": testDevice(t, "reference")}
	}
	h := openHost(t, config)
	return h, must(h.Load(t.Context(), "m"))
}

func TestAVariableIsSetAndReadInEveryKind(t *testing.T) {
	_, m := loadTable(t, floats([]float32{1, 2, 3, 4, 5, 6}, 3, 2), host.Limits{})
	ctx := t.Context()
	if got := fmt.Sprint(m.Variables(), len(m.Inputs())); got != "[{table float32[3, 2] float32 [3 2] false}] 1" {
		t.Errorf("the variables and the number of inputs are %s", got)
	}
	first := must(m.Variable(ctx, "table"))
	for _, c := range []struct {
		value   wire.Value
		want    []float32
		offsets []int64
		items   []float32
	}{
		{wire.SparseRows{IDs: []int64{2}, Values: floats([]float32{7, 8}, 1, 2), Height: 3}, []float32{1, 2, 3, 4, 7, 8}, []int64{0, 2, 4, 6}, []float32{1, 2, 3, 4, 7, 8}},
		{wire.Ragged{Offsets: [][]int64{{0, 1, 1, 3}}, Values: floats([]float32{9, 8, 0}, 3)}, []float32{9, 0, 0, 0, 8, 0}, []int64{0, 1, 1, 3}, []float32{9, 8, 0}},
		{wire.SparseRows{Values: floats(nil, 0, 2), Height: 3}, []float32{9, 0, 0, 0, 8, 0}, []int64{0, 2, 4, 6}, []float32{9, 0, 0, 0, 8, 0}},
		{wire.Dense{Values: filledWith(2, 3, 2)}, []float32{2, 2, 2, 2, 2, 2}, []int64{0, 2, 4, 6}, []float32{2, 2, 2, 2, 2, 2}},
	} {
		must(0, m.SetVariable(ctx, "table", c.value))
		c.value.Release()
		wantFloats(t, runModel(t, m, rowIDs(0, 1, 2))["y"], c.want...)
		wantFloats(t, must(m.Variable(ctx, "table")), c.want...)
		wantFloats(t, must(m.VariableRows(ctx, "table", []int64{2, 0})).Values, slices.Concat(c.want[4:], c.want[:2])...)
		ragged := must(m.RaggedVariable(ctx, "table"))
		wantFloats(t, ragged.Values, c.items...)
		if len(ragged.Offsets) != 1 || !slices.Equal(ragged.Offsets[0], c.offsets) {
			t.Errorf("got the offsets %v, want %v", ragged.Offsets, c.offsets)
		}
	}
	wantFloats(t, first, 1, 2, 3, 4, 5, 6)
	output := runModel(t, m, rowIDs(0, 1, 2)).Tensor("y")
	must(output.Export()).Revoke() // now it is sealed, so the variable must copy it
	must(0, m.SetVariable(ctx, "table", wire.Dense{Values: output}))
	must(0, tensor.Update(must(m.Variable(ctx, "table")), func(own []float32) { clear(own) }))
	wantFloats(t, runModel(t, m, rowIDs(1))["y"], 2, 2)
}

func TestABadUpdateChangesNothing(t *testing.T) {
	_, m := loadTable(t, filledWith(1, 3, 2), host.Limits{})
	two, released := filledWith(9, 2, 2), filledWith(9, 3, 2)
	released.Release()
	for want, v := range map[string]wire.Value{
		"expected float32[3, 2], got float32[2, 2]": wire.Dense{Values: two},
		"expected float32[3, 2], got int64[3, 2]":   wire.Dense{Values: must(tensor.Zeros(tensor.Int64, 3, 2))},
		"released":                  wire.Dense{Values: released},
		"got <nil>":                 nil,
		"no row 3 in a height of 3": wire.SparseRows{IDs: []int64{0, 3}, Values: two, Height: 3},
		"row 1 is listed twice":     wire.SparseRows{IDs: []int64{1, 1}, Values: two, Height: 3},
		"a height of 4":             wire.SparseRows{IDs: []int64{0, 1}, Values: two, Height: 4},
		"expected float32[1, 2], got float32[1, 3]": wire.SparseRows{IDs: []int64{0}, Values: filledWith(9, 1, 3), Height: 3},
		"cannot be padded to [3 2]":                 wire.Ragged{Offsets: [][]int64{{0, 3, 3, 3}}, Values: floats([]float32{9, 9, 9}, 3)},
		"expected items of float32":                 wire.Ragged{Offsets: [][]int64{{0, 1, 1, 1}}, Values: must(tensor.Zeros(tensor.Int8, 1))},
	} {
		err := m.SetVariable(t.Context(), "table", v)
		wantError(t, err, `variable "table"`, want)
		if !errors.Is(err, host.ErrBadInput) {
			t.Errorf("%v is no ErrBadInput", err)
		}
	}
	_, err := m.VariableRows(t.Context(), "table", []int64{-1})
	wantError(t, err, "no row -1")
	wantError(t, m.SetVariable(t.Context(), "tabel", wire.Dense{Values: two}), `no variable "tabel"; the variables are ["table"]`)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, m.SetVariable(cancelled, "table", wire.SparseRows{IDs: []int64{0, 1}, Values: two, Height: 3}), "canceled")
	wantFloats(t, runModel(t, m, rowIDs(0, 1, 2))["y"], 1, 1, 1, 1, 1, 1)
	m.Close()
	if _, err := m.Variable(t.Context(), "table"); !errors.Is(err, host.ErrClosed) {
		t.Errorf("a closed model gave %v", err)
	}
}

func TestAVariableMustBeANumericInitializer(t *testing.T) {
	misspelt := lookUp(filledWith(1, 3, 2))
	misspelt.Variables = []string{"table", "tabel"}
	h := openHost(t, host.Config{Models: map[string]host.ModelConfig{"misspelt": misspelt, "words": lookUp(must(tensor.From([]string{"a"}, 1)))}})
	for model, want := range map[string]string{"misspelt": `"tabel", which is no initializer of misspelt; its largest are ["table"]`, "words": "strings cannot be a variable"} {
		_, err := h.Load(t.Context(), model)
		wantError(t, err, want)
	}
	if held := h.Stats().WeightBytes; held != 0 {
		t.Errorf("the failed loads still hold %d bytes", held)
	}
}

// Constants in these places are folded, packed, or read by the host to choose a shape.
func TestNothingIsCompiledFromAVariable(t *testing.T) {
	g := graph.New()
	w, shape := g.Weight("w", filledWith(1, 2, 2)), g.Weight("shape", must(tensor.From([]int64{1, 2}, 2)))
	x := g.Input("x", tensor.Float32, 1, 2)
	g.Output("y", x.MatMul(w.Add(w).Transpose()).Apply("Reshape", shape))
	g.Output("later", x.Apply("NonZero").Cast(tensor.Float32).MatMul(w))
	g.Output("same", w)
	h := openHost(t, host.Config{Models: map[string]host.ModelConfig{"m": {Graph: g, Variables: []string{"w", "shape"}}}})
	m, in := must(h.Load(t.Context(), "m")), tensor.Map{"x": floats([]float32{1, 10}, 1, 2)}
	before := runModel(t, m, in)
	must(0, m.SetVariable(t.Context(), "w", wire.SparseRows{IDs: []int64{1}, Values: floats([]float32{3, 4}, 1, 2), Height: 2}))
	must(0, m.SetVariable(t.Context(), "shape", wire.Dense{Values: must(tensor.From([]int64{2, 1}, 2))}))
	after := runModel(t, m, in)
	wantClose(t, before.Tensor("y"), floats([]float32{22, 22}, 1, 2))
	wantClose(t, after.Tensor("y"), floats([]float32{22, 86}, 2, 1))
	wantFloats(t, after["later"], 0, 0, 3, 4)
	wantFloats(t, before["same"], 1, 1, 1, 1)
	wantFloats(t, after["same"], 1, 1, 3, 4)
	must(m.Plan(t.Context(), in))
}

func TestAVariableBelongsToItsModelInTheConfig(t *testing.T) {
	path := filepath.Join(t.TempDir(), "m.onnx")
	write := func(x float32) { // large enough to be left in the file
		must(0, os.WriteFile(path, onnxtest.Encode(must((*onnx.Draft)(lookUp(filledWith(x, 1<<16, 1)).Graph).File()).Model), 0o600))
	}
	write(1)
	config, ctx := host.ModelConfig{Path: path, Variables: []string{"table"}}, t.Context()
	h := openHost(t, host.Config{Models: map[string]host.ModelConfig{"a": config, "b": config}})
	a, constant := must(h.Load(ctx, "a")), must(h.Load(ctx, path))
	plan := must(h.LoadPlan(ctx, host.PlanConfig{
		Jobs:    []host.JobConfig{{Model: "a", Out: map[string]string{"y": "of a"}}, {Model: "b", Out: map[string]string{"y": "of b"}}},
		Outputs: []string{"of a", "of b"},
	}))
	must(0, plan.SetVariable(ctx, "a/table", wire.SparseRows{IDs: []int64{5}, Values: filledWith(2, 1, 1), Height: 1 << 16}))
	wantFloats(t, runModel(t, plan, rowIDs(5))["of a"], 2)
	wantFloats(t, runModel(t, plan, rowIDs(5))["of b"], 1)
	wantFloats(t, runModel(t, a, rowIDs(5))["y"], 2)
	wantFloats(t, runModel(t, constant, rowIDs(5))["y"], 1)

	reloaded := must(h.Load(ctx, "a"))
	a.Close()
	plan.Close()
	wantFloats(t, runModel(t, reloaded, rowIDs(5))["y"], 2)
	write(3)
	changed := must(h.Load(ctx, "a"))
	wantFloats(t, runModel(t, changed, rowIDs(5))["y"], 3)
	for _, m := range []*host.Model{reloaded, changed, constant} {
		m.Close()
	}
	eventually(t, "the weights are freed", func() bool { return h.Stats().WeightBytes == 0 })
}

func killDevice(t *testing.T, h *host.Host) {
	pid := h.Stats().Devices["cpu"].PID
	child := must(os.FindProcess(pid))
	must(0, child.Kill())
	must(0, child.Release())
	eventually(t, "the device is back", func() bool { now := h.Stats().Devices["cpu"].PID; return now != pid && now != 0 })
}

// Update n writes n to the rows of group n % groups. So the table is in one of its
// states only if each group is uniform, and they hold consecutive numbers.
func TestRowUpdatesUnderLoadAreNeverMixed(t *testing.T) {
	const height, width, groups, rowsInGroup = 1 << 14, 64, 3, 4
	for name, limit := range map[string]host.Limits{"with a spare": {}, "with no room for one": {Memory: 6 << 20}} {
		t.Run(name, func(t *testing.T) {
			h, m := loadTable(t, filledWith(0, height, width), limit)
			plan := must(h.LoadPlan(t.Context(), host.PlanConfig{
				Jobs: []host.JobConfig{{Model: "m", Out: map[string]string{"y": "first"}}, {Model: "m"}}, Outputs: []string{"first", "y"}, MicroBatch: 5,
			}))
			var ids []int64
			for i := range groups * rowsInGroup {
				ids = append(ids, int64(i*1301))
			}
			var begun, done, runs atomic.Int64
			update := func() {
				n := begun.Add(1)
				rows := wire.SparseRows{IDs: ids[n%groups*rowsInGroup:][:rowsInGroup], Values: filledWith(float32(n), rowsInGroup, width), Height: height}
				must(0, m.SetVariable(t.Context(), "table", rows))
				rows.Release()
				done.Store(n)
			}
			for range groups {
				update()
			}
			ctx, stop := context.WithCancel(t.Context())
			var clients sync.WaitGroup
			defer clients.Wait()
			defer stop()
			for range 4 {
				clients.Go(func() {
					for ; ctx.Err() == nil; runs.Add(1) {
						least := done.Load()
						out, err := plan.Run(t.Context(), rowIDs(ids...))
						if err != nil {
							t.Error(err)
							return
						}
						n := int64(slices.Max(must(tensor.Read[float32](out["y"]))))
						want := make([]float32, 0, len(ids)*width)
						for group := range int64(groups) {
							want = append(want, slices.Repeat([]float32{float32(n - (n-group)%groups)}, rowsInGroup*width)...)
						}
						wantFloats(t, out["first"], want...)
						wantFloats(t, out["y"], want...)
						out.Release()
						if n < least || n > begun.Load() {
							t.Errorf("a run saw update %d, after %d was done", n, least)
						}
					}
				})
			}
			for round := int64(1); round <= 2; round++ {
				for !t.Failed() && (done.Load() < 200*round || runs.Load() < 200*round) {
					update()
				}
				if round == 1 {
					killDevice(t, h)
				}
			}
		})
	}
}

func TestAnUpdateSurvivesADeviceRestart(t *testing.T) {
	h, m := loadTable(t, filledWith(1, 3, 1), host.Limits{})
	must(0, m.SetVariable(t.Context(), "table", wire.SparseRows{IDs: []int64{1}, Values: filledWith(2, 1, 1), Height: 3}))
	killDevice(t, h)
	wantFloats(t, runModel(t, m, rowIDs(0, 1))["y"], 1, 2)
}

func TestTheMemoryLimitCoversVariables(t *testing.T) {
	const height, width, size = 1 << 10, 1 << 10, 4 << 20
	ctx, table := t.Context(), filledWith(1, height, width)
	row := func(x float32) wire.Value {
		return wire.SparseRows{IDs: []int64{0}, Values: filledWith(x, 1, width), Height: height}
	}
	small := openHost(t, host.Config{Models: map[string]host.ModelConfig{"m": lookUp(table)}, Limits: host.Limits{Memory: size - 1}})
	if _, err := small.Load(ctx, "m"); !errors.As(err, new(*host.MemoryError)) {
		t.Errorf("loading gave %v", err)
	}

	h, m := loadTable(t, table, host.Limits{Memory: 2*size + size/4})
	wantCopies := func(copies int) {
		t.Helper()
		if used := h.Stats().LimitedBytes; used/size != copies {
			t.Errorf("%d bytes are used, want %d copies", used, copies)
		}
	}
	must(0, m.SetVariable(ctx, "table", row(2)))
	wantCopies(1)
	first := must(m.Variable(ctx, "table"))
	must(0, m.SetVariable(ctx, "table", row(3)))
	wantCopies(2)
	second := must(m.Variable(ctx, "table"))
	if err := m.SetVariable(ctx, "table", row(4)); !errors.As(err, new(*host.MemoryError)) {
		t.Errorf("with both copies held, an update gave %v", err)
	}
	wantFloats(t, runModel(t, m, rowIDs(0))["y"], slices.Repeat([]float32{3}, width)...)
	first.Release()
	must(0, m.SetVariable(ctx, "table", row(4)))
	second.Release()
	wantCopies(2)
	runModel(t, m, rowIDs(make([]int64, height/2)...)).Release() // it needs the spare's room
	wantCopies(1)

	given := filledWith(5, height, width)
	must(0, m.SetVariable(ctx, "table", wire.Dense{Values: given}))
	wantCopies(1)
	must(0, tensor.Update(given, func(own []float32) { clear(own) }))
	wantFloats(t, runModel(t, m, rowIDs(1))["y"], slices.Repeat([]float32{5}, width)...)
	m.Close()
	wantCopies(0)
}

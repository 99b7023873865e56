package main

import (
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
)

const tableRows, tableWidth = 100, 4

func filled(x float32, rows int) *tensor.Tensor {
	return must(tensor.From(slices.Repeat([]float32{x}, rows*tableWidth), rows, tableWidth))
}

// loadTable returns a model that has the variable "table", of zeros, and a function that reads two of its rows.
func (r *rig) loadTable() (*host.Model, func() (first, last float64)) {
	g := graph.New()
	rows := g.Weight("table", filled(0, tableRows)).Apply("Gather", g.Input("ids", tensor.Int64, 2))
	g.Output("rows", rows.Max(1))
	config := host.Config{Models: map[string]host.ModelConfig{"m": {Graph: g, Variables: []string{"table"}}}}
	model := must(r.host.Load(r.Context(), "m", host.OnDevice("gpu"), host.FromConfig(config)))
	return model, func() (first, last float64) {
		got := take(must(model.Run(r.Context(), tensor.Map{"ids": must(tensor.From([]int64{0, tableRows - 1}, 2))}))["rows"])
		return got[0], got[1]
	}
}

func TestAVariableIsUploadedOnlyWhenItHasChanged(t *testing.T) {
	// The limit has room for two copies, so any that outlived its value would show.
	r := newRig(t, settings{"memory": "4.5KiB"}, nil)
	model, read := r.loadTable()
	want := func(when string, first, last float64) {
		t.Helper()
		for range 3 {
			if a, b := read(); a != first || b != last {
				t.Errorf("%s: the rows have %v and %v, want %v and %v", when, a, b, first, last)
			}
		}
		if !realGPU {
			if uploads := r.calls().only("cuMemcpyHtoDAsync_v2 " + strconv.Itoa(4*tableRows*tableWidth)); len(uploads) != 1 {
				t.Errorf("%s: three runs uploaded the variable %d times", when, len(uploads))
			}
		}
	}
	set := func(v wire.Value) {
		if err := model.SetVariable(t.Context(), "table", v); err != nil {
			t.Fatal(err)
		}
	}
	want("at first", 0, 0)
	set(wire.SparseRows{IDs: []int64{0}, Values: filled(1, 1), Height: tableRows})
	want("with a new row", 1, 0)
	for _, x := range []float32{2, 3, 4} {
		whole := filled(x, tableRows)
		defer whole.Release()
		set(wire.Dense{Values: whole})
		want("with a new value", float64(x), float64(x))
	}
	set(wire.SparseRows{IDs: []int64{0}, Values: filled(5, 1), Height: tableRows})
	want("with a row in a second copy", 5, 4)

	if err := must(os.FindProcess(r.host.Stats().Devices["gpu"].PID)).Kill(); err != nil {
		t.Fatal(err)
	}
	for r.host.Stats().Devices["gpu"].Restarts == 0 {
		time.Sleep(time.Millisecond)
	}
	want("after a restart", 5, 4)
}

// A variable takes over the memory of a whole value, which a run may have had registered.
func TestAVariableIsUploadedFromAcrossRegisteredPieces(t *testing.T) {
	const rows = 3 << 20 / 4 / tableWidth
	r, value := newRig(t, nil, nil), noise(1, 1, rows, tableWidth)
	ids := must(tensor.From([]int64{0, rows / 2, rows - 1}, 3))
	byInput, byVariable := graph.New(), graph.New()
	byInput.Output("y", byInput.Input("table", tensor.Float32, rows, tableWidth).Apply("Gather", byInput.Input("ids", tensor.Int64, 3)))
	byVariable.Output("y", byVariable.Weight("table", filled(0, rows)).Apply("Gather", byVariable.Input("ids", tensor.Int64, 3)))
	config := host.Config{Models: map[string]host.ModelConfig{"m": {Graph: byVariable, Variables: []string{"table"}}}}
	model := must(r.host.Load(t.Context(), "m", host.OnDevice("gpu"), host.FromConfig(config)))

	want := take(must(r.load(byInput).gpu.Run(t.Context(), tensor.Map{"table": value, "ids": ids}))["y"])
	if err := model.SetVariable(t.Context(), "table", wire.Dense{Values: value}); err != nil {
		t.Fatal(err)
	}
	if got, err := model.Run(t.Context(), tensor.Map{"ids": ids}); err != nil || !slices.Equal(take(got["y"]), want) {
		t.Errorf("the variable's rows are not %v: %v", want, err)
	}
}

func TestARunSeesOneValueOfAVariableThatKeepsChanging(t *testing.T) {
	model, read := newRig(t, nil, nil).loadTable()
	var readers sync.WaitGroup
	for x := range 30 {
		rows := wire.SparseRows{IDs: []int64{0, tableRows - 1}, Values: filled(float32(x), 2), Height: tableRows}
		if err := model.SetVariable(t.Context(), "table", rows); err != nil {
			t.Fatal(err)
		}
		readers.Go(func() {
			if first, last := read(); first != last || first < float64(x) {
				t.Errorf("after update %d, a run saw %v and %v", x, first, last)
			}
		})
		if x%3 == 0 {
			read()
		}
	}
	readers.Wait()
}

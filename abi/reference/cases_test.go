package reference

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
)

// recorded is a line of testdata/NAME.jsonl, which testdata/NAME.py writes.
type recorded struct {
	Primitive  string
	Attributes json.RawMessage
	Params     []int
	Epilogue   []abi.Step
	Inputs     []abi.View
	Output     abi.View
}

func TestAgainstPyTorchAndNumPy(t *testing.T) {
	files, err := filepath.Glob("testdata/*.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var data []byte
	for _, file := range files {
		lines, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		data = append(data, lines...)
	}
	covered := map[reflect.Type]bool{}
	for i, line := range slices.Collect(bytes.Lines(data)) {
		var c recorded
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		primitive, err := abi.ParsePrimitive(c.Primitive, c.Attributes)
		if err != nil {
			t.Fatal(err)
		}
		covered[reflect.TypeOf(primitive)] = true
		t.Run(fmt.Sprintf("line%d_%s%v", i+1, c.Primitive, primitive), func(t *testing.T) {
			c.check(t, primitive, func(view abi.View) abi.View { return view })
			c.check(t, primitive, shifted)
			c.check(t, primitive, scattered)
		})
	}
	for primitive := range definitions {
		if !covered[primitive] {
			t.Errorf("%s has no case", primitive)
		}
	}
}

// check runs the case with every operand laid out by arrange.
func (c recorded) check(t *testing.T, primitive abi.Primitive, arrange func(abi.View) abi.View) {
	want := c.Output
	want.Layout = abi.Dense(want.Dims...)
	got := arrange(garbage(want.DType, want.Dims...))
	call := &abi.Call{Node: &abi.Node{Primitive: primitive, Epilogue: c.Epilogue}, Outputs: []abi.View{got}, Params: c.Params}
	for _, input := range c.Inputs {
		input.Layout, input.Data = abi.Dense(input.Dims...), slices.Clone(input.Data) // some primitives write to an input
		call.Inputs = append(call.Inputs, arrange(input))
	}
	if abi.Has(primitive, abi.Updates) {
		got, call.Outputs[0] = call.Inputs[0], call.Inputs[0]
	}
	if err := Run(call); err != nil {
		t.Fatal(err)
	}
	if !want.DType.IsFloat() {
		same(t, loadAll[uint64](got), loadAll[uint64](want)...)
		return
	}
	// Two float64 answers can round to neighbouring float32s. A cast has one answer.
	tolerance := 0.0
	if want.DType == abi.Float32 && c.Primitive != "Cast" {
		tolerance = 0x1p-23
	}
	wanted := loadAll[float64](want)
	for i, g := range loadAll[float64](got) {
		w := wanted[i]
		near := !math.IsInf(w, 0) && math.Abs(g-w) < tolerance*math.Abs(w)
		if !near && math.Float64bits(g) != math.Float64bits(w) && (!math.IsNaN(g) || !math.IsNaN(w)) {
			t.Errorf("element %d is %v, want %v", i, g, w)
		}
	}
}

// shifted returns a copy of view that is dense, and starts at an offset.
func shifted(view abi.View) abi.View {
	layout := abi.Dense(view.Dims...)
	layout.Offset = 3
	return relaid(view, layout)
}

// scattered returns a copy of view that is column-major, reversed and has gaps.
func scattered(view abi.View) abi.View {
	layout, step := abi.Layout{Offset: 2 * view.Len(), Dims: view.Dims}, -2
	for _, d := range view.Dims {
		layout.Strides = append(layout.Strides, step)
		step *= d
	}
	return relaid(view, layout)
}

// relaid copies a dense view bit by bit, sharing no code with what it tests.
func relaid(view abi.View, layout abi.Layout) abi.View {
	out, width := garbage(view.DType, 2*view.Len()+3), view.DType.Bits()
	out.Layout = layout
	for i := range view.Len() {
		place, rest := layout.Offset, i
		for axis, d := range slices.Backward(view.Dims) {
			place, rest = place+rest%d*layout.Strides[axis], rest/d
		}
		for bit := range width {
			from, to := i*width+bit, place*width+bit
			out.Data[to/8] = out.Data[to/8]&^(1<<(to%8)) | view.Data[from/8]>>(from%8)&1<<(to%8)
		}
	}
	return out
}

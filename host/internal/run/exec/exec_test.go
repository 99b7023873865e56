package exec

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/run/weights"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// operator is a table of one operator.
type operator func(*lower.Context) []value.Value

func (op operator) Lookup(string) *lower.Operator { return &lower.Operator{Lower: op} }
func (operator) NewestOpset(string) (int, bool)   { return 0, false }

// newFunction returns a function of one node, which must need no device. The test fails
// if the budget is not empty at its end.
func newFunction(t *testing.T, op operator) *Function {
	model := &onnx.Model{Graph: &onnx.Graph{
		Nodes:  []*onnx.Node{{Op: "Subject", Inputs: []string{"x"}, Outputs: []string{"y"}}},
		Inputs: []onnx.ValueInfo{{Name: "x"}}, Outputs: []onnx.ValueInfo{{Name: "y"}},
	}}
	job, linker := &ir.JobTag{Name: "test", Device: "cpu"}, lower.Linker{}
	body, _, err := lower.Resolve(lower.Source{Model: model, Table: op, Job: job})
	if err == nil {
		err = linker.Add(job, body, nil, nil)
	}
	source, _, linkErr := linker.Link(nil)
	if err = errors.Join(err, linkErr); err != nil {
		t.Fatal(err)
	}
	budget := storage.NewBudget(1<<20, func() {})
	f := (&Engine{Budget: budget, Weights: &weights.Store{Budget: budget}}).NewFunction(source, nil)
	t.Cleanup(func() {
		f.Close()
		if used := budget.Used(); used != 0 {
			t.Errorf("the budget keeps %d bytes", used)
		}
	})
	return f
}

func runOn(ctx context.Context, f *Function, dims ...int) error {
	x, err := value.New(abi.Float32, dims)
	if err != nil {
		return err
	}
	defer x.Release()
	results, err := f.Run(ctx, []value.Value{x}, Options{})
	value.Release(results...)
	return err
}

func TestOnlyABrokenGuardCompilesAndTheLeastRecentlyUsedVariantGoes(t *testing.T) {
	compilations := 0
	f := newFunction(t, func(c *lower.Context) []value.Value {
		compilations++
		c.In(0).Dim(0).Static() // a guard on the first axis only
		return []value.Value{c.In(0)}
	})
	wantCompiles := func(want bool, dims ...int) {
		t.Helper()
		before := compilations
		if err := runOn(t.Context(), f, dims...); err != nil || (compilations > before) != want {
			t.Fatalf("%v gave %v after %d compilations", dims, err, compilations-before)
		}
	}
	for size := range maxVariants {
		wantCompiles(true, size+1, 2)
	}
	wantCompiles(false, 1, 9)
	wantCompiles(true, maxVariants+1, 2)
	wantCompiles(false, 1, 2)
	wantCompiles(true, 2, 2)
}

func TestWhatAHostStepAllocatesIsReleasedHoweverItEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var end func(lower.Runtime)
	f := newFunction(t, func(c *lower.Context) []value.Value {
		return c.Host(func(rt lower.Runtime, _ []value.Value) []value.Value {
			rt.New(abi.Float32, 1000) // scratch
			y := rt.New(abi.Float32, 1000)
			end(rt)
			return []value.Value{y}
		}, c.In(0))
	})
	for _, c := range []struct {
		want string
		end  func(lower.Runtime)
	}{
		{"", func(lower.Runtime) {}},
		{`Subject "y": refused`, func(lower.Runtime) { ir.Fail("refused") }},
		{"limit", func(rt lower.Runtime) { rt.New(abi.Float32, 1<<20) }},
		{"canceled", func(rt lower.Runtime) { cancel(); rt.Poll() }},
	} {
		end = c.end
		err := runOn(ctx, f, 1)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		if used := f.engine.Budget.Used(); used != 0 {
			t.Errorf("after %v the budget keeps %d bytes", err, used)
		}
	}
}

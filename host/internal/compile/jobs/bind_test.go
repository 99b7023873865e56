package jobs

import (
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func TestRefusalsAreBoundedAndPushNoBindingOut(t *testing.T) {
	p := &Schedule{dims: dim.NewTable(), arenas: []*arena{{keepAll: true}}}
	p.symbols = []ir.Symbol{{Expr: p.dims.Size(0)}}
	p.symbols[0].Expr.Less(dim.Const(maxBindings)) // a guard
	bind := func(length int) *Binding { return p.Bind([]*value.Tensor{{DType: abi.Float32, Dims: []int{length}}}) }
	var first [maxBindings]*Binding
	for length := range first {
		first[length] = bind(length)
	}
	for length := maxBindings; length < 10*maxBindings; length++ {
		if bind(length) != nil {
			t.Fatalf("the length %d is not refused", length)
		}
	}
	for length, b := range first {
		if b == nil || bind(length) != b {
			t.Fatalf("the length %d was bound again, or not at all", length)
		}
	}
	if kept := len(p.refusals.entries); kept != maxBindings {
		t.Errorf("%d refusals are kept", kept)
	}
}

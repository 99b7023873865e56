package value

import (
	"runtime"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/abi"
)

// rowsOf returns a tensor, and handles on its rows. It is writable again once they have all let go.
func rowsOf(t *testing.T) (*Tensor, []Handle) {
	table, err := New(abi.Float32, []int{3, 2})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(table.Release)
	row := table.firstRow()
	return table, newHandles(&row, 3, 2)
}

func TestTheLastHandleLetsGoOfTheBlock(t *testing.T) {
	table, rows := rowsOf(t)
	for i := range rows {
		if table.Block.Writable() {
			t.Fatalf("the block was let go of after %d of 3 handles", i)
		}
		rows[i].Release()
		rows[i].Release()
	}
	if !table.Block.Writable() {
		t.Error("the block is still held")
	}
}

func TestForgottenHandlesAreCollectedTogether(t *testing.T) {
	table, rows := rowsOf(t)
	rows[0].Release()
	kept := &rows[2]
	for range 3 {
		runtime.GC()
	}
	if table.Block.Writable() {
		t.Fatal("the block was let go of while a handle was in use")
	}
	runtime.KeepAlive(kept)
	for deadline := time.Now().Add(time.Minute); !table.Block.Writable(); runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatal("the block is still held")
		}
	}
}

package variable

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/kind"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/storage"
)

const height = 16

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newStore() *Store { return NewStore(storage.NewBudget(1<<30, func() {})) }

// load returns a variable of one element in each row, which starts as x throughout.
func load(t *testing.T, s *Store, x int64) *Variable {
	initial := &onnx.Tensor{Name: "w", DType: abi.Int64, Dims: []int{height}, Data: abi.Bytes(slices.Repeat([]int64{x}, height))}
	return must(s.Load(t.Context(), "model", nil, initial))
}

func setRows(t *testing.T, v *Variable, x int64, ids ...int64) error {
	values := must(tensor.From(slices.Repeat([]int64{x}, len(ids)), len(ids)))
	defer values.Release()
	return v.Set(t.Context(), kind.SparseRows{IDs: ids, Values: values, Height: height})
}

func elementsOf(pinned *value.Tensor) []int64 { return abi.Elements[int64](pinned.Bytes()) }

// Holding and releasing pins at random sends updates in place, to the spare and to new copies.
func TestAPinnedValueNeverChangesAndNoUpdateIsLost(t *testing.T) {
	type pin struct {
		*value.Tensor
		want []int64
	}
	s, random := newStore(), rand.New(rand.NewPCG(1, 2))
	v, want := load(t, s, 0), make([]int64, height)
	var pins []pin
	for step := range int64(500) {
		row := random.Int64N(height)
		if err := setRows(t, v, step, row); err != nil {
			t.Fatal(err)
		}
		want[row] = step
		pins = append(pins, pin{must(v.Pin(t.Context())), slices.Clone(want)})
		pins = slices.DeleteFunc(pins, func(p pin) bool {
			if got := elementsOf(p.Tensor); !slices.Equal(got, p.want) {
				t.Fatalf("after step %d a pin has %v, want %v", step, got, p.want)
			}
			done := step == 499 || random.IntN(2) == 0
			if done {
				p.Release()
			}
			return done
		})
	}
	s.Release(v)
	if used := s.budget.Used(); used != 0 {
		t.Errorf("the budget keeps %d bytes", used)
	}
}

func TestARefusedUpdateChangesNothing(t *testing.T) {
	s := newStore()
	v := load(t, s, 0)
	defer s.Release(v)
	for _, ids := range [][]int64{{0, height}, {0, -1}, {0, 3, 3}} {
		if err := setRows(t, v, 7, ids...); !errors.As(err, new(*Mismatch)) {
			t.Errorf("the rows %v give %v", ids, err)
		}
	}
	pinned := must(v.Pin(t.Context()))
	defer pinned.Release()
	if got := elementsOf(pinned); slices.Contains(got, 7) {
		t.Errorf("got %v", got)
	}
}

func TestLoadsShareAVariableUnlessItsInitialValueChanged(t *testing.T) {
	s := newStore()
	first, again, changed := load(t, s, 1), load(t, s, 1), load(t, s, 2)
	if first != again || first == changed {
		t.Errorf("the same file shares: %v; a changed one: %v", first == again, first == changed)
	}
	for i, v := range []*Variable{first, again, changed} {
		s.Release(v)
		if want := (2 - i) * 8 * height; s.Bytes() != want {
			t.Errorf("after %d releases the store has %d bytes, want %d", i+1, s.Bytes(), want)
		}
	}
}

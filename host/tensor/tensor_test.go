package tensor_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/storage"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func want[T tensor.Element](t *testing.T, v tensor.Value, elements ...T) {
	t.Helper()
	if got, err := tensor.Read[T](v); err != nil || !slices.Equal(got, elements) {
		t.Errorf("got %v (%v), want %v", got, err, elements)
	}
}

func address(t *tensor.Tensor) (p unsafe.Pointer) {
	must(0, t.ViewBytes(func(data []byte) error {
		p = unsafe.Pointer(unsafe.SliceData(data))
		return nil
	}))
	return p
}

func TestSlicesRoundTrip(t *testing.T) {
	want(t, must(tensor.From([]float32{1, 2, 3, 4}, 2, 2)), float32(1), 2, 3, 4)
	want(t, must(tensor.From([]int64{-1 << 63})), int64(-1<<63))
	want(t, must(tensor.From([]bool{true, false}, 2)), true, false)
	want(t, must(tensor.From([]string{"", "día"}, 1, 2)), "", "día")
	want[uint8](t, must(tensor.From([]uint8{}, 3, 0)))
	want(t, must(tensor.Zeros(tensor.String, 2)), "", "")
	half := must(must(tensor.From([]float64{0.1, 70000}, 2)).Convert(tensor.BFloat16))
	want(t, must(half.Convert(tensor.Float32)), float32(0.10009765625), 70144)
}

func TestConvertLeavesNoOldBitsAfterPackedElements(t *testing.T) {
	source := must(tensor.From([]int8{1, 2, 3}, 3))
	for range 8 { // the pool hands out again what was just released
		must(tensor.From([]uint8{0xff, 0xff}, 2)).Release()
		packed := must(source.Convert(abi.Int4))
		must(0, packed.ViewBytes(func(data []byte) error {
			if string(data) != "\x21\x03" {
				t.Errorf("got %x, want 2103", data)
			}
			return nil
		}))
		packed.Release()
	}
}

func TestMistakesAreErrors(t *testing.T) {
	x, released := must(tensor.From([]float32{1, 2}, 2)), must(tensor.Zeros(tensor.Float32, 1))
	released.Release()
	released.Release()
	errorOf := func(_ any, err error) error { return err }
	for part, err := range map[string]error{
		"needs 6 elements, and 2":         errorOf(tensor.From([]float32{1, 2}, 2, 3)),
		"negative":                        errorOf(tensor.Zeros(tensor.Int8, -1)),
		"too large":                       errorOf(tensor.Zeros(tensor.Int8, 1<<40, 1<<40)),
		"dtype(99)":                       errorOf(tensor.Zeros(99)),
		"of int64, got float32[2]":        errorOf(tensor.Read[int64](x)),
		"got nil":                         errorOf(tensor.Read[float32](tensor.Map{}["absent"])),
		"a sequence of 1":                 errorOf(tensor.Read[float32](tensor.Sequence{x})),
		"reshape float32[2] to [3]":       errorOf(x.Reshape(3)),
		"convert float32[2] to string":    errorOf(x.Convert(tensor.String)),
		"strings cannot be exported":      errorOf(must(tensor.Zeros(tensor.String)).Export()),
		"the tensor is nil":               errorOf(tensor.Map{}.Tensor("absent").Export()),
		"handle of an exported tensor":    errorOf(tensor.Open(t.Context(), "nonsense")),
		"a tensor of strings has no byte": must(tensor.Zeros(tensor.String)).ViewBytes(nil),
	} {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
	if kept, err := tensor.Append([]int64{1}, x); err == nil || len(kept) != 1 {
		t.Errorf("a failed Append gave %v and %v", kept, err)
	}
	for _, err := range []error{errorOf(tensor.Read[float32](released.Clone())), tensor.Update(released, func([]float32) {}), errorOf(released.Export())} {
		if !errors.Is(err, tensor.ErrReleased) {
			t.Errorf("got %v, want ErrReleased", err)
		}
	}
}

func TestTheFirstWriteToASharedTensorCopiesIt(t *testing.T) {
	original := must(tensor.From([]int32{1, 2}, 2))
	clone := original.Clone()
	if address(clone) != address(original) {
		t.Fatal("Clone copied the bytes")
	}
	increment := func(e []int32) { e[0]++ }
	must(0, tensor.Update(clone, increment))
	own := address(clone)
	must(0, tensor.Update(clone, increment))
	if own == address(original) || own != address(clone) {
		t.Error("want one copy, at the first write")
	}
	want(t, original, int32(1), 2)
	want(t, clone, int32(3), 2)
}

func TestAViewOutlivesReleaseAndUpdate(t *testing.T) {
	x := must(tensor.From([]int32{5}, 1))
	must(0, tensor.View(x, func(seen []int32) {
		must(0, tensor.Update(x, func(e []int32) { e[0] = 6 }))
		x.Release()
		must(tensor.From([]int32{7}, 1))
		if seen[0] != 5 {
			t.Errorf("the view changed to %d", seen[0])
		}
	}))
}

func TestConcurrentUse(t *testing.T) {
	x := must(tensor.Zeros(tensor.Int64, 2))
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 200 {
				must(0, tensor.Update(x, func(e []int64) { e[0]++; e[1]++ }))
				if pair := must(tensor.Read[int64](x.Clone())); pair[0] != pair[1] {
					t.Errorf("saw half of an update: %v", pair)
				}
			}
		})
	}
	group.Wait()
	want(t, x, int64(1600), 1600)
}

func TestForgottenTensorsAreCollected(t *testing.T) {
	const each, count = 4 << 20, 1000
	peak := 0
	for range count {
		must(tensor.Fill(tensor.Uint8, []int{each}, func([]byte) error { return nil }))
		peak = max(peak, storage.Live())
	}
	if peak > each*count/8 {
		t.Errorf("forgotten tensors piled up to %s", storage.FormatSize(peak))
	}
}

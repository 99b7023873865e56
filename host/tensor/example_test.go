package tensor_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/tensor"
)

func Example() {
	t, err := tensor.From([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	if err != nil {
		log.Fatal(err)
	}
	defer t.Release()
	elements, err := tensor.Read[float32](t)
	fmt.Println(t, elements, err)
	// Output: float32[2, 3] [1 2 3 4 5 6] <nil>
}

func ExampleView() {
	t, _ := tensor.From([]float32{0.1, 0.7, 0.2}, 3)
	err := tensor.View(t, func(scores []float32) {
		fmt.Println(slices.Max(scores))
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: 0.7
}

// A clone shares its bytes until either side writes.
func ExampleUpdate() {
	t, _ := tensor.From([]int64{1, 2}, 2)
	clone := t.Clone()
	if err := tensor.Update(t, func(elements []int64) { elements[0] = 9 }); err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.Read[int64](t))
	fmt.Println(tensor.Read[int64](clone))
	// Output:
	// [9 2] <nil>
	// [1 2] <nil>
}

// Go has no float16, so such a tensor is made and read through another dtype.
func ExampleTensor_Convert() {
	t, _ := tensor.From([]float32{0.1}, 1)
	half, err := t.Convert(tensor.Float16)
	if err != nil {
		log.Fatal(err)
	}
	back, _ := half.Convert(tensor.Float32)
	elements, _ := tensor.Read[float32](back)
	fmt.Println(half, elements)
	// Output: float16[1] [0.099975586]
}

func ExampleTensor_Export() {
	t, _ := tensor.From([]int32{4, 5, 6}, 3)
	handle, err := t.Export()
	if err != nil {
		log.Fatal(err)
	}
	t.Release() // the handle holds the bytes

	// The handle is text. Any process on the machine can open it, once.
	opened, err := tensor.Open(context.Background(), handle)
	if err != nil {
		log.Fatal(err)
	}
	defer opened.Release()
	fmt.Println(tensor.Read[int32](opened))
	_, err = tensor.Open(context.Background(), handle)
	fmt.Println(errors.Is(err, tensor.ErrStale))
	// Output:
	// [4 5 6] <nil>
	// true
}

// Fill writes straight into shared storage, so reading a file into a tensor copies it once.
func ExampleFill() {
	file := strings.NewReader("\x00\x7f\x80\xff")
	t, err := tensor.Fill(tensor.Uint8, []int{2, 2}, func(pixels []byte) error {
		_, err := io.ReadFull(file, pixels)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.Read[uint8](t))
	// Output: [0 127 128 255] <nil>
}

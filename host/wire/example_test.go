package wire_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
)

// NumPy's np.load reads what WriteNPZ writes, and ReadNPZ what np.savez does.
func ExampleReadNPZ() {
	x, _ := tensor.From([]float32{1, 2, 3, 4}, 2, 2)
	var file bytes.Buffer
	if err := wire.WriteNPZ(&file, tensor.Map{"x": x}); err != nil {
		log.Fatal(err)
	}

	arrays, err := wire.ReadNPZ(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		log.Fatal(err)
	}
	defer arrays.Release()
	elements, _ := tensor.Read[float32](arrays["x"])
	fmt.Println(arrays["x"], elements)
	// Output: float32[2, 2] [1 2 3 4]
}

// The rows are [7 8], [] and [9].
func ExamplePad() {
	items, _ := tensor.From([]int64{7, 8, 9}, 3)
	rows, mask, err := wire.Pad(wire.Ragged{Offsets: [][]int64{{0, 2, 2, 3}}, Values: items})
	if err != nil {
		log.Fatal(err)
	}
	padded, _ := tensor.Read[int64](rows)
	present, _ := tensor.Read[bool](mask)
	fmt.Println(rows, padded)
	fmt.Println(mask, present)
	// Output:
	// int64[3, 2] [7 8 0 0 9 0]
	// bool[3, 2] [true true false false true false]
}

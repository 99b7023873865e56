package reference_test

import (
	"fmt"
	"log"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/abi/reference"
)

// A product, with a Relu as its epilogue.
func ExampleRun() {
	view := func(elements []float32, dims ...int) abi.View {
		return abi.View{DType: abi.Float32, Data: abi.Bytes(elements), Layout: abi.Dense(dims...)}
	}
	y := make([]float32, 2)
	err := reference.Run(&abi.Call{
		Node:    &abi.Node{Primitive: abi.MatMul{}, Epilogue: []abi.Step{{Func: abi.Relu}}},
		Inputs:  []abi.View{view([]float32{1, 2}, 1, 2), view([]float32{3, -3, 4, -4}, 2, 2)},
		Outputs: []abi.View{view(y, 1, 2)},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(y)
	// Output: [11 0]
}

package abi_test

import (
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
)

// A transpose moves nothing: it is the same buffer with other strides.
func ExampleLayout() {
	buffer := []float32{1, 2, 3, 4, 5, 6}
	matrix := abi.Dense(2, 3)
	transposed := abi.Layout{Dims: []int{3, 2}, Strides: []int{matrix.Strides[1], matrix.Strides[0]}}

	row, column := 2, 0
	fmt.Println(buffer[transposed.Offset+row*transposed.Strides[0]+column*transposed.Strides[1]])
	fmt.Println(matrix.IsDense(), transposed.IsDense())
	// Output:
	// 3
	// true false
}

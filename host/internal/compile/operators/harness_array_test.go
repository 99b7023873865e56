package operators_test

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// array is a tensor in a table of cases, as in f32(1, 2, 3, 4).shaped(2, 2).
type array onnx.Tensor

var (
	inf = math.Inf(1)
	nan = math.NaN()
)

// vector returns an array of rank 1.
func vector[T tensor.Element](elements ...T) *array {
	return arrayOf(must(tensor.From(elements, len(elements))))
}

func f32(elements ...float64) *array { return vector(elements...).as(tensor.Float32) }
func i64(elements ...int64) *array   { return vector(elements...) }

// counting returns the float32 numbers 0, 1, 2… in a shape.
func counting(dims ...int) *array {
	elements := make([]float32, must(abi.Count(dims)))
	for i := range elements {
		elements[i] = float32(i)
	}
	return vector(elements...).shaped(dims...)
}

// shaped returns the same elements in a shape. With none it is a scalar.
func (a *array) shaped(dims ...int) *array { return arrayOf(must(a.tensor().Reshape(dims...))) }

func (a *array) as(dtype tensor.DType) *array { return arrayOf(must(a.tensor().Convert(dtype))) }

func arrayOf(t *tensor.Tensor) *array {
	a := &array{DType: t.DType(), Dims: t.Shape()}
	if a.DType == tensor.String {
		a.Strings = must(tensor.Read[string](t))
		return a
	}
	return must(a, t.ViewBytes(func(data []byte) error {
		a.Data = slices.Clone(data)
		return nil
	}))
}

func (a *array) tensor() *tensor.Tensor {
	if a.DType == tensor.String {
		return must(must(tensor.From(a.Strings, len(a.Strings))).Reshape(a.Dims...))
	}
	return must(tensor.Fill(a.DType, a.Dims, func(data []byte) error {
		copy(data, a.Data)
		return nil
	}))
}

func (a *array) initializer(name string) *onnx.Tensor {
	named := onnx.Tensor(*a)
	named.Name = name
	return &named
}

func (a *array) floats() []float64 {
	return must(tensor.Read[float64](must(a.tensor().Convert(tensor.Float64))))
}

// expect fails the test unless an output has a's dtype, shape and elements.
func (a *array) expect(t *testing.T, name string, output tensor.Value, tolerance float64) {
	t.Helper()
	result, ok := output.(*tensor.Tensor)
	if !ok || result.DType() != a.DType || !slices.Equal(result.Shape(), a.Dims) {
		t.Errorf("%s is %v, want %v", name, output, a.tensor())
		return
	}
	near := func(got, want float64) bool {
		if math.IsNaN(want) || math.IsInf(want, 0) {
			return cmp.Compare(got, want) == 0
		}
		return math.Abs(got-want) <= cmp.Or(tolerance, 1e-5)*max(math.Abs(want), 1)
	}
	got := arrayOf(result)
	if a.DType == tensor.String {
		if !slices.Equal(got.Strings, a.Strings) {
			t.Errorf("%s is %q, want %q", name, got.Strings, a.Strings)
		}
		return
	}
	same := slices.EqualFunc(got.floats(), a.floats(), near)
	if !a.DType.IsFloat() {
		same = slices.Equal(got.as(tensor.Int64).Data, a.as(tensor.Int64).Data)
	}
	if !same {
		t.Errorf("%s is %v, want %v", name, got.floats(), a.floats())
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

package host_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// The model reads a digit from 12×12 pixels.
func Example() {
	ctx := context.Background()
	h, err := host.Open(ctx, host.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	m, err := h.Load(ctx, "../examples/digits/digits.onnx")
	if err != nil {
		log.Fatal(err)
	}

	pixels := make([]float32, 12*12)
	for row := 1; row < 11; row++ {
		pixels[12*row+5], pixels[12*row+6] = 1, 1 // one stroke down the middle
	}
	image, err := tensor.From(pixels, 1, 12, 12)
	if err != nil {
		log.Fatal(err)
	}
	out, err := m.Run(ctx, tensor.Map{"image": image})
	if err != nil {
		log.Fatal(err)
	}
	probabilities, err := tensor.Read[float32](out["probabilities"])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(slices.Index(probabilities, slices.Max(probabilities)))
	// Output: 1
}

// A plan runs one model twice, two rows at a time.
func ExampleHost_LoadPlan() {
	square := graph.New()
	x := square.Input("x", tensor.Float32, graph.Any)
	square.Output("y", x.Mul(x))

	ctx := context.Background()
	h, err := host.Open(ctx, host.Config{Models: map[string]host.ModelConfig{"square": {Graph: square}}})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	m, err := h.LoadPlan(ctx, host.PlanConfig{MicroBatch: 2, Jobs: []host.JobConfig{
		{Model: "square", Out: map[string]string{"y": "squared"}},
		{Model: "square", In: map[string]string{"x": "squared"}},
	}})
	if err != nil {
		log.Fatal(err)
	}

	in, _ := tensor.From([]float32{1, 2, 3}, 3)
	out, err := m.Run(ctx, tensor.Map{"x": in}, host.WithPriority(host.Low))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.Read[float32](out["y"]))
	// Output: [1 16 81] <nil>
}

// An error says what was expected and what came, and has a kind.
func ExampleModel_Run_badInput() {
	ctx := context.Background()
	h, err := host.Open(ctx, host.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	m, err := h.Load(ctx, "../examples/digits/digits.onnx")
	if err != nil {
		log.Fatal(err)
	}

	tooLarge, _ := tensor.Zeros(tensor.Float32, 1, 28, 28)
	_, err = m.Run(ctx, tensor.Map{"image": tooLarge})
	fmt.Println(errors.Is(err, host.ErrBadInput))
	fmt.Println(err)
	// Output:
	// true
	// ../examples/digits/digits.onnx: bad input: expected "image" to be float32[batch, 12, 12], got float32[1, 28, 28]
}

// Any file system will do, such as an embed.FS. A model says what it takes and gives.
func ExampleFromFS() {
	ctx := context.Background()
	h, err := host.Open(ctx, host.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	m, err := h.Load(ctx, "digits.onnx", host.FromFS(os.DirFS("../examples/digits")))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Inputs()[0].Name, m.Outputs()[0].Name)
	// Output: image probabilities
}

// A run that can never fit is refused before it takes any memory.
func ExampleMemoryError() {
	outer := graph.New()
	x := outer.Input("x", tensor.Float32, graph.Any, 1)
	outer.Output("y", x.MatMul(x.Transpose()))

	ctx := context.Background()
	h, err := host.Open(ctx, host.Config{Limits: host.Limits{Memory: 1 << 30}})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()
	m, err := h.LoadGraph(ctx, outer)
	if err != nil {
		log.Fatal(err)
	}
	column, _ := tensor.Zeros(tensor.Float32, 1<<15, 1)
	_, err = m.Run(ctx, tensor.Map{"x": column})
	if short, ok := errors.AsType[*host.MemoryError](err); ok {
		fmt.Printf("needs %d GiB of %d\n", short.Need>>30, short.Limit>>30)
	}
	// Output: needs 4 GiB of 1
}
